"""Arithmetic that writes itself down: run a NumPy function on `Traced` values to get its expression."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import Binary, Call, Name, Negative, Node, Number, summands

_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "^"}
_FUNCTIONS = {"absolute": "abs", "minimum": "min", "maximum": "max"}
ZERO, ONE = Number(0), Number(1)


@dataclass(frozen=True)
class Table(Name):
    """An array of numbers, named after its content."""

    values: Any = field(default=None, compare=False, repr=False)


class Traced(NDArrayOperatorsMixin):
    """A row of samples; after `stack`, several `rows` of them."""

    def __init__(self, node: Node, rows: int = 0) -> None:
        self.node, self.shape = node, (rows, -1)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return NotImplemented
        name, nodes = ufunc.__name__, tuple(map(node_of, inputs))
        if name in _OPERATORS:
            return Traced(_combined(_OPERATORS[name], *nodes))
        if name == "negative":
            return Traced(_negated(nodes[0]))
        return Traced(Call(_FUNCTIONS.get(name, name), nodes[:1] if name == "heaviside" else nodes))

    def __bool__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A traced value has no numbers to look at.")

    __array__ = __iter__ = __bool__

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, _: tuple[()]) -> "Traced":
        return self

    def reshape(self, *shape: Any) -> "Traced":
        return self if len(shape) == 2 else Traced(Call("ravel", (self.node,)))


TRACING = replace(
    NUMPY,
    where=lambda *values: Traced(Call("where", tuple(map(node_of, values)))),
    stack=lambda rows: Traced(Call("stack", tuple(map(node_of, rows))), len(rows)),
)


def node_of(value: Any) -> Node:
    if isinstance(value, Traced):
        return value.node
    if np.ndim(value):
        return Table(hashlib.sha256(repr(value.shape).encode() + value.tobytes()).hexdigest(), values=value)
    return Number(float(value))


def _negated(node: Node) -> Node:
    match node:
        case Number(value):
            return Number(-value + 0.0)
        case Negative(operand):
            return operand
        case Binary("*", Number(value), right):
            return _combined("*", Number(-value), right)
    return Negative(node)


def _is_negative(node: Node) -> bool:
    lead = node.left if isinstance(node, Binary) and node.operator == "*" else node
    return isinstance(node, Negative) or (isinstance(lead, Number) and lead.value < 0)


def _combined(symbol: str, left: Node, right: Node) -> Node:
    """Without the zeros, ones and double signs that nobody would write."""
    if symbol in "+-":
        if right == ZERO:
            return left
        if left == ZERO:
            return right if symbol == "+" else _negated(right)
        if _is_negative(right):
            return Binary("-" if symbol == "+" else "+", left, _negated(right))
    elif right == ONE or (left == ZERO and symbol != "^"):
        return left
    elif symbol == "*" and right == ZERO:
        return ZERO
    elif symbol == "*" and left == ONE:
        return right
    elif symbol == "/" and right == Number(-1):
        return _negated(left)
    elif symbol == "*" and isinstance(left, Number):
        return _scaled(left.value, right)
    elif isinstance(right, Number):
        return _with_number(symbol, left, right.value)
    return Binary(symbol, left, right)


def _split(node: Node) -> tuple[float, Node]:
    """Its leading number, and the rest."""
    match node:
        case Number(value):
            return value, ONE
        case Binary("*", Number(value), rest):
            return value, rest
    return 1.0, node


def _scaled(factor: float, node: Node) -> Node:
    """Scalings are multiplied out, so that a line reads as slope times argument."""
    terms = [(sign, *_split(term)) for sign, term in summands(node)]
    if len(terms) > 1 and any(value == 1 and rest != ONE for _, value, rest in terms):
        return Binary("*", Number(factor), node)
    total: Node = ZERO
    for sign, value, rest in terms:
        lead = Number(sign * factor * value)
        total = _combined(
            "+", total, lead if rest == ONE else rest if lead == ONE else Binary("*", lead, rest)
        )
    return total


def _with_number(symbol: str, node: Node, number: float) -> Node:
    value, rest = _split(node)
    if symbol == "*" or (symbol == "/" and (number == 2 or (number and value != 1))):
        return _scaled(number if symbol == "*" else 1 / number, node)
    if symbol == "^" and number in range(2, 16) and 1e-15 < abs(value) < 1e15:
        return _scaled(value**number, Binary("^", rest, Number(number)))
    return Binary(symbol, node, Number(number))
