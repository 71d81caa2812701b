"""Refusing, with the reason, hypotheses that no curve can meet together."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from ...errors import HypothesisError
from ..curves.record import CurveRecord
from ..curves.terms import monomials
from ..syntax.backends import NUMPY
from ..syntax.expression import evaluate
from .sentences import Hypothesis, PointValue


def check_curve(
    record: CurveRecord, bounds: Mapping[str, tuple[float, float]], hypotheses: Sequence[Hypothesis]
) -> None:
    reason = next(_reasons(record, bounds), None)
    if reason is not None:
        listed = ", ".join(f"'{hypothesis.sentence}'" for hypothesis in hypotheses)
        raise HypothesisError(f"{listed} cannot hold: {reason}. Retract or change one.")


def _reasons(record: CurveRecord, bounds: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    yield from _misuse(record)
    yield from _clashing_shapes(record)
    if len(record.arguments) == 1:
        yield from _clashing_values(record)
    if (record.is_formula or record.form.degree is not None) and not _form_can_comply(record, bounds):
        yield "no choice of this form's constants meets the others"


def _misuse(record: CurveRecord) -> Iterator[str]:
    count = len(record.arguments)
    if any(len(value.point) != count for value in record.values):
        yield f"{record.name} has {count} argument(s)"
    if any(value.order > 1 for value in record.values):
        yield "only a curve's value and its slope can be set"
    has_slope = any(value.order for value in record.values)
    if count > 1 and (record.trend or record.period or record.sign == "dissipative" or has_slope):
        yield "trends, slopes, periods and 'dissipative' need a curve of one argument"


def _clashing_shapes(record: CurveRecord) -> Iterator[str]:
    degree, dissipative = record.form.degree, record.sign == "dissipative"
    if record.parity == 1 and record.trend:
        yield "an even curve that rises on one side falls on the other"
    if record.parity == 1 and dissipative:
        yield "an even curve has the same sign on both sides, and a dissipative one has opposite signs"
    if record.parity == -1 and record.sign == "positive":
        yield "an odd curve that is positive on one side is negative on the other"
    if record.period and (record.trend or dissipative):
        yield "a periodic curve comes back to the values that it had"
    if record.period and record.form.family in ("linear", "quadratic", "cubic"):
        yield f"a {record.form.family} curve never repeats"
    if dissipative and record.trend == -1:
        yield "a dissipative curve rises through zero"
    if degree is not None and degree < 1 and (record.trend or dissipative):
        yield "a constant neither rises nor falls"
    if degree == -1 and record.sign:
        yield "zero has no sign"


def _clashing_values(record: CurveRecord) -> Iterator[str]:
    known = [(value.order, value.point[0], value.value) for value in record.values]
    if record.sign == "dissipative":
        known.append((0, 0.0, 0.0))
    if record.parity:
        known += [(order, -x, y * record.parity * (-1) ** order) for order, x, y in known]
    heights = [(x, y) for order, x, y in known if order == 0]
    for (order, x, y), (other_order, other_x, other_y) in combinations(known, 2):
        apart = math.remainder(x - other_x, record.period) if record.period else x - other_x
        same_place = abs(apart) <= 1e-12 * max(abs(x), abs(other_x))
        if order == other_order and same_place and not math.isclose(y, other_y):
            yield f"the curve would have two different {('values', 'slopes')[order]} at {x + 0:g}"
        if order == other_order == 0 and record.trend * (x - other_x) * (y - other_y) < 0:
            yield f"its values at {x:g} and {other_x:g} go against its trend"
    for x, y in heights:
        if y * {"positive": 1, "dissipative": x, None: 0}[record.sign] < 0:
            yield f"its value at {x:g} has the wrong sign"
    for value in record.values:
        if value.order and _slope_is_barred(record, value, heights):
            yield f"its slope at {value.point[0]:g} has the wrong sign"


def _slope_is_barred(record: CurveRecord, slope: PointValue, heights: list[tuple[float, float]]) -> bool:
    if record.trend * slope.value < 0:
        return True
    if record.sign == "dissipative" and slope.point == (0,):
        return slope.value < 0
    return record.sign is not None and slope.value != 0 and (slope.point[0], 0) in heights


def _form_can_comply(record: CurveRecord, bounds: Mapping[str, tuple[float, float]]) -> bool:
    count = len(record.arguments)
    reach = max((abs(x) for value in record.values for x in value.point), default=0.0) or 1.0
    conditions = record.conditions((reach,) * count)
    if not conditions or (record.period and not record.is_formula):
        return True
    targets = np.array([condition.target for condition in conditions])
    size = float(np.abs(targets).max()) or 1.0
    if record.form.body is None:
        powers = [p for p in monomials(count, record.form.degree or 0) if record.parity != -((-1) ** sum(p))]
        powers = powers if record.form.degree != -1 else []
        rows = [[c.factors @ np.prod((c.points / reach) ** p, axis=1) for p in powers] for c in conditions]
        matrix = np.array(rows).reshape(len(conditions), len(powers))
        return bool(np.abs(matrix @ np.linalg.pinv(matrix) @ targets - targets).max() <= 1e-7 * size)
    body, form = record.form.body, record.form

    def misses(scalars: np.ndarray) -> np.ndarray:
        values = dict(zip(form.scalars, scalars, strict=True))
        found = []
        for condition in conditions:
            variables = values | dict(zip(form.parameters, condition.points.T, strict=True))
            found.append(np.sum(condition.factors * evaluate(body, NUMPY, variables)))
        return np.nan_to_num((np.array(found) - targets) / size, nan=1e6, posinf=1e6, neginf=1e6)

    return _can_vanish(misses, [bounds[name] for name in form.scalars], size, reach)


def _can_vanish(misses: Callable[[np.ndarray], np.ndarray], bounds: list, size: float, reach: float) -> bool:
    from scipy.optimize import least_squares

    low, high = np.array(bounds).reshape(-1, 2).T
    free = low < high

    def of_free(values: np.ndarray) -> np.ndarray:
        scalars = low.copy()
        scalars[free] = values
        return misses(scalars)

    with np.errstate(all="ignore"):
        for guess in (1.0, size, -size, 1 / reach, size / reach, reach, 0.1, 10.0):
            start = np.clip(guess, low, high)[free]
            if free.any() and np.abs(of_free(start)).max() > 1e-6:
                limits = (low[free], high[free])
                start = least_squares(of_free, start, bounds=limits, x_scale=abs(guess), gtol=None).x
            if np.abs(of_free(start)).max() <= 1e-6:
                return True
    return False
