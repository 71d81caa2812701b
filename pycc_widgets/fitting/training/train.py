"""The course of a whole fit: the checks before it, and which optimiser runs."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ...data import Recording
from ...errors import FitError, PyccError
from ...model.assumptions import Assumptions
from ...model.limits import check_count
from ...model.system import System
from ...simulation.integrator import delays
from ..estimators.equation_error import EquationErrorProblem
from ..initial.parameters import initial_parameters, scan_scalars
from ..initial.sensors import sensor_guesses
from ..prepare.preview import preview_sample
from ..prepare.setup import Setup, set_up
from ..result import Fit, fit_of
from ..runtime import Budget, run_to_end, single_threaded
from ..selection.stepwise import settle
from ..settings import FitSettings
from ..solvers.autodiff import check_device
from ..solvers.problem import Solution, Steps
from ..solvers.space import ParameterSpace
from .conservation import enforce_conservation
from .first_order import fit_first_order
from .second_order import SEARCH_ROWS, by_marquardt, with_networks

_STEPS, _FIRST_ORDER_STEPS = 3000, 2000
MAX_VARYING = 3000


def train(
    system: System,
    assumed: Assumptions,
    recordings: Sequence[Recording],
    settings: FitSettings,
    stop: threading.Event | None = None,
) -> Steps[Fit]:
    check_device(settings.device)
    with single_threaded():
        if (some := preview_sample(system, recordings)) is not recordings:
            with suppress(PyccError):  # the whole may hold what this part lacks
                if first := _quick_fit(some, settings, stop, system, assumed):
                    yield first.step.bare()
        guesses = sensor_guesses(system, assumed, recordings, partial(_quick_fit, recordings, settings, stop))
        assumed = replace(assumed, guesses={**assumed.guesses, **guesses})
        setup, random = set_up(system, assumed, recordings), np.random.default_rng(settings.seed)
        layered = with_networks(initial_parameters(setup), np.random.default_rng(0)).model.is_large
        _check(setup, settings, is_large=layered)
        if layered or settings.is_first_order:
            budget = Budget(settings.steps or _FIRST_ORDER_STEPS, settings.seconds, stop)
            return (yield from fit_first_order(setup, settings, budget, random))
        budget = Budget(settings.steps or _STEPS, settings.seconds, stop)
        solution = yield from by_marquardt(setup, settings, budget, random)
        for _ in range(3):
            unknown = 0.0 if budget.spent or assumed.starts else _unknown_history(solution)
            if unknown <= setup.observations.skipped:
                break
            setup = set_up(system, assumed, recordings, 1.5 * unknown)
            solution = yield from by_marquardt(setup, settings, budget, random)
        return fit_of((yield from enforce_conservation(solution, budget, random)), budget)


def _quick_fit(
    recordings: Sequence[Recording],
    settings: FitSettings,
    stop: threading.Event | None,
    system: System,
    assumed: Assumptions,
) -> Solution | None:
    setup = set_up(system, assumed, recordings)
    if setup.hidden:
        return None
    parameters, budget = initial_parameters(setup, 3), Budget(_STEPS, settings.seconds, stop)
    found = scan_scalars(EquationErrorProblem.of(setup, parameters, SEARCH_ROWS), parameters, budget)
    return run_to_end(settle(found[0], budget)) if found else None


def _unknown_history(solution: Solution) -> float:
    """The longest delay of an input that was already moving when a run began."""
    parameters, runs = solution.parameters, solution.problem.setup.runs
    lags = (
        zip(
            run.experiment.inputs,
            delays(parameters.model, parameters.for_recording(run.recording)),
            strict=True,
        )
        for run in runs
    )
    return max(
        (float(delay) for pairs in lags for signal, delay in pairs if signal.starts_moving), default=0.0
    )


def _check(setup: Setup, settings: FitSettings, *, is_large: bool) -> None:
    if setup.hidden and settings.method == "derivative":
        raise FitError(
            f"A derivative fit needs every state, and no column gives {', '.join(setup.hidden)}. "
            "Use method='trajectory', or bind the missing column."
        )
    if settings.method == "pinn" and not setup.system.states:
        raise FitError("A physics-informed fit needs a differential equation. Leave method at 'auto'.")
    if (is_large and settings.method == "trajectory") or (
        (is_large or settings.is_deep) and settings.optimizer == "lm"
    ):
        raise FitError(
            "Networks this large train by the derivative or the pinn method, with Adam or L-BFGS. "
            "Leave optimizer at 'auto' and method at 'auto' or 'pinn', or use smaller layers."
        )
    start = initial_parameters(setup).model
    if setup.variants > 1:
        check_count(
            ParameterSpace(setup, start).size,
            MAX_VARYING,
            "A model that varies by run",
            "unknowns over all runs",
        )
    samples = sum(int(np.count_nonzero(run.sample_weights)) for run in setup.runs)
    unknowns = start.size + len(setup.system.variables) - len(setup.assumed.starts)
    if samples <= unknowns:
        raise FitError(
            f"There are {samples} samples for at least {unknowns} unknowns. Use more data, or fix some."
        )
