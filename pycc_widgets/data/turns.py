"""Counting the whole turns that an angle lost when it was stored within one turn."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from .labels import split_unit
from .symptoms import Samples, gaps

_TURNS = {
    math.tau: ("rad", "radian", "radians"),
    360.0: ("°", "º", "deg", "degree", "degrees"),
    1.0: ("rev", "revs", "revolutions", "turn", "turns"),
}
# Noise that is added after the wrapping takes a stored angle this far beyond one turn.
WIDEST = 1.2
# A speed is the median over this many steps, so that noise and a stray sample do not set it.
_SPEED_STEPS = 7


def turn_of_unit(label: str) -> float | None:
    """The size of a whole turn, if the column's unit is one of angle."""
    unit = split_unit(label)[1].lower()
    return next((turn for turn, units in _TURNS.items() if unit in units), None)


def blind_gaps(times: Samples, angles: Samples, turn: float) -> NDArray[np.intp]:
    """The samples that follow a gap in which the angle, at its top speed, could have gone half a turn."""
    after = gaps(times)
    if not len(after):
        return after
    fastest = np.abs(_speeds(times, angles, turn)).max()
    return after[fastest * (times[after] - times[after - 1]) > turn / 2]


def lost_turns(times: Samples, angles: Samples, turn: float) -> NDArray[np.int64]:
    """The whole turns to add to each of the finite `angles` (n,); none for the first.

    Each step is made the shortest possible. Across a gap, an angle that spins the same way on both sides is
    taken to have gone on at the mean of those speeds.
    """
    steps, after = np.diff(angles), blind_gaps(times, angles, turn)
    added = -np.round(steps / turn)
    if len(after):
        speeds, shortest = _speeds(times, angles, turn), steps + turn * added
        sides = [shortest[first : stop - 1] for first, stop in pairwise([0, *after, len(angles)])]
        for sample, *both in zip(after, sides, sides[1:], strict=False):
            beside, travel = speeds[np.clip([sample - 2, sample], 0, len(steps) - 1)], np.concatenate(both)
            if beside.prod() > 0 and abs(travel.sum()) > 0.5 * np.abs(travel).sum():
                expected = beside.mean() * (times[sample] - times[sample - 1])
                added[sample - 1] = np.round((expected - steps[sample - 1]) / turn)
    return np.append(0, np.cumsum(added)).astype(np.int64)


def _speeds(times: Samples, angles: Samples, turn: float) -> Samples:
    """Along each step (n - 1,)."""
    steps = np.diff(angles)
    shortest, lengths = (
        median_filter(each, _SPEED_STEPS, mode="mirror")
        for each in (steps - turn * np.round(steps / turn), np.diff(times))
    )
    return np.divide(shortest, lengths, out=np.zeros(len(steps)), where=lengths > 0)
