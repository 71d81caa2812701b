"""The samples less a fit's own simulated motion, whichever method made the fit."""

import threading
from collections.abc import Iterator, Sequence

import numpy as np

from ..fitting import (
    USUAL,
    Fit,
    Parameters,
    ParameterSpace,
    Run,
    ShootingProblem,
    Solution,
    even_cuts,
    solution_at,
)
from ..simulation.integrator import Accuracy
from ..simulation.solving import free_run
from .assessment import NEVER, Assessment
from .reference import moved, optimised


def own_solution(assessment: Assessment, stop: threading.Event) -> Solution | None:
    """The fit's own weights on the direct fit's problem, with only the starts adapted."""
    fit, solution = assessment.fit, assessment.direct(stop).solution
    if assessment.direct(stop) is fit or fit.parameters.model.is_large:
        return fit.solution

    def make() -> Solution | None:
        assert solution is not None
        parameters = (fit.solution or fit).parameters
        start, space = (
            moved(solution, solution, Parameters(parameters.model, parameters.weights)),
            ParameterSpace(fit.setup, parameters.model, range(parameters.model.size)),
        )
        held = start and solution_at(start.problem, start.parameters, space)
        return held and optimised(held, stop, 5)

    return assessment.once("own", make)


def cuts_of(assessment: Assessment) -> Sequence[np.ndarray]:
    direct = assessment.direct()
    problem = direct.solution and direct.solution.problem
    if isinstance(problem, ShootingProblem):
        return problem.cuts
    return [
        even_cuts(run, USUAL * direct.setup.time_scale) if direct.setup.system.states else np.zeros(1, int)
        for run in direct.runs
    ]


def output_errors(assessment: Assessment) -> list[tuple[Run, np.ndarray]]:
    """Each run with its samples less the fit's simulated motion, (rows, channels), NaN where unused."""
    return assessment.once("misses", lambda: list(_misses(assessment)))


def _misses(assessment: Assessment) -> Iterator[tuple[Run, np.ndarray]]:
    fit, direct, own = assessment.fit, assessment.direct(), own_solution(assessment, NEVER)
    system = fit.setup.system
    columns = [system.signals.index(key) for key in fit.setup.channels]
    if own is not None and isinstance(own.problem, ShootingProblem):
        trajectories = own.problem.trajectories(own.parameters)
    else:
        parts = zip(direct.runs, direct.paths, cuts_of(assessment), strict=True)
        trajectories = [(run, _simulated(fit, run, path, cuts)) for run, path, cuts in parts]
    for run, path in trajectories:
        yield (
            run,
            np.where(
                run.sample_weights > 0, run.measured - np.nan_to_num(path[:, columns], nan=1e30), np.nan
            ),
        )


def _simulated(fit: Fit, run: Run, path: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """(rows, signals), with each segment started on the `path`."""
    model, weights = fit.parameters.model, fit.parameters.for_recording(run.recording)
    accuracy, starts = Accuracy(fit.setup.state_sizes, 1e-8), path[cuts, : len(model.system.variables)]
    segments = zip(np.split(np.arange(len(run.rows)), cuts[1:]), starts, strict=True)
    return np.concatenate(
        [
            free_run(model, weights, run.take(rows).experiment, start, accuracy).values
            for rows, start in segments
        ]
    )
