"""How large an expression is when written out, measured without writing it out."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...errors import PyccError
from ..syntax.backends import FUNCTIONS
from ..syntax.expression import Binary, Call, Name, Node, children, whole_number
from .record import CurveRecord

MAX_PARTS = 50_000
MAX_LEVELS = 200
# A piecewise function repeats its argument, so compiling takes twice as long for each one around it.
MAX_BRANCHING = 12
_BRANCHING = {"abs": 1, "sqrt": 1, "sign": 2, "heaviside": 2}


class Extent(NamedTuple):
    parts: int = 1
    levels: int = 1
    branching: int = 0


def extent(node: Node, known: Mapping[str, Extent], curves: Mapping[str, CurveRecord], what: str) -> Extent:
    """`known` names stand for expressions, and `curves` for their forms. `what` is named in a refusal."""
    if isinstance(node, Name):
        return known.get(node.key, Extent())
    inner = [extent(child, known, curves, what) for child in children(node)]
    record = curves.get(node.name) if isinstance(node, Call) else None
    if record is not None and record.form.body is not None:
        return extent(record.form.body, dict(zip(record.form.parameters, inner, strict=True)), {}, what)
    found = Extent(
        1 + sum(each.parts for each in inner),
        1 + max((each.levels for each in inner), default=0),
        _branching(node, record) + max((each.branching for each in inner), default=0),
    )
    check_extent(found, what)
    return found


def check_extent(found: Extent, what: str) -> None:
    if found.parts > MAX_PARTS:
        raise PyccError(f"{what} has over {MAX_PARTS:,} parts when written out; simplify it.")
    if found.levels > MAX_LEVELS:
        raise PyccError(f"{what} has over {MAX_LEVELS} terms or levels when written out; simplify it.")
    if found.branching > MAX_BRANCHING:
        raise PyccError(
            f"{what} has too many curves, roots or functions such as abs and max inside one another. "
            "Let one curve stand for several of them."
        )


def _branching(node: Node, record: CurveRecord | None) -> int:
    match node:
        case Binary("^", _, exponent):
            return whole_number(exponent) is None
        case Call("min" | "max", arguments):
            return math.ceil(math.log2(len(arguments)))
        case Call(name) if name in FUNCTIONS:
            return _BRANCHING.get(name, 0)
    return 0 if record is None else record.form.representation.branching
