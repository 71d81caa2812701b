"""Where a curve is evaluated for its figure."""

from typing import NamedTuple

import numpy as np

from ...model.curves.places import finite_rows
from ...study import Curve
from .ticks import Range

# Beside an argument's place, the ways to look at a curve of several arguments.
PATH, MAP = "path", "map"
View = int | str
_QUANTILES = (0.15, 0.5, 0.85)
_POINTS = 301


class Cut(NamedTuple):
    """`x` (points,) goes on the axis, and `at` has an array (points,) for each argument."""

    x: np.ndarray
    at: tuple[np.ndarray, ...]
    label: str = ""


def cuts_of(curve: Curve, view: View) -> list[Cut]:
    """The curve itself; or for several arguments, three slices through points of the data, or their path."""
    samples = None if curve.samples is None else finite_rows(curve.samples)
    if view == PATH and samples is not None:
        rows = np.unique(np.linspace(0, len(samples) - 1, _POINTS).astype(int))
        clock = samples[rows, curve.arguments.index("t")] if is_timed(curve) else rows.astype(float)
        return [Cut(clock, tuple(samples[rows].T))]
    along = view if isinstance(view, int) else 0
    varied = np.linspace(*curve.ranges[along], _POINTS)
    held = [place for place in range(len(curve.arguments)) if place != along]
    if not held:
        return [Cut(varied, (varied,))]
    return [
        Cut(
            varied,
            tuple(varied if place == along else np.full(_POINTS, level) for place, level in enumerate(point)),
            ", ".join(f"{curve.arguments[place]} = {point[place]:.3g}" for place in held),
        )
        for point in _anchors(samples, curve.ranges, held[0])
    ]


def is_timed(curve: Curve) -> bool:
    """Whether time is an argument, and runs forward along the samples."""
    if "t" not in curve.arguments or curve.samples is None:
        return False
    return not np.any(np.diff(curve.samples[:, curve.arguments.index("t")]) < 0)


def _anchors(samples: np.ndarray | None, ranges: tuple[Range, ...], spread_over: int) -> np.ndarray:
    """(slices, arguments)"""
    if samples is None or not len(samples):
        return np.quantile(np.array(ranges).T, _QUANTILES, axis=0)
    order = np.argsort(samples[:, spread_over])
    return samples[order[(np.array(_QUANTILES) * len(order)).astype(int)]]
