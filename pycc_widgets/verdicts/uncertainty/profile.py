"""The profile likelihood of a quantity: the least cost with that quantity held at each of its values.

The cost is a chi-square with the noise held at its estimate, so the root of its rise is compared with
Student's t (the profile t of Bates and Watts). For a linear model that gives the t interval exactly.
"""

import math
import threading
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ...fitting import (
    Budget,
    Constraints,
    Parameters,
    Solution,
    levenberg_marquardt,
    run_to_end,
    solution_at,
)
from ..verdict import Stopped
from .functionals import Functionals
from .posterior import narrowed, prior_of, root_at
from .quantities import Quantity

# An end is found when the root of the rise is within this share of its level.
_TOLERANCE = 0.005
# Steps are even in asinh(value / scale): linear near zero, and by a factor of at most e^this far from it.
_LONGEST_STEP = 1.2
# A side is open if the level is not reached this many times further from zero than the estimate or scale.
_FAR = 1e3
# Where the model cannot be fitted any further, steps shrink to this share of the first before it ends.
_SHORTEST_STEP = 0.01
# The most values tried for one end, and the most steps of the fit at each.
_MOST_VALUES, _MOST_STEPS = 30, 20
# The fit at each value settles to this much chi-square.
_PRECISION = 0.05
# The start for each value follows the valley's direction in so many pieces, as the gradient turns.
_PIECES = 4
# The quantity is held to this share of the distance to be travelled.
_HELD = 1e-6


@dataclass(frozen=True, eq=False)
class Point:
    """`root` is that of the cost's rise. Unless it `is_settled`, the profile may lie lower."""

    value: float
    root: float
    solution: Solution
    is_settled: bool = True


class _Holding(Constraints):
    """A model's constraints, and one more that holds a quantity at a value."""

    def __init__(self, profile: "Profile", value: float, tolerance: float) -> None:
        vars(self).update(vars(profile.best.solution.space.conditions))
        self._profile, self._value, self._tolerance = profile, value, tolerance

    def equalities(self, vector: np.ndarray) -> np.ndarray:
        return np.vstack([super().equalities(vector), self._profile.row(vector)])

    def violations(self, vector: np.ndarray) -> np.ndarray:
        gap = self._profile.quantity.value(self._profile.parameters(vector)) - self._value
        return np.append(super().violations(vector), 0.0 if abs(gap) <= self._tolerance else gap)


class Profile:
    """Fits at values of one quantity, each from the nearest so far, within `evaluations` of the model.

    `limits` are the values that it can take. Below `scale` it counts as near zero.
    """

    def __init__(
        self,
        solution: Solution,
        functionals: Functionals,
        quantity: Quantity,
        limits: tuple[float, float],
        scale: float,
        evaluations: int,
        stop: threading.Event,
    ) -> None:
        self.quantity, self._limits, self._scale = quantity, limits, scale
        self._functionals, self._budget = replace(functionals, grids={}), Budget(evaluations, math.inf, stop)
        self.best = Point(quantity.value(solution.parameters), 0.0, solution)
        self.points = [self.best]

    def parameters(self, vector: np.ndarray) -> Parameters:
        return replace(self.best.solution.parameters, weights=vector[self.best.solution.space.index])

    def row(self, vector: np.ndarray) -> np.ndarray:
        return self.quantity.linearised(replace(self._functionals, parameters=self.parameters(vector))).row

    def _predicted(self, origin: Point, value: float) -> Parameters:
        """The parameters that reach the value at the least cost, by the origin's quadratic model."""
        solution = replace(origin.solution, space=self.best.solution.space)
        space, parameters = solution.space, solution.parameters
        prior = prior_of(solution, replace(self._functionals, parameters=parameters))
        factor, vector = narrowed(root_at(solution, {}), prior), space.vector(parameters)
        ends = self._stretched(origin.value), self._stretched(value)
        for place in np.linspace(*ends, _PIECES + 1)[1:]:
            gap = self._value_at(place) - self.quantity.value(self.parameters(vector))
            effects = self.row(vector) @ factor if math.isfinite(gap) else np.zeros(0)
            if effects.any():
                vector = np.clip(vector + factor @ effects * gap / (effects @ effects), space.low, space.high)
        moves = solution.normal.reduced()[1] @ np.append(vector - space.vector(parameters), 1)
        nodes = parameters.nodes + moves.reshape(parameters.nodes.shape)
        return replace(self.parameters(vector), nodes=nodes)

    def at(self, value: float, origin: Point) -> Point | None:
        """None if the model cannot be evaluated there, or the quantity cannot take that value."""
        best, space = self.best.solution, copy(self.best.solution.space)
        space.conditions = _Holding(self, value, _HELD * abs(value - origin.value) + 4 * math.ulp(value))
        self._budget.used += 1
        with np.errstate(all="ignore"):
            start = solution_at(best.problem, self._predicted(origin, value), space)
            found = start and run_to_end(levenberg_marquardt(start, self._budget, _MOST_STEPS, _PRECISION))
        if self._budget.stopped:
            raise Stopped
        if found is None:
            return None
        rise = max(found.normal.cost - best.normal.cost, 0.0)
        self.points.append(Point(value, math.sqrt(rise), found, found.converged))
        return self.points[-1]

    def _stretched(self, value: float) -> float:
        return math.asinh(value / self._scale)

    def _value_at(self, place: float) -> float:
        return self._scale * math.sinh(place)

    def end(self, level: float, guess: float, tolerance: float = _TOLERANCE) -> float:
        """Where the root reaches `level`, on the side of `guess`, which stands if it is within `tolerance`.

        It is the limit on that side if the root stays lower, or if the work allowed does not settle it.
        """
        side = 1 if guess > self.best.value else -1
        limit, far = self._limits[side > 0], _FAR * max(abs(self.best.value), self._scale)
        inside, outside, aim = self.best, None, guess
        longest = _LONGEST_STEP
        shortest = _SHORTEST_STEP * min(abs(self._stretched(guess) - self._stretched(inside.value)), longest)
        for _ in range(_MOST_VALUES):
            if inside.value == limit or side * inside.value > far or self._budget.spent:
                break
            here = self._stretched(inside.value)
            value = side * min(side * aim, side * limit, side * self._value_at(here + side * longest))
            step, point = abs(self._stretched(value) - here), self.at(value, inside)
            if point is None or (point.root > level and not point.is_settled):
                if step <= shortest and not self._budget.spent:
                    return inside.value if outside or math.isinf(limit) else limit
                longest = step / 2
                continue
            if abs(point.root / level - 1) < (tolerance if value == guess else _TOLERANCE):
                return value
            before = inside
            inside, outside = (point, outside) if point.root < level else (inside, point)
            if outside and abs(self._stretched(outside.value) - self._stretched(inside.value)) < shortest:
                if outside.value == limit:  # the profile jumps there, as where a rate of zero ends all motion
                    return limit
                break
            aim = self._next(level, before, inside, outside, side)
        return self._between(level, inside, outside) if outside else limit

    def _between(self, level: float, inside: Point, outside: Point, margin: float = 0.0) -> float:
        share = float(np.clip((level - inside.root) / (outside.root - inside.root), margin, 1 - margin))
        first, last = self._stretched(inside.value), self._stretched(outside.value)
        return self._value_at(first + share * (last - first))

    def _next(self, level: float, before: Point, inside: Point, outside: Point | None, side: int) -> float:
        """By the secant. Within a bracket it keeps clear of the ends, so that the bracket shrinks."""
        if outside:
            return self._between(level, inside, outside, 0.1)
        if inside.root <= before.root:
            return side * math.inf
        return inside.value + (inside.value - before.value) * (level - inside.root) / (
            inside.root - before.root
        )

    def fill(self, last: float, count: int) -> list[Point]:
        """So many points from the estimate out to `last`, but for those that cannot be fitted."""
        found = [self.best]
        places = np.linspace(self._stretched(self.best.value), self._stretched(last), count + 1)[1:-1]
        for value in [*map(self._value_at, places), last] if last != self.best.value else ():
            if (point := self.at(value, found[-1])) and point.is_settled:
                found.append(point)
        return found[1:]
