"""What a fit leaves of each measured signal: its size, its noise, and for how long it stays correlated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from ...fitting import SensorNoise
from ..assessment import Assessment
from ..verdict import percent


@dataclass(frozen=True)
class ResidualSummary:
    """`scatter` is the residuals'. `stated` is their mean square over stated errors, and its chance."""

    key: str
    scatter: float
    spread: float
    sensor: SensorNoise
    stated: tuple[float, float] | None
    is_forecast: bool

    @property
    def noise(self) -> float:
        """What is new from one sample to the next."""
        return self.scatter * self.sensor.series.innovation / self.sensor.series.scatter

    @property
    def excess(self) -> float:
        return float(np.sqrt(max(self.scatter**2 - self.noise**2, 0)))

    @property
    def words(self) -> str:
        share = percent(self.scatter / self.spread)
        what = "one-step forecast error" if self.is_forecast else "residual"
        return f"The {what} of {self.key} is {self.scatter:.3g}, {share} of its spread"


def residual_summaries(assessment: Assessment) -> list[ResidualSummary]:
    """Correlation is looked for even where the user has ruled it out, since it may be a misfit."""
    residuals, noise, found = assessment.residuals(), assessment.reference().noise, []
    setup, stated = residuals.setup, residuals.setup.assumed.noise
    if not noise.disturbances:
        correlated = {key: True for key, is_correlated in stated.correlated.items() if is_correlated}
        noise = residuals.weighting(replace(stated, plain=False, correlated=correlated)).noise_model
    errors, misfits = np.concatenate(residuals.errors), assessment.noise_model().systematic
    for at, (sensor, spread) in enumerate(zip(noise.sensors, setup.channel_spreads, strict=True)):
        if sensor.signal in misfits:  # what the fit itself has taken for a misfit is no noise here either
            sensor = replace(sensor, is_systematic=True)
        chi_square = None
        if np.isfinite(residuals.sigmas[at]) and not noise.disturbances:
            squares = (errors[:, at] * np.concatenate(residuals.weights)[:, at] / residuals.sigmas[at]) ** 2
            chance = chdtrc(np.isfinite(squares).sum(), np.nansum(squares))
            chi_square = float(np.nanmean(squares)), float(chance)
        scatter, is_forecast = float(np.sqrt(np.nanmean(errors[:, at] ** 2))), bool(noise.disturbances)
        found.append(ResidualSummary(sensor.signal, scatter, spread, sensor, chi_square, is_forecast))
    return found
