"""Where a trajectory fit cuts its runs, and where the segments start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...simulation.stepping import OK
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem
from .multiple_shooting import LONGEST_SEGMENT, ShootingProblem
from .state_bounds import admissible, ranges

# The search for a model's form runs on about this many rows.
SEARCH_ROWS = 6000

# What is known of the variables along a run: its rows, and their values (rows, variables) or NaN.
PathEstimate = tuple[Run, np.ndarray]


def excerpts(setup: Setup, rows: int = SEARCH_ROWS, density: int = 12) -> tuple[Run, ...]:
    """About so many `rows` of long records, in windows that hold their extremes.

    They are first thinned, to no fewer than `density` samples a time scale.
    """
    runs, total = setup.runs, sum(len(run.rows) for run in setup.runs)
    if total <= 1.5 * rows:
        return runs
    time_scales = sum(run.times[-1] for run in runs) / setup.time_scale
    stride = max(1, min(int(total / time_scales / density), total // rows))
    found = []
    for run in runs:
        run = run.take(np.arange(0, len(run.rows), stride)) if len(run.rows) > 50 * stride else run
        share = len(run.rows) * rows * stride // total
        width = max(share // 6, int(30 * total / time_scales / stride), 50)
        if len(run.rows) <= 1.5 * max(share, width):
            found.append(run)
            continue
        windows = np.array_split(np.arange(len(run.rows)), len(run.rows) // width)
        seen = np.where(run.sample_weights > 0, run.measured, np.nanmean(run.measured, axis=0))[
            :, run.sample_weights.any(axis=0)
        ]
        extremes = np.searchsorted([w[-1] for w in windows], [seen[:, 0].argmin(), seen[:, 0].argmax()])
        even = np.linspace(0, len(windows) - 1, max(share // width - 2, 1)).astype(int)
        found += [run.take(windows[at]) for at in np.union1d(extremes if share > 2 * width else [0], even)]
    return tuple(found)


def even_cuts(run: Run, duration: float) -> np.ndarray:
    """Segments of about this duration, each starting at a trusted row and holding at least four."""
    rows = np.flatnonzero(run.sample_weights.any(axis=1))
    elapsed = run.times[rows] - run.times[0]
    firsts = np.flatnonzero(np.diff(elapsed // duration, prepend=0))
    firsts = np.union1d(firsts // 4 * 4, np.arange(0, len(rows), LONGEST_SEGMENT))
    return np.union1d(0, rows[firsts[(firsts > 0) & (firsts < len(rows) - 3)]])


def joined_cuts(
    problem: ShootingProblem, every_growth: list[np.ndarray], factor: int, most: float
) -> tuple[np.ndarray, ...]:
    """Up to `factor` segments made one, as far as they magnify a nudge by no more than `most`."""
    joined = []
    for run, cuts, growths in zip(problem.runs, problem.cuts, every_growth, strict=True):
        kept, product, ends = [0], growths[0], np.append(cuts[1:], len(run.rows))
        for at in range(1, len(cuts)):
            product = growths[at] @ product
            is_full = at - kept[-1] >= factor or ends[at] - cuts[kept[-1]] > LONGEST_SEGMENT
            if is_full or (np.abs(product).max() > most / len(product) and radius(product) > most):
                kept.append(at)
                product = growths[at]
        joined.append(cuts[kept])
    return tuple(joined)


def radius(matrix: np.ndarray) -> float:
    return float(np.abs(np.linalg.eigvals(matrix)).max()) if np.isfinite(matrix).all() else np.inf


def smoothed_paths(setup: Setup) -> list[PathEstimate]:
    pairs = zip(setup.runs, setup.estimates, strict=True)
    return [(run, estimates.stack(setup.system.variables)) for run, estimates in pairs]


def fitted_paths(problem: Problem, parameters: Parameters) -> list[PathEstimate]:
    count = len(problem.setup.system.variables)
    return [(run, path[:, :count]) for run, path in problem.trajectories(parameters)]


def interpolated(run: Run, rows: np.ndarray, paths_known: Sequence[PathEstimate], count: int) -> np.ndarray:
    """(rows, variables) from the first guide that knows each, and NaN where none does."""
    found = np.full((len(rows), count), np.nan)
    for known, values in paths_known:
        for column in range(count) if known.recording == run.recording else ():
            if (seen := np.isfinite(values[:, column])).any():
                between = np.interp(rows, known.rows[seen], values[seen, column], np.nan, np.nan)
                found[:, column] = np.where(np.isnan(found[:, column]), between, found[:, column])
    return found


def seeded(
    problem: ShootingProblem, parameters: Parameters, paths_known: Sequence[PathEstimate], hidden: np.ndarray
) -> Parameters:
    """Starts from the first guide that knows them, else from the segment before, else from `hidden`."""
    found, first = [], 0
    for run, cuts in zip(problem.runs, problem.cuts, strict=True):
        pinned = problem.pinned[first : (first := first + len(cuts))]
        nodes = np.where(
            np.isnan(pinned), interpolated(run, run.rows[cuts], paths_known, pinned.shape[1]), pinned
        )
        unknown = np.flatnonzero(np.isnan(nodes).any(axis=1))
        nodes[0] = np.where(np.isnan(nodes[0]), admissible(problem.setup, hidden), nodes[0])
        if unknown.any():
            integrator, sane = (
                problem.integrator(parameters, run),
                100 * problem.setup.state_sizes[: len(hidden)],
            )
        for at in unknown[unknown > 0]:
            segment, start = cuts[None, at - 1 : at + 1], nodes[at - 1]
            trace = integrator.run(segment, start[None], range(len(start)), problem.allowance(run, segment))
            is_sane = trace.status == OK and np.all(np.abs(trace.values[-1]) < sane)
            nodes[at] = np.where(np.isnan(nodes[at]), trace.values[-1] if is_sane else start, nodes[at])
        found.append(np.clip(nodes, *ranges(problem.setup)))
    return replace(parameters, nodes=np.concatenate(found))
