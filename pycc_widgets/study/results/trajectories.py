"""Values along a fit's runs on the rows of the user's recordings, and each curve's parity with the data."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...fitting import LEADING_ROW, Parameters, Run, RunResult, Setup, clock
from ...model.syntax.backends import NUMPY, Value
from ...model.syntax.expression import Call, calls
from ...simulation.integrator import known_along

Courses = Sequence[tuple[Run, np.ndarray]]


def by_recording(
    setup: Setup, keys: Sequence[str], parts: Sequence[tuple[Run | RunResult, np.ndarray]], blank: float
) -> tuple[pd.DataFrame, ...]:
    """For each recording, `t` and the runs' (rows, keys), row for row."""
    recordings = setup.recordings
    tables = [np.full((len(recording), len(keys)), blank) for recording in recordings]
    for run, part in parts:
        is_sample = run.rows != LEADING_ROW
        tables[run.recording][run.rows[is_sample]] = part[is_sample]
    return tuple(
        pd.DataFrame({"t": clock(setup.system, recording), **dict(zip(keys, values.T, strict=True))})
        for recording, values in zip(recordings, tables, strict=True)
    )


_MOST_POINTS = 600


def parity(setup: Setup, parameters: Parameters, courses: Courses) -> Mapping[str, pd.DataFrame]:
    """Each curve's values, and those at which the equations would hold, sample by sample.

    The signals are the smoothed samples, which owe nothing to the model; failing those, the fit's own.
    """
    system, rows = setup.system, sum(len(run.rows) for run, _ in courses)
    relations = system.relations(setup.channels)
    found: dict[str, list[np.ndarray]] = {name: [] for name in system.curves}
    for run, path in courses:
        some = np.arange(0, len(run.rows), -(-rows // _MOST_POINTS))
        run, weights = run.take(some), parameters.for_recording(run.recording)
        known = known_along(parameters.model, weights, run.experiment, _smoothed(setup, run, path[some]))
        for relation in relations:
            for site in calls(relation):
                size = parameters.model.named[site.name].size

                def nudged(
                    call: Call, _: list[Value], value: Value, site: Call = site, by: float = size
                ) -> Value:
                    return value + 1e-4 * by * (call == site)

                with np.errstate(all="ignore"):
                    value_of = parameters.model.evaluator(NUMPY, known, weights)
                    miss, value = value_of(relation) + 0 * run.times, value_of(site) + 0 * run.times
                    slope = (parameters.model.evaluator(NUMPY, known, weights, nudged)(relation) - miss) / (
                        1e-4 * size
                    )
                    # Where a curve hardly acts, as friction at rest, the data imply nothing about it.
                    acts = np.abs(slope) > 0.2 * np.nanmean(np.abs(slope))
                    found[site.name].append(np.column_stack([value, value - miss / slope])[acts])
    return {
        name: pd.DataFrame(np.concatenate(parts), columns=["curve", "implied"]).dropna()
        for name, parts in found.items()
        if parts
    }


def _smoothed(setup: Setup, run: Run, path: np.ndarray) -> np.ndarray:
    for whole, estimates in zip(setup.runs, setup.estimates, strict=True):
        if whole.recording == run.recording and whole.rows[0] <= run.rows[0] <= whole.rows[-1]:
            seen = estimates.stack(setup.system.signals)[np.searchsorted(whole.rows, run.rows)]
            return np.where(np.isfinite(seen), seen, path)
    return path
