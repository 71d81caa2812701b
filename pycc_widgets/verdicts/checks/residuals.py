"""What a fit leaves of each measured signal: its size, its noise, and for how long it stays correlated."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ...fitting import Colour, autocovariance, colour_of, gain
from ..assessment import Assessment
from ..output_errors import output_errors
from ..verdict import percent

# On data without noise, a residual below this share of the signal is the inputs' interpolation.
CLOSE = 1e-3


@dataclass(frozen=True)
class ResidualSummary:
    """`scatter` is the residuals'. `stated` is their mean square over stated errors, and its chance."""

    key: str
    scatter: float
    spread: float
    colour: Colour
    count: int
    lasting: float
    stated: tuple[float, float] | None

    @property
    def noise(self) -> float:
        """What is new from one sample to the next."""
        return min(self.colour.novelty, self.scatter)

    @property
    def excess(self) -> float:
        return float(np.sqrt(self.scatter**2 - self.noise**2))

    @property
    def wanders(self) -> bool:
        """Noise through a sensor's filter fades quickly, or at one steady rate. This does neither."""
        is_steady = gain(self.colour.stages[1:]) < 1.04 and self.lasting < self.count / 12
        return self.excess > 0.4 * self.noise and not is_steady and self.scatter > CLOSE * self.spread / 3

    @property
    def words(self) -> str:
        share = percent(self.scatter / self.spread)
        return f"The residual of {self.key} is {self.scatter:.3g}, {share} of its spread"


def residual_summaries(assessment: Assessment) -> list[ResidualSummary]:
    seen, misses, found = assessment.fit.setup, output_errors(assessment), []
    for at, (key, spread) in enumerate(zip(seen.channels, seen.channel_spreads, strict=True)):
        series = np.concatenate([np.append(table[:, at], np.nan) for _, table in misses])
        count, stated = int(np.isfinite(series).sum()), None
        errors = [seen.recordings[run.recording].sigma(key) for run, _ in misses]
        scaled = [
            table[:, at] / own[run.rows]
            for (run, table), own in zip(misses, errors, strict=True)
            if own is not None
        ]
        if scaled and (known := int(np.isfinite(squares := np.concatenate(scaled) ** 2).sum())):
            stated = float(np.nanmean(squares)), float(chdtrc(known, np.nansum(squares)))
        scatter = float(np.sqrt(np.nanmean(series**2)))
        found.append(
            ResidualSummary(key, scatter, spread, colour_of(series, spread), count, _lasting(series), stated)
        )
    return found


def _lasting(series: np.ndarray) -> float:
    """Over how many samples the correlation, apart from any white noise, falls to a third."""
    covariances = autocovariance(series[:, None])
    if len(covariances) < 3 or covariances[1] < 2 * covariances[0] / len(series) ** 0.5:
        return 1.0
    return 1.0 + float(np.argmax(np.append(covariances[1:] < covariances[1] / 3, True)))
