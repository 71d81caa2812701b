"""A curve of one argument that is known at points, and interpolated between them by SciPy's PCHIP.

PCHIP (Fritsch and Butland, 1984) is a piecewise cubic with a continuous slope. It rises and falls where the
points do, and never overshoots them. Beyond each end the curve goes on along its tangent, so that a fit which
strays there still has a gradient to come back by.
"""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import DataError

# A table's length costs nothing in a fit. This keeps a study's file and its exported module small.
MAX_POINTS = 100_000
# A traced function is matched to this share of its range, which is below any fit's error bars.
_TRACING_ERROR = 1e-7
_FIRST_POINTS, _MOST_HALVINGS = 65, 25
# An argument that passes an end by less than this share of the table's width is there by noise or rounding.
_OVERRUN = 1e-3


@dataclass(frozen=True)
class Table:
    """The `values` at the rising `points`. Their `digest` stands for them in comparisons.

    `title` says where it came from. `path` and `columns` are set if a file gives it again.
    """

    points: np.ndarray = field(compare=False, repr=False)
    values: np.ndarray = field(compare=False, repr=False)
    digest: str = field(repr=False)
    title: str = ""
    path: str | None = None
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, points: ArrayLike, values: ArrayLike, title: str = "the table") -> "Table":
        """From rows in any order. Those with a blank are left out, and a repeated row counts once."""
        rows = np.column_stack([points, values]).astype(float)
        rows = np.unique(rows[np.isfinite(rows).all(axis=1)], axis=0) + 0.0
        if not 2 <= len(rows) <= MAX_POINTS:
            advice = "Keep fewer." if len(rows) > 1 else "Give more, with a number in both columns."
            raise DataError(
                f"A curve's table has from 2 to {MAX_POINTS:,} rows, and {title} has {len(rows):,}. {advice}"
            )
        if len(repeated := np.flatnonzero(np.diff(rows[:, 0]) == 0)):
            (point, first), (_, second) = rows[repeated[0] : repeated[0] + 2]
            raise DataError(
                f"At {point:g}, {title} has two values, {first:g} and {second:g}, but a curve has one. "
                "Average them, keep one branch of a loop, or check which column is the argument."
            )
        with np.errstate(all="ignore"):
            if not np.isfinite(np.diff(rows[:, 1]) / np.diff(rows[:, 0]) ** 3).all():
                raise DataError(f"The points of {title} are too close to interpolate. Change their unit.")
        columns = np.ascontiguousarray(rows.T)
        columns.flags.writeable = False
        return cls(columns[0], columns[1], hashlib.sha256(columns.tobytes()).hexdigest(), title)

    @classmethod
    def traced(
        cls, function: Callable[[np.ndarray], np.ndarray], low: float, high: float, title: str
    ) -> "Table":
        """A function from `low` to `high`, with intervals halved until the interpolation matches it."""
        points = np.linspace(low, high, _FIRST_POINTS)
        for _ in range(_MOST_HALVINGS):
            table = cls.of(points, function(points), title)
            # At its middle alone, an interval's error cancels if the slopes at both ends are off alike.
            checks = table.points[:-1] + np.diff(table.points) * np.array([[0.25], [0.5], [0.75]])
            errors = np.abs(table(checks) - function(checks)).max(axis=0)
            allowed = _TRACING_ERROR * np.ptp(table.values) + 1000 * np.spacing(table.size)
            # The error is larger where the spacing changes, so that must be where it is small.
            is_rough = errors > allowed / 50
            if errors.max() <= allowed or len(table) + is_rough.sum() > MAX_POINTS:
                break
            points = np.append(table.points, checks[1, is_rough])
        return table

    def __len__(self) -> int:
        return len(self.points)

    @property
    def span(self) -> tuple[float, float]:
        return float(self.points[0]), float(self.points[-1])

    @property
    def size(self) -> float:
        return float(np.abs(self.values).max()) or 1.0

    @cached_property
    def pieces(self) -> np.ndarray:
        """(points + 1, 5): each piece's origin, then rising powers of the distance from it.

        Piece i serves the arguments that have i points at or below them. The first and last are the tangents.
        """
        from scipy.interpolate import PchipInterpolator

        cubic = PchipInterpolator(self.points, self.values)
        first, last = ([self.points[at], self.values[at], cubic(self.points[at], 1), 0, 0] for at in (0, -1))
        return np.vstack([first, np.column_stack([self.points[:-1], cubic.c[::-1].T]), last])

    def __call__(self, arguments: ArrayLike) -> np.ndarray:
        piece = self.pieces[np.searchsorted(self.points, arguments, side="right")]
        return cubic_at(np.asarray(arguments), np.moveaxis(piece, -1, 0))

    def is_outside(self, arguments: np.ndarray) -> np.ndarray:
        (low, high), margin = self.span, _OVERRUN * np.ptp(self.points)
        return (arguments < low - margin) | (arguments > high + margin)


def cubic_at(argument: Any, piece: Iterable[Any]) -> Any:
    """One of `Table.pieces` at an argument, in any backend's values."""
    origin, level, slope, second, third = piece
    distance = argument - origin
    return level + distance * (slope + distance * (second + distance * third))
