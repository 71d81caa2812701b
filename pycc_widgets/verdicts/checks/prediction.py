"""The simulation check: does the model predict data that it has never seen?"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...fitting import Change, fit_autoregression
from ..assessment import Assessment
from ..uncertainty.functionals import rms
from ..verdict import Verdict, judged, listed, percent
from .adequacy import adequacy

# Beyond the noise, an error of this share of the signal is a good prediction of anything real...
_GOOD = 0.01
# ...and so is this much, if the training data were fitted no better. A wider band predicts nothing.
_FAIR, _VAGUE = 0.05, 0.25
_FEWEST_ROWS, _MOST_LISTED = 50, 3
_ORDER = ("pass", "undecided", "fail")


@dataclass(frozen=True, eq=False)
class Forecast:
    """A held-out recording's free run. Scores, `bands` and `misses` are by signal, if it finished."""

    name: str
    is_finished: bool
    message: str
    rmse: Mapping[str, float]
    nrmse: Mapping[str, float]
    is_sensitive: bool
    bands: Mapping[str, np.ndarray]
    outside: Mapping[str, float]
    misses: Mapping[str, np.ndarray]
    outliers: tuple[Change, ...]


def prediction(assessment: Assessment, forecasts: Sequence[Forecast], stop: threading.Event) -> Verdict:
    """That of the worst recording and signal."""
    if not forecasts:
        return Verdict("undecided", "No data are held out.", "Hold out another run, or the end of this one.")
    found = [_of_signal(assessment, one, key, stop) for one in forecasts for key in judged(one.rmse)]
    found += [_unfinished(one) for one in forecasts if not one.rmse]
    worst = max(found, key=lambda verdict: (_ORDER.index(verdict.outcome), verdict.effect or 0.0))
    left_out = [replace(change, title=one.name) for one in forecasts for change in one.outliers]
    return replace(worst, reason=" ".join([worst.reason, *map(str, left_out[:_MOST_LISTED])]))


def _unfinished(forecast: Forecast) -> Verdict:
    if forecast.is_finished:
        return Verdict("undecided", f"{forecast.name} has no measurements after its start to score.")
    return Verdict("fail", f"The run on {forecast.name} has no score. {forecast.message}", effect=np.inf)


def _of_signal(assessment: Assessment, forecast: Forecast, key: str, stop: threading.Event) -> Verdict:
    error, share, misses = forecast.rmse[key], forecast.nrmse[key], forecast.misses[key]
    spread, trained = error / share if share else 1.0, adequacy(assessment, stop)
    bands, stretch = np.nan_to_num(forecast.bands[key][-len(misses) :]), ""
    # Even a true model loses a chaotic motion, at about the time that its band says.
    if forecast.is_sensitive:
        rows = max(int(np.argmax(np.append(bands > _VAGUE * spread, True))), _FEWEST_ROWS)
        if rows < len(misses) and np.isfinite(misses[:rows]).any():
            misses, bands, error = misses[:rows], bands[:rows], float(np.sqrt(np.nanmean(misses[:rows] ** 2)))
            stretch = f" for {rows:,} rows, after which small errors have grown too far,"
    own, gain = fit_autoregression(misses), trained.gains.get(key, 1.0)
    # Its own noise may be larger than the training data's, and about as correlated.
    noise = max(
        min(own.scatter, own.innovation * gain * (1.2 if len(own.reflections) == 1 else 1)),
        trained.noises.get(key, 0.0),
    )
    luck = 1.05 + 3 * gain * np.sqrt(2 / max(np.isfinite(misses).sum(), 1))
    words = f"On {forecast.name}, {key} is predicted{stretch} with an RMSE of {error:.3g}"
    words, band = f"{words}, {percent(error / spread)} of its spread", rms(np.minimum(bands, 10 * spread))
    excess = np.sqrt(max(error**2 - luck * noise**2, 0))
    words += f"; the noise is about {noise:.2g} and the error bars allow {band:.2g} beyond it."
    band *= not trained.misfits  # errors that a misfit widened are no excuse
    is_usual = excess < min(_FAIR * spread, 2 * trained.misfits.get(key, 0.0))
    strayed = [name for name, time in forecast.outside.items() if time > 0.01]
    if excess < _GOOD * spread or is_usual or excess < min(1.3 * band, _VAGUE * spread):
        return Verdict("pass", words, effect=error / spread, names=(key,))
    advice = "Add this run to the training data, and see the fit and invariance checks."
    if strayed:
        advice = (
            f"The run leaves the range of {listed(strayed)}: train as far, or state a form that holds there."
        )
    if excess < 1.3 * band and not strayed:
        return Verdict(
            "undecided",
            f"{words} They are too wide for a test.",
            "Train on more data.",
            error / spread,
            names=(key,),
        )
    return Verdict("fail", words, advice, error / spread, names=(key,))
