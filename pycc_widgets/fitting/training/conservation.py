"""Making a fit keep its conservation laws, and the bounds on its states."""

from dataclasses import replace

import numpy as np

from ..estimators.drift import drifts
from ..estimators.multiple_shooting import ShootingProblem
from ..estimators.state_bounds import NEGLIGIBLE_EXCESS, excesses
from ..runtime import Budget
from ..selection.stepwise import finish, grow, prune, settle
from ..solvers.problem import Solution, Steps, solution_at

# The laws' weight against the data's: all but off, and the rising sequence of the penalty method.
_SLACK, _STRICTNESS = 1e-3, (0.3, 1.0, 10.0, 100.0, 1000.0)
# Drift this far below the noise is of no consequence.
_NEGLIGIBLE = 0.01


def relax_conservation(solution: Solution) -> Solution:
    """The solution with the laws all but unweighted, if one has a free curve of its own, such as a potential.

    That curve's errors would otherwise bias the terms and formulas found for the others.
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
    """The fit with the laws and bounds weighted ever more, until their drift is negligible: a penalty method.

    They start weighted no more than the data, because a strict law bars any term that needs a twin in
    another curve.
    """
    setup = solution.problem.setup
    is_bounded = bool(setup.assumed.state_bounds) and isinstance(solution.problem, ShootingProblem)
    rising = [strictness for strictness in _STRICTNESS if strictness > solution.problem.strictness]
    for strictness in rising if setup.system.conserved or is_bounded else ():
        problem, pairs = solution.problem, solution.problem.trajectories(solution.parameters)
        drift = max(drifts(setup, solution.parameters, pairs).values(), default=0.0)
        is_outside = (
            is_bounded and max(excesses(setup, [path for _, path in pairs]).values()) > NEGLIGIBLE_EXCESS
        )
        if budget.spent or not (is_outside or drift > max(_NEGLIGIBLE * solution.misfit, 1e-7)):
            break
        strict = solution_at(replace(problem, strictness=strictness), solution.parameters, solution.space)
        if strict is None:
            break
        strict = yield from grow((yield from settle(strict, budget)), budget, random, 6)
        solution = yield from finish((yield from prune(strict, budget)), budget, 30)
    return solution
