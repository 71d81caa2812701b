"""Taking one argument away from a curve, in the skeleton and in what is assumed about it."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import PyccError
from ..syntax.expression import Node, calls, substitute, to_text
from ..syntax.skeleton import Equation
from ..system import System
from .sentences import Conserved, Form, Hypothesis, PointValue, parse_sentence


def without_argument(
    system: System, equations: Sequence[Equation], hypotheses: Sequence[Hypothesis], curve: str, argument: str
) -> tuple[list[Equation], list[Hypothesis]]:
    """The curve's formula and stated values go too, since they were about the curve as it was."""
    arguments = system.curves.get(curve, ())
    if argument not in arguments:
        known = "; ".join(f"{name}({', '.join(listed)})" for name, listed in system.curves.items())
        raise PyccError(
            f"There is no curve {curve!r} with an argument {argument!r}. The curves: {known or 'none'}."
        )
    if len(arguments) == 1:
        raise PyccError(f"{argument} is the only argument of {curve}. Assume '{curve} is constant' instead.")
    at = arguments.index(argument)

    def narrowed(node: Node) -> Node:
        changes: dict[Node, Node] = {}
        for call in reversed([call for call in calls(node) if call.name == curve]):
            kept = call.arguments[:at] + call.arguments[at + 1 :]
            changes[call] = replace(call, arguments=tuple(substitute(part, changes) for part in kept))
        return substitute(node, changes)

    def is_outdated(h: Hypothesis) -> bool:
        is_written = isinstance(h, Form) and (h.body is not None or bool(h.library))
        return h.subject == curve and (is_written or isinstance(h, PointValue))

    rewritten = [Equation(narrowed(equation.left), narrowed(equation.right)) for equation in equations]
    return rewritten, [
        parse_sentence(f"{to_text(narrowed(h.quantity))} is conserved") if isinstance(h, Conserved) else h
        for h in hypotheses
        if not is_outdated(h)
    ]
