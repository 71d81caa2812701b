"""A problem whose samples count for more or less than they did."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..solvers.problem import MotionProblem, Problem
from .equation_error import DerivativeProblem


def trusting(problem: Problem, factors: Sequence[np.ndarray | float]) -> Problem:
    """With a factor on the weight of each run's, or block's, samples."""
    if isinstance(problem, MotionProblem):
        runs = zip(problem.runs, factors, strict=True)
        return replace(problem, runs=tuple(replace(run, trust=run.trust * factor) for run, factor in runs))
    assert isinstance(problem, DerivativeProblem)
    blocks = zip(problem.blocks, factors, strict=True)
    return replace(
        problem, blocks=tuple(replace(block, trust=block.trust * factor) for block, factor in blocks)
    )
