"""Where a curve is weighed: on a grid for one argument, and at scattered samples for several."""

import numpy as np
from scipy.spatial.distance import cdist

from ...fitting import Basis
from ..algebra.template import Array

_NODES = 96
_SCATTERED_POINTS = 250
_BUMPS = 70


def grid(samples: Array) -> Array:
    """Samples spread by rank and by distance, and closely about zero, where friction has its step."""
    samples = np.unique(samples)
    if len(samples) <= _NODES + 32:
        return samples
    by_rank = np.linspace(0, len(samples) - 1, _NODES // 3).round().astype(int)
    by_distance = np.searchsorted(samples, np.linspace(samples[0], samples[-1], 2 * _NODES // 3))
    steps = np.geomspace(1, len(samples) / 16, 8).round().astype(int)
    zero = np.searchsorted(samples, 0.0)
    picked = np.concatenate([by_rank, by_distance, zero - steps, zero + steps - 1])
    nodes = samples[np.unique(np.clip(picked, 0, len(samples) - 1))]
    return nodes[np.append(True, np.diff(nodes) > 1e-9 * np.ptp(nodes))]


def scattered(samples: Array) -> np.ndarray:
    """Rows spread through the samples, with each argument's extremes."""
    rows = np.linspace(0, len(samples) - 1, min(_SCATTERED_POINTS, len(samples))).round().astype(int)
    return np.unique([*rows, *samples.argmin(axis=0), *samples.argmax(axis=0)])


def far_apart(rows: Array, count: int) -> tuple[list[int], float]:
    """Each row is the furthest from those before it. Also the last one's distance."""
    chosen, distances = [0], np.full(len(rows), np.inf)
    while len(chosen) < max(count, 2):
        distances = np.minimum(distances, np.linalg.norm(rows - rows[chosen[-1]], axis=1))
        chosen.append(int(distances.argmax()))
    return chosen, float(distances.max())


def smooth_basis(points: Array) -> Basis:
    """Functions that are orthonormal on the points (m, d), and span the smooth ones along them."""
    middle, spread = points.mean(axis=0), np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
    standard = (points - middle) / spread
    chosen, gap = far_apart(standard, min(_BUMPS, len(points) // 3))
    width = max(3 * gap, 1e-3)

    def bumps(places: Array) -> Array:
        at = (places - middle) / spread
        return np.column_stack([np.ones(len(at)), at, np.hypot(cdist(at, standard[chosen]) / width, 1)])

    _, strengths, directions = np.linalg.svd(bumps(points), full_matrices=False)
    kept = strengths > 1e-8 * strengths[0]
    mixing = directions[kept].T / strengths[kept]
    return Basis(int(kept.sum()), lambda places: bumps(places) @ mixing)
