"""The course of a fit by Adam, AdamW or L-BFGS."""

from dataclasses import replace

import numpy as np

from ...errors import FitError
from ..estimators.equation_error import DerivativeProblem
from ..estimators.segments import estimated_guides
from ..initial.parameters import first_state
from ..prepare.setup import Setup
from ..result import Fit, fit_at, fit_of, status_of
from ..runtime import Budget
from ..settings import FitSettings
from ..solvers.gradient_descent import descend
from ..solvers.parameters import State
from ..solvers.problem import Problem, Steps, solution_at
from ..solvers.space import Space
from .continuation import USUAL, placed, segmented
from .multistart import best_start
from .pinn import guides_for
from .pinn_weights import posed
from .second_order import derivative_starts, with_networks

_NETWORK_ROWS = 4000
# Without the search for terms, a free curve gets this many units.
_FIXED_UNITS = 6


def by_descent(
    setup: Setup, settings: FitSettings, budget: Budget, random: np.random.Generator
) -> Steps[Fit]:
    """First-order optimisers cannot search for terms, so every curve has a fixed size."""
    problem: Problem | None = None
    state, converged = first_state(setup, 3, _FIXED_UNITS), False
    is_large = with_networks(state, random).model.is_large
    optimizers = ("adam", "lbfgs") if settings.optimizer == "auto" else (settings.optimizer,)
    is_informed = settings.method == "pinn" or (is_large and bool(setup.hidden))
    shoots = bool(setup.system.states) and settings.method != "derivative" and not (is_large or is_informed)
    share = budget.limit // (len(optimizers) * (shoots + is_informed + (not setup.hidden)))

    def run(problem: Problem, state: State) -> Steps[tuple[State, bool]]:
        for optimizer in optimizers:
            state, converged = yield from descend(
                problem, state, budget, optimizer, share, settings.learning_rate
            )
        return state, converged

    simple, guides = first_state(setup), estimated_guides(setup)
    if not setup.hidden:
        simple = (yield from derivative_starts(setup, simple, budget.aside()))[0].state
    elif is_informed:
        (simple,), guides = yield from guides_for(setup, [simple], budget.aside(), random)
    state.weights[:, : len(setup.scalars)] = simple.weights[:, : len(setup.scalars)]
    state = with_networks(state, random)
    if not setup.hidden:
        sampled = DerivativeProblem.of(setup, state, _NETWORK_ROWS)
        problem = replace(sampled, device=settings.device if is_large else "cpu")
        state, converged = yield from run(problem, state)
    if is_informed and (problem is None or not budget.spent):
        posing, state = posed(setup, setup.observations.runs, state, guides, settings, random)
        problem = replace(posing, device=settings.device if is_large or settings.is_deep else "cpu")
        state, converged = yield from run(problem, state)
    if shoots and (problem is None or not budget.spent):
        start = placed(segmented(setup, setup.observations.runs, USUAL), state) or (
            yield from best_start(setup, [state], setup.observations.runs, budget, random)
        )
        problem, (state, converged) = start.problem, (yield from run(start.problem, start.state))
    assert problem is not None
    converged = converged and (problem.method != "derivative" or not (shoots or is_informed))
    solution = None if is_large or settings.is_deep else solution_at(problem, state)
    if solution is not None:
        return replace(fit_of(solution, budget), status=status_of(converged, budget))
    found = problem.gradient(state, Space(setup, state.model))
    if found is None:
        raise FitError("Training found no finite model. Lower the learning rate, or retract a hypothesis.")
    return fit_at(problem, state, found.step.misfit, status_of(converged, budget), budget)
