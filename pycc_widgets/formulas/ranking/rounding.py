"""Round values for a formula's constants, where the measurements cannot tell them from the fitted ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...model.syntax.expression import Node, Number
from ...model.syntax.parsing import parse_expression, parse_number
from ..algebra.template import Array

# A constant may move this many standard errors.
_REACH = 2.5
_SPECIAL = ("pi", "2*pi", "pi/2", "pi/3", "pi/4", "4*pi", "1/pi", "pi/180", "1/3", "2/3", "1/6")
_VALUES = {text: parse_number(text) for text in _SPECIAL}


@dataclass(frozen=True)
class Rounding:
    """The `fixed` constants, all `values` with the others shifted to suit, and the rise in chi-square."""

    fixed: dict[str, Node]
    values: dict[str, float]
    rise: float


def round_constants(constants: Mapping[str, float], covariance: Array) -> Rounding:
    """Round each constant in turn, the best determined first, and condition the others on it."""
    labels, numbers = list(constants), np.array(list(constants.values()))
    fixed: dict[str, Node] = {}
    rise = 0.0
    with np.errstate(all="ignore"):
        order = np.argsort(np.diag(covariance) / numbers**2)
    for index in order:
        number, error = numbers[index], math.sqrt(max(covariance[index, index], 0.0))
        options = _round_values(number, error) if number else ()
        if option := next((o for o in options if abs(o[0] - number) < _REACH * error), None):
            value, fixed[labels[index]] = option
            gain = covariance[:, index] / covariance[index, index]
            numbers = numbers + gain * (value - number)
            covariance = covariance - np.outer(gain, covariance[index])
            rise += ((value - number) / error) ** 2
    return Rounding(fixed, dict(zip(labels, numbers.tolist(), strict=True)), rise)


def _round_values(number: float, error: float) -> Iterator[tuple[float, Node]]:
    """The roundest first. A value is offered only if the error is too small to admit one by mere chance."""
    one, two = (float(f"{number:.{digits}g}") for digits in (1, 2))
    decade = 10 ** math.floor(math.log10(abs(number)))
    if _REACH * error < decade / 2:
        yield one, Number(one)
    if _REACH * error < 0.01 * abs(number):
        yield from ((value, parse_expression(text)) for text, value in _VALUES.items())
    if _REACH * error < decade / 40:
        yield two, Number(two)
