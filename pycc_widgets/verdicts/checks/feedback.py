"""Inputs that merely follow the measured signals, as under feedback with no excitation from outside.

The equations and the controller then both tie the input to the signals, and a fit may return any mixture of
the two. A dither, or a set point that moves, is what tells them apart.
"""

import threading
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...fitting import RESOLUTION, Residuals, fit_autoregression, white_noise_level
from ...model.syntax.expression import names
from ..assessment import Assessment
from ..uncertainty.functionals import rms
from .structural import Ambiguity

_FEWEST_ROWS, _MOST_ROWS = 50, 20_000
# A controller is taken to use this many of the latest samples, and the sum of all before.
_TAPS = 6
# An input that misses less than this share of the noise in the samples was computed from them.
_SHARED = 0.5
# A straight line that leaves less than this share of a signal ties it to the input,
_TIED = 0.3
# and the equations add little if they leave more than this share of what the line does.
_NO_BETTER = 0.6
# A lag of this many standard errors is real.
_CLEAR = 4.0


def feedback_loops(assessment: Assessment, stop: threading.Event) -> Iterator[Ambiguity]:
    """One for each input that follows the signals, by the same law in every run."""
    setup = assessment.fit.setup
    system = setup.system
    for name, at in {entry.name: at for at, entry in enumerate(system.inputs) if system.states}.items():
        keys = {entry.key for entry in system.inputs if entry.name == name}
        # By the equations, these respond to it at once.
        prompt = {key for key, node in system.outputs if keys & {one.key for one in names(node)}}
        lagging = [place for place, key in enumerate(setup.channels) if key not in {*prompt, *system.highest}]
        if lagging and (place := _followed(assessment.residuals(stop), at, lagging)) is not None:
            key = setup.channels[place]
            words = (
                f"{name} merely follows {key}, as under feedback, so the data cannot tell how {key} responds "
                f"to {name} from how {name} was set."
            )
            advice = f"Add a signal of your own to {name}, such as a dither, or move the set point."
            yield Ambiguity((name,), words, advice)


def _followed(residuals: Residuals, at: int, channels: Sequence[int]) -> int | None:
    """The channel that input `at` follows, if any."""
    rows = slice(max(_MOST_ROWS // len(residuals.runs), _FEWEST_ROWS))
    inputs = [run.input_values[rows, at] for run in residuals.runs]
    signals = [np.where(r.sample_weights > 0, r.measured, np.nan)[rows, channels] for r in residuals.runs]
    every, errors = np.concatenate(inputs), np.concatenate([own[rows, channels] for own in residuals.errors])
    if not np.nanstd(every) > 0:
        return None
    # An input at its limit no longer follows, but it is no experiment either.
    limits = np.nanmin(every), np.nanmax(every)
    inputs = [np.where(np.isin(values, limits), np.nan, values) for values in inputs]
    longest = int(np.argmax([len(values) for values in inputs]))
    noises = [
        min(
            white_noise_level(residuals.runs[longest].times[rows], own), fit_autoregression(misses).innovation
        )
        for own, misses in zip(signals[longest].T, errors.T, strict=True)
    ]
    if (place := _passes_noise_on(inputs, signals, np.array(noises))) is not None:
        return channels[place]
    for place, channel in enumerate(channels):
        if _is_in_step(inputs, [own[:, place] for own in signals], errors[:, place]):
            return channel
    return None


def _regressed(table: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Coefficients and residuals, with a constant, over the rows without blanks. None if those are few."""
    is_used = np.isfinite(table.sum(axis=1) + target)
    if is_used.sum() < max(_FEWEST_ROWS, 4 * table.shape[1]) or not np.ptp(target[is_used]):
        return None
    table, target = table[is_used] - table[is_used].mean(axis=0), target[is_used] - target[is_used].mean()
    lengths = np.linalg.norm(table, axis=0) + 1e-300
    factors = np.linalg.lstsq(table / lengths, target, rcond=1e-10)[0] / lengths
    return factors, target - table @ factors


def _passes_noise_on(inputs: list[np.ndarray], signals: list[np.ndarray], noises: np.ndarray) -> int | None:
    """The channel whose sensor noise the input repeats, if a linear controller gives it that exactly.

    An input that came from elsewhere can be worked out from the samples no better than their `noises` allow.
    """
    pairs = [(u, y) for u, y in zip(inputs, signals, strict=True) if len(u) > _TAPS]
    if not pairs or not noises.any():
        return None
    taps = np.vstack(
        [sliding_window_view(y, _TAPS, axis=0).reshape(-1, _TAPS * len(noises)) for _, y in pairs]
    )
    target, means = np.concatenate([u[_TAPS - 1 :] for u, _ in pairs]), np.nanmean(np.vstack(signals), axis=0)
    sums = np.vstack(
        [np.column_stack([np.nancumsum(y - means, axis=0), np.arange(len(y))])[_TAPS - 1 :] for _, y in pairs]
    )
    if (found := _regressed(np.hstack([taps, sums]), target)) is None:
        return None
    passed = np.linalg.norm(found[0][: taps.shape[1]].reshape(-1, _TAPS), axis=1) * noises
    return int(passed.argmax()) if rms(found[1]) < _SHARED * np.linalg.norm(passed) else None


def _is_in_step(inputs: list[np.ndarray], signals: list[np.ndarray], errors: np.ndarray) -> bool:
    """Whether a signal is a straight line in the input, with no lag for the equations to explain.

    A fit then returns the controller's inverse, and leaves `errors` that hide the shared noise.
    """
    values, signal = (np.concatenate([np.append(own, np.nan) for own in each]) for each in (inputs, signals))
    rates = np.append(np.nan, np.append(values[2:] - values[:-2], np.nan))
    line, lagged = _regressed(values[:, None], signal), _regressed(np.column_stack([values, rates]), signal)
    if line is None or lagged is None:
        return False
    left, spread = rms(line[1]), float(np.nanstd(signal))
    is_exact = left < RESOLUTION * spread
    if left > _TIED * spread or not (is_exact or np.sqrt(np.nanmean(errors**2)) > _NO_BETTER * left):
        return False
    # A response lags its cause: x = K*(u - lag*u').
    is_behind = lagged[0][0] * lagged[0][1] < 0
    gained = len(lagged[1]) * (1 - (rms(lagged[1]) / (left or 1.0)) ** 2)
    return is_exact or not (is_behind and gained > _CLEAR**2)
