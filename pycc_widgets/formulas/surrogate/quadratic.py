"""A fit's cost as a quadratic in one curve's values, which judges a formula in microseconds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...fitting import RESOLUTION
from ..algebra.template import Array


@dataclass(frozen=True)
class Surrogate:
    """If the curve took the values g (m,) at `points` (m, d), and everything else in the model were refitted,
    the sum of squared residuals would be |matrix @ g - target|² + rest, to first order about `curve` (m,).

    span: (2, d), the range of each argument.
    count: how many independent measurements that sum is worth.
    signal: the sum for a model that explains nothing.
    runs: if the curve varies by run, what some runs say of their own, at the same points. Their sums add up.
    """

    points: Array
    curve: Array
    matrix: Array
    target: Array
    rest: float
    count: float
    span: Array
    signal: float
    runs: tuple["Surrogate", ...] = ()

    @cached_property
    def scale(self) -> Array:
        """Formulas are searched in arguments divided by this. They are not shifted: laws care about zero."""
        reach = np.abs(self.span).max(axis=0)
        return np.where(reach > 0, reach, 1.0)

    @cached_property
    def scaled(self) -> Array:
        return self.points / self.scale

    @cached_property
    def size(self) -> float:
        return float(max(np.std(self.curve), 1e-3 * np.abs(self.curve).max())) or 1.0

    @cached_property
    def weights(self) -> Array:
        """The precision of the curve's value at each point (m,), scaled to a mean of one."""
        precision = np.sum(self.matrix**2, axis=0)
        return precision / precision.mean() if precision.any() else np.ones_like(precision)

    @cached_property
    def implied(self) -> Array:
        """The curve (m,), after a damped Gauss-Newton step if that would remove most of the cost."""
        residuals, gram = self.target - self.matrix @ self.curve, self.matrix.T @ self.matrix
        if residuals @ residuals < self.rest or not gram.any():
            return self.curve
        damped = gram + 0.02 * np.mean(np.diag(gram)) * np.eye(len(gram))
        return self.curve + np.linalg.solve(damped, self.matrix.T @ residuals)

    @cached_property
    def floor(self) -> float:
        return RESOLUTION**2 * self.signal

    def misfit(self, values: Array) -> float:
        """The sum of squared residuals, floor included, if the curve took these values (m,)."""
        residuals = self.matrix @ values - self.target
        return float(residuals @ residuals) + self.rest + self.floor
