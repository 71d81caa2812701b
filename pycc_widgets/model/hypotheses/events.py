"""Sentences about starts, jumps and an input's past: whether a system can have them, and what they add."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ...errors import HypothesisError
from ..syntax.expression import Name, Node, calls, names, substitute
from ..system import TIME, Events, Jump, System
from .sentences import Before, Hypothesis, JumpsBy, StartFormula, Steady

MAX_JUMP_SENTENCES = 50


def with_events(system: System, hypotheses: Sequence[Hypothesis], is_column: Callable[[str], bool]) -> System:
    """With the events that suit it. A name in their formulas is a column if there is one, else a scalar."""
    suited = [h for h in hypotheses if objection(h, system) is None]
    before = {h.subject: h.value for h in suited if isinstance(h, Before)}
    still = {key: 0.0 for key in system.derived_inputs if Name.of(key).name in before}
    events = Events(
        tuple((h.key, h.formula) for h in suited if isinstance(h, StartFormula)),
        tuple(key for h in suited if isinstance(h, Steady) for key in resting(h, system)),
        tuple(Jump(h.key, _size(h, system), h.times) for h in suited if isinstance(h, JumpsBy)),
        tuple((still | before).items()),
    )
    taken = {"t", *system.signals}
    columns = (name.key for name in names(*events.formulas) if name.key not in taken and is_column(name.key))
    return replace(system, events=replace(events, columns=tuple(columns)))


def resting(steady: Steady, system: System) -> list[str]:
    """The variables whose rates it sets to zero: x and x' for a second-order x."""
    return [
        key for key in system.variables if key.startswith(steady.key) and Name.of(key).name == steady.subject
    ]


def _size(jump: JumpsBy, system: System) -> Node:
    return substitute(jump.size, {Name(name): node for name, node in system.outputs})


def objection(said: Hypothesis, system: System) -> str | None:
    """Why a sentence about a start, a jump or an input's past does not suit the system, if it does not."""
    return next(_objections(said, system), None)


def _objections(said: Hypothesis, system: System) -> Iterator[str]:
    if isinstance(said, Before) and not (
        said.subject in (*system.drivers, *system.input_names) and system.states
    ):
        inputs = ", ".join(system.drivers if system.states else ()) or "none"
        yield f"It must be about an input of a differential equation. The inputs are: {inputs}."
    if not isinstance(said, StartFormula | Steady | JumpsBy):
        return
    if said.subject in system.curves and isinstance(said, StartFormula):
        yield f"{said.subject} is a curve. A number is needed here, not {names(said.formula)[0].name}."
    if said.key not in system.variables:
        yield f"It must be about a state. The states are: {', '.join(system.variables) or 'none'}."
    if isinstance(said, StartFormula):
        yield from _foreign(said.formula, system, (), "scalars and columns")
    if isinstance(said, JumpsBy):
        allowed = (TIME.key, *system.variables)
        yield from _foreign(_size(said, system), system, allowed, "scalars, columns, states and t")


def _foreign(formula: Node, system: System, allowed: Sequence[str], words: str) -> Iterator[str]:
    """An objection to each part of a formula that is none of the things it may hold."""
    delayed = (entry.key for entry in system.inputs if entry.delay is not None)
    taken = {TIME.key, *system.signals, *system.curves, *delayed}
    barred = [name.key for name in names(formula) if name.key in taken or name.order]
    for key in (*(f"{call.name}(…)" for call in calls(formula)), *barred):
        if key not in allowed:
            yield f"Its formula may hold numbers, {words}, but not {key}."


def check_events(system: System, hypotheses: Sequence[Hypothesis]) -> None:
    """Refuse those that do not suit the system, or one another."""
    for said in hypotheses:
        if reason := objection(said, system):
            raise HypothesisError(f"'{said.sentence}' does not apply. {reason}")
    for one, other in combinations((h for h in hypotheses if isinstance(h, Before)), 2):
        if one.subject == other.subject:
            raise HypothesisError(f"'{other.sentence}' contradicts '{one.sentence}'. Retract one of them.")
    jumps = [h for h in hypotheses if isinstance(h, JumpsBy)]
    if len(jumps) > MAX_JUMP_SENTENCES:
        raise HypothesisError(
            f"A study can have {MAX_JUMP_SENTENCES} sentences about jumps. List their sizes in a column."
        )
    for law, quantity in system.conserved:
        held = [name.key for name in names(quantity)]
        for jump in (jump for jump in jumps if jump.key in held):
            raise HypothesisError(f"'{jump.sentence}' contradicts '{law}'. Retract one of them.")
        for column in (column for column in system.events.columns if column in held):
            raise HypothesisError(
                f"'{law}' does not apply. It cannot hold the column {column}; leave that out."
            )
