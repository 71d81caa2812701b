"""Making a fit keep its conservation laws."""

from dataclasses import replace

import numpy as np

from ..estimators.drift import drifts
from ..runtime import Budget
from ..selection.stepwise import finish, grow, prune, settle
from ..solvers.problem import Solution, Steps, solution_at

# The laws' weight against the data's: all but off, and the rising sequence of the penalty method.
_SLACK, _STRICTNESS = 1e-3, (10.0, 100.0, 1000.0)
# Drift this far below the noise is of no consequence.
_NEGLIGIBLE = 0.01


def relax_conservation(solution: Solution) -> Solution:
    """The solution with the laws all but unweighted, if one has a free curve of its own, such as a potential.

    That curve's errors would otherwise bias the formulas found for the others.
    """
    system = solution.problem.setup.system
    acting = replace(system, conserved=()).curves
    if all(
        name in acting or not shape.record.grows for name, shape in solution.parameters.model.named.items()
    ):
        return solution
    return (
        solution_at(replace(solution.problem, strictness=_SLACK), solution.parameters, solution.space)
        or solution
    )


def enforce_conservation(solution: Solution, budget: Budget, random: np.random.Generator) -> Steps[Solution]:
    """The fit with the laws weighted ever more, until their drift is negligible: a penalty method.

    They start weighted like the data, because a strict law bars any term that needs a twin in another curve.
    """
    for strictness in _STRICTNESS if solution.problem.setup.system.conserved else ():
        problem = solution.problem
        drift = max(
            drifts(problem.setup, solution.parameters, problem.trajectories(solution.parameters)).values()
        )
        if budget.spent or drift < max(_NEGLIGIBLE * solution.misfit, 1e-7):
            break
        strict = solution_at(replace(problem, strictness=strictness), solution.parameters, solution.space)
        if strict is None:
            break
        strict = yield from grow((yield from settle(strict, budget)), budget, random, 6)
        solution = yield from finish((yield from prune(strict, budget)), budget, 30)
    return solution
