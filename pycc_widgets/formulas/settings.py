"""What a user may choose about a formula search."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from types import MappingProxyType

from ..errors import PyccError
from ..fitting import ENGINES

LOSSES = ("squared", "absolute", "huber")
# PySR runs operator names as Julia code, so they come from this list and from nowhere else.
BINARY = ("+", "-", "*", "/", "^")
UNARY = ("abs", "sign", "max", "sqrt", "exp", "log", "sin", "cos", "tanh", "atan", "sinh", "cosh", "tan")
OPERATORS = BINARY + UNARY
UNNESTED = ("abs", "sign", "max", "sqrt")  # functions that do not count towards nesting


class SearchError(PyccError):
    """A formula search that cannot start or cannot finish."""


@dataclass(frozen=True)
class SearchSettings:
    """The choices of one search. The same settings on the same trial give the same list.

    operators: those of `OPERATORS` that a formula may use. Whole powers count as "*"; "max" is max(…, 0).
    complexities: what an operator adds to a formula's complexity, where that is not 1.
    nesting: how many functions deep a formula may go; abs, sign, max, roots and powers are not counted.
    loss: one of `LOSSES`.
    iterations: Operon's generations, or PySR's iterations, for each seed.
    max_size: the greatest complexity shown.
    seconds: the time limit, not counting Julia's start. A search that it cuts short is not repeatable.
    """

    operators: tuple[str, ...] = OPERATORS[:-1]
    complexities: Mapping[str, int] = field(default_factory=dict)
    nesting: int = 2
    loss: str = "squared"
    iterations: int = 12
    max_size: int = 30
    seconds: float = 60.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in (*self.operators, *self.complexities):
            if name not in OPERATORS:
                raise SearchError(f"{name!r} is not an operator. Choose from: {' '.join(OPERATORS)}")
        if "*" not in self.operators:
            raise SearchError("A formula needs '*' to carry its constants. Add it to the operators.")
        if self.loss not in LOSSES:
            raise SearchError(f"{self.loss!r} is not a loss. Choose from: {', '.join(LOSSES)}.")
        for name, cost in self.complexities.items():
            _require_whole(f"The complexity of {name}", cost, 1, 100)
        _require_whole("nesting", self.nesting, 0, 10)
        _require_whole("iterations", self.iterations, 1, 1_000_000)
        _require_whole("max_size", self.max_size, 3, 100)
        _require_whole("seed", self.seed, 0, 2**31 - 1)
        if not (isinstance(self.seconds, Real) and 0 < self.seconds < math.inf):
            raise SearchError(f"seconds must be a positive, finite number, not {self.seconds!r}.")
        # One order, so that the order of ticking boxes does not change the result.
        object.__setattr__(self, "operators", tuple(name for name in OPERATORS if name in self.operators))
        object.__setattr__(self, "complexities", MappingProxyType(dict(self.complexities)))

    def cost(self, operator: str) -> int:
        return self.complexities.get(operator, 1)


def check_engine(engine: str) -> None:
    if engine not in ENGINES:
        raise SearchError(f"There is no engine {engine!r}. Choose from: {', '.join(ENGINES)}.")


def _require_whole(name: str, value: object, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise SearchError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")
