"""Where the equations are defined: logarithms and roots of positive numbers, and no division by zero."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...model.syntax.backends import NUMPY, Value
from ...model.syntax.expression import (
    Binary,
    Call,
    Negative,
    Node,
    calls,
    evaluate,
    names,
    walk,
    whole_number,
)

# A state that is on the wrong side for a larger share of the rows is not there because of noise.
_MOST_STRAYS = 0.4


def factors(node: Node, power: int = 1) -> list[tuple[Node, int]]:
    """The factors of a product, each with its whole power. Signs are left out."""
    match node:
        case Negative(operand):
            return factors(operand, power)
        case Binary("*" | "/" as symbol, left, right):
            return factors(left, power) + factors(right, power if symbol == "*" else -power)
        case Binary("^", base, exponent) if whole := whole_number(exponent):
            return factors(base, power * whole)
    return [(node, power)]


def _parts(nodes: Sequence[Node]) -> Iterator[Node]:
    return (part for node in nodes for part in walk(node))


def denominators(nodes: Sequence[Node]) -> list[Node]:
    """The factors by which something is divided."""
    quotients = (part for part in _parts(nodes) if isinstance(part, Binary) and part.operator in "/^")
    return list(dict.fromkeys(factor for part in quotients for factor, power in factors(part) if power < 0))


def logarithms(nodes: Sequence[Node]) -> list[Node]:
    """What a logarithm is taken of."""
    return [p.arguments[0] for p in _parts(nodes) if isinstance(p, Call) and p.name in ("log", "log10")]


def radicands(nodes: Sequence[Node]) -> dict[Node, Node]:
    """Each root or fractional power, with what it is taken of."""
    found: dict[Node, Node] = {}
    for part in _parts(nodes):
        if isinstance(part, Call) and part.name == "sqrt":
            found[part] = part.arguments[0]
        elif isinstance(part, Binary) and part.operator == "^" and whole_number(part.right) is None:
            found[part] = part.left
    return found


def values_of(node: Node, known: Mapping[str, Value]) -> np.ndarray | None:
    """The node along the data; None if it holds a curve, or a name that is not `known`."""
    if calls(node) or any(name.key not in known for name in names(node)):
        return None
    with np.errstate(all="ignore"):
        return np.atleast_1d(evaluate(node, NUMPY, known))


def side(values: np.ndarray | None) -> int:
    """1 or -1 if all the values have that sign, and otherwise 0."""
    return 0 if values is None else int(not (values <= 0).any()) - int(not (values >= 0).any())


def within_domain(
    nodes: Sequence[Node], series: Mapping[str, np.ndarray], states: Sequence[str]
) -> dict[str, np.ndarray]:
    """Estimates of the `states`, interpolated over rows where noise took them past a singularity.

    No path crosses the zero of a denominator or of a logarithm's argument, but a smoothed one may.
    """
    found = dict(series)
    inside = [factor for node in logarithms(nodes) for factor, _ in factors(node)]
    for node in dict.fromkeys((*inside, *denominators(nodes))):
        keys = [name.key for name in names(node) if name.key in states]
        if keys and (values := values_of(node, found)) is not None:
            is_stray = min(values <= 0, values >= 0, key=np.count_nonzero)
            if 0 < is_stray.mean() < _MOST_STRAYS:
                rows = np.arange(len(values))
                found |= {key: np.interp(rows, rows[~is_stray], found[key][~is_stray]) for key in keys}
    return found


def undefined_share(nodes: Sequence[Node], known: Mapping[str, Value]) -> float:
    """The share of rows outside the domain, summed over the logarithms and roots that can be evaluated."""
    bases = (values_of(node, known) for node in (*logarithms(nodes), *radicands(nodes).values()))
    return float(sum(np.mean(values < 0) for values in bases if values is not None))
