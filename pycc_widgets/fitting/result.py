"""What a finished fit found, and what it has to say about it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .estimators.drift import drifts
from .prepare.observations import Run
from .prepare.setup import Setup
from .runtime import Budget
from .selection.extrapolation import with_flat_tails
from .solvers.parameters import Parameters
from .solvers.problem import MotionProblem, Problem, Solution

_POOR = 0.4
_HOLD_WORDS = {
    "previous": "held between samples",
    "linear": "linear between samples",
    "smooth": "smooth between samples",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """`paths[i]` (rows, signals) is the estimate of every signal along `runs[i]`, NaN where there is none.

    `noise` is each measured signal's scatter about a trajectory fit. `arguments` holds the
    (samples, arguments) at which each curve was used. `solution` lets a small model's fit be continued.
    """

    setup: Setup
    parameters: Parameters
    method: str
    status: str
    misfit: float
    runs: tuple[Run, ...]
    paths: tuple[np.ndarray, ...]
    noise: Mapping[str, float]
    arguments: Mapping[str, np.ndarray]
    steps: int
    solution: "Solution | None"

    @cached_property
    def conserved(self) -> Mapping[str, float]:
        return drifts(self.setup, self.parameters, zip(self.runs, self.paths, strict=True))

    def notes(self) -> Iterator[str]:
        setup, seen = self.setup, self.setup.observations
        if self.status == "stopped":
            yield "Training was stopped early; this is the best model up to then."
        if self.status == "not converged":
            yield (
                "The fit did not converge: it was still improving when it ran out of steps or time. "
                "Allow more steps, add hypotheses, or give starting guesses such as 'k ~ 3'."
            )
        if self.misfit > _POOR:
            yield (
                f"The model misses the data by {self.misfit:.0%} of their spread. Unless that is noise, the "
                "skeleton lacks a term, a hypothesis is wrong, or a scalar needs a guess such as 'k ~ 3'."
            )
        yield from setup.conventions
        for law, drift in self.conserved.items():
            closeness = f"to {100 * drift:.2g}% of the range of its terms" if drift > 1e-9 else "to rounding"
            yield f"'{law}' holds {closeness}."
        yield from dict.fromkeys(note for recording in seen.recordings for note in recording.notes)
        if hidden := [name for name, _ in setup.system.states if name not in seen.channels]:
            yield f"No column holds {', '.join(hidden)}, so the model's own estimate stands in."
        for name in seen.input_records[0].holds if setup.system.states else ():
            ways = dict.fromkeys(_HOLD_WORDS[drive.holds[name]] for drive in seen.input_records)
            yield f"{name} was taken as {' or '.join(ways)}."
            if count := sum(drive.spiked.get(name, 0) for drive in seen.input_records):
                yield f"Spikes in {name} that were left out, as the system did not respond: {count:,}."
        yield from self._unused_rows()

    def _unused_rows(self) -> Iterator[str]:
        seen = self.setup.observations
        total = sum(map(len, seen.recordings))
        if seen.skipped:
            yield f"The first {seen.skipped:.3g} of each run is unused: the delayed input is unknown there."
        elif blank := total - sum(int(np.isfinite(run.measured).any(axis=1).sum()) for run in seen.runs):
            yield f"{blank:,} of {total:,} rows could not be used, because values were missing."
        if outliers := sum(
            int(np.sum(np.isfinite(run.measured) & (run.sample_weights == 0))) for run in self.runs
        ):
            yield f"Samples distrusted as outliers and left out: {outliers:,}."
        if gaps := len(seen.runs) - len(seen.recordings):
            yield f"The inputs have {gaps} long gap(s); the state was estimated afresh after each."


def status_of(converged: bool, budget: Budget) -> str:
    return "stopped" if budget.stopped else "converged" if converged else "not converged"


def fit_at(problem: Problem, parameters: Parameters, misfit: float, status: str, budget: Budget) -> Fit:
    runs, paths = zip(*problem.trajectories(parameters), strict=True)
    arguments = problem.arguments(parameters)
    noise = {}
    if isinstance(problem, MotionProblem):
        channels, signals = problem.setup.channels, problem.setup.system.signals
        at = list(map(signals.index, channels))
        misses = np.concatenate(
            [
                np.where(run.sample_weights > 0, (path[:, at] - run.measured) * run.sample_weights, np.nan)
                for run, path in zip(runs, paths, strict=True)
            ]
        )
        scatter = np.sqrt(np.nansum(misses**2, axis=0) / np.maximum(np.isfinite(misses).sum(axis=0), 1))
        noise = dict(zip(channels, scatter.tolist(), strict=True))
    found = (problem.method, status, misfit, runs, paths, noise, arguments, budget.used)
    return Fit(problem.setup, with_flat_tails(parameters, arguments), *found, None)


def fit_of(solution: Solution, budget: Budget) -> Fit:
    problem, status = solution.problem, status_of(solution.converged and not budget.spent, budget)
    return replace(
        fit_at(problem, solution.parameters, solution.step.misfit, status, budget), solution=solution
    )
