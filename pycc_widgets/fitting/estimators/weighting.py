"""A problem whose samples count for more or less than they did."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..solvers.problem import MotionProblem, Problem
from .equation_error import EquationErrorProblem


def trusting(problem: Problem, factors: Sequence[np.ndarray | float]) -> Problem:
    """With a factor on the weight of each run's, or block's, samples."""
    if isinstance(problem, MotionProblem):
        runs = zip(problem.runs, factors, strict=True)
        return replace(
            problem,
            runs=tuple(replace(run, sample_weights=run.sample_weights * factor) for run, factor in runs),
        )
    assert isinstance(problem, EquationErrorProblem)
    blocks = zip(problem.blocks, factors, strict=True)
    return replace(
        problem,
        blocks=tuple(
            replace(block, sample_weights=block.sample_weights * factor) for block, factor in blocks
        ),
    )
