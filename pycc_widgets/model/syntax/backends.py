"""The arithmetic that expressions and curve families are written against, and its NumPy version."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .table import Table

# A number, array, tensor or symbol, depending on the backend.
Value = Any

FUNCTIONS_OF_ONE = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "log", "log10", "sqrt", "abs", "sign", "erf", "heaviside"),
)
FUNCTIONS_OF_TWO = ("atan2", "min", "max")
FUNCTIONS = FUNCTIONS_OF_ONE + FUNCTIONS_OF_TWO


@dataclass(frozen=True)
class Backend:
    """`function(name)` looks up one of `FUNCTIONS`; `power` serves exponents that are not whole numbers.

    `lookup` interpolates the table of a named curve.
    """

    function: Callable[[str], Callable[..., Value]]
    number: Callable[[Any], Value]
    power: Callable[[Value, Value], Value]
    where: Callable[[Value, Value, Value], Value]
    stack: Callable[[list[Value]], Value]
    lookup: Callable[[str, Table, Value], Value] = lambda name, table, value: table(value)

    def __call__(self, name: str, *arguments: Value) -> Value:
        if len(arguments) > 2:  # in halves, since compiled code repeats what is nested
            half = len(arguments) // 2
            parts = (arguments[:half], arguments[half:])
            arguments = tuple(self(name, *part) if len(part) > 1 else part[0] for part in parts)
        return self.function(name)(*arguments)


def _erf(values: Value) -> Value:
    from scipy.special import erf

    return erf(values)


_NUMPY_NAMES: Mapping[str, Callable[..., Value]] = {
    "min": np.minimum,
    "max": np.maximum,
    "erf": _erf,
    "heaviside": lambda values: np.heaviside(values, 1.0),
}

NUMPY = Backend(
    function=lambda name: _NUMPY_NAMES.get(name) or getattr(np, name),
    number=np.float64,
    power=np.power,
    where=np.where,
    stack=lambda rows: np.stack(np.broadcast_arrays(*rows)),
)
