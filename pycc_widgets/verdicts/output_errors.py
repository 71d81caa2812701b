"""A fit's own predictions of the samples, whichever method made the fit."""

import threading

import numpy as np

from ..fitting import (
    Fit,
    Parameters,
    ParameterSpace,
    Residuals,
    Run,
    Solution,
    solution_at,
    transferred,
    usual_cuts,
)
from ..simulation.integrator import Accuracy
from ..simulation.solving import free_run
from .reference import optimised


def own_solution(fit: Fit, direct: Fit, stop: threading.Event) -> Solution | None:
    """The fit's own weights on the `direct` fit's problem, with only the starts adapted."""
    if direct is fit or fit.parameters.model.is_large:
        return fit.solution
    assert direct.solution is not None
    parameters = (fit.solution or fit).parameters
    start = transferred(direct.solution, direct.solution, Parameters(parameters.model, parameters.weights))
    space = ParameterSpace(fit.setup, parameters.model, range(parameters.model.size))
    held = start and solution_at(start.problem, start.parameters, space)
    return held and optimised(held, stop, 5)


def own_residuals(fit: Fit, direct: Fit, own: Solution | None) -> Residuals:
    """Those of the `own` solution if it has them, and else of simulations that start on the direct fit."""
    if own is not None and own.problem.fits_measurements and own.problem.can_whiten:
        return own.residuals
    assert direct.solution is not None
    problem, setup = direct.solution.problem, fit.setup
    cuts = problem.restarts if problem.fits_measurements else [usual_cuts(setup, run) for run in direct.runs]
    columns = [setup.system.signals.index(key) for key in setup.channels]
    predictions = [
        np.nan_to_num(_simulated(fit, *parts)[:, columns], nan=1e30)
        for parts in zip(direct.runs, direct.paths, cuts, strict=True)
    ]
    return Residuals(direct.setup, direct.runs, predictions, cuts, direct.solution.parameter_count)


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
