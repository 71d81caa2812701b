"""A problem weighted so that its residuals are independent and of unit variance."""

from dataclasses import dataclass, replace

import numpy as np

from ..fitting import (
    FLOOR,
    Colour,
    EquationErrorProblem,
    Problem,
    ShootingProblem,
    Solution,
    colour_of,
    null_basis,
    trusting,
    whitened,
)
from .filtering import FilteredProblem

# Noise may grow with the signal: its variance as (offset + level^power), with levels of about one.
_GROWTHS = [(offset, power) for offset in (0.01, 0.1, 1.0) for power in (1, 2)]
_GROWTH_PRICE = 12.0


@dataclass(frozen=True, eq=False)
class Weighting:
    """A rise in the `problem`'s cost is a chi-square. `freedom` is that of the noise."""

    problem: Problem
    colours: tuple[Colour, ...]
    freedom: float


@dataclass(frozen=True, eq=False)
class Residuals:
    """All the runs end to end, with a blank row at each break. Arrays are (rows, channels).

    `misses` are in the signal's units, times the samples' trust. `owners` (rows,) numbers the recordings,
    and `pieces` gives the rows of each of the problem's runs or blocks.
    """

    misses: np.ndarray
    motion: np.ndarray
    owners: np.ndarray
    pieces: list[np.ndarray]

    @classmethod
    def of(cls, solution: Solution) -> "Residuals":
        problem, tables, pieces, first = solution.problem, [], [], 0
        for at, residuals in enumerate(solution.normal.residuals):
            measured, sample_weights, owners, breaks = _samples(problem, at)
            misses = residuals * problem.noise
            motion = measured + misses / np.where(sample_weights > 0, sample_weights, np.nan)
            tables.append(np.insert(np.column_stack([misses, motion, owners]), breaks, np.nan, axis=0))
            rows = np.arange(len(misses))
            pieces.append(first + rows + np.searchsorted(breaks, rows, side="right"))
            first += len(tables[-1])
        table, count = np.concatenate(tables), len(problem.noise)
        return cls(table[:, :count], table[:, count:-1], table[:, -1], pieces)


def channels_of(problem: Problem) -> tuple[str, ...]:
    """What each column of the residuals is about."""
    system, channels = problem.setup.system, problem.setup.channels
    if isinstance(problem, ShootingProblem):
        return channels
    return (*system.highest, *(name for name, _ in system.outputs if name in channels))


def _samples(problem: Problem, at: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The measurements, their trust, their recordings, and the rows before which the series breaks."""
    if isinstance(problem, ShootingProblem):
        run = problem.runs[at]
        return run.measured, run.sample_weights, np.full(len(run.rows), run.recording), problem.cuts[at]
    assert isinstance(problem, EquationErrorProblem)
    block = problem.blocks[at]
    runs, lengths = [run for run, _ in block.points.sources], [len(t) for _, t in block.points.sources]
    measured = np.column_stack([block.series[key] for key in channels_of(problem)])
    return (
        measured,
        block.sample_weights,
        np.repeat([r.recording for r in runs], lengths),
        np.cumsum([0, *lengths[:-1]]),
    )


def conditions_of(solution: Solution) -> int:
    """How many weights the stated values and symmetries take up."""
    return solution.space.size - null_basis(solution.equalities).shape[1]


def weights_used(solution: Solution) -> int:
    """Free weights and the runs' starts. Those of later segments are all but fixed by their joins."""
    starts = len(solution.normal.residuals) * solution.parameters.nodes.shape[1]
    return solution.space.size - conditions_of(solution) + starts


def weighting_of(solution: Solution) -> Weighting:
    problem, found = solution.problem, Residuals.of(solution)
    counts = np.isfinite(found.misses).sum(axis=0)
    shares = weights_used(solution) * counts / counts.sum()
    colours, factors = [], np.ones(found.misses.shape)
    for at, spread in enumerate(problem.spread):
        misses, motion = found.misses[:, at], found.motion[:, at]
        colour = colour_of(misses, spread, motion, shares[at])
        if colour.novelty > 3 * FLOOR * spread:
            factors[:, at] = 1 / _unevenness(whitened(misses, colour.stages), motion, found.owners)
        if np.ptp(factor := factors[:, at]):
            colour = colour_of(misses * factor, spread, motion * factor, shares[at])
        colours.append(colour)
    noise, filters = np.array([c.scatter for c in colours]), tuple(c.stages for c in colours)
    problem = replace(trusting(problem, [factors[rows] for rows in found.pieces]), noise=noise)
    if isinstance(problem, ShootingProblem):
        problem = replace(problem, colours=filters)
    elif any(filters):
        assert isinstance(problem, EquationErrorProblem)
        problem = FilteredProblem.over(problem, filters)
    return Weighting(problem, tuple(colours), _freedom(colours, counts - shares))


def _freedom(colours: list[Colour], spare: np.ndarray) -> float:
    """A long memory is itself poorly known, and so are the error bars that rest on it."""
    each = [
        max(count / (1 + 2 * max(c.memory, 1) + 2 * (len(c.stages) - 1)), 6) if c.stages else max(count, 1)
        for c, count in zip(colours, spare, strict=True)
    ]
    return float(np.median(each))


def _unevenness(novelties: np.ndarray, motion: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """(rows,), about one: how the noise plainly differs between runs, or grows with the signal."""
    used = np.isfinite(novelties + motion)
    squares, variances = novelties[used] ** 2, np.ones(used.sum())

    def deviance(shape: np.ndarray) -> float:
        return float(np.log(shape).sum() + len(shape) * np.log(np.mean(squares / shape) + 1e-300))

    found = np.ones(len(novelties))
    if used.sum() < 20:
        return found
    levels = np.abs(motion[used]) / (np.sqrt(np.mean(motion[used] ** 2)) or 1.0)
    growing = min((offset + levels**power for offset, power in _GROWTHS), key=deviance)
    runs = np.unique(owners[used], return_inverse=True)[1]
    options = [(variances, 0.0), (growing, _GROWTH_PRICE)]
    for shape, price in list(options) if runs.any() else ():
        ratios = squares / shape
        each = (np.bincount(runs, ratios) + 1e-2 * ratios.mean()) / np.bincount(runs)
        options.append((shape * np.maximum(each, 1e-4 * each.max())[runs], price + 6 + 2.5 * runs.max()))
    variances = min(options, key=lambda option: deviance(option[0]) + option[1])[0]
    found[used] = np.sqrt(variances * np.mean(1 / variances))
    return found
