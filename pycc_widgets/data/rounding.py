"""Whether uneven time stamps are exact, or an even clock written with too few digits.

The stamps alone cannot tell: Monday, Wednesday and Friday are also 2.33 days apart, rounded. The signals can,
since they are smoother against the true times than against false ones.
"""

from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .stamps import usual_step

Floats = NDArray[np.float64]

STAMPS = ("auto", "exact", "rounded")

# Fewer odd steps than this are dropped or repeated rows, however well rounding would explain them.
_FEWEST_ODD_STEPS = 6
_FEWEST_STAMPS = 30
_MOST_REPLICATES = 4
_MOST_DIGITS = 13
# Roughness is the scatter about a quartic through seven rows, which follows eight samples a cycle to 1%.
_WINDOW, _DEGREE = 7, 4
_MOST_WINDOWS = 500
# The even clock must halve a signal's scatter, and by three standard errors.
_CLEAR_VARIANCE_RATIO, _CLEAR_ERRORS = 4.0, 3.0
# A column that repeats its value or its increment this often is a setting or a counter, not a signal.
_MOST_REPEATS = 1 / 3
# Under this share of a window's largest change, a change is noise on a held value.
_NO_CHANGE = 0.05


def even_clock(stamps: Floats, *, is_stated: bool = False) -> Floats:
    """Sorted stamps (n,), with each stretch between gaps on the even grid that rounds to it, if any does.

    Unless rounding `is_stated`, short records, stray rows and replicates are not taken for it.
    """
    if len(stamps) < (3 if is_stated else _FEWEST_STAMPS) or is_even(stamps):
        return stamps
    rounding = _rounding(stamps)
    gaps = np.flatnonzero(np.diff(stamps) > 1.5 * usual_step(stamps) + 1.01 * rounding[1:]) + 1
    even = stamps.copy()
    for start, stop in pairwise([0, *gaps, len(stamps)]):
        part, digit = stamps[start:stop], rounding[start:stop]
        if (is_stated or _look_rounded(part, digit)) and (grid := _grid(part, digit)) is not None:
            even[start:stop] = grid - grid[0] + stamps[0] if start == 0 else grid
    return even


def is_even(stamps: Floats) -> bool:
    """Whether all steps are equal, to the precision of a float."""
    return len(stamps) < 3 or bool(np.ptp(np.diff(stamps)) <= 4 * np.spacing(np.abs(stamps).max()))


def favoured(stamps: Floats, even: Floats, table: pd.DataFrame) -> Literal["exact", "rounded"] | None:
    """The reading against which some signal of the table is clearly smoother, and none clearly rougher.

    In each window, a signal's variance about a polynomial in the stamps is divided by its variance about
    one in the even times. The mean logarithm of that ratio is tested against its standard error.
    """
    starts = np.flatnonzero((stamps != even)[: len(stamps) - _WINDOW + 1])
    windows = starts[:: len(starts) // _MOST_WINDOWS + 1, None] + np.arange(_WINDOW)
    as_written, as_even = (_residual_maker(times[windows]) for times in (stamps, even))
    verdicts: set[Literal["exact", "rounded"]] = set()
    for _, column in table.select_dtypes("number", exclude="complex").items():
        values = column.to_numpy(float, na_value=np.nan)[windows]
        known = np.isfinite(values).all(axis=1)
        if not known.any():
            continue
        values = values[known] / (np.abs(values[known]).max() or 1)
        if _jumps_at_repeats(stamps[windows[known]], values):
            verdicts.add("exact")
            continue
        if _is_stepped(values):
            continue
        variances = np.array(
            [np.sum((maker[known] @ values[..., None]) ** 2, axis=(1, 2)) for maker in (as_written, as_even)]
        )
        # A copy of the stamps fits them exactly, and says nothing about when the samples were taken.
        telling = variances.min(axis=0) > (100 * np.finfo(float).eps) ** 2
        independent = min(telling.sum(), telling.mean() * known.mean() * len(starts) / _WINDOW)
        if telling.mean() < 0.5 or independent < 3:
            continue
        ratios = np.log(variances[0, telling] / variances[1, telling])
        margin = _CLEAR_ERRORS * ratios.std() / np.sqrt(independent)
        if ratios.mean() > max(margin, np.log(_CLEAR_VARIANCE_RATIO)):
            verdicts.add("rounded")
        elif ratios.mean() < -margin:
            verdicts.add("exact")
    return verdicts.pop() if len(verdicts) == 1 else None


def _jumps_at_repeats(stamps: Floats, values: Floats) -> bool:
    """Whether rows at one time mark steps. On an even clock they would differ as much as any others."""
    repeats, changes = np.diff(stamps) == 0, np.diff(values) ** 2
    if repeats.all() or not repeats.any():
        return False
    return bool(changes[repeats].mean() > _CLEAR_VARIANCE_RATIO * changes[~repeats].mean())


def _is_stepped(values: Floats) -> bool:
    changes = np.abs(np.diff(values))
    holds = changes <= _NO_CHANGE * changes.max(axis=1, keepdims=True)
    counts = np.abs(np.diff(values, 2)) <= 8 * np.spacing(np.abs(values).max())
    return bool(max(holds.mean(), counts.mean()) > _MOST_REPEATS)


def _residual_maker(times: Floats) -> Floats:
    """Matrices (m, w, w) from the values at `times` (m, w) to residuals whose squares sum to the variance."""
    centred = times - times[:, _WINDOW // 2, None]
    reach = np.abs(centred).max(axis=1, keepdims=True)
    powers = (centred / np.where(reach > 0, reach, 1))[..., None] ** np.arange(_DEGREE + 1)
    basis, sizes, _ = np.linalg.svd(powers, full_matrices=False)
    spanned = sizes > 1e-9 * sizes[:, :1]  # repeated stamps lower the rank
    basis = basis * spanned[:, None]
    return (np.eye(_WINDOW) - basis @ basis.mT) / np.sqrt(_WINDOW - spanned.sum(axis=1))[:, None, None]


def _look_rounded(stamps: Floats, rounding: Floats) -> bool:
    if len(stamps) < _FEWEST_STAMPS:
        return False
    steps, repeats = np.diff(stamps), np.unique(stamps, return_counts=True)[1]
    odd = np.count_nonzero(np.abs(steps - np.median(steps)) > rounding[1:] / 2)
    are_replicates = 1 < repeats.min() == repeats.max() <= _MOST_REPLICATES
    return bool(odd >= _FEWEST_ODD_STEPS and not are_replicates)


def _grid(stamps: Floats, rounding: Floats) -> Floats | None:
    """The least-squares even grid, if it lies within rounding of every stamp."""
    if is_even(stamps):
        return None
    rows, elapsed = np.arange(len(stamps)), stamps - stamps[0]
    grid = np.polynomial.Polynomial.fit(rows, elapsed, 1, w=rounding.min() / rounding)(rows)
    return stamps[0] + grid if (np.abs(grid - elapsed) <= 0.6 * rounding).all() else None


def _rounding(stamps: Floats) -> Floats:
    """The worth of each stamp's last digit, whether written to fixed decimals or fixed figures."""
    size = np.abs(stamps)
    decade = 10.0 ** np.floor(np.log10(np.maximum(size, size[size > 0].min())))
    rounding = np.full_like(size, np.spacing(size.max()))
    if np.array_equal(size.astype(np.float32), size):
        rounding = np.maximum(rounding, np.spacing(size.astype(np.float32)))
    for leading in (np.full_like(size, decade.max()), decade):
        for digits in range(_MOST_DIGITS):
            counts = size / leading * 10.0**digits
            if (np.abs(counts - np.rint(counts)) <= 1e-15 * 10.0 ** (digits + 1)).all():
                rounding = np.maximum(rounding, leading / 10.0**digits)
                break
    return rounding
