"""Hypotheses as constraints on a curve's weights.

Stated values and slopes are equalities. The sign and trend of a formula or polynomial are inequalities,
imposed where they are closest to failing. All are met to rounding at every step, never traded against the
data as penalties.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from ...model.curves.record import Condition, slope_at
from ...model.curves.shape import Shape
from ...model.model import Model
from ...model.syntax.backends import NUMPY
from .autodiff import weight_jacobian

# About ten machine epsilons: the relative error of a curve's value.
_ROUNDING = 2e-15
# An inequality holds if it is violated by less than this share of the curve's size.
_FEASIBILITY = 1e-12


@dataclass(frozen=True, eq=False)
class _Constraint:
    """A condition on one curve, whose weights lie at `places` in the vector."""

    shape: Shape
    places: np.ndarray
    condition: Condition

    def violation(self, vector: np.ndarray) -> float:
        """`factors @ f(points) - target`, as a share of the curve's size; zero within rounding."""
        weights, condition = vector[self.places], self.condition
        with np.errstate(all="ignore"):
            values = self.shape.core(NUMPY, list(condition.points.T), weights) + 0 * condition.factors
        violation = float(condition.factors @ values - condition.target)
        parts = (
            1.0
            if self.shape.family is None
            else max(1.0, np.abs(weights[self.shape.family.amplitudes]).sum())
        )
        # A formula may magnify the rounding of its argument, as a fast sine does.
        parts *= 100 if self.shape.family is None and self.shape.record.period else 1
        rounding = _ROUNDING * np.abs(condition.factors) @ (np.abs(values) + parts * self.shape.size)
        return 0.0 if abs(violation) <= rounding else violation / self.shape.size

    def row(self, vector: np.ndarray) -> np.ndarray:
        """The gradient of `violation`."""
        row, (points, factors) = np.zeros(len(vector)), (self.condition.points, self.condition.factors)
        slopes = weight_jacobian(self.shape, points, vector[self.places]) / self.shape.size
        # What is left of terms that cancel is rounding, not a direction.
        is_real = np.abs(slopes @ factors) > 10 * _ROUNDING * np.abs(slopes) @ np.abs(factors)
        row[self.places] = slopes @ factors * is_real
        return row


class Constraints:
    """All of a model's constraints, as functions of the optimiser's vector."""

    def __init__(self, model: Model, index: np.ndarray, size: int) -> None:
        self._size = size
        self._functionals: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        curves = [
            (shape, places)
            for name, shape in model.named.items()
            for places in _distinct(index[:, model.slots[name]])
        ]
        self._equalities = [
            _Constraint(shape, places, condition)
            for shape, places in curves
            for condition in shape.record.conditions(shape.reach)
            if not (shape.family and shape.record.parity == -1 and not condition.points.any())
        ]
        self._shaped = [(shape, places) for shape, places in curves if has_shape_constraints(shape)]

    def _rows(self, bounds: list[_Constraint], vector: np.ndarray) -> np.ndarray:
        return np.array([bound.row(vector) for bound in bounds]).reshape(len(bounds), self._size)

    def equalities(self, vector: np.ndarray) -> np.ndarray:
        """The Jacobian (equalities, size) of the equality constraints."""
        return self._rows(self._equalities, vector)

    def functionals(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """Points, and factors (equalities, points) by which changing the curve there moves each equality."""
        name = shape.record.name
        if name not in self._functionals:
            own = [bound.condition if bound.shape.record.name == name else None for bound in self._equalities]
            points = np.vstack([np.zeros((0, len(shape.span))), *(c.points for c in own if c)])
            blocks = [np.zeros((0, 0)), *(c.factors[None] if c else np.zeros((1, 0)) for c in own)]
            self._functionals[name] = points, block_diag(*blocks) / shape.size
        return self._functionals[name]

    def _nearly_active(self, vector: np.ndarray) -> list[_Constraint]:
        return [
            _Constraint(s, places, c)
            for s, places in self._shaped
            for c in shape_constraints(s, vector[places])
        ]

    def inequalities(
        self, vector: np.ndarray, bounds: list[_Constraint] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and slacks such that `rows @ step + slacks >= 0` keeps the signs and trends."""
        bounds = self._nearly_active(vector) if bounds is None else bounds
        return self._rows(bounds, vector), np.array([bound.violation(vector) for bound in bounds])

    def violations(self, vector: np.ndarray) -> np.ndarray:
        """How far each equality is from being met."""
        return np.array([bound.violation(vector) for bound in self._equalities])

    def violated(self, vector: np.ndarray) -> list[_Constraint]:
        """The inequalities that do not hold."""
        return [bound for bound in self._nearly_active(vector) if bound.violation(vector) < -_FEASIBILITY]


def _distinct(places: np.ndarray) -> np.ndarray:
    return places[:1] if (places == places[0]).all() else places


# A fixed form keeps its trend out to this many times the data's reach.
_FAR = np.geomspace(1.02, 100, 60)


def has_shape_constraints(shape: Shape) -> bool:
    """Whether its sign or trend needs inequalities. Free curves get theirs from bounds."""
    record = shape.record
    return record.is_plain and len(shape.span) == 1 and bool(record.trend or record.sign)


def shape_constraints(shape: Shape, weights: np.ndarray) -> Iterator[Condition]:
    """The inequalities `factors @ f(points) >= 0` for a sign and a trend, at their local minima."""
    record, (low, high), reach = shape.record, shape.span[0], shape.reach[0]
    inside = np.linspace(low, high, 129)

    def heights(points: np.ndarray) -> np.ndarray:
        return shape.core(NUMPY, [points], weights) + 0 * points

    def side(points: np.ndarray) -> np.ndarray:
        """Dividing by a dissipative curve's argument leaves its slope at zero."""
        return reach / points if record.sign == "dissipative" else np.ones_like(points)

    def rises(points: np.ndarray) -> np.ndarray:
        stencil, spans = slope_at(0.0, 1.0), np.maximum(reach, np.abs(points - shape.centre[0]))
        return record.trend * stencil.factors @ heights(points + stencil.points * spans)

    if record.sign:
        near_zero = np.array([-1e-4, 1e-4]) * reach if low < 0 < high else []
        for point in _minima(lambda at: side(at) * heights(at), np.union1d(inside[inside != 0], near_zero)):
            yield Condition(np.array([[point]]), side(np.array([point])))
    if record.trend:
        whole = shape.centre[0] + reach * np.concatenate([-_FAR[::-1], np.linspace(-1, 1, 129), _FAR])
        is_one_sided = record.is_formula and low * high >= 0  # as for a root or a logarithm
        for point in _minima(rises, whole[whole * (low + high) > 0] if is_one_sided else whole):
            stencil = slope_at(point, max(reach, abs(point - shape.centre[0])))
            yield Condition(stencil.points, record.trend * stencil.factors)


def _minima(function: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> Iterator[float]:
    """The ends of the grid and its three lowest dips, each narrowed down."""

    def finite(points: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            values = function(points)
        return np.where(np.isfinite(values), values, np.inf)

    values = finite(grid)
    grid, values = grid[np.isfinite(values)], values[np.isfinite(values)]
    yield from grid[[0, -1]] if len(grid) else ()
    dips = 1 + np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    for dip in dips[np.argsort(values[dips])[:3]]:
        points, best = grid, dip
        for _ in range(3):
            points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, len(points) - 1)], 32)
            best = int(np.argmin(finite(points)))
        yield float(points[best])
