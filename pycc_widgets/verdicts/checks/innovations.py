"""Whether a disturbed model's one-step predictions of held-out data miss by nothing but chance.

No model follows a randomly forced path, so a free run's error says little. The Kalman filter's innovations
are independent and standard normal if the model is right, apart from what its error bars allow.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.signal import lfilter
from scipy.special import fdtrc

from ...fitting import OneStep, Run, Setup, one_step_ahead
from ..assessment import Assessment
from ..uncertainty.simulation import Course, weight_errors

_FEWEST_SAMPLES = 20
# Another run's noise and disturbances may well be this many times those of training.
_ROUGHER = 1.5
# The filter is then a little mistuned, and the innovations' own past may explain this share of them.
_MISTUNED = 0.05
# That past is summed over so many samples.
_MEMORIES = (1, 5, 25)


@dataclass(frozen=True)
class Surprise:
    """The least likely thing about the innovations, with a chance `p` that allows for all that was tried.

    `size` is their root mean square. They may call for other "weights", be "predictable", or be too "large".
    """

    kind: Literal["weights", "predictable", "large"]
    p: float
    size: float


def surprise_of(
    assessment: Assessment, course: Course, run: Run, channels: tuple[str, ...]
) -> Surprise | None:
    """None if the run is too short, or the filter cannot follow it."""
    errors, solution, fit = assessment.errors(), assessment.reference().solution, assessment.fit
    assert errors is not None
    weights, changes = weight_errors(errors, fit, course)
    if fit.parameters.model == solution.parameters.model:
        weights = course.weights
    start = course.values[0, : len(fit.setup.system.variables)]
    found = one_step_ahead(solution, weights, run, channels, start, np.ones(len(start), bool), changes)
    if found is None or (is_used := np.isfinite(found.innovations)).sum() < _FEWEST_SAMPLES:
        return None
    # With S the slopes, the innovations' covariance is I + S Sᵀ.
    directions, strengths, _ = np.linalg.svd(found.slopes[is_used], full_matrices=False)
    is_real = strengths > 1e-3
    directions, shrinking = directions[:, is_real], 1 - 1 / np.hypot(1, strengths[is_real])

    def standardised(table: np.ndarray) -> np.ndarray:
        return table - directions * shrinking @ (directions.T @ table)

    innovations = standardised(found.innovations[is_used])
    count, variance = len(innovations), float(np.mean(innovations**2))
    freedom = min(errors.freedom, count)

    def explained(regressors: np.ndarray) -> np.ndarray:
        """The sum of squares that they explain, and their rank."""
        scaled = regressors / (np.linalg.norm(regressors, axis=0) + 1e-300)
        factors, _, rank, _ = np.linalg.lstsq(scaled, innovations, rcond=1e-6)
        return np.array([np.sum((scaled @ factors) ** 2), rank])

    def chance(squares: float, rank: float, freedom: float) -> float:
        left = max((count * variance - squares) / max(count - rank, 1), 1.0)
        return float(fdtrc(rank, freedom, max(squares, 0) / rank / left)) if 0 < rank < count / 2 else 1.0

    noisy = {one.names[0] for one in assessment.reference().noise.disturbances if one.kind == "input"}
    squares, rank = explained(directions)
    tests = [
        Surprise("weights", chance(squares, rank, freedom), variance**0.5),
        Surprise("large", float(fdtrc(count, freedom, variance / _ROUGHER**2)), variance**0.5),
    ]
    (rows, owners), known = np.nonzero(is_used), _known(fit.setup, run, found, noisy)
    for at in np.unique(owners):
        own, is_own = np.nan_to_num(found.innovations[:, at]), (owners == at)[:, None]
        past = np.column_stack([lfilter([0, 1], [1, -np.exp(-1 / memory)], own) for memory in _MEMORIES])
        past = standardised(past[rows] * is_own)
        echoes, lags = explained(past)
        squares, rank = explained(np.hstack([past, standardised(known[rows] * is_own)]))
        chances = (
            chance(squares - echoes, rank - lags, count),
            chance(echoes - _MISTUNED * np.sum(innovations[is_own[:, 0]] ** 2), lags, count),
        )
        tests += [Surprise("predictable", p, variance**0.5) for p in chances]
    least = min(tests, key=lambda test: test.p)
    return Surprise(least.kind, min(least.p * len(tests), 1.0), least.size)


def _known(setup: Setup, run: Run, found: OneStep, noisy: set[str]) -> np.ndarray:
    """(rows, any): powers of the predicted states, and the exact inputs as they were a sample before."""
    states = np.tanh((found.states - np.mean(found.states, axis=0)) / (3 * setup.state_spreads))
    columns, times = [np.ones(len(states)), *states.T, *states.T**2, *states.T**3], run.times[: len(states)]
    inputs = zip(setup.system.inputs, run.experiment.inputs, strict=True)
    columns += [
        signal(np.append(times[0], times[:-1])) for entry, signal in inputs if entry.name not in noisy
    ]
    return np.nan_to_num(np.column_stack(columns))
