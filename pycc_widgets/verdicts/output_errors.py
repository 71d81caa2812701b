"""The samples less a fit's own simulated motion, whichever method made the fit."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from ..fitting.estimators.multiple_shooting import TrajectoryProblem
from ..fitting.estimators.segments import even_cuts
from ..fitting.prepare.observations import Run
from ..fitting.result import Fit
from ..fitting.solvers.parameters import State
from ..fitting.solvers.problem import Solution, solution_at
from ..fitting.solvers.space import Space
from ..fitting.training.continuation import USUAL
from ..simulation.integrator import Accuracy
from ..simulation.solving import free_run
from .assessment import NEVER, Assessment
from .reference import moved, optimised


def own_solution(assessment: Assessment, stop: threading.Event) -> Solution | None:
    """The fit's own weights on the direct fit's problem, with only the starts adapted."""
    fit, solution = assessment.fit, assessment.direct(stop).solution
    if assessment.direct(stop) is fit or fit.state.model.is_large:
        return fit.solution

    def make() -> Solution | None:
        assert solution is not None
        state = (fit.solution or fit).state
        start, space = (
            moved(solution, solution, State(state.model, state.weights)),
            Space(fit.setup, state.model, range(state.model.size)),
        )
        held = start and solution_at(start.problem, start.state, space)
        return held and optimised(held, stop, 5)

    return assessment.once("own", make)


def cuts_of(assessment: Assessment) -> Sequence[np.ndarray]:
    direct = assessment.direct()
    problem = direct.solution and direct.solution.problem
    if isinstance(problem, TrajectoryProblem):
        return problem.cuts
    return [
        even_cuts(run, USUAL * direct.setup.pace) if direct.setup.system.states else np.zeros(1, int)
        for run in direct.runs
    ]


def misses_of(assessment: Assessment) -> list[tuple[Run, np.ndarray]]:
    """Each run with its samples less the fit's simulated motion, (rows, channels), NaN where unused."""
    return assessment.once("misses", lambda: list(_misses(assessment)))


def _misses(assessment: Assessment) -> Iterator[tuple[Run, np.ndarray]]:
    fit, direct, own = assessment.fit, assessment.direct(), own_solution(assessment, NEVER)
    system = fit.setup.system
    columns = [system.signals.index(key) for key in fit.setup.observations.channels]
    if own is not None and isinstance(own.problem, TrajectoryProblem):
        courses = own.problem.courses(own.state)
    else:
        parts = zip(direct.runs, direct.paths, cuts_of(assessment), strict=True)
        courses = [(run, _simulated(fit, run, path, cuts)) for run, path, cuts in parts]
    for run, path in courses:
        yield run, np.where(run.trust > 0, run.measured - np.nan_to_num(path[:, columns], nan=1e30), np.nan)


def _simulated(fit: Fit, run: Run, path: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(rows, signals), with each segment started on the `path`."""
    model, weights = fit.state.model, fit.state.for_recording(run.recording)
    accuracy, starts = Accuracy(fit.setup.state_sizes, 1e-8), path[cuts, : len(model.system.variables)]
    segments = zip(np.split(np.arange(len(run.rows)), cuts[1:]), starts, strict=True)
    return np.concatenate(
        [
            free_run(model, weights, run.take(rows).experiment, start, accuracy).values
            for rows, start in segments
        ]
    )
