"""The state at the start of a recording, estimated from its first rows with the model held fixed."""

from dataclasses import replace

import numpy as np
from scipy.optimize import least_squares

from ..errors import DataError
from ..simulation.integrator import Accuracy
from ..simulation.solving import free_run
from .prepare.derivatives import estimate
from .prepare.observations import Run
from .result import Fit

# Only a direction that the rows say nothing about follows the first guess.
_TRUST_IN_GUESS = 1e-3
# The window is run a hundred times over, so a model that crawls must not get a whole simulation's steps.
_SPARE_STEPS = 50_000


def estimate_start(
    fit: Fit, weights: np.ndarray, window: Run, channels: tuple[str, ...], is_trained_on: bool
) -> np.ndarray:
    """Stated starts hold for the training runs, and elsewhere for states that `window` does not measure."""
    setup, model = fit.setup, fit.parameters.model
    system, spreads = model.system, setup.state_spreads
    if not system.states:
        return np.zeros(0)
    seen = [key for at, key in enumerate(channels) if window.sample_weights[:, at].any()]
    unseen = [
        key for key in system.variables if not any(other.rstrip("'") == key.rstrip("'") for other in seen)
    ]
    is_seen_indirectly = any(name in seen for name, _ in system.outputs)
    stated = {
        k: v
        for k, v in setup.assumed.starts.items()
        if is_trained_on or (k in unseen and not is_seen_indirectly)
    }
    free = np.array([key not in stated for key in system.variables])
    if free.any() and not seen:
        raise DataError(
            f"The first {len(window.rows)} rows hold no measurement of the start. Widen window=, "
            "crop the blank rows, or give the start: simulate(t=..., initial={...}, inputs={...})."
        )
    scalars = dict(zip(model.scalars, weights, strict=False))
    guess = estimate(system, window, channels, scalars, stated).stack(system.variables)[0]
    trained = np.nan_to_num(fit.paths[0][0, : len(guess)])
    guess = np.array(
        [
            stated.get(key, g)
            for key, g in zip(system.variables, np.where(np.isnan(guess), trained, guess), strict=True)
        ]
    )
    if not free.any() or model.is_large:
        return guess
    columns = [system.signals.index(key) for key in channels]
    noise = np.array([fit.noise.get(key) or 1e-2 * setup.sizes[key] for key in channels])
    noise = np.maximum(noise, 1e-5 * np.array([setup.sizes[key] for key in channels]))
    accuracy = replace(Accuracy(setup.state_sizes, 1e-9), ramp=1e-5)

    def start_at(shift: np.ndarray) -> np.ndarray:
        start = guess.copy()
        start[free] += (shift - 1) * spreads[free]
        return start

    def residuals(shift: np.ndarray) -> np.ndarray:
        run = free_run(model, weights, window.experiment, start_at(shift), accuracy, spare_steps=_SPARE_STEPS)
        values = run.values[:, columns]
        misses = ((values - window.measured) * window.sample_weights / noise)[window.sample_weights > 0]
        return np.append(np.nan_to_num(misses, nan=1e8).clip(-1e8, 1e8), _TRUST_IN_GUESS * (shift - 1))

    found = least_squares(residuals, np.ones(free.sum()), diff_step=1e-5, ftol=1e-6, xtol=1e-8, max_nfev=30)
    return start_at(found.x)
