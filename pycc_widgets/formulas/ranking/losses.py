"""Absolute and Huber losses, as weights on the samples of a least-squares fit."""

import numpy as np

from ...fitting import Budget, Solution, Steps, levenberg_marquardt, scatter_of, solution_at

# Residuals beyond this many standard deviations count by their size, not its square.
_CORNERS = {"huber": 1.345, "absolute": 0.2}


def under_loss(solution: Solution, loss: str, budget: Budget) -> Steps[Solution]:
    """The fit with its samples reweighted so that least squares minimises an absolute or Huber loss."""
    plain = solution.problem
    for _ in range(4 if loss in _CORNERS else 0):
        normal = plain.linearise(solution.parameters, solution.space)
        if normal is None:
            break
        corner = _CORNERS[loss] * scatter_of(normal.stacked) + 1e-300
        factors = [np.maximum(np.nan_to_num(np.abs(part) / corner), 1.0) ** -0.5 for part in normal.residuals]
        start = solution_at(plain.weighted(factors), solution.parameters, solution.space)
        solution = solution if start is None else (yield from levenberg_marquardt(start, budget, 5))
    return solution
