"""First estimates of the states and their derivatives, before any model is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import Binary, Name, Node, calls, degree, evaluate, names, summands
from ...model.system import System
from .domain import within_domain
from .observations import Run
from .smoothing import smooth


@dataclass(frozen=True, eq=False)
class Estimates:
    """A series (rows,) for time, each input, and each signal that the samples give a view of."""

    series: dict[str, np.ndarray]
    differentiated: bool

    def stack(self, keys: tuple[str, ...]) -> np.ndarray:
        """(rows, keys), NaN where there is no estimate."""
        blank = np.full(len(self.series["t"]), np.nan)
        return np.array([self.series.get(key, blank) for key in keys]).reshape(len(keys), len(blank)).T


def estimate(
    system: System,
    run: Run,
    channels: tuple[str, ...],
    guesses: Mapping[str, float],
    starts: Mapping[str, float],
) -> Estimates:
    """Every signal that follows from the measured ones by smoothing, integration or a linear relation.

    `guesses` are for scalars; `starts` set the constants of integration.
    """
    times = run.times
    series = {"t": run.experiment.origin + times}
    series |= {
        entry.key: signal(times) for entry, signal in zip(system.inputs, run.experiment.inputs, strict=True)
    }
    raw = {
        key: (run.measured[:, at], run.sample_weights[:, at])
        for at, key in enumerate(channels)
        if run.sample_weights[:, at].any()
    }
    series |= {
        key: np.where(sample_weights > 0, values, np.nan) for key, (values, sample_weights) in raw.items()
    }
    if all(key in raw for key in (*system.variables, *system.highest)):
        return Estimates(series, differentiated=False)
    relations = [Binary("-", Name(name), node) for name, node in system.outputs] + list(system.dynamics)
    waiting = dict(system.states)
    while waiting:
        seen = [
            name for name, order in waiting.items() if any(name + "'" * k in raw for k in range(order + 1))
        ]
        for name in seen:
            series |= _chain(name, waiting.pop(name), run, raw, starts)
        solved = next(filter(None, (_solved(system, node, series, guesses) for node in relations)), None)
        if solved is None or solved[0].name not in waiting:
            break
        raw[solved[0].key] = (solved[1], np.isfinite(solved[1]).astype(float))
    for name in (name for name, _ in system.outputs if waiting and name in raw):  # for the time scale
        series[name + "'"] = smooth(times, *raw[name], 1).derivatives[1]
    return Estimates(within_domain(system.dynamics, series, system.variables), differentiated=True)


def _chain(
    name: str,
    highest: int,
    run: Run,
    raw: Mapping[str, tuple[np.ndarray, np.ndarray]],
    starts: Mapping[str, float],
) -> dict[str, np.ndarray]:
    """Each derivative of a state, from the nearest measured one below it, or by integrating one above."""
    times, keys = run.times, [name + "'" * order for order in range(highest + 1)]
    measured = [order for order, key in enumerate(keys) if key in raw]
    found: dict[str, np.ndarray] = {}
    for order in measured:
        if order < highest or len(measured) == 1:
            derivatives = _between_jumps(run, *raw[keys[order]], highest - order)
            found |= dict(zip(keys[order:], derivatives, strict=False))
    for order in reversed(range(measured[0])):
        area = cumulative_trapezoid(found[keys[order + 1]], times, initial=0)
        found[keys[order]] = area + starts.get(keys[order], -area.mean())
    return found


def _between_jumps(run: Run, values: np.ndarray, weights: np.ndarray, order: int) -> list[np.ndarray]:
    """The signal and as many derivatives up to `order` as can be had, smoothed from each jump to the next."""
    times, pieces = run.times, np.searchsorted(run.experiment.schedule.times, run.times)
    if pieces[0] == pieces[-1]:
        return list(smooth(times, values, weights, order).derivatives)
    found = np.full((order + 1, len(times)), np.nan)
    for rows in np.split(np.arange(len(times)), np.flatnonzero(np.diff(pieces)) + 1):
        if count := len(np.unique(times[rows][weights[rows] > 0])):
            found[:count, rows] = smooth(times[rows], values[rows], weights[rows], order).derivatives[:count]
    return [np.interp(times, times[known], own[known]) for own in found if (known := np.isfinite(own)).any()]


def _solved(
    system: System, relation: Node, series: Mapping[str, np.ndarray], guesses: Mapping[str, float]
) -> tuple[Name, np.ndarray] | None:
    """The one unseen signal of a relation such as `y = x + d` or `x' = v`, if it can be isolated."""
    unseen = [name for name in names(relation) if name.key not in series and name.key not in system.scalars]
    scalars = [name for name in names(relation) if name.key in system.scalars]
    if len(unseen) != 1 or calls(relation) or degree(relation, [unseen[0].key]) != 1:
        return None
    if relation in system.dynamics and scalars:
        return None
    # With one other signal an unknown scalar only scales or shifts the estimate. With more, as in
    # I = g*m*(V - E), it sets the estimate's shape.
    others = {name.key for name in names(relation) if name.key in series}
    if len(others) > 1 and any(name.key not in guesses for name in scalars):
        return None
    offsets = [term for _, term in summands(relation)]
    known = {**series, **{name.key: guesses.get(name.key, float(name not in offsets)) for name in scalars}}
    reach = (
        max((np.nanmax(np.abs(series[n.key])) for n in names(relation) if n.key in series), default=0) or 1.0
    )
    with np.errstate(all="ignore"):
        at_zero, further = (evaluate(relation, NUMPY, known | {unseen[0].key: v}) for v in (0.0, reach))
        values = reach * at_zero / (at_zero - further) + 0 * series["t"]
    return (unseen[0], values) if np.isfinite(values).mean() > 0.5 else None


def time_scale(system: System, estimates: Estimates) -> float:
    """The time over which the fastest seen state changes by its own spread: 1/ω for an oscillation."""
    series, ratios = estimates.series, []
    for key in (*system.variables, *(name for name, _ in system.outputs)):
        if key in series and key + "'" in series and np.nanstd(series[key]) > 0:
            ratios.append(np.nanstd(series[key]) / (np.sqrt(np.nanmean(series[key + "'"] ** 2)) or np.nan))
    duration = float(np.ptp(series["t"]))
    return float(np.nanmin([*ratios, duration / (2 if ratios else 10)])) or 1.0
