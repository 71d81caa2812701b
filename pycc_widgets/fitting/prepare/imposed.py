"""The derivatives of an imposed input, as columns of a recording. From there on they are inputs like any."""

from functools import lru_cache

import numpy as np

from ...data import Recording
from ...errors import DataError
from ...model.hypotheses.assumptions import Assumptions
from ...model.syntax.expression import Name
from ...model.system import System
from .inputs import input_values
from .smoothing import smooth


def with_derivatives(system: System, assumed: Assumptions, recording: Recording) -> Recording:
    """With a column for each derivative of an imposed input that was not measured.

    The input itself is taken from the same smoothing spline, unless it is stated to be exact. Its noise would
    otherwise bias its factor towards zero, beside derivatives that have none.
    """
    if not (keys := tuple(key for key in system.derived_inputs if recording.column(key) is None)):
        return recording
    angles = frozenset(name for name, is_angle in assumed.angles.items() if is_angle)
    exact = frozenset(name for name, is_noisy in assumed.noise.noisy.items() if not is_noisy)
    return _extended(recording, keys, angles, exact)


@lru_cache(maxsize=256)
def _extended(
    recording: Recording, keys: tuple[str, ...], angles: frozenset[str], exact: frozenset[str]
) -> Recording:
    """Remembered, since fits are compared only if they have the very same recordings."""
    frame, times, settings = recording.parts()
    wanted: dict[Name, list[Name]] = {}
    for name in map(Name.of, keys):
        lower = (Name(name.name, order) for order in reversed(range(name.order)))
        source = next((each for each in lower if recording.column(each.key)), Name(name.name))
        wanted.setdefault(source, []).append(name)
    for source, names in wanted.items():
        values, label = input_values(recording, source.key), recording.column(source.key) or ""
        if source.key in angles:
            values = recording.unwrap(source.key).values(source.key)
        highest = max(names, key=lambda name: name.order)
        hold, order = recording.hold.get(source.key, "smooth"), highest.order - source.order
        if order > {"previous": 0, "linear": 1}.get(hold, order):
            raise DataError(
                f"{source.key} has the hold {hold!r} in {recording.name}, so {highest.key} is infinite at "
                "its samples. Make the hold 'smooth', or give the derivative a column."
            )
        if hold == "linear":
            frame[highest.key], settings["hold"][highest.key] = _slopes(recording.times, values), "previous"
            continue
        found = derivatives_of(recording.times, values, order)
        frame[label] = values if source.key in exact else found[0]
        for name in names:
            frame[name.key] = found[name.order - source.order]
    return Recording.from_parts(frame, times, settings)


def derivatives_of(times: np.ndarray, values: np.ndarray, order: int) -> np.ndarray:
    """(order + 1, rows): a smoothing spline and its derivatives at the samples, blank where they are."""
    known, found = np.isfinite(values), np.full((order + 1, len(values)), np.nan)
    found[:, known] = smooth(times[known], values[known], np.ones(known.sum()), order).derivatives
    return found


def _slopes(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The slope (rows,) from each sample to the next; the last has the one before it."""
    known, found = np.isfinite(values), np.full(len(values), np.nan)
    places, first = np.unique(times[known], return_index=True)
    slopes = np.diff(values[known][first]) / np.diff(places) if len(places) > 1 else np.zeros(1)
    found[known] = slopes[np.searchsorted(places, times[known]).clip(max=len(slopes) - 1)]
    return found
