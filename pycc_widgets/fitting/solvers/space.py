"""The free parameters of a model as one vector, with their bounds and natural scales."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ...model.model import Model
from ..prepare.setup import Setup
from .constraints import Constraints
from .parameters import Parameters
from .projection import least_distance, least_norm, null_basis

# A step onto a bound lands within this share of the scale from it, and is then put exactly on it.
_AT_BOUND = 1e-10
# Newton steps are cut to one scale each, so a distant start needs many.
_MAX_PROJECTIONS = 60
# So many earlier violated inequalities are kept as cutting planes, so that a dip cannot just move aside.
_KEPT_CUTS = 12


class ParameterSpace:
    """The optimiser's vector, with its bounds `low` and `high`, its typical `scale` and its constraints.

    `index[variant, slot]` is where a weight lies in the vector: the same place unless it varies by run. A
    curve that varies by run keeps one set of units and varies their amplitudes. `frozen` slots don't move.
    Each of `priors` is a place in the vector, with its mean and standard deviation.
    """

    def __init__(self, setup: Setup, model: Model, frozen: Collection[int] = ()) -> None:
        assumed, count = setup.assumed, len(model.scalars)
        varies, limits, scale = np.zeros(model.size, bool), np.empty((2, model.size)), np.ones(model.size)
        varies[:count] = [name in assumed.varying for name in model.scalars]
        limits[:, :count] = np.reshape([assumed.bounds[name] for name in model.scalars], (count, 2)).T
        scale[:count] = [setup.sizes[name] for name in model.scalars]
        for name, shape in model.named.items():
            if shape.family is not None:
                limits[:, model.slots[name]] = shape.bounds()
                varies[model.slots[name][shape.family.amplitudes]] = name in assumed.varying
        self.index = np.tile(np.arange(model.size), (setup.variants, 1))
        extra = np.arange((setup.variants - 1) * varies.sum()).reshape(setup.variants - 1, varies.sum())
        self.index[1:, varies] = model.size + extra
        self.size = model.size + extra.size
        self.low, self.high, self.scale = (self._spread(values) for values in (*limits, scale))
        self.movable = self._spread(~np.isin(np.arange(model.size), list(frozen))).astype(bool)
        self.conditions = Constraints(model, self.index, self.size)
        self.priors = [
            (int(at), *assumed.priors[name])
            for slot, name in enumerate(model.scalars)
            if name in assumed.priors
            for at in np.unique(self.index[:, slot])
        ]

    def _spread(self, weights: np.ndarray) -> np.ndarray:
        vector = np.empty(self.size)
        vector[self.index] = weights
        return vector

    def keep_near(self, parameters: Parameters, factor: float) -> None:
        """Bound each scalar that is not zero to within a factor of its value, and so to its sign."""
        places = self.index[:, : len(parameters.model.scalars)].ravel()
        places = places[self.vector(parameters)[places] != 0]
        ends = np.sort(self.vector(parameters)[places] * [[1 / factor], [factor]], axis=0)
        self.low[places], self.high[places] = np.clip(ends, self.low[places], self.high[places])

    def columns(self, recording: int, width: int) -> np.ndarray:
        """Where a recording's weights, and what follows them, lie among `width` columns."""
        return np.concatenate([self.index[recording % len(self.index)], np.arange(self.size, width)])

    def vector(self, parameters: Parameters) -> np.ndarray:
        return self._spread(parameters.weights)

    def scales(self, vector: np.ndarray) -> np.ndarray:
        return np.maximum(self.scale, np.abs(vector))

    def admit(self, parameters: Parameters, vector: np.ndarray | None = None) -> Parameters | None:
        """The projection onto the bounds and constraints, by Newton's method; None if it fails."""
        vector = np.clip(self.vector(parameters) if vector is None else vector, self.low, self.high)
        for bound in (self.low, self.high):
            vector = np.where(np.abs(vector - bound) < _AT_BOUND * self.scales(vector), bound, vector)
        cuts: list = []
        for _ in range(_MAX_PROJECTIONS):
            violations, violated = self.conditions.violations(vector), self.conditions.violated(vector)
            if not violations.any() and not violated:
                return replace(parameters, weights=vector[self.index])
            cuts = [*cuts[-_KEPT_CUTS:], *violated]
            step = self._newton_step(vector, violations, cuts)
            if step is None:
                break
            step /= max(1.0, np.abs(step / self.scales(vector)).max())  # far off, the linearisation misleads
            vector = np.clip(vector + step, self.low, self.high)
        return None

    def _newton_step(self, vector: np.ndarray, violations: np.ndarray, cuts: list) -> np.ndarray | None:
        """The shortest scaled step that meets the linearised equalities and the inequalities `cuts`."""
        scales, rows = self.scales(vector) * self.movable, self.conditions.equalities(vector)
        gradients, slacks = self.conditions.inequalities(vector, cuts)
        if not all(np.isfinite(part).all() for part in (rows, violations, gradients, slacks)):
            return None
        while True:  # weights that would leave their bounds stay on them
            step = scales * least_norm(rows * scales, violations)
            if cuts:
                basis = scales[:, None] * null_basis(rows * scales)
                inward = least_distance(gradients @ basis, slacks + gradients @ step)
                if inward is None:
                    return None
                step += basis @ inward
            blocked = ((vector <= self.low) & (step < 0)) | ((vector >= self.high) & (step > 0))
            if not blocked.any():
                return step
            scales[blocked] = 0
