"""The correlation of one channel's residuals, as an autoregression of whatever order they need."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .autoregression import Lattice, gain, whiten

# Below this share of the signal, residuals are rounding and interpolation. They count as white noise of it.
FLOOR = 1e-4
# What a stage must gain in deviance. A missed correlation costs coverage, and a spurious one little.
_STAGE_PRICE = 5.0


@dataclass(frozen=True)
class Colour:
    """`stages` are the whitening filter's, and `novelty` the scatter of what each sample adds to the last.

    `memory` is how many samples are worth one independent one, for a signal like the fitted motion.
    """

    stages: tuple[float, ...]
    novelty: float
    memory: float = 1.0

    @property
    def scatter(self) -> float:
        return self.novelty * gain(self.stages)


def whitened(series: np.ndarray, stages: tuple[float, ...]) -> np.ndarray:
    """For a series (rows,) in which NaN marks a break. The filter keeps the variance that it was made for."""
    is_used = np.isfinite(series)
    table = np.where(is_used, series, 0.0)[:, None]
    whiten(table, is_used, stages)
    return np.where(is_used, table[:, 0], np.nan)


def correlated(table: np.ndarray, stages: tuple[float, ...]) -> np.ndarray:
    """The correlation matrix of such noise, times `table` (rows, columns)."""
    if not stages:
        return table
    filtering = np.eye(len(table))
    whiten(filtering, np.ones(len(table), bool), stages)
    return solve_triangular(filtering, solve_triangular(filtering.T, table), lower=True)


def _burg(series: np.ndarray, most: int) -> np.ndarray:
    lattice, found = Lattice(series), np.zeros(most)
    for at in range(most):
        found[at], pairs = lattice.best_stage()
        if pairs < 20:
            return found[:at]
        lattice.add_stage(found[at])
    return found


def _stages(series: np.ndarray, count: int, most: int) -> tuple[float, ...]:
    found = _burg(series, most).clip(-1 + 1e-12, 1 - 1e-12)
    # The first stage is the likeliest to be real, and the costliest to miss.
    gains = -count * np.log1p(-(found**2)) - _STAGE_PRICE + 2.0 * (np.arange(len(found)) == 0)
    return tuple(found[: int(np.argmax(np.append(0, np.cumsum(gains))))].tolist())


def colour_of(
    residuals: np.ndarray, spread: float, motion: np.ndarray | None = None, absorbed: float = 0.0
) -> Colour:
    """A fit absorbs one sample's worth of noise a weight, at the frequencies of its `motion` (rows,).

    That is where the noise matters most, so it is put back before the filter is estimated.
    """
    count = int(np.isfinite(residuals).sum())
    most = min(24 if count < 20_000 else 12, count // 20)
    dither = FLOOR * spread * np.random.default_rng(0).standard_normal(len(residuals))
    series = residuals + dither
    stages = _stages(series, count, most)
    spare, memory = max(count - absorbed, 1.0), 1.0

    def energy(values: np.ndarray) -> float:
        return float(np.nansum(whitened(values, stages) ** 2))

    if motion is not None and np.nanstd(motion) > 0:
        motion = np.where(np.isfinite(residuals), motion - np.nanmean(motion), np.nan)
        for _ in range(2 if most else 0):
            size = np.sqrt(min(absorbed / spare, 0.5) * energy(series) / max(energy(motion), 1e-300))
            stages = _stages(np.concatenate([series, [np.nan], size * motion]), count, most)
        memory = float(np.nansum(motion**2)) / max(energy(motion), 1e-300)
    return Colour(stages, float(np.sqrt(energy(series) / spare)) / gain(stages), memory)
