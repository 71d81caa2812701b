"""The derivatives of an imposed input, as columns of a recording. From there on they are inputs like any."""

from functools import lru_cache

import numpy as np

from ...data import Recording
from ...data.turns import turn_of_unit
from ...errors import DataError
from ...model.assumptions import Assumptions
from ...model.expression import Name
from ...model.system import System
from .inputs import input_values
from .smoothing import smooth


def with_derivatives(system: System, assumed: Assumptions, recording: Recording) -> Recording:
    """With a column for each derivative of an imposed input that was not measured."""
    if not (keys := tuple(key for key in system.derived_inputs if recording.column(key) is None)):
        return recording
    return _extended(
        recording, keys, frozenset(name for name, is_angle in assumed.angles.items() if is_angle)
    )


@lru_cache(maxsize=256)
def _extended(recording: Recording, keys: tuple[str, ...], angles: frozenset[str]) -> Recording:
    """Remembered, since fits are compared only if they have the very same recordings."""
    frame, times, settings = recording.parts()
    for name in map(Name.of, keys):
        lower = (Name(name.name, order) for order in reversed(range(name.order)))
        source = next((each for each in lower if recording.column(each.key)), Name(name.name))
        values, hold = input_values(recording, source.key), recording.hold.get(source.key, "smooth")
        if source.key in angles:
            turn = turn_of_unit(recording.column(source.key) or "") or (
                360.0 if np.nanmax(np.abs(np.diff(values)), initial=0) > 180 else 2 * np.pi
            )
            values[np.isfinite(values)] = np.unwrap(values[np.isfinite(values)], period=turn)
        order = name.order - source.order
        if order > {"previous": 0, "linear": 1}.get(hold, order):
            raise DataError(
                f"{source.key} has the hold {hold!r} in {recording.name}, so {name.key} is infinite at its "
                "samples. Make the hold 'smooth', or give the derivative a column."
            )
        frame[name.key] = derivative_of(recording.times, values, order, is_linear=hold == "linear")
        settings["hold"] |= {name.key: "previous"} if hold == "linear" else {}
    return Recording.from_parts(frame, times, settings)


def derivative_of(
    times: np.ndarray, values: np.ndarray, order: int, *, is_linear: bool = False
) -> np.ndarray:
    """A derivative (rows,) at each sample, from a smoothing spline. It is blank where the samples are.

    If the signal `is_linear` between samples, it is the slope from each to the next.
    """
    known, found = np.isfinite(values), np.full(len(values), np.nan)
    if is_linear:
        places, first = np.unique(times[known], return_index=True)
        slopes = np.diff(values[known][first]) / np.diff(places) if len(places) > 1 else np.zeros(1)
        found[known] = slopes[np.searchsorted(places, times[known]).clip(max=len(slopes) - 1)]
    else:
        found[known] = smooth(times[known], values[known], np.ones(known.sum()), order).derivatives[order]
    return found
