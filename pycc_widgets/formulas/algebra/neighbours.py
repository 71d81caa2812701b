"""A formula's neighbours: the same law with one thing less, or one thing more."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import permutations

from .functions import EVEN, ODD, apply, rebuild
from .normal_form import Factor, Formula, Unusable, number, power, single, variable

_Edit = Callable[[], Formula]
# The powers with which a function's Taylor series begins.
_SERIES = dict.fromkeys(ODD, (1, 3)) | dict.fromkeys(EVEN, (0, 2)) | {"exp": (0, 1, 2)}
_ALIKE = {
    "tanh": ("sign", "atan"),
    "atan": ("sign", "tanh"),
    "sinh": ("exp",),
    "cosh": ("exp",),
    "sin": ("tanh",),
}


def without_terms(formula: Formula) -> Iterator[Formula]:
    for index in range(len(formula.terms)):
        yield Formula(formula.terms[:index] + formula.terms[index + 1 :])


def simpler(formula: Formula) -> Iterator[Formula]:
    yield from without_terms(formula)
    yield from _edited(formula, _simplifications)
    for term, others in zip(formula.terms, without_terms(formula), strict=True):
        for lost in (factor for factor in term.factors if factor.argument is None and len(term.factors) > 1):
            with suppress(Unusable):
                yield others + Formula(
                    (term._replace(factors=tuple(f for f in term.factors if f is not lost)),)
                )
    for kept, twin in permutations(dict.fromkeys(formula.factors()), 2):
        if kept.shape == twin.shape:  # two factors of one form may share their numbers
            with suppress(Unusable):
                yield rebuild(formula, {twin: single(kept)}.get)


def richer(formula: Formula, arguments: int) -> Iterator[Formula]:
    yield from _edited(formula, _elaborations)
    for term, others in zip(formula.terms, without_terms(formula), strict=True):
        # A dead zone need not be centred.
        if arguments == 1 and any(factor.function == "max" for factor in term.factors):
            with suppress(Unusable):
                yield others + _one_side(Formula((term,)), 1) + _one_side(Formula((term,)), -1)
        # A step that overshoots, as static friction does: both parts share one steepness.
        if arguments == 1 and [factor.function for factor in term.factors] == ["tanh"]:
            for decay in (number(-30) * variable(0) ** 2, number(-6) * apply("abs", variable(0))):
                with suppress(Unusable):
                    yield formula + Formula((term,)) * apply("exp", decay)


def _edited(formula: Formula, edits: Callable[[Factor], Iterator[_Edit]]) -> Iterator[Formula]:
    for factor in dict.fromkeys(formula.factors()):
        for edit in edits(factor):
            with suppress(Unusable):
                yield rebuild(formula, {factor: edit()}.get)


def _changed(factor: Factor, function: str, argument: Formula) -> _Edit:
    return lambda: power(apply(function, argument), factor.power, factor.free)


def _simplifications(factor: Factor) -> Iterator[_Edit]:
    function, argument, exponent, free = factor
    if free:
        for simple in {round(exponent), round(2 * exponent) / 2} | {round(3 * exponent) / 3}:
            if abs(simple - exponent) < 0.3:
                yield lambda simple=simple: power(_base(factor), simple)  # type: ignore[misc]
    if argument is None:
        return
    yield lambda: number(1)
    if function in (*ODD, "abs", "max"):
        yield _changed(factor, "", argument)
    if function in _SERIES and exponent == 1 and len(argument.terms) == 1:
        yield lambda: sum((argument**n if n else number(1) for n in _SERIES[function]), Formula())
    if function == "" and factor.whole and exponent > 0:
        yield lambda: _expanded(argument, int(exponent))
    for other in _ALIKE.get(function, ()):
        yield _changed(factor, other, argument)
    if len(argument.terms) > 1:
        for rest in without_terms(argument):
            yield _changed(factor, function, rest)
            if function in ("sin", "cos") and not argument.terms[0].factors and rest.terms[0].factors:
                yield _changed(factor, "cos" if function == "sin" else "sin", rest)


def _elaborations(factor: Factor) -> Iterator[_Edit]:
    function, argument, exponent, free = factor
    if not free and function not in ("sign", "exp", *ODD, *EVEN) and (exponent != 1 or function):
        yield lambda: power(_base(factor), exponent + 0.01, free=True)
    if function == "" and exponent == -1:
        yield lambda: _base(factor) ** -2
    if function == "sign" and argument:
        yield _changed(factor, "tanh", number(100) * argument)
    if function in ODD + EVEN and argument and argument.terms[0].factors:
        yield _changed(factor, function, argument + number(0.05))


def _one_side(formula: Formula, side: int) -> Formula:
    x, sign = variable(0), number(side, False)
    return rebuild(formula, {Factor("abs", x): sign * x, Factor("sign", x): sign}.get)


def _base(factor: Factor) -> Formula:
    if factor.function == "" and factor.argument:
        return factor.argument
    return single(Factor(factor.function, factor.argument))


def _expanded(base: Formula, exponent: int) -> Formula:
    return base if exponent == 1 else base * _expanded(base, exponent - 1)
