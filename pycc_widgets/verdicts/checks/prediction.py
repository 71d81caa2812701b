"""The simulation check: does the model predict data that it has never seen?"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ...fitting import Change, Run, SensorNoise, fit_autoregression
from ..assessment import Assessment
from ..uncertainty.functionals import rms
from ..uncertainty.simulation import Course
from ..verdict import Verdict, chance, judged, listed, percent
from .adequacy import adequacy
from .innovations import Surprise, surprise_of

# Beyond the noise, an error of this share of the signal is a good prediction of anything real...
_GOOD = 0.01
# ...and so is this much, if the training data were fitted no better. A wider band predicts nothing.
_FAIR, _VAGUE = 0.05, 0.25
_FEWEST_ROWS, _MOST_LISTED = 50, 3
# A random walk's mean square is this many times its expectation once in 200 runs (Cramér and von Mises).
_WALK = 6.6
_FAILS = 0.01
_SURPRISES = {
    "weights": ", and call for other constants than the error bars allow",
    "predictable": ", and can be predicted from the states, the inputs or their own past",
    "large": "",
}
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
    course: Course
    run: Run
    channels: tuple[str, ...]


def prediction(assessment: Assessment, forecasts: Sequence[Forecast], stop: threading.Event) -> Verdict:
    """That of the worst recording and signal."""
    if not forecasts:
        return Verdict("undecided", "No data are held out.", "Hold out another run, or the end of this one.")
    found = [_unfinished(one) for one in forecasts if not one.rmse]
    for one in forecasts:
        surprise = cache(partial(surprise_of, assessment, one.course, one.run, one.channels))
        found += [_of_signal(assessment, one, key, surprise, stop) for key in judged(one.rmse)]
    worst = max(found, key=lambda verdict: (_ORDER.index(verdict.outcome), verdict.effect or 0.0))
    left_out = [replace(change, title=one.name) for one in forecasts for change in one.outliers]
    return replace(worst, reason=" ".join([worst.reason, *map(str, left_out[:_MOST_LISTED])]))


def _unfinished(forecast: Forecast) -> Verdict:
    if forecast.is_finished:
        return Verdict("undecided", f"{forecast.name} has no measurements after its start to score.")
    return Verdict("fail", f"The run on {forecast.name} has no score. {forecast.message}", effect=np.inf)


@dataclass(frozen=True)
class _Miss:
    """A free run's error `excess` beyond the `noise`, and the `band` and `spread` to hold it against.

    Where the noise is uneven, the last three weigh each sample by it.
    """

    noise: float
    excess: float
    band: float
    spread: float


def _missed(misses: np.ndarray, bands: np.ndarray, spread: float, trained_noise: float, gain: float) -> _Miss:
    """Under noise of one size, which exceeds what is new in each of its samples `gain` times."""
    own = fit_autoregression(misses)
    # Its own noise may be larger than the training data's, and about as correlated.
    noise = max(
        min(own.scatter, own.innovation * gain * (1.2 if len(own.reflections) == 1 else 1)), trained_noise
    )
    luck = 1.05 + 3 * gain * np.sqrt(2 / max(np.isfinite(misses).sum(), 1))
    return _Miss(noise, np.sqrt(max(np.nanmean(misses**2) - luck * noise**2, 0)), rms(bands), spread)


def _missed_unevenly(
    misses: np.ndarray, bands: np.ndarray, spread: float, sensor: SensorNoise, course: np.ndarray, first: int
) -> _Miss:
    """Under noise that follows the simulated `course`, whose row `first` is that of the first miss."""
    rows = slice(first, first + len(misses))
    if sensor.variance == "cumulative":
        noise = float(np.sqrt(np.mean(np.cumsum(sensor.deviations(np.diff(course, prepend=0)) ** 2)[rows])))
        return _Miss(noise, np.sqrt(max(np.nanmean(misses**2) - _WALK * noise**2, 0)), rms(bands), spread)
    deviations = sensor.deviations(course[rows])
    noise, gain = rms(deviations), sensor.series.scatter / sensor.series.innovation
    weights = noise / deviations
    spread = min(spread * rms(weights), rms(course[rows] * weights))
    return replace(_missed(misses * weights, bands * weights, spread, noise, gain), noise=noise)


def _of_signal(
    assessment: Assessment,
    forecast: Forecast,
    key: str,
    surprise: Callable[[], Surprise | None],
    stop: threading.Event,
) -> Verdict:
    error, share, misses = forecast.rmse[key], forecast.nrmse[key], forecast.misses[key]
    spread, trained = error / share if share else 1.0, adequacy(assessment, stop)
    noise_model = assessment.reference(stop).noise
    course = np.nan_to_num(forecast.course.values[:, assessment.fit.setup.system.signals.index(key)])
    first = len(course) - len(misses)
    bands, stretch = np.minimum(np.nan_to_num(forecast.bands[key][-len(misses) :]), 10 * spread), ""
    # Even a true model loses a chaotic motion, at about the time that its band says.
    if forecast.is_sensitive and not noise_model.disturbances:
        rows = max(int(np.argmax(np.append(bands > _VAGUE * spread, True))), _FEWEST_ROWS)
        if rows < len(misses) and np.isfinite(misses[:rows]).any():
            misses, bands, error = misses[:rows], bands[:rows], float(np.sqrt(np.nanmean(misses[:rows] ** 2)))
            stretch = f" for {rows:,} rows, after which small errors have grown too far,"
    sensor = next((sensor for sensor in noise_model.sensors if sensor.signal == key), None)
    if sensor and sensor.variance != "even" and not trained.misfits:
        miss = _missed_unevenly(misses, bands, spread, sensor, course, first)
    else:
        miss = _missed(misses, bands, spread, trained.noises.get(key, 0.0), trained.gains.get(key, 1.0))
    words = f"On {forecast.name}, {key} is predicted{stretch} with an RMSE of {error:.3g}"
    words += f", {percent(error / spread)} of its spread"
    allowed = f"the noise is about {miss.noise:.2g} and the error bars allow {rms(bands):.2g} beyond it"
    verdict = Verdict("pass", f"{words}; {allowed}.", effect=error / spread, names=(key,))
    is_usual = miss.excess < min(_FAIR * spread, 2 * trained.misfits.get(key, 0.0))
    strayed = [name for name, time in forecast.outside.items() if time > 0.01]
    advice = "Add this run to the training data, and see the fit and invariance checks."
    if strayed:
        advice = (
            f"The run leaves the range of {listed(strayed)}: train as far, or state a form that holds there."
        )
    # Beside a disturbance, the noise of one step is no measure of a free run's error.
    excess = error if noise_model.disturbances and not trained.misfits else miss.excess
    if excess < _GOOD * min(spread, miss.spread) or is_usual:
        return verdict
    if noise_model.disturbances:
        return _of_disturbed(surprise, replace(verdict, reason=words), advice)
    band = 1.3 * miss.band * (not trained.misfits)  # errors that a misfit widened are no excuse
    if excess < min(band, _VAGUE * miss.spread):
        return verdict
    if excess < band and not strayed:
        reason = f"{verdict.reason} They are too wide for a test."
        return replace(verdict, outcome="undecided", reason=reason, advice="Train on more data.")
    return replace(verdict, outcome="fail", advice=advice)


def _of_disturbed(surprise: Callable[[], Surprise | None], verdict: Verdict, advice: str) -> Verdict:
    """`verdict` has the free run's score."""
    opening = f"{verdict.reason}. The model is disturbed, so it is judged one step ahead"
    if (found := surprise()) is None:
        reason = f"{opening}, but this run is too short for that, or cannot be followed."
        return replace(verdict, outcome="undecided", reason=reason, advice="Hold out a longer run.")
    opening += f", where its errors are {found.size:.2f} times the expected size"
    if found.p >= _FAILS:
        return replace(verdict, reason=f"{opening}, and look random.", p=found.p)
    reason = f"{opening}{_SURPRISES[found.kind]} ({chance(found.p)})."
    return replace(verdict, outcome="fail", reason=reason, advice=advice, p=found.p)
