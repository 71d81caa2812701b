"""The trajectory fit: how far simulated segments lie from the samples, and from joining up."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, repeat, zip_longest
from typing import Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ...simulation.compiling import compile_model
from ...simulation.integrator import Accuracy, Integrator, Perturbations, Trace
from ...simulation.stepping import OK
from ..noise.autoregression import gain, reflections, whiten
from ..prepare.observations import Run
from ..runtime import in_parallel
from ..solvers.parameters import Parameters
from ..solvers.perturbations import Basis, Grids
from ..solvers.problem import MotionProblem, NormalEquations, Solution
from ..solvers.space import ParameterSpace
from .batches import Batch, Contribution, by_segment

# A segment's Jacobian is held whole, which bounds its length.
LONGEST_SEGMENT = 8192
# Work is shared out in pieces of about this many rows.
_BATCH_ROWS = 1500
COARSEST = 3e-5
# A larger misfit is no disturbance: it is what a simulation would get wrong, and is minimised as it is.
GROSS = 0.05
# A smaller misfit is numerical, not a disturbance to whiten.
_LEAST_DISTURBANCE = 1e-4
# Nor is it whitened to below this, where rounding and the inputs' interpolation take over.
_LEAST_NOVELTY = 3e-7

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class ShootingProblem(MotionProblem):
    """Multiple shooting. `cuts[i]` are the rows of `runs[i]` at which segments start.

    A gap between segments weighs like `continuity` (variables,) squared samples that are off by as much.
    `colours` holds each channel's whitening filter, used while the misfit is below `most_disturbance`.
    """

    method, stage = "trajectory", "trajectory fit"
    cuts: tuple[np.ndarray, ...]
    continuity: np.ndarray
    tolerance: float
    colours: tuple[tuple[float, ...], ...] = ()
    most_disturbance: float = GROSS

    @cached_property
    def _signals(self) -> list[int]:
        """What is integrated: the channels, the conserved quantities, and then every signal."""
        signals, laws = self.setup.system.signals, len(self.setup.system.conserved)
        measured = map(signals.index, self.setup.channels)
        return [*measured, *range(len(signals), len(signals) + laws), *range(len(signals))]

    @cached_property
    def _seen(self) -> WeakKeyDictionary[Parameters, tuple[list[np.ndarray], np.ndarray]]:
        """The paths and growths of states that were linearised, which come with that for free."""
        return WeakKeyDictionary()

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.cuts)])

    @cached_property
    def pinned(self) -> np.ndarray:
        """(segments, variables): the stated starts, NaN elsewhere."""
        starts = [self.setup.assumed.starts.get(key, np.nan) for key in self.setup.system.variables]
        pinned = np.full((self._firsts[-1], len(starts)), np.nan)
        pinned[
            [first for first, run in zip(self._firsts, self.runs, strict=False) if run.has_stated_start]
        ] = starts
        return pinned

    def integrator(
        self, parameters: Parameters, run: Run, perturbations: Perturbations | None = None
    ) -> Integrator:
        accuracy = Accuracy(self.setup.state_sizes, self.tolerance)
        compiled = compile_model(parameters.model, sensitivities=True)
        return Integrator(
            parameters.model,
            parameters.for_recording(run.recording),
            run.experiment,
            accuracy,
            compiled,
            perturbations,
        )

    def allowance(self, run: Run, segments: np.ndarray) -> int:
        """Steps for these segments, beyond which the weights are too wild to be worth following."""
        first, last = segments[0, 0], segments[-1, 1]
        return int(
            50 * (last - first) + 500 * (run.times[last] - run.times[first]) / self.setup.time_scale + 5000
        )

    @cached_property
    def _batches(self) -> list[Batch]:
        batches = []
        for at, (run, cuts, first) in enumerate(zip(self.runs, self.cuts, self._firsts, strict=False)):
            segments = np.column_stack([cuts, np.append(cuts[1:], len(run.rows) - 1)])
            for begin, end in pairwise([*np.unique(cuts // _BATCH_ROWS, return_index=True)[1], len(cuts)]):
                joins = end - begin - (end == len(cuts))
                batches.append(Batch(at, run, slice(first + begin, first + end), segments[begin:end], joins))
        return batches

    def _each(
        self, parameters: Parameters, work: Callable[[Batch], Result]
    ) -> Iterator[tuple[Batch, Result]]:
        compile_model(parameters.model, sensitivities=True)
        is_long = sum(len(run.rows) for run in self.runs) > 2 * _BATCH_ROWS
        return zip(self._batches, (in_parallel if is_long else map)(work, self._batches), strict=True)

    def _trace(self, parameters: Parameters, batch: Batch, grids: Grids | None = None) -> Trace:
        """Of every signal; with `grids`, of `_signals`, and with sensitivities."""
        count, perturbations = len(self.setup.system.signals), None if grids is None else Perturbations(grids)
        if grids and any(isinstance(perturbation, Basis) for perturbation in grids.values()):
            finer = batch.finer()
            perturbations = finer.tabulated(parameters, self._trace(parameters, finer), grids)
        return self.integrator(parameters, batch.run, perturbations).run(
            batch.segments,
            parameters.nodes[batch.place],
            self._signals[-count if grids is None else 0 :],
            self.allowance(batch.run, batch.segments),
            differentiated=len(self._signals) - count,
        )

    @cached_property
    def _binding(self) -> np.ndarray:
        return self.continuity / (self.setup.state_spreads * self.noise_share)

    def _contribution(self, parameters: Parameters, grids: Grids, batch: Batch) -> Contribution | None:
        trace, n, sample_weights = (
            self._trace(parameters, batch, grids),
            parameters.nodes.shape[1],
            batch.sample_weights / self.noise,
        )
        if trace.status != OK:
            return None
        (rows, used, columns), channels = trace.jacobian.shape, len(self.noise)
        table, path = np.empty((rows, used, columns + 1)), trace.values[:, used:]
        firsts, joins = batch.ends - batch.lengths + 1, batch.joins
        with np.errstate(all="ignore"):
            np.multiply(trace.jacobian[:, :channels], sample_weights[..., None], out=table[:, :channels, :-1])
            misses = (trace.values[:, :channels] - batch.measured) * sample_weights
            table[:, :channels, -1] = np.where(sample_weights > 0, misses, 0)
            if used > channels:  # each conserved quantity against its value at the segment's start
                held = np.concatenate([trace.jacobian, trace.values[:, :used, None]], axis=2)[:, channels:]
                held -= np.repeat(held[firsts], batch.lengths, axis=0)
                table[:, channels:] = held * self.law_weights[:, None]
            for to, stages in enumerate(self.colours):
                whiten(table[:, to], sample_weights[:, to] > 0, stages)
            gaps = path[batch.ends[:joins], :n] - parameters.nodes[batch.place.start + 1 :][:joins]
            gaps = self._binding[:, None] * np.concatenate([trace.finals[:joins], gaps[..., None]], axis=2)
            flat, flat_gaps = table.reshape(-1, columns + 1), gaps.reshape(-1, columns + 1)[:, n:]
            own = by_segment(flat, firsts * used, n)
            own[:joins] += gaps[:, :, :n].transpose(0, 2, 1) @ gaps
            gram = (flat.T @ flat)[n:, n:] + flat_gaps.T @ flat_gaps
        return Contribution(
            gram, own, gaps, np.where(sample_weights > 0, misses, np.nan), path, trace.finals[..., :n]
        )

    def linearise(
        self, parameters: Parameters, space: ParameterSpace, grids: Grids | None = None
    ) -> NormalEquations | None:
        (count, n), binding = parameters.nodes.shape, self._binding[:, None]
        width = space.size + sum(map(len, (grids or {}).values())) + 1
        gram, coupling = np.zeros((width, width)), np.zeros((count, n, width))
        blocks = np.zeros((count, 2 * n, n))  # each start against itself, then against the next
        residuals = [np.full(run.measured.shape, np.nan) for run in self.runs]
        paths, growths = self._blank_paths(), np.empty((count, n, n))
        for batch, part in self._each(parameters, partial(self._contribution, parameters, grids or {})):
            if part is None:
                return None
            place, columns = batch.place, space.columns(batch.run.recording, width)
            here, after = (slice(place.start + by, place.start + by + batch.joins) for by in (0, 1))
            gram[np.ix_(columns, columns)] += part.gram
            coupling[place, :, columns] += part.own[:, :, n:]
            coupling[after, :, columns] -= binding * part.gaps[:, :, n:]
            blocks[place, :n] += part.own[:, :, :n]
            blocks[after, :n] += np.eye(n) * binding**2
            blocks[here, n:] = -binding * part.gaps[:, :, :n]
            residuals[batch.index][batch.rows], paths[batch.index][batch.rows] = part.residuals, part.path
            growths[place] = part.growths
        self._seen[parameters] = paths, growths
        if not (np.isfinite(gram).all() and np.isfinite(blocks).all()):
            return None
        loose = np.isnan(self.pinned)
        blocks *= loose[:, None, :] * np.hstack([loose, np.roll(loose, -1, axis=0)])[:, :, None]
        bands = np.zeros((2 * n, count, n))
        for column in range(n):
            bands[: 2 * n - column, :, column] = blocks[:, column:, column].T
        bands[0][bands[0] == 0] = 1.0
        coupling = (coupling * loose[:, :, None]).reshape(count * n, width)
        return NormalEquations(
            gram,
            residuals,
            bands.reshape(2 * n, -1),
            coupling,
            np.tile(self.setup.state_spreads, count),
            any(self.colours),
        )

    def _blank_paths(self) -> list[np.ndarray]:
        return [np.full((len(run.rows), len(self.setup.system.signals)), np.nan) for run in self.runs]

    def paths(self, parameters: Parameters) -> list[np.ndarray]:
        if parameters in self._seen:
            return self._seen[parameters][0]
        paths = self._blank_paths()
        for batch, trace in self._each(parameters, partial(self._trace, parameters)):
            paths[batch.index][batch.rows[: len(trace.values)]] = trace.values
        return paths

    def growths(self, parameters: Parameters) -> list[np.ndarray]:
        """How a nudge to each segment's start moves its end, (segments, variables, variables) a run."""
        if parameters not in self._seen:
            self.linearise(parameters, ParameterSpace(self.setup, parameters.model))
        spreads = self.setup.state_spreads
        return np.split(self._seen[parameters][1] * spreads / spreads[:, None], self._firsts[1:-1])

    def weighs_like(self, other: Self) -> bool:
        ratios = (
            gain(own) / gain(theirs) for own, theirs in zip_longest(self.colours, other.colours, fillvalue=())
        )
        is_as_fine = 0.3 < self.tolerance / other.tolerance < 3
        return super().weighs_like(other) and is_as_fine and all(0.85 < ratio < 1.18 for ratio in ratios)

    def reweighted(self, normal: NormalEquations) -> Self:
        """Integration error is also kept well below the scatter."""
        problem = super().reweighted(normal)
        shares = problem.noise / self.spread
        colours: tuple[tuple[float, ...], ...] = ()
        if _LEAST_DISTURBANCE < self.misfit(normal) < self.most_disturbance:
            pairs = zip(normal.residuals, self.cuts, strict=True)
            series = np.concatenate([np.insert(residuals, cuts, np.nan, axis=0) for residuals, cuts in pairs])
            # As many stages as the system's order lead back to a force error; more would favour mere detail.
            order = min(len(self.setup.system.variables), 4)
            colours = tuple(map(reflections, series.T, shares / _LEAST_NOVELTY, repeat(order)))
            shares = shares / np.sqrt(list(map(gain, colours)))  # integration error is mostly smooth too
        wanted = float(np.clip(1e-2 * shares.min(), 1e-10, COARSEST))
        return replace(problem, tolerance=min(wanted, self.tolerance), colours=colours)


def shooting_problem(solution: Solution) -> ShootingProblem:
    assert isinstance(solution.problem, ShootingProblem)
    return solution.problem
