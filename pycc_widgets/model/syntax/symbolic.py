"""The SymPy backend, which turns expressions and fitted curves into formulas."""

from collections.abc import Callable, Mapping

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from .backends import Backend, Value

_NAMES: Mapping[str, Callable[..., Value]] = {
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "log10": lambda value: sympy.log(value, 10),
    "heaviside": lambda value: sympy.Heaviside(value, 1),
    "tanh": np.frompyfunc(sympy.tanh, 1, 1),  # networks apply it to arrays of symbols
}

SYMPY = Backend(
    function=lambda name: _NAMES.get(name) or getattr(sympy, name),
    number=lambda value: sympy.Integer(int(value)) if value in range(-100, 101) else sympy.Float(value),
    power=sympy.Pow,
    where=lambda condition, yes, no: sympy.Piecewise((yes, condition), (no, True)),
    stack=lambda rows: np.array(rows, dtype=object),
    lookup=lambda name, table, value: implemented_function(name, table)(value),
)
