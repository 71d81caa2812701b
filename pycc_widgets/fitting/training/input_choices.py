"""Letting the fit decide what the looks of an input leave open."""

from dataclasses import replace

import numpy as np

from ...data import HOLDS
from ..prepare.inputs import InputChoices, InputSamples, input_samples
from ..prepare.observations import Run, clock, observe
from ..prepare.setup import Setup
from ..prepare.starts import with_starts
from ..runtime import Budget, run_to_end
from ..selection.stepwise import price
from ..solvers.levenberg_marquardt import levenberg_marquardt
from ..solvers.problem import Solution, motion_of, solution_at

# A spline forgets its ends within this many rows.
_MARGIN = 60


def _contested(solution: Solution, choices: InputChoices, budget: Budget) -> Solution:
    """The solution under other findings if these clearly do better, which misfit alone must not decide."""
    problem, setup = motion_of(solution), solution.problem.setup
    seen = setup.observations
    pairs = zip(seen.input_records, seen.recordings, strict=True)
    is_same = choices.pulsed == seen.choices.pulsed
    input_records = [
        d.under(r, choices) if is_same else input_samples(setup.system, r, choices) for d, r in pairs
    ]
    runs = tuple(_driven(setup, run, input_records[run.recording]) for run in problem.runs)
    rival = replace(problem, runs=runs)
    if budget.spent or (start := solution_at(rival, solution.parameters, solution.space)) is None:
        return solution
    found = run_to_end(levenberg_marquardt(start, budget, 4, 3.0))
    margin = 0.7 if found.normal.correlation > 0.3 else 1.0
    if found.normal.cost >= min(price(solution, 3), margin * solution.normal.cost):
        return solution
    seen = observe(setup.system, seen.recordings, choices, seen.skipped)
    seen = with_starts(setup.system, setup.assumed.start_times, seen)
    return replace(found, problem=replace(rival, setup=replace(setup, observations=seen)))


def _driven(setup: Setup, run: Run, drive: InputSamples) -> Run:
    """The run under another drive, of which only the rows near it are interpolated."""
    times = clock(setup.system, setup.recordings[run.recording])
    first = int(np.searchsorted(times, run.experiment.origin))
    is_delayed = any(entry.delay for entry in setup.system.inputs)
    rows = np.arange(first if is_delayed else max(first, run.rows[0] - _MARGIN), run.rows[-1] + _MARGIN)
    rows = rows[rows < len(times)]
    inputs = drive.experiment(setup.system, times, rows, run.experiment.origin).inputs
    return replace(run, experiment=replace(run.experiment, inputs=inputs))


def choose_spikes(solution: Solution, budget: Budget) -> Solution:
    """A spike in an input is a fault of the sensor, unless the system felt it."""
    for name in dict.fromkeys(
        name for drive in solution.problem.setup.observations.input_records for name in drive.spiked
    ):
        choices = solution.problem.setup.observations.choices
        solution = _contested(solution, replace(choices, pulsed=choices.pulsed | {name}), budget)
    return solution


def choose_holds(solution: Solution, budget: Budget) -> Solution:
    """An input held between samples can look smooth, and one that looks held may switch between them."""
    setup = solution.problem.setup
    seen = setup.observations
    for at, entry in enumerate(setup.system.inputs):
        pairs = zip(seen.input_records, seen.recordings, strict=True)
        open_looks = dict.fromkeys(drive.looks[entry.name] for drive, r in pairs if entry.name not in r.hold)
        samples = np.concatenate([run.input_values[:, at] for run in seen.runs])
        for looks in open_looks if entry.delay is None else ():
            for hold in HOLDS[:2] if looks == "previous" else HOLDS:
                # Roughly how much of the input the other choice would change.
                stake = np.nanstd(np.diff(samples, 1 if "previous" in (hold, looks) else 2))
                if (
                    hold != looks
                    and stake
                    > 3 * np.nanstd(samples) * solution.misfit / solution.normal.effective_count**0.5
                ):
                    choices = solution.problem.setup.observations.choices
                    holds = {**choices.holds, (entry.name, looks): hold}
                    solution = _contested(solution, replace(choices, holds=holds), budget)
    return solution
