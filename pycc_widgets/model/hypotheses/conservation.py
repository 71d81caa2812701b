"""Quantities that are stated to be conserved: whether a system can have them, and how fast they change."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...errors import HypothesisError
from ..syntax.expression import (
    Binary,
    Call,
    Name,
    Node,
    Number,
    calls,
    difference,
    names,
    substitute,
    summands,
    unknowns,
)
from ..system import TIME, System
from .sentences import Conserved, Hypothesis


def with_laws(system: System, hypotheses: Sequence[Hypothesis]) -> System:
    """With the laws that suit it. A law may bring scalars and curves of its own, such as a potential."""
    system = replace(system, conserved=())
    laws = [h for h in hypotheses if isinstance(h, Conserved) and _objection(h, system) is None]
    return replace(system, conserved=tuple((law.sentence, _quantity(law, system)) for law in laws))


def check_law(law: Conserved, system: System) -> None:
    if reason := _objection(law, replace(system, conserved=())):
        raise HypothesisError(f"'{law.sentence}' does not apply. {reason}")


def _quantity(law: Conserved, system: System) -> Node:
    return substitute(law.quantity, {Name(name): node for name, node in system.outputs})


def _objection(law: Conserved, system: System) -> str | None:
    quantity, states = _quantity(law, system), ", ".join(system.variables)
    known = {"t", *system.variables, *system.scalars, *system.curves}
    taken = {*(name for name, _ in system.states), *(entry.name for entry in system.inputs)}
    if not any(name.key in system.variables for name in names(quantity)):
        return f"A conserved quantity needs a state in it. The states are: {states or 'none'}."
    terms = [term for _, term in summands(quantity)]
    for name in (name for name in names(quantity) if name.key not in known):
        if name.order or name.name in taken:
            return f"It may hold scalars, curves and {states}, but not {name.key}."
        if name in terms or name.key.lower() in map(str.lower, system.variables):
            return f"The skeleton has no {name.key}. Its states are: {states}."
    for part in unknowns(quantity):
        if isinstance(part, Name) and part.key in system.curves:
            return f"{part.key} is a curve, so give its arguments."
        if isinstance(part, Call) and (part.order or part.name in {*taken, *system.scalars}):
            return f"{part.name} cannot be called here. Did you mean {part.name}*(…)?"
    counts = {name: len(arguments) for name, arguments in system.curves.items()}
    for call in calls(quantity):
        if counts.setdefault(call.name, len(call.arguments)) != len(call.arguments):
            return f"{call.name} has {counts[call.name]} argument(s) elsewhere."
    if all(any(part.name not in known | taken for part in unknowns(term)) for term in terms):
        return "Every term has a new unknown, so zero would do. Leave one term without."
    return None


def rates(system: System, step: float, sizes: Mapping[str, float]) -> list[Node]:
    """How fast each law's quantity changes under the model, by a central difference over `step` of time.

    Each highest derivative is corrected by its equation's residual, so that it is the model's own.
    """
    speeds: dict[Name, Node] = {TIME: Number(1)}
    for (name, order), residual in zip(system.states, system.dynamics, strict=True):
        speeds |= {Name(name, below): Name(name, below + 1) for below in range(order - 1)}
        top = Name(name, order)
        nudge = Number(sizes[top.key])
        mass = difference(residual, top, nudge.value)
        speeds[Name(name, order - 1)] = Binary("-", top, Binary("/", Binary("*", residual, nudge), mass))

    def moved(quantity: Node, time: float) -> Node:
        return substitute(
            quantity, {name: Binary("+", name, Binary("*", Number(time), v)) for name, v in speeds.items()}
        )

    return [
        Binary("/", Binary("-", moved(quantity, step / 2), moved(quantity, -step / 2)), Number(step))
        for _, quantity in system.conserved
    ]
