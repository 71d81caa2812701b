"""Second looks at a trajectory fit: wiggles, outliers and step size."""

from dataclasses import replace

import numpy as np

from ...model.families import Expansion
from ...model.terms import Unit
from ..estimators.equation_error import DerivativeProblem
from ..estimators.multiple_shooting import trajectory_of
from ..estimators.weighting import trusting
from ..noise.outliers import excursions, scatter_of
from ..runtime import Budget, silently
from ..selection.stepwise import finish, price, settle
from ..solvers.levenberg_marquardt import marquardt
from ..solvers.parameters import State
from ..solvers.problem import Solution, Steps, motion_of, solution_at

_FINEST_TOLERANCE = 1e-12


def is_credible(old: Solution, new: Solution) -> bool:
    """A new wave or bump must also improve the derivative fit, if the residuals wander.

    Otherwise its flanks may serve only to steer a disturbed simulation back to where the data dwell.
    """
    setup = new.problem.setup
    if setup.hidden or new.normal.correlation < 0.12 or _wiggles(new.state) <= _wiggles(old.state):
        return True
    problem = DerivativeProblem.of(setup, old.state, 3000)
    starts = [
        start
        for one in (old, new)
        if (start := solution_at(problem, State(one.state.model, one.state.weights), one.space))
    ]
    found = [silently(marquardt(start, Budget(10, 60), 5)) for start in starts]
    return len(found) < 2 or found[1].normal.cost < min(price(found[0], 2), 0.9 * found[0].normal.cost)


def _wiggles(state: State) -> int:
    families = (shape.family for shape in state.model.shapes if isinstance(shape.family, Expansion))
    return sum(isinstance(term, Unit) and not term.rises for family in families for term in family.terms)


def distrust_outliers(solution: Solution, budget: Budget) -> Steps[Solution]:
    """Outliers drag the model towards them and so hide the smaller ones, hence several rounds."""
    for _ in range(3):
        problem, normal = motion_of(solution), solution.normal
        scatter = scatter_of(normal.every)
        scatter *= 1 + max(normal.correlation, 0)  # misfit has heavier tails than noise
        scatter = np.maximum(scatter, 1e-4 * problem.spread / problem.noise)
        found = [
            np.column_stack(list(map(excursions, residuals.T, scatter))) for residuals in normal.residuals
        ]
        if budget.spent or not any(far.any() for far in found):
            break
        cleaner = solution_at(trusting(problem, [~far for far in found]), solution.state, solution.space)
        if cleaner is None:
            break
        solution = yield from settle(cleaner, budget)
    return solution


def check_steps(solution: Solution, budget: Budget) -> Steps[Solution]:
    """Refit with finer steps until refining them changes the residuals by under a twentieth."""
    while not budget.spent and (problem := trajectory_of(solution)).tolerance > _FINEST_TOLERANCE:
        finer = solution_at(
            replace(problem, tolerance=problem.tolerance / 30), solution.state, solution.space
        )
        if finer is None:
            return replace(solution, converged=solution.misfit < 1e-6)
        change = np.sqrt(
            np.nansum((finer.normal.every - solution.normal.every) ** 2) / max(solution.normal.cost, 1e-300)
        )
        if change < 0.05 or change * solution.misfit < 1e-7:
            break
        solution = yield from finish(finer, budget, 30)
    return solution
