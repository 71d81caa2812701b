"""A fit cut into parts, its runs or the halves of a single run, each of which may have weights of its own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...fitting import (
    Parameters,
    Run,
    Solution,
)
from ...model.model import joined
from ...simulation.integrator import curve_arguments
from ..reference import Reference


@dataclass(frozen=True, eq=False)
class Part:
    """One part's own weights, and where it used each curve."""

    label: str
    parameters: Parameters
    arguments: Mapping[str, np.ndarray]


def pieces_of(solution: Solution) -> tuple[list[str], list[tuple[int, np.ndarray, int]]]:
    """The parts' labels, and each stretch of a run: the run's index, its rows and its part."""
    problem, recordings = solution.problem, solution.problem.setup.recordings
    runs = problem.runs
    if len(recordings) > 1:
        names = [recording.name for recording in recordings]
        labels = [name if names.count(name) == 1 else f"run {at + 1}" for at, name in enumerate(names)]
        return labels, [(at, np.arange(len(run.rows)), run.recording) for at, run in enumerate(runs)]
    # The halves share the motion evenly, so that one is not the dead tail of a ring-down.
    activity = [_activity(run) for run in runs]
    halves = np.split(
        np.cumsum(np.concatenate(activity)) > sum(map(np.sum, activity)) / 2,
        np.cumsum([len(a) for a in activity])[:-1],
    )
    pieces = [(at, np.flatnonzero(half == part), part) for at, half in enumerate(halves) for part in (0, 1)]
    return ["first half", "second half"], [piece for piece in pieces if len(piece[1]) > 2]


def _activity(run: Run) -> np.ndarray:
    values = np.where(run.sample_weights > 0, run.measured, np.nan)[:, run.sample_weights.any(axis=0)]
    away = np.nan_to_num(np.abs(values - np.nanmedian(values, axis=0)) / (np.nanstd(values, axis=0) + 1e-300))
    return away.mean(axis=1) + 0.1 * run.sample_weights.any(axis=1)


def parts_of(reference: Reference, labels: list[str]) -> list[Part]:
    parameters, trajectories = (
        reference.solution.parameters,
        reference.solution.problem.trajectories(reference.solution.parameters),
    )
    found = []
    for at, label in enumerate(labels):
        own = [
            curve_arguments(parameters.model, parameters.weights[at], run.experiment, path)
            for run, path in trajectories
            if run.recording == at
        ]
        found.append(Part(label, Parameters(parameters.model, parameters.weights[at : at + 1]), joined(own)))
    return found
