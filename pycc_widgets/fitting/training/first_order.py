"""The course of a fit by Adam, AdamW or L-BFGS."""

from dataclasses import replace

import numpy as np

from ...errors import FitError
from ..estimators.equation_error import EquationErrorProblem
from ..estimators.segments import smoothed_paths
from ..initial.parameters import initial_parameters
from ..prepare.setup import Setup
from ..result import Fit, fit_at, fit_of, status_of
from ..runtime import Budget
from ..settings import FitSettings
from ..solvers.gradient_descent import gradient_descent
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem, Steps, solution_at
from ..solvers.space import ParameterSpace
from .continuation import USUAL, placed, segmented
from .multistart import Search, best_start, widened
from .pinn import initial_paths, pinn_problem
from .second_order import derivative_starts, with_networks

# The equation-error stage uses at most so many rows, which bounds the time of a step.
_NETWORK_ROWS = 4000
# Without the search for terms, a free curve gets this many units.
_FIXED_UNITS = 6


def fit_first_order(
    setup: Setup, settings: FitSettings, budget: Budget, random: np.random.Generator, search: Search
) -> Steps[Fit]:
    """An equation-error fit, then the chosen estimator. Curves have a fixed size: no terms are searched."""
    problem: Problem | None = None
    parameters, converged = initial_parameters(setup, 3, _FIXED_UNITS), False
    is_large = with_networks(parameters, random).model.is_large
    optimizers = ("adam", "lbfgs") if settings.optimizer == "auto" else (settings.optimizer,)
    is_informed = settings.method == "pinn" or (is_large and bool(setup.hidden))
    shoots = bool(setup.system.states) and settings.method != "derivative" and not (is_large or is_informed)
    share = budget.limit // (len(optimizers) * (shoots + is_informed + (not setup.hidden)))

    def run(problem: Problem, parameters: Parameters) -> Steps[tuple[Parameters, bool]]:
        for optimizer in optimizers:
            parameters, converged = yield from gradient_descent(
                problem, parameters, budget, optimizer, share, settings.learning_rate
            )
        return parameters, converged

    simple, paths_known = initial_parameters(setup), smoothed_paths(setup)
    if not setup.hidden:
        line, _ = yield from derivative_starts(setup, simple, budget.aside(), search)
        simple = (yield from widened(line, budget, search)).parameters if search.starts else line.parameters
    elif is_informed:
        (simple,), paths_known = yield from initial_paths(setup, [simple], budget.aside(), search)
    parameters.weights[:, : len(setup.scalars)] = simple.weights[:, : len(setup.scalars)]
    parameters = with_networks(parameters, random)
    if search.earlier and not search.starts:
        parameters, paths_known = search.earlier, [*search.paths, *paths_known]
    if not setup.hidden:
        sampled = EquationErrorProblem.of(setup, parameters, _NETWORK_ROWS)
        problem = replace(sampled, device=settings.device if is_large else "cpu")
        parameters, converged = yield from run(problem, parameters)
    if is_informed and (problem is None or not budget.spent):
        posing, parameters = pinn_problem(setup, setup.runs, parameters, paths_known, settings, random)
        problem = replace(posing, device=settings.device if is_large or settings.is_deep else "cpu")
        parameters, converged = yield from run(problem, parameters)
    if shoots and (problem is None or not budget.spent):
        # No derivative fit has sized a model with hidden states, or what only the starts and the jumps hold.
        is_searched = bool(
            (setup.hidden and (search.starts or not search.earlier)) or setup.system.events.amounts
        )
        start = None if is_searched else placed(segmented(setup, setup.runs, USUAL), parameters, search.paths)
        start = start or (yield from best_start(setup, [parameters], setup.runs, budget, search))
        problem, (parameters, converged) = start.problem, (yield from run(start.problem, start.parameters))
    assert problem is not None
    converged = converged and (problem.method != "derivative" or not (shoots or is_informed))
    solution = None if is_large or settings.is_deep else solution_at(problem, parameters)
    if solution is not None:
        return fit_of(solution, budget, converged)
    found = problem.gradient(parameters, ParameterSpace(setup, parameters.model))
    if found is None:
        raise FitError("Training found no finite model. Lower the learning rate, or retract a hypothesis.")
    return fit_at(problem, parameters, found.step.misfit, status_of(converged, budget), budget)
