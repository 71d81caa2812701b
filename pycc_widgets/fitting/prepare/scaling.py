"""The likely size of every unknown, so that no fit depends on units.

Whatever part of the equations is known is evaluated on the data. For the rest, terms that are added should be
of one size, and a function's argument of size one. In logarithms these are linear conditions on the unknown
sizes, solved by least squares.
"""

from collections.abc import Mapping

import numpy as np

from ...model.curves.record import CurveRecord
from ...model.syntax.backends import FUNCTIONS, Value
from ...model.syntax.expression import (
    Binary,
    Call,
    Lookup,
    Name,
    Negative,
    Node,
    Number,
    calls,
    children,
    names,
    substitute,
    summands,
)
from ...model.system import System
from .domain import denominators, side, values_of

# What passes a threshold, as in max(h - top, 0), is a small part of the whole.
_OVERSHOOT = 0.03
# The square of a size with this logarithm still fits in floating point.
_WIDEST = 340.0


def written_out(node: Node, curves: Mapping[str, CurveRecord]) -> Node:
    """The expression with each formula curve replaced by its formula."""
    replacements: dict[Node, Node] = {}
    for call in reversed(calls(node)):
        form = curves[call.name].form
        if form.body is not None:
            arguments = [substitute(argument, replacements) for argument in call.arguments]
            replacements[call] = substitute(
                form.body, dict(zip(map(Name.of, form.parameters), arguments, strict=True))
            )
    return substitute(node, replacements)


class _Balance:
    """A size is a vector: its logarithm's coefficients on the unknown logarithms, then a constant."""

    def __init__(self, known: Mapping[str, float], values: Mapping[str, Value], unknown: list[str]) -> None:
        self.known, self.values, self.unknown = known, values, unknown
        self.rows: list[np.ndarray] = []

    def constant(self, size: float) -> np.ndarray:
        return np.append(np.zeros(len(self.unknown)), np.log(size))

    def named(self, key: str) -> np.ndarray | None:
        if key in self.unknown:
            return np.eye(1, len(self.unknown) + 1, self.unknown.index(key))[0]
        return self.constant(self.known[key]) if self.known[key] > 0 else None

    def equate(self, sizes: list[np.ndarray | None], weight: float = 1.0) -> np.ndarray | None:
        """Unknown sizes match the largest known one; None stands for zero."""
        present = [size for size in sizes if size is not None]
        settled = [size for size in present if not size[:-1].any()]
        if not present:
            return None
        target = max(settled, key=lambda size: size[-1]) if settled else np.mean(present, axis=0)
        self.rows += [weight * (size - target) for size in present if size[:-1].any()]
        return target

    def evaluated(self, node: Node) -> float:
        """The root mean square along the data. NaN if it is not known, or is set by rows near a pole."""
        values = values_of(node, self.values)
        if values is None or not all(side(values_of(part, self.values)) for part in denominators([node])):
            return np.nan
        largest = np.abs(values := values[np.isfinite(values)]).max(initial=0.0)
        return largest * np.sqrt(np.mean((values / largest) ** 2)) if largest else np.nan

    def terms(self, node: Node) -> list[Node]:
        """Those of a sum. A known one less its offset, as T - 273.15 is, counts as one."""
        is_sum = isinstance(node, Negative) or (isinstance(node, Binary) and node.operator in "+-")
        if not is_sum or (len(names(node)) == 1 and np.isfinite(self.evaluated(node))):
            return [node]
        return [term for child in children(node) for term in self.terms(child)]

    def size(self, node: Node) -> np.ndarray | None:
        if isinstance(node, Name) and (node.key in self.known or node.key in self.unknown):
            return self.named(node.key)
        if np.isfinite(size := self.evaluated(node)):
            return self.constant(size)
        match node:
            case Number() | Name():
                return None
            case Negative() | Binary("+" | "-"):
                return self.equate([self.size(term) for term in self.terms(node)])
            case Binary("^", base, exponent):
                inner = self.size(base)
                self.equate([self.size(exponent), self.constant(1.0)], 10.0)
                power = values_of(exponent, self.values)
                return None if inner is None else inner * (1.0 if power is None else np.nanmean(power))
            case Binary(symbol, left, right):
                first, second = self.size(left), self.size(right)
                if first is None or second is None:
                    return None
                return first + second if symbol == "*" else first - second
        return self._called(node, [self.size(argument) for argument in node.arguments])

    def _called(self, call: Call, sizes: list[np.ndarray | None]) -> np.ndarray | None:
        if isinstance(call, Lookup):  # its argument is likely to be where the table is
            self.equate([*sizes, self.constant(np.abs(call.table.points).mean())], 10.0)
            return self.constant(call.table.size)
        if call.name not in FUNCTIONS:
            return self.named(call.name)
        if call.name in ("abs", "min", "max"):
            size = self.equate(sizes)
            is_overshoot = Number(0) in call.arguments and any(len(summands(a)) > 1 for a in call.arguments)
            return size + self.constant(_OVERSHOOT) if size is not None and is_overshoot else size
        if call.name == "sqrt":
            return None if sizes[0] is None else sizes[0] / 2
        if call.name not in ("sign", "heaviside", "atan2"):
            self.equate([*sizes, self.constant(1.0)])
        is_small = sizes[0] is not None and not sizes[0][:-1].any() and sizes[0][-1] < 0
        return sizes[0] if is_small and call.name in ("sin", "tan", "tanh", "sinh") else self.constant(1.0)


def magnitudes(
    system: System,
    curves: Mapping[str, CurveRecord],
    known: Mapping[str, float],
    values: Mapping[str, Value],
    time_scale: float,
) -> dict[str, float]:
    """The size of every signal, scalar and curve, given the `known` sizes, and the `values` of some."""
    relations = [*system.dynamics, *(Binary("-", Name(name), node) for name, node in system.outputs)]
    relations += [Binary("-", Name.of(key), node) for key, node in system.events.amounts]
    relations = [written_out(node, curves) for node in (*relations, *dict(system.conserved).values())]
    delays = [entry.delay for entry in system.inputs if entry.delay is not None]
    formulas = [name for record in curves.values() for name in record.form.scalars]
    every = (*system.signals, *system.scalars, *formulas, *curves)
    balance = _Balance(known, values, [key for key in dict.fromkeys(every) if key not in known])
    for relation in relations:
        balance.size(relation)
    for delay in delays:
        balance.equate([balance.size(delay), balance.constant(time_scale)])
    seen = max((known[name] for name, _ in system.states if name in known), default=0.0) or 1.0
    for key in system.variables:
        rate, size = balance.named(key + "'"), balance.named(key)
        balance.equate([None if rate is None else rate + balance.constant(time_scale), size], 3.0)
        if not key.endswith("'"):  # a hidden state that nothing else sizes is like the measured ones
            balance.equate([size, balance.constant(seen)], 0.01)
    table = np.reshape(balance.rows, (-1, len(balance.unknown) + 1))
    logarithms = np.linalg.lstsq(table[:, :-1], -table[:, -1])[0]
    found = dict(zip(balance.unknown, np.exp(np.clip(logarithms, -_WIDEST, _WIDEST)).tolist(), strict=True))
    return {key: size or 1.0 for key, size in known.items()} | found
