"""A finished fit, to and from the file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from ...fitting import Fit, Parameters, notes, single_threaded, with_numbers
from ...model.system import System
from . import layout
from .members import Packer, Unpacker, require
from .models import ShapeList, unpack_model, unpack_shape
from .problems import Builder, pack_problem, unpack_problem
from .setups import pack_run, pack_setup, unpack_run, unpack_setup

if TYPE_CHECKING:
    from ...fitting import Solution

_LIBRARIES = ("pycc-widgets", "numpy", "scipy", "torch", "numba", "symengine", "pyoperon")


@cache
def versions() -> Mapping[str, str]:
    return {name: version(name) for name in _LIBRARIES}


class Reopened(Fit):
    """It has the notes that it was saved with, and finds its `solution` on first use.

    A copy made by `dataclasses.replace` is an ordinary fit again.
    """

    _notes: tuple[str, ...] | None = None
    _solve: Callable[[], "Solution | None"]

    @cached_property
    def solution(self) -> "Solution | None":
        return self._solve()

    def notes(self) -> Iterator[notes.Note]:
        if self._notes is None:
            return super().notes()
        typed = {str(note): note for note in super().notes()}
        return (typed.get(text, notes.Remark(text)) for text in self._notes)


def pack_fit(fit: Fit, packer: Packer) -> layout.Fit:
    shapes = ShapeList()
    return layout.Fit(
        versions=dict(versions()),
        method=fit.method,  # type: ignore[arg-type]
        status=fit.status,  # type: ignore[arg-type]
        misfit=fit.misfit,
        steps=fit.steps,
        noise=dict(fit.noise),
        notes=tuple(map(str, fit.notes())),
        shapes=shapes.stored,
        setup=pack_setup(fit.setup, shapes, packer),
        model=shapes.model(fit.parameters.model),
        weights=packer.array(fit.parameters.weights),
        nodes=packer.array(fit.parameters.nodes),
        runs=[pack_run(run, packer) for run in fit.runs],
        paths=[packer.array(path) for path in fit.paths],
        arguments={name: packer.array(places) for name, places in fit.arguments.items()},
        problem=pack_problem(fit.solution, shapes, packer) if fit.solution else None,
    )


def unpack_fit(stored: layout.Fit, unpacker: Unpacker, asked: System) -> Fit:
    system = with_numbers(asked, {n: low for n, (low, high) in stored.setup.bounds.items() if low == high})
    shapes = [unpack_shape(shape, system) for shape in stored.shapes]
    setup = unpack_setup(stored.setup, unpacker, system, shapes)
    model = unpack_model(stored.model, shapes, system)
    require(model.scalars == setup.scalars and stored.runs, "a fit's scalars or runs are missing")
    weights = unpacker.array(stored.weights, setup.variants, model.size)
    parameters = Parameters(model, weights, unpacker.array(stored.nodes, None, None))
    runs = tuple(unpack_run(run, unpacker, system, setup.observations) for run in stored.runs)
    paths = tuple(
        unpacker.array(name, len(run.rows), len(system.signals))
        for name, run in zip(stored.paths, runs, strict=True)
    )
    arguments = {
        name: unpacker.array(stored.arguments[name], None, len(places))
        for name, places in system.curves.items()
    }
    outcome = (stored.method, stored.status, stored.misfit)
    fit = Reopened(setup, parameters, *outcome, runs, paths, stored.noise, arguments, stored.steps, None)
    vars(fit)["_notes"] = stored.notes
    if stored.problem is not None:
        unlevelled = replace(parameters, model=unpack_model(stored.problem.model, shapes, system))
        require(unlevelled.model.size == model.size, "a fit's two models differ")
        build = unpack_problem(stored.problem, unpacker, replace(fit))
        vars(fit)["_solve"] = cache(partial(_solution, build, unlevelled, stored.problem.converged))
        del vars(fit)["solution"]
    return fit


def _solution(build: Builder, parameters: Parameters, converged: bool) -> "Solution | None":
    from ...fitting import ParameterSpace, Solution

    with single_threaded():
        problem = build()
        normal = problem.linearise(parameters, space := ParameterSpace(problem.setup, parameters.model))
    return Solution(problem, parameters, space, normal, converged) if normal else None
