"""One number for any fit to the same data: how briefly it describes the measurements."""

import threading

import numpy as np

from ..fitting import FLOOR, ShootingProblem, Solution, colour_of, complexity
from .assessment import Assessment
from .output_errors import cuts_of, output_errors, own_solution
from .weighting import Residuals, conditions_of

# A filter can predict any smooth miss, so this many samples pay for the residual's whole size.
_WHOLE = 100


def weights_spent(solution: Solution) -> float:
    """Free weights, with the terms of free curves at the price that their search paid."""
    setup, parameters, spent = solution.problem.setup, solution.parameters, float(solution.space.size)
    for name, shape in parameters.model.named.items():
        if shape.record.grows:
            spent -= len(np.unique(solution.space.index[:, parameters.model.slots[name]]))
    starts = len(setup.recordings) * (len(setup.system.variables) - len(setup.assumed.starts))
    return spent + complexity(setup, parameters) + starts - conditions_of(solution)


def score_of(assessment: Assessment, stop: threading.Event) -> float:
    """The Bayesian criterion, with each signal's residuals as an autoregression. Zero explains nothing."""
    fit, seen, solution = assessment.fit, assessment.fit.setup, assessment.direct(stop).solution
    assert solution is not None
    own, joins = own_solution(assessment, stop), solution.parameters.nodes.size
    joins -= len(solution.normal.residuals) * solution.parameters.nodes.shape[1]
    if own is not None:
        misses, spent = Residuals.of(own).misses, weights_spent(own)
    else:  # a large network's weights are not degrees of freedom, so each unit counts as one
        parts = [
            np.insert(table * run.sample_weights, cuts, np.nan, axis=0)
            for (run, table), cuts in zip(output_errors(assessment), cuts_of(assessment), strict=True)
        ]
        misses, layers = (
            np.concatenate(parts),
            [shape.record.form.layers for shape in fit.parameters.model.shapes],
        )
        spent = weights_spent(solution) + sum(map(sum, layers))
    counts = np.isfinite(np.concatenate([run.measured for run in seen.runs])).sum(axis=0)
    if not isinstance(solution.problem, ShootingProblem) and fit.setup.system.states:
        sizes, stages = np.full((2, len(counts)), FLOOR), 0  # equations that hold exactly
    else:
        spreads = seen.channel_spreads
        with np.errstate(all="ignore"):
            colours = list(map(colour_of, misses.T, spreads))
        sizes = np.transpose([(c.novelty, c.scatter) for c in colours]) / spreads
        stages = sum(len(c.stages) for c in colours)
    flattery = max(1 - spent / counts.sum(), 0.1)  # few samples flatter a fit
    price = (spent / flattery + stages) * np.log(max(counts.sum(), 8)) + joins
    whole = np.minimum(counts / 2, _WHOLE)
    deviance = 2 * np.sum([counts - whole, whole] * np.log(np.maximum(sizes, 1.1 * FLOOR)))
    return float(np.nan_to_num(deviance + price, nan=np.inf))
