"""Where the data fix a curve of several arguments, and how much each argument matters there."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...model.curves.places import finite_rows

_MOST_SAMPLES = 4000
# A place is near the data within this share of each argument's range.
_NEAR = 0.04


class Coverage:
    """The region in which the data used a curve.

    `samples` (count, arguments) are the places where the data used the curve.
    """

    def __init__(self, samples: np.ndarray) -> None:
        samples = finite_rows(samples)
        self.samples = samples[:: -(-len(samples) // _MOST_SAMPLES)]
        self._widths = np.where(np.ptp(samples, axis=0) > 0, np.ptp(samples, axis=0), 1.0)
        self._tree = KDTree(np.unique(self.samples / self._widths, axis=0))

    @cached_property
    def _radius(self) -> float:
        spacing = np.quantile(self._tree.query(self._tree.data, 2)[0][:, 1].clip(max=1), 0.9)
        return max(_NEAR * len(self._widths) ** 0.5, 1.2 * float(spacing))

    def covers(self, places: np.ndarray) -> np.ndarray:
        """Whether each of the places (..., arguments) lies near a sample."""
        scaled = np.nan_to_num(places / self._widths, nan=1e9).clip(-1e9, 1e9)
        return np.isfinite(self._tree.query(scaled, distance_upper_bound=self._radius)[0])

    @cached_property
    def is_path(self) -> bool:
        """Whether the arguments move together, so that most other combinations of them were never seen."""
        shuffled = np.random.default_rng(0).permuted(self.samples, axis=0)
        return bool(self.covers(shuffled).mean() < 0.75)

    def importance(self, curve: Callable[..., np.ndarray]) -> np.ndarray:
        """Each argument's share of how much the curve moves when that alone shifts by part of its spread."""
        shifts = 0.1 * np.diag(self.samples.std(axis=0))
        changes = [curve(*(self.samples + by).T) - curve(*(self.samples - by).T) for by in shifts]
        sizes = np.sqrt(np.mean(np.nan_to_num(changes) ** 2, axis=1))
        return sizes / (sizes.sum() or 1.0)
