"""How a trajectory fit's path compares with the one that its model produces when left to itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..noise.whitening import Whitening
from ..solvers.problem import Problem, Solution
from .multiple_shooting import shooting_problem
from .segments import radius

# A model that magnifies a nudge so many times over a run is sensitive to its start.
SENSITIVE = 10.0


def output_error(problem: Problem, predictions: Sequence[np.ndarray]) -> float:
    """The weighted error as a share of that of the best constants, as a root mean square over the channels.

    It is infinite if a prediction is missing.
    """
    weights = np.concatenate([run.sample_weights for run in problem.runs]) ** 2
    measured = np.nan_to_num(np.concatenate([run.measured for run in problem.runs]))
    totals = np.maximum(weights.sum(axis=0), 1e-300)
    variances = np.sum(weights * (measured - np.sum(weights * measured, axis=0) / totals) ** 2, axis=0)
    varies = variances > (1e-9 * problem.setup.channel_spreads) ** 2 * totals
    with np.errstate(all="ignore"):
        squares = np.sum(weights * (np.concatenate(predictions) - measured) ** 2, axis=0, where=weights > 0)
        shares = np.nan_to_num(squares[varies] / variances[varies], nan=np.inf, posinf=np.inf)
        return float(np.sqrt(shares.mean())) if varies.any() else 0.0


def free_run_error(solution: Solution) -> float:
    """The `output_error` of each run simulated from its start, with no restart and no correction."""
    problem, parameters = shooting_problem(solution), solution.parameters
    firsts = np.cumsum([0, *map(len, problem.cuts)])[:-1]
    whole = replace(problem, cuts=tuple(cuts[:1] for cuts in problem.cuts), whitening=Whitening())
    return output_error(whole, whole.predictions(replace(parameters, nodes=parameters.nodes[firsts])))


def join_gap(solution: Solution) -> float:
    """The root-mean-square jump between segments, as a share of its spread, in the state that jumps most."""
    problem, parameters = shooting_problem(solution), solution.parameters
    count, gaps = parameters.nodes.shape[1], []
    starts = np.split(parameters.nodes, np.cumsum(list(map(len, problem.cuts)))[:-1])
    for run, cuts, nodes in zip(problem.runs, problem.cuts, starts, strict=True):
        segments = np.column_stack([cuts[:-1], cuts[1:]])
        if len(segments):
            integrator = problem.integrator(parameters, run)
            trace = integrator.run(segments, nodes[:-1], range(count), problem.allowance(run, segments))
            ends = np.cumsum(np.diff(cuts) + 1) - 1
            if ends[-1] >= len(trace.values):
                return np.inf
            gaps.append(trace.values[ends] - nodes[1:])
    spreads = np.concatenate(problem.paths(parameters))[:, :count].std(axis=0)
    sizes = np.sqrt(np.mean(np.concatenate(gaps) ** 2, axis=0))
    return float(np.max(sizes / np.where(spreads > 0, spreads, problem.setup.state_spreads)))


def growth(solution: Solution) -> float:
    """The most by which a whole run magnifies a nudge to its start."""
    with np.errstate(all="ignore"):
        growths = shooting_problem(solution).growths(solution.parameters)
        return max(radius(reduce(np.matmul, each[::-1])) for each in growths)
