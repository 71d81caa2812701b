"""Values along a fit's runs, put back on the rows of the user's recordings."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..fitting import Run, Setup, clock

Courses = Sequence[tuple[Run, np.ndarray]]


def by_recording(setup: Setup, keys: Sequence[str], parts: Courses, blank: float) -> tuple[pd.DataFrame, ...]:
    """For each recording, `t` and the runs' (rows, keys), row for row."""
    recordings = setup.recordings
    tables = [np.full((len(recording), len(keys)), blank) for recording in recordings]
    for run, part in parts:
        tables[run.recording][run.rows] = part
    return tuple(
        pd.DataFrame({"t": clock(setup.system, recording), **dict(zip(keys, values.T, strict=True))})
        for recording, values in zip(recordings, tables, strict=True)
    )
