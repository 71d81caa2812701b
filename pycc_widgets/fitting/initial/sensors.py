"""Guesses for the gain and offset of a sensor, as in `y = g*x + d`, where the state is seen only through it.

The state is written in terms of the output, which makes the skeleton one that a derivative fit can judge.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...data import Recording
from ...model.hypotheses.assumptions import Assumptions
from ...model.syntax.expression import Binary, Name, Node, Number, calls, degree, names, substitute, summands
from ...model.system import Events, System
from ..solvers.problem import Solution


def sensor_guesses(
    system: System,
    assumed: Assumptions,
    recordings: Sequence[Recording],
    fit: Callable[[System, Assumptions], Solution | None],
) -> dict[str, float]:
    """`fit` is a quick derivative fit. The offset is tried at zero and at the output's mean."""
    first, guesses = recordings[0], dict[str, float]()
    # A start's formula or a jump sets the state's scale, which a derivative fit knows nothing of.
    for output, node in () if system.events.amounts else system.outputs:
        found = _sensed(system, assumed, node)
        if found is None or first.column(output) is None or first.column(found[0].name) is not None:
            continue
        state, scalars = found
        offsets = [name for name in scalars if Name(name) in [term for _, term in summands(node)]]
        gains = [name for name in scalars if name not in offsets]
        if not any(
            _is_known_drive(system, assumed, term) for d in system.dynamics for _, term in summands(d)
        ):
            assumed = replace(assumed, bounds={**assumed.bounds, **dict.fromkeys(gains, (1.0, 1.0))})
        seen, best = _in_terms_of(system, state, output, node), None
        for level in (0.0, float(np.nanmean(first.measured(output))))[: 1 + bool(offsets)]:
            start = dict.fromkeys(offsets, level)
            unstated = replace(assumed, guesses={**assumed.guesses, **start}, starts={}, computed_starts=())
            solution = fit(seen, unstated)
            if solution is not None and (best is None or solution.misfit < 0.95 * best.misfit):
                best = solution
        fitted = (
            dict(zip(best.parameters.model.scalars, best.parameters.weights[0], strict=False)) if best else {}
        )
        guesses |= {name: float(fitted[name]) for name in scalars if name in fitted}
    return guesses


def _sensed(system: System, assumed: Assumptions, node: Node) -> tuple[Name, list[str]] | None:
    """The one state that an output is linear in, and the output's scalars that have no value or guess."""
    others = [name for name in names(node) if name.key not in system.scalars]
    given = {*assumed.fixed, *assumed.guesses}
    scalars = [name.key for name in names(node) if name.key in system.scalars and name.key not in given]
    is_plain = len(others) == 1 and others[0].key in dict(system.states) and not calls(node)
    return (others[0], scalars) if is_plain and scalars and degree(node, [others[0].key]) == 1 else None


def _is_known_drive(system: System, assumed: Assumptions, term: Node) -> bool:
    """Only such a term gives the state a scale of its own, and so the sensor a gain."""
    known = {"t", *assumed.fixed, *(entry.key for entry in system.inputs)}
    return not calls(term) and term != Number(0) and all(name.key in known for name in names(term))


def _in_terms_of(system: System, state: Name, output: str, node: Node) -> System:
    offset = substitute(node, {state: Number(0)})
    gain = Binary("-", substitute(node, {state: Number(1)}), offset)
    order = dict(system.states)[state.name]
    replacements: dict[Node, Node] = {
        Name(state.name, k): Binary("/", Name(output, k), gain) for k in range(order + 1)
    }
    replacements[state] = Binary("/", Binary("-", Name(output), offset), gain)
    return replace(
        system,
        conserved=(),
        events=Events(),
        states=tuple((output if name == state.name else name, k) for name, k in system.states),
        dynamics=tuple(substitute(equation, replacements) for equation in system.dynamics),
        outputs=tuple(
            (name, substitute(other, replacements)) for name, other in system.outputs if name != output
        ),
    )
