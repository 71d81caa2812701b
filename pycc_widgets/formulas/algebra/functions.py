"""Functions of formulas, and substitution in them, which keep the normal form."""

import math
from collections.abc import Callable
from functools import reduce
from operator import mul

import numpy as np

from ...model.syntax.backends import NUMPY
from .normal_form import (
    Factor,
    Formula,
    factor_out_scale,
    number,
    of_constant,
    power,
    single,
    total,
    variable,
)

ODD = ("sin", "tan", "tanh", "atan", "sinh")
EVEN = ("cos", "cosh")
# A scale passes through these, so one number inside is fixed at ±1. "max" is max(…, 0).
_SCALE_FREE = ("abs", "sign", "max")


def apply(function: str, argument: Formula) -> Formula:
    if function == "sqrt":
        return power(argument, 0.5)
    if not function:
        return argument
    if argument.is_constant:
        return of_constant(numeric(function), argument)
    first, *others = argument.terms
    if function == "exp" and not first.factors:
        return apply("exp", Formula((first,))) * apply("exp", Formula(tuple(others)))
    if function in _SCALE_FREE or (function == "log" and not first.factors):
        scale, unit = factor_out_scale(argument, signed=function in ("abs", "sign"))
        inner = _without_sign(function, unit) or single(Factor(function, unit))
        return apply(function, scale) + inner if function == "log" else apply(function, scale) * inner
    if function in ODD + EVEN:
        sign = number(math.copysign(1, next(t for t in argument.terms if t.factors).coefficient), False)
        if not others and len(first.factors) == 1 and first.factors[0][::2] == ("abs", 1):
            sign *= single(first.factors[0]._replace(function="sign"))
        inner = single(Factor(function, argument * sign))
        return sign * inner if function in ODD else inner
    return single(Factor(function, argument))


def rebuild(formula: Formula, change: Callable[[Factor], Formula | None] = lambda _: None) -> Formula:
    """The normal form, with `change(factor)` in the place of each factor for which it is not None."""

    def visit(factor: Factor) -> Formula:
        if (changed := change(factor)) is not None:
            return changed
        if factor.argument is None:
            return single(factor)
        inside = rebuild(factor.argument, change)
        if factor.function == "" and factor.power == 1 and len(inside.terms) > 1:
            scale, unit = factor_out_scale(inside, signed=False)  # one library term, such as exp(a*x) - 1
            return scale * single(factor._replace(argument=unit))
        return power(apply(factor.function, inside), factor.power, factor.free)

    products = (reduce(mul, map(visit, t.factors), number(t.coefficient, t.free)) for t in formula.terms)
    return total(term for product in products for term in product.terms)


def substitute(formula: Formula, values: dict[str, Formula]) -> Formula:
    return rebuild(
        formula, lambda f: power(values[f.function], f.power, f.free) if f.function in values else None
    )


def mirrored(formula: Formula, odd: bool) -> Formula:
    """The odd or even function that equals `formula` where x0 is positive."""
    even = substitute(formula, {"x0": apply("abs", variable(0))})
    return even * apply("sign", variable(0)) if odd else even


def numeric(function: str) -> Callable:
    if function == "max":
        return lambda values: np.maximum(values, 0.0)
    return NUMPY.function(function) if function else np.positive


def _without_sign(function: str, unit: Formula) -> Formula | None:
    """abs or sign of a product that cannot be negative."""
    if function not in ("abs", "sign") or len(unit.terms) > 1:
        return None
    if all(f.function in ("abs", "exp", "cosh") or f.power % 2 == 0 for f in unit.terms[0].factors):
        return unit if function == "abs" else number(1, False)
    return None
