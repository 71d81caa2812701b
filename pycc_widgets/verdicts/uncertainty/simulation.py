"""Bands on a simulation: the errors of the model and of its start, carried along by their sensitivities."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...fitting import RESOLUTION, Basis, Fit, Parameters, Points, Run, correlated, perturbations_along, torch
from ...simulation.compiling import compile_model
from ...simulation.integrator import Accuracy, Experiment, Integrator, delays, known_along
from ...simulation.solving import SPARE_STEPS, free_run
from ..assessment import Assessment
from .bands import Errors, margins, remoteness
from .functionals import Functionals, of_run

# Sensitivities are held for this many rows at a time.
_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Course:
    """A simulation's `values` (rows reached, signals). Its start came from `opening` (rows, signals).

    Where a Kalman filter found the start, `start_error` times its transpose is that one's covariance.
    """

    weights: np.ndarray
    experiment: Experiment
    values: np.ndarray
    opening: np.ndarray
    start_error: np.ndarray | None = None


def run_of(fit: Fit, course: Course) -> int | None:
    """The training run whose weights it has, if any."""
    return next(
        (at for at, own in enumerate(fit.parameters.weights) if np.array_equal(own, course.weights)), None
    )


def weight_errors(errors: Errors, fit: Fit, course: Course) -> tuple[np.ndarray, np.ndarray]:
    """The reference's weights for that run, and a factor (weights, any) of their covariance."""
    run = run_of(fit, course)
    weights = of_run(errors.posterior.functionals.parameters.weights, run).mean(axis=0)
    return weights, np.transpose(np.linalg.qr(_factor(errors, run)[: len(weights)].T, "r"))


def margins_of(assessment: Assessment, course: Course) -> np.ndarray:
    """(2, rows reached, signals): to the band's ends. Infinite from where the reference cannot follow."""
    errors, fit, values = assessment.errors(), assessment.fit, course.values
    if errors is None or not len(values):
        return np.full((2, *values.shape), np.nan)
    parameters, n = errors.posterior.functionals.parameters, len(fit.setup.system.variables)
    run = run_of(fit, course)
    weights, experiment = of_run(parameters.weights, run).mean(axis=0), course.experiment
    experiment = replace(experiment, times=experiment.times[: len(values)])
    accuracy = Accuracy(fit.setup.state_sizes, 1e-7, floor=1e-2)
    path = free_run(parameters.model, weights, experiment, values[0, :n], accuracy).values
    factor, found = _factor(errors, run), np.full((2, *values.shape), np.nan)
    with np.errstate(all="ignore"):
        if n:
            tables = _sensitivities(errors.posterior.functionals, weights, experiment, path, accuracy)
        else:
            tables = iter([_static(errors.posterior.functionals, fit, weights, experiment, path)])
        first, start, shift = 0, np.zeros((n, factor.shape[1] + n)), np.zeros(n)
        for table in tables:
            rows, own = slice(first, first + len(table)), table[..., :n]
            effects = np.pad(table[..., n:] @ factor, ((0, 0), (0, 0), (0, n)))
            if first == 0 and n and len(course.opening) and course.start_error is None:
                start, shift = _start(assessment, course, own, effects, path)
            effects += own @ start
            offsets = path[rows] + own @ shift + effects[..., 0] - values[rows]
            found[:, rows] = margins(np.linalg.norm(effects[..., 1:], axis=2), offsets, errors.freedom)
            first += len(table)
    return np.where(np.isnan(found), np.array([-np.inf, np.inf])[:, None, None], found)


def _factor(errors: Errors, run: int | None) -> np.ndarray:
    """(one set of weights + probes, any), led by the shift. A new run may differ as the training runs do."""
    functionals = errors.posterior.functionals
    factor = np.column_stack([errors.posterior.shift, errors.posterior.factor])
    space, weights = functionals.space, functionals.parameters.weights
    parts = [np.vstack([factor[of_run(space.index, run)].mean(axis=0), factor[space.size :]])]
    if run is None and len(weights) > 1:
        scatter = (weights - weights.mean(axis=0)).T / np.sqrt(len(weights) - 1)
        parts.append(np.pad(scatter, ((0, functionals.width - space.size), (0, 0))))
    for name, grid in functionals.grids.items():
        if not isinstance(grid, Basis):
            unseen, middle = (
                remoteness(functionals, name, grid[:, None]),
                np.nanmedian(functionals.arguments[name]),
            )
            sides = np.zeros((len(parts[0]), 2))
            rows = functionals.columns[name] - space.size + weights.shape[1]
            sides[rows] = unseen[:, None] * np.column_stack([grid < middle, grid >= middle])
            parts.append(sides)
    return np.hstack(parts)


def _sensitivities(
    functionals: Functionals,
    weights: np.ndarray,
    experiment: Experiment,
    path: np.ndarray,
    accuracy: Accuracy,
) -> Iterator[np.ndarray]:
    """(rows, signals, start + weights + probes), a stretch at a time, chained from the first row."""
    model, times = functionals.parameters.model, experiment.times
    n, compiled = len(model.system.variables), compile_model(model, sensitivities=True)
    perturbations = perturbations_along(functionals.grids, model, weights, experiment, np.nan_to_num(path))
    integrator = Integrator(model, weights, experiment, accuracy, compiled, perturbations)
    knots = np.concatenate(
        [[], *(s.knots + lag for s, lag in zip(experiment.inputs, delays(model, weights), strict=True))]
    )
    carried, signals = np.eye(n, integrator.columns), range(path.shape[1])
    for first in range(0, len(times), _ROWS):
        last = min(first + _ROWS, len(times) - 1)
        # Stopping at every knot of the inputs, no pulse is stepped over.
        stops = np.union1d(times[first : last + 1], knots[(knots > times[first]) & (knots < times[last])])
        if not np.isfinite(path[first, :n]).all():
            return
        trace = integrator.run(
            np.array([[0, len(stops) - 1]]), path[None, first, :n], signals, SPARE_STEPS, stops
        )
        rows = np.searchsorted(stops, times[first : last + 1])
        own = trace.jacobian[rows[rows < len(trace.values)]]
        table = own[..., :n] @ carried
        table[..., n:] += own[..., n:]
        yield table[:_ROWS]
        if len(table) <= _ROWS:
            return
        carried = table[-1, :n]


def _static(
    functionals: Functionals, fit: Fit, weights: np.ndarray, experiment: Experiment, path: np.ndarray
) -> np.ndarray:
    """The same for a model without states."""
    model = functionals.parameters.model
    known = known_along(model, weights, experiment, path)
    run = Run(0, np.arange(len(path)), experiment, path, path, path)
    points = Points(0, ((run, experiment.times),), fit.setup.time_scale)
    nodes = [node for _, node in model.system.outputs]
    series = {key: torch.tensor(values) for key, values in known.items()}
    tables = points.tables(series, Parameters(model, weights[None]), nodes, functionals.grids)
    return np.array([table[:-1] for table, _ in tables]).transpose(2, 0, 1)


def _start(
    assessment: Assessment, course: Course, own: np.ndarray, effects: np.ndarray, path: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How an estimated start follows the model's errors and the noise, and the reference's own start."""
    setup, reference = assessment.fit.setup, assessment.reference()
    signals, n = setup.system.signals, own.shape[2]
    sensors = {sensor.signal: sensor for sensor in reference.noise.sensors}
    series = {key: sensor.series for key, sensor in sensors.items()}
    count = min(len(course.opening), len(own))
    is_seen = np.isfinite(course.opening[:count] + path[:count])
    # A signal that training never saw is taken to be as noisy, for its size, as those that it did.
    share = max(reference.solution.misfit, RESOLUTION)
    noise = np.array([series[key].scatter if key in series else share * setup.sizes[key] for key in signals])
    schedule, starts = course.experiment.schedule, setup.assumed.starts
    held = (*schedule.given, *(() if schedule.start is None else setup.system.events.computed))
    is_free = [
        key not in held and starts.get(key) != course.values[0, at] for at, key in enumerate(signals[:n])
    ]
    prior = setup.state_spreads * is_free
    table = (own[:count] * prior / noise[:, None])[is_seen]
    inverse = np.linalg.inv(table.T @ table + np.eye(n))
    gains = np.zeros((n, *is_seen.shape))
    gains[:, is_seen] = prior[:, None] * inverse @ table.T
    covariance = np.outer(prior, prior) * (inverse @ inverse)
    for at, key in enumerate(signals):
        reflections, spread = series[key].reflections if key in series else (), gains[..., at]
        if key in sensors and sensors[key].variance != "even":
            levels = np.nan_to_num(path[:count, at])
            if sensors[key].variance == "cumulative":  # an increment's error stays in every later sample
                levels, spread = np.diff(levels, prepend=0), np.cumsum(spread[:, ::-1], axis=1)[:, ::-1]
            spread = spread * sensors[key].deviations(levels) / noise[at]
        covariance += spread @ correlated(spread.T, reflections)
    start = -np.tensordot(gains / noise, effects[:count], 2)
    values, vectors = np.linalg.eigh(covariance)
    start[:, -n:] = vectors * np.sqrt(values.clip(min=0))
    return start, np.tensordot(gains / noise, np.nan_to_num(course.opening[:count] - path[:count]), 2)
