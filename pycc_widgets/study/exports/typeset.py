"""A fitted model's equations in LaTeX, for the .tex file and the report."""

from collections.abc import Iterator

from ...model.curves.families import Network
from ...model.curves.places import ranges_text
from ...model.syntax.expression import Call
from ...model.syntax.latex import to_latex
from ...model.syntax.parsing import parse_expression
from ...model.syntax.skeleton import parse_skeleton
from ..results.curve import Curve, law_of
from .protocols import TrialLike

_MOST_WEIGHTS = 60


def equations_of(trial: TrialLike) -> list[str]:
    return [equation.latex for equation in parse_skeleton(trial.skeleton)]


def laws_of(curve: Curve) -> Iterator[tuple[str, str]]:
    """Each law, and the run that it is for, if any. A formula keeps its constants' names.

    None is given for a curve too long to read, or for a table.
    """
    form = curve.record.form
    if form.table:
        return
    if form.body is not None:
        head = Call(curve.name, tuple(map(parse_expression, form.parameters)))
        yield f"{to_latex(head)} = {to_latex(form.body)}", ""
    elif not isinstance(curve.shape.family, Network) and curve.shape.weight_count <= _MOST_WEIGHTS:
        runs = {f"run {number}": each for number, each in enumerate(curve.by_run, 1)}
        yield from ((law_of(each, 5), run) for run, each in (runs or {"": curve}).items())


def scope_of(curve: Curve) -> str:
    spans = ranges_text(curve.arguments, curve.ranges)
    kind = "a formula" if curve.record.is_formula and not curve.record.form.table else curve.description
    held = f", held {curve.record.sign}" if curve.record.sign else ""
    return f"{curve.name}: {kind}{held}. The data cover {spans}."
