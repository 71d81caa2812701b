"""A recording's jumps and the columns that its starts read, and whether a steady start is determined."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...data import Recording
from ...errors import DataError, FitError
from ...model.hypotheses.assumptions import Assumptions
from ...model.syntax.backends import NUMPY, Value
from ...model.syntax.expression import Call, Name, evaluate, names, to_text
from ...model.system import Jump, System
from ...simulation.events import Schedule
from .scaling import written_out

MAX_JUMPS = 10_000
# A row that follows a jump's row at the same time is set this share of the record later.
_MOMENT = 1e-12
# The step of central differences, and the singular value below which a Jacobian has only their error.
_NUDGE, _SINGULAR = 1e-5, 1e-8

# The values (rows,) of each column that events read, with NaN for blanks.
Columns = Mapping[str, np.ndarray]


def event_columns(system: System, recording: Recording) -> dict[str, np.ndarray]:
    """Those that it has."""
    return {name: recording.values(name) for name in system.events.columns if recording.column(name)}


def constant_of(name: str, columns: Columns, owner: str, advice: str) -> float:
    """The one value of a column, which may be blank in other rows."""
    values = np.unique(own[np.isfinite(own)] if (own := columns.get(name)) is not None else ())
    if not len(values):
        raise DataError(f"{owner} has no value for {name}. Add the column, or bind it.")
    if len(values) > 1:
        raise DataError(f"{name} changes within {owner}, from {values[0]:g} to {values[-1]:g}. {advice}")
    return float(values[0])


def start_constants(system: System, columns: Columns, owner: str) -> tuple[float, ...]:
    """The value of each of the events' columns in the starts' formulas."""
    found = dict.fromkeys(system.events.columns, 0.0)
    for key, formula in system.events.starts:
        for name in (name.key for name in names(formula) if name.key in found):
            advice = f"A start needs one value. For amounts on marked rows, write '{key} jumps by {name}'."
            found[name] = constant_of(name, columns, owner, advice)
    return tuple(found.values())


def schedule_of(
    system: System, times: np.ndarray, columns: Columns, owner: str
) -> tuple[Schedule, np.ndarray]:
    """The jumps on the clock of `times`, and the row at or before each; -1 for a stated time."""
    events = system.events
    marked = {at: _marked_rows(j, system, columns, owner) for at, j in enumerate(events.jumps) if not j.times}
    rows = np.unique(np.concatenate([np.zeros(0, int), *marked.values()]))
    table = np.zeros((len(rows), 1 + len(events.jumps) + len(events.columns)))
    table[:, 0] = times[rows]
    for at, own in marked.items():
        table[np.searchsorted(rows, own), 1 + at] = 1.0
    for at, name in enumerate(events.columns, 1 + len(events.jumps)):
        table[:, at] = np.nan_to_num(columns[name][rows]) if name in columns else 0.0
    parts = [table]
    for at, jump in enumerate(events.jumps):
        parts.append(stated := np.zeros((len(jump.times), table.shape[1])))
        stated[:, 0], stated[:, 1 + at] = on_samples(np.array(jump.times), times), 1.0
        for name in _columns_in(jump, system) if jump.times else ():
            advice = (
                f"For a jump on each row that it marks, write '{jump.key} jumps by {to_text(jump.size)}'."
            )
            stated[:, 1 + len(events.jumps) + events.columns.index(name)] = constant_of(
                name, columns, owner, advice
            )
    table = np.concatenate(parts)
    if len(table) > MAX_JUMPS:
        raise DataError(
            f"A run can have {MAX_JUMPS:,} jumps, and {owner} has {len(table):,}. Crop it, or "
            "write the supply as an input."
        )
    return Schedule(table), np.append(rows, np.full(len(table) - len(rows), -1))


def on_clock(
    schedule: Schedule, rows: np.ndarray, since: np.ndarray, origin: float
) -> tuple[Schedule, np.ndarray]:
    """What `schedule_of` gave, and the samples' times `since`, both counted from `origin`.

    Rows that share a time keep their order, so that those after a marked row see its jump.
    """
    if not len(rows):
        return schedule, since
    marks = np.append(0, np.cumsum(np.isin(np.arange(len(since)), rows)))
    later = since + (marks[:-1] - marks[np.searchsorted(since, since)]) * _MOMENT * np.ptp(since)
    times, places = np.unique(np.where(rows < 0, schedule.times - origin, later[rows]), return_inverse=True)
    jumps = np.zeros((len(times), schedule.jumps.shape[1]))
    for place, row in zip(places, schedule.jumps, strict=True):  # those at one time become one
        jumps[place] = np.where(row != 0, row, jumps[place])
    jumps[:, 0] = times
    return replace(schedule, jumps=jumps), later


def _columns_in(jump: Jump, system: System) -> list[str]:
    return [name.key for name in names(jump.size) if name.key in system.events.columns]


def _marked_rows(jump: Jump, system: System, columns: Columns, owner: str) -> np.ndarray:
    """Where a column of its size is neither blank nor zero. One that never is marks no rows beside others."""
    sentence, used = f"{jump.key} jumps by {to_text(jump.size)}", _columns_in(jump, system)
    if not used:
        raise DataError(
            f"No column says when '{sentence}' happens. Add the times, as in '{sentence} at 0, 12, 24', or "
            "put in the name of a column that marks the rows."
        )
    for name in (name for name in used if name not in columns):
        raise DataError(f"{owner} has no column {name}. Add it, with zeros if {jump.key} never jumped.")
    table = np.array([columns[name] for name in used])
    is_set = np.nan_to_num(table) != 0
    is_full = is_set.all(axis=1)
    rows = np.flatnonzero(is_set[~is_full | is_full.all()].any(axis=0))
    for at, row in np.argwhere(np.isnan(table[:, rows])):
        raise DataError(
            f"'{sentence}' happens in row {rows[row]} of {owner}, where {used[at]} is blank. Fill it in."
        )
    return rows


def on_samples(stated: np.ndarray, times: np.ndarray) -> np.ndarray:
    """With each time that is a sample's but for rounding, as 0.3 is 3 * 0.1, made exactly that."""
    slack = 8 * np.spacing(np.abs(times).max()) + _MOMENT * np.ptp(times)
    nearest = times[np.searchsorted(times, stated - slack).clip(max=len(times) - 1)]
    return np.where(np.abs(nearest - stated) <= slack, nearest, stated)


def check_rest(system: System, assumed: Assumptions) -> None:
    """Refuse a steady start that the equations leave open, as they do the total of a closed system."""
    steady, random = system.events.steady, np.random.default_rng(0)
    pairs = list(zip(system.states, system.dynamics, strict=True))
    resting = [(name, order, node) for (name, order), node in pairs if name + "'" * (order - 1) in steady]
    if not resting:
        return
    nodes = [written_out(node, assumed.curves) for _, _, node in resting]
    # At rest, each state's lowest steady variable is left to its equation, and the higher ones are zero.
    keys = [next(key for key in steady if Name.of(key).name == name) for name, _, _ in resting]
    zeros = {name + "'" * order: 0.0 for name, order, _ in resting}

    def curve(call: Call, arguments: list[Value]) -> Value:
        return 2 + np.sin(
            sum(a * (1 + at) for at, a in enumerate(arguments)) + list(system.curves).index(call.name)
        )

    def residuals(values: Mapping[str, float]) -> np.ndarray:
        return np.array([evaluate(node, NUMPY, values, curve) for node in nodes], float)

    is_judged = False
    for width in np.repeat([0.5, 3.0], 8):
        point: dict[str, float] = {
            name.key: np.float64(10 ** random.uniform(-width, width)) for name in names(*nodes)
        }
        point = dict.fromkeys(keys, np.float64(1)) | point | zeros
        with np.errstate(all="ignore"):
            sides = [[residuals(point | {k: point[k] * (1 + by)}) for by in (_NUDGE, -_NUDGE)] for k in keys]
            table = np.array([up - down for up, down in sides])
            for axis in (0, 1):
                table /= np.abs(table).max(axis=axis, keepdims=True) + 1e-300
        if np.isfinite(table).all():
            is_judged = True
            if np.linalg.svd(table, compute_uv=False)[-1] > _SINGULAR:
                return
    if is_judged:
        raise FitError(
            f"The equations give {', '.join(keys)} no single state of rest, so 'starts steady' does not say "
            "where to start. If a total is conserved, write one state as that total less the others. "
            "Otherwise state the start, or leave it to the fit."
        )
