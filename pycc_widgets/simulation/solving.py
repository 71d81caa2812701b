"""One free run, by the compiled integrator or by one of SciPy's."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import integrate

from ..errors import PyccError
from ..model.model import Model
from .integrator import Accuracy, Experiment, Integrator, delays
from .numeric import NumericSystem
from .stepping import DIVERGED, EXHAUSTED, OK, RUNAWAY

SOLVERS = ("auto", "RK45", "RK23", "DOP853", "Radau", "BDF", "LSODA")
STATUSES = {OK: "ok", DIVERGED: "diverged", EXHAUSTED: "too many steps"}
# Steps allowed beyond a few a row.
SPARE_STEPS, SPARE_SCIPY_STEPS = 5_000_000, 200_000


@dataclass(frozen=True)
class FreeRun:
    """`values` (times, signals) is NaN past `reached`, the time since the start at which the run ended."""

    status: str
    values: np.ndarray
    reached: float


def free_run(
    model: Model,
    weights: np.ndarray,
    experiment: Experiment,
    start: np.ndarray,
    accuracy: Accuracy,
    solver: str = "auto",
    spare_steps: int = SPARE_STEPS,
) -> FreeRun:
    chosen = next((name for name in SOLVERS if name.lower() == str(solver).lower()), None)
    if chosen is None:
        raise PyccError(f"There is no solver {solver!r}. Choose from: {', '.join(SOLVERS)}.")
    times, channels = experiment.times, range(len(model.system.signals))
    values = np.full((len(times), len(channels)), np.nan)
    shifted = list(zip(experiment.inputs, delays(model, weights), strict=True))
    with np.errstate(all="ignore"):
        if not model.system.states:
            known = NumericSystem(model, weights, experiment, accuracy)
            return FreeRun("ok", known.signals(times, np.zeros((len(times), 0)), channels), times[-1])
        if chosen == "auto" and not model.is_large:
            # Stopping at every knot of the inputs, no pulse is stepped over.
            stops = _within(times, [times, *(signal.knots + delay for signal, delay in shifted)])
            whole, budget = np.array([[0, len(stops) - 1]]), spare_steps + 20 * len(stops)
            trace = Integrator(model, weights, experiment, accuracy).run(
                whole, start[None], channels, budget, stops
            )
            rows = np.searchsorted(stops, times)
            values[rows < len(trace.values)] = trace.values[rows[rows < len(trace.values)]]
            return FreeRun(STATUSES[trace.status], values, trace.reached)
        system = (NumericSystem if model.is_large else Integrator)(model, weights, experiment, accuracy)
        steps = (signal.jumps + delay for signal, delay in shifted)
        breaks = _within(times, [times[[0, -1]], *steps, experiment.schedule.times])
        if isinstance(system, Integrator) and experiment.schedule.start == times[0]:
            start = system.started(start)[0]
        longest = min(
            (4 * np.diff(signal.knots).max(initial=0) or np.inf for signal, _ in shifted), default=np.inf
        )
        method = "LSODA" if chosen == "auto" else chosen
        status, states, reached = _by_scipy(method, system, model, times, breaks, start, accuracy, longest)
        values[: len(states)] = system.signals(times[: len(states)], states, channels)
    return FreeRun(STATUSES[status], values, reached)


def _within(times: np.ndarray, parts: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([part[(part >= times[0]) & (part <= times[-1])] for part in parts]))


def _by_scipy(
    method: str,
    system: Integrator | NumericSystem,
    model: Model,
    times: np.ndarray,
    breaks: np.ndarray,
    start: np.ndarray,
    accuracy: Accuracy,
    longest: float,
) -> tuple[int, np.ndarray, float]:
    """SciPy's solvers are stepped by hand, restarting at each jump, to keep to a budget."""
    sources = [model.system.signals.index(key + "'") for key in model.system.variables]
    sizes = accuracy.sizes[: len(start)]
    tolerance = accuracy.tolerance
    found, state, budget = (
        [start] * int(np.sum(times == times[0])),
        start,
        SPARE_SCIPY_STEPS + 20 * len(times),
    )
    for begin, end in pairwise(breaks):

        def rates(time: float, state: np.ndarray, latest: float = np.nextafter(end, begin)) -> np.ndarray:
            return system.signals(np.array([min(time, latest)]), state[None], sources)[0]

        state = system.jumped(begin, state) if isinstance(system, Integrator) else state
        if not np.isfinite(state).all():
            return DIVERGED, np.array(found), begin
        floor = tolerance * accuracy.floor * sizes
        solver = getattr(integrate, method)(
            rates, begin, state, end, rtol=tolerance, atol=floor, max_step=longest
        )
        while solver.status == "running":
            try:
                solver.step()
            except ValueError:  # the implicit solvers refuse a Jacobian that is not finite
                return DIVERGED, np.array(found), solver.t
            budget -= 1
            is_sane = np.all(np.abs(solver.y) <= RUNAWAY * (accuracy.floor * sizes + np.abs(start)))
            if solver.status == "failed" or not is_sane or budget < 0:
                return EXHAUSTED if budget < 0 else DIVERGED, np.array(found), solver.t
            passed = times[len(found) : np.searchsorted(times, solver.t, side="right")]
            if len(passed):
                found.extend(solver.dense_output()(passed).T)
        state = solver.y
    return OK, np.array(found), times[-1]
