"""Which formulas may stand for a curve: those that obey its hypotheses and have no pole in its range."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...model.curves.record import Condition, CurveRecord
from ...model.hypotheses.sentences import DEGREES, PointValue
from ..algebra.functions import rebuild
from ..algebra.normal_form import Factor, Formula, Term, Unusable, number, power, variable
from ..algebra.template import Array, values
from ..surrogate.quadratic import Surrogate

# A hypothesis holds if it is violated by less than this share of the curve's size.
_TOLERANCE = 1e-6


class FormulaConstraints:
    """A curve's hypotheses as tests on formulas. Formulas and points are in scaled arguments."""

    def __init__(self, record: CurveRecord, surrogate: Surrogate) -> None:
        self.record, self.surrogate = record, surrogate

    @cached_property
    def conditions(self) -> list[Condition]:
        """The stated values and slopes, which a formula's constants are made to meet."""
        stated = replace(self.record, parity=0, period=None, sign=None)
        scale = self.surrogate.scale
        return [Condition(c.points / scale, c.factors, c.target) for c in stated.conditions(tuple(scale))]

    @cached_property
    def grid(self) -> Array:
        """The range, finely. With several arguments, the data's own points, as they fill no box."""
        if self.surrogate.points.shape[1] > 1:
            return self.surrogate.scaled
        low, high = self.surrogate.span[:, 0] / self.surrogate.scale[0]
        return np.union1d(np.linspace(low, high, 601), [min(max(0.0, low), high)])[:, None]

    @cached_property
    def _signs(self) -> dict[Formula, Formula]:
        """Those of several arguments that keep one sign, with that sign."""
        low, high = self.surrogate.span
        kept = np.flatnonzero((low >= 0) | (high <= 0)) if len(low) > 1 and not self.record.parity else ()
        return {variable(int(at)): number(1 if high[at] > 0 else -1, False) for at in kept}

    def simplified(self, formula: Formula) -> Formula:
        """Without an abs or sign that does nothing to the data, and would only make twins of a formula."""

        def plain(factor: Factor) -> Formula | None:
            if factor.function not in ("abs", "sign") or factor.argument not in self._signs:
                return None
            sign = self._signs[factor.argument]
            return power(
                sign * factor.argument if factor.function == "abs" else sign, factor.power, factor.free
            )

        with suppress(Unusable):
            if self._signs and any(plain(factor) is not None for factor in formula.factors()):
                return rebuild(formula, plain)
        return formula

    def symmetric(self, at: Array, images: list[Array]) -> Array:
        """Which rows of `at` (k, m) have the stated symmetries, given their values at the `images`."""
        slack = _TOLERANCE * np.abs(at).max(axis=-1)
        signs = [self.record.parity] * bool(self.record.parity) + [1] * bool(self.record.period)
        gaps = [np.abs(image - sign * at).max(axis=-1) for sign, image in zip(signs, images, strict=True)]
        return np.max([np.zeros_like(slack), *gaps], axis=0) <= slack

    def images(self, points: Array) -> list[Array]:
        """The points mirrored, and moved by a period, where the hypotheses speak of that."""
        period = (self.record.period or 0.0) / self.surrogate.scale[0]
        return [-points] * bool(self.record.parity) + [points + period] * bool(period)

    def admit(self, formula: Formula) -> bool:
        """Whether the formula is finite, has no pole in the range, and obeys every hypothesis."""
        record, grid = self.record, self.grid
        at = values(formula, grid)
        if not np.isfinite(at).all() or has_pole(formula, grid):
            return False
        slack = _TOLERANCE * self.surrogate.size
        misses = (c.factors @ values(formula, c.points) - c.target for c in self.conditions)
        return bool(
            self.symmetric(at, [values(formula, image) for image in self.images(grid)])
            and all(abs(miss) <= 100 * slack for miss in misses)
            and all(self._has_slope(formula, stated) for stated in record.values if stated.order)
            and (record.trend * np.diff(at)).min(initial=0) >= -slack / len(grid)
            and (record.sign != "positive" or at.min() >= -slack)
            and (record.sign != "dissipative" or self._dissipates(formula, at, slack))
            and _degree(formula) <= DEGREES.get(record.form.family, np.inf)
        )

    def _has_slope(self, formula: Formula, stated: PointValue) -> bool:
        """From both sides: a cusp or a tiny step can meet a central difference."""
        scale = self.surrogate.scale[0]
        sides = np.diff(values(formula, stated.point[0] / scale + np.array([[-1e-7], [0], [1e-7]]))) / 1e-7
        return np.allclose(sides, stated.value * scale, rtol=1e-3, atol=1e-3 * self.surrogate.size)

    def _dissipates(self, formula: Formula, at: Array, slack: float) -> bool:
        at_rest = values(formula, np.zeros((1, 1)))[0]
        return bool((np.sign(self.grid[:, 0]) * at).min() >= -slack and abs(at_rest) <= slack)


def has_pole(formula: Formula, points: Array) -> bool:
    """Whether a divisor, or the argument of a logarithm, reaches zero among or between the points."""
    for factor in formula.factors():
        if factor.power < 0 and _vanishes(factor, points):
            return True
        if factor.function in ("log", "tan"):
            below = Factor("" if factor.function == "log" else "cos", factor.argument)
            if _vanishes(below, points):
                return True
    return False


def _vanishes(factor: Factor, points: Array) -> bool:
    base = Factor("" if factor.function == "abs" else factor.function, factor.argument)
    terms = base.argument.terms if base.argument and not base.function else ()
    if len(terms) == 1:
        return any(_vanishes(inner, points) for inner in terms[0].factors if inner.power > 0)
    at = values(Formula((Term(1.0, (base,)),)), points)
    return not (at.min() > 0 or at.max() < 0)


def _degree(formula: Formula) -> float:
    if any(factor.argument or not factor.whole or factor.power < 0 for factor in formula.factors()):
        return np.inf
    return max((sum(factor.power for factor in term.factors) for term in formula.terms), default=-1)
