"""The equations of an exported module, solved for their highest derivatives as the simulation solves them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...fitting import Fit
from ...model.syntax.expression import (
    Binary,
    Call,
    Name,
    Negative,
    Node,
    Number,
    degree,
    evaluate,
    names,
    substitute,
    walk,
    whole_number,
)
from ..simulating.forward import accuracy_of
from .source import Block, Identifiers
from .tracing import TRACING, ZERO, Traced, node_of

_SHARP = ("sign", "heaviside", "sqrt")
# A curve's value at traced arguments, with its scalars by name.
Inlined = Callable[[str, Any, list[Any]], Any]


class Dynamics:
    """The source code that solves a system for its highest derivatives.

    `scalars` maps each name that is a constant of the module to its traced identifier.
    """

    def __init__(self, fit: Fit, ids: Identifiers, scalars: Mapping[str, Traced], inlined: Inlined) -> None:
        self._model, self._ids, self._inlined = fit.parameters.model, ids, inlined
        system, accuracy = self._model.system, accuracy_of(fit)
        moving = (*system.variables, *system.highest)
        self._sizes = dict(zip((Name(ids[key]) for key in moving), accuracy.sizes.tolist(), strict=True))
        self._ramp, self._highest = accuracy.ramp, [Name(ids[key]) for key in system.highest]
        is_compiled = system.states and not self._model.is_large
        special = (
            {"sign": self._sign, "heaviside": self._heaviside, "sqrt": self._root} if is_compiled else {}
        )
        self._backend = replace(
            TRACING,
            function=lambda name: special.get(name) or TRACING.function(name),
            power=(lambda base, power: np.maximum(base, 0) ** power) if is_compiled else np.power,
        )
        self._known = {"t": Traced(Name("t")), **{key: Traced(Name(ids[key])) for key in moving}, **scalars}
        for entry in system.inputs:
            time = self._known["t"] - evaluate(entry.delay or ZERO, TRACING, scalars)
            sampled = Call(ids[entry.name], (node_of(time),)) if system.uses_time else Name(ids[entry.name])
            self._known[entry.key] = Traced(sampled)

    def traced(self, node: Node) -> Node:
        return node_of(evaluate(node, self._backend, self._known, self._curve))

    def _curve(self, site: Call, arguments: list[Any]) -> Any:
        body = self._model.named[site.name].record.form.body
        if body is not None and any(map(_is_sharp, walk(body))):
            return self._inlined(site.name, self._backend, arguments)
        return Traced(Call(self._ids[site.name], tuple(map(node_of, arguments))))

    def _sign(self, value: Any) -> Any:
        """The sign function as the simulation takes it.

        A jump that depends on the state is a steep ramp, along which a solver can slide.
        """
        node = node_of(value)
        widths = {name: self._ramp * self._sizes[name] for name in names(node) if name in self._sizes}
        if not widths:
            return np.sign(value)
        if isinstance(node, Name):
            return np.tanh(value / widths[node])
        nudged = (substitute(node, {name: Binary("+", name, Number(by))}) for name, by in widths.items())
        return np.tanh(value / np.sqrt(sum((Traced(other) - value) ** 2 for other in nudged) + 1e-200))

    def _heaviside(self, value: Any) -> Any:
        return (1 + self._sign(value)) / 2

    def _root(self, value: Any) -> Any:
        return np.sqrt(np.maximum(value, 0))

    def solving(self) -> list[str]:
        """Statements that set each highest derivative, given the time and the state."""
        residuals = [self.traced(node) for node in self._model.system.dynamics]
        keys = [name.key for name in self._highest]
        if any(degree(node, keys) > 1 for node in residuals):
            return self._by_iteration(residuals, keys)
        rows = [[_factor(node, name) for name in self._highest] for node in residuals]
        rests = [-Traced(_without(node, self._highest)) for node in residuals]
        if all(sum(node_of(entry) != ZERO for entry in row) == 1 for row in rows):
            values = [node_of(rest / rows[at][at]) for at, rest in enumerate(rests)]
            block = Block(self._ids, values)
            for key, value in zip(keys, values, strict=True):
                block.statement(f"{key} =", value)
            return block.lines
        block = Block(self._ids, map(node_of, [*rests, *(entry for row in rows for entry in row)]))
        mass = [f"    [{', '.join(block.text(node_of(entry)) for entry in row)}]," for row in rows]
        force = [f"    {block.text(rest.node)}," for rest in rests]
        solved = f"[{', '.join(keys)}] = np.linalg.solve(mass, force)"
        return [*block.lines, "mass = [", *mass, "]", "force = [", *force, "]", solved]

    def _by_iteration(self, residuals: list[Node], keys: list[str]) -> list[str]:
        block, sizes = Block(self._ids, residuals), [self._sizes[name] for name in self._highest]
        listed = ", ".join(block.text(node) for node in residuals)
        body = [f"[{', '.join(keys)}] = scaled * {sizes}", *block.lines, f"return [{listed}]"]
        found = f"scipy.optimize.root(residuals, np.zeros({len(keys)}), tol=1e-13).x * {sizes}"
        return [
            "",
            "def residuals(scaled):",
            *(f"    {line}" for line in body),
            "",
            f"[{', '.join(keys)}] = {found}",
        ]


def _is_sharp(node: Node) -> bool:
    """Whether the simulation treats it otherwise than NumPy does."""
    is_root = isinstance(node, Binary) and node.operator == "^" and whole_number(node.right) is None
    return is_root or (isinstance(node, Call) and node.name in _SHARP)


def _without(node: Node, unknowns: list[Name]) -> Node:
    """An expression that is linear in the unknowns, with them at zero."""
    if not any(name in unknowns for name in names(node)):
        return node
    match node:
        case Negative(operand):
            return node_of(-Traced(_without(operand, unknowns)))
        case Binary(symbol, left, right):
            sides = {side: Traced(_without(part, unknowns)) for side, part in (("a", left), ("b", right))}
            return node_of(evaluate(Binary(symbol, Name("a"), Name("b")), TRACING, sides))
    return ZERO


def _factor(node: Node, unknown: Name) -> Traced:
    """What multiplies an unknown in an expression that is linear in it."""
    if unknown not in names(node):
        return Traced(ZERO)
    match node:
        case Negative(operand):
            return -_factor(operand, unknown)
        case Binary("+", left, right):
            return _factor(left, unknown) + _factor(right, unknown)
        case Binary("-", left, right):
            return _factor(left, unknown) - _factor(right, unknown)
        case Binary("*", left, right):
            return _factor(left, unknown) * Traced(right) + Traced(left) * _factor(right, unknown)
        case Binary("/", left, right):
            return _factor(left, unknown) / Traced(right)
    return Traced(Number(1))
