"""A small part of long recordings, for first curves while the whole is still being prepared."""

from collections.abc import Sequence

import numpy as np

from ...data import Recording
from ...model.system import System

_LONG, _ROWS = 150_000, 10_000


def preview_sample(system: System, recordings: Sequence[Recording]) -> Sequence[Recording]:
    """The opening of the longest, thinned as far as its motion allows; short recordings as they are."""
    if sum(map(len, recordings)) < _LONG:
        return recordings
    longest = max(recordings, key=len)
    key = next((key for key in system.signals if longest.column(key) is not None), None)
    if key is None:
        return recordings
    values, stride = longest.measured(key), 1
    with np.errstate(all="ignore"):
        noise, whole = np.nanvar(np.diff(values)), np.nanvar(values)
        while 2 * stride * _ROWS < len(values) and (
            not system.states or np.nanvar(np.diff(values[:: 2 * stride])) < noise + 0.03 * whole
        ):
            stride *= 2
    frame, times, settings = longest.parts()
    rows = slice(0, stride * _ROWS, stride)
    part = frame.iloc[rows].reset_index(drop=True)
    return [Recording.from_parts(part, None if times is None else times[rows], settings)]
