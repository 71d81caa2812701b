"""The course of a physics-informed fit by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import FitError
from ..estimators.segments import Guide, estimated_guides, excerpts, fitted_guides
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..runtime import Budget
from ..selection.stepwise import ENOUGH, finish, grow, price, prune, settle
from ..settings import FitSettings
from ..solvers.parameters import State
from ..solvers.problem import Solution, Steps, motion_of, solution_at
from .input_choices import contest_holds, contest_spikes
from .multistart import best_start
from .pinn_weights import balanced, pinn_of, posed
from .refinement import distrust_outliers

_FINEST = 4


def guides_for(
    setup: Setup, states: Sequence[State], budget: Budget, random: np.random.Generator
) -> Steps[tuple[Sequence[State], list[Guide]]]:
    """What the trajectory networks start from. No sample guides a hidden state, so a simulation does."""
    if not setup.hidden:
        return states, estimated_guides(setup)
    start = yield from best_start(setup, states, setup.observations.runs, budget, random)
    return [start.state], fitted_guides(motion_of(start), start.state)


def informed(
    setup: Setup, states: Sequence[State], settings: FitSettings, budget: Budget, random: np.random.Generator
) -> Steps[Solution]:
    """`states` are rival starts."""
    states, guides = yield from guides_for(setup, states, budget, random)
    runs = setup.observations.runs if settings.trajectory_layers or settings.collocation else excerpts(setup)
    problem, first = posed(setup, runs, states[0], guides, settings, random)
    solution = None
    for state in states[:3]:
        if (start := solution_at(problem, replace(state, nodes=first.nodes))) is not None:
            found = yield from settle(start, budget, 4, 3.0)
            rival = solution and solution_at(solution.problem, found.state, found.space)
            if solution is None or (
                rival and rival.normal.cost < price(solution, rival.space.size - solution.space.size)
            ):
                solution = found
    if solution is None:
        raise FitError("The equations give no finite value along these data. Look for a division by zero.")

    def moved(solution: Solution, runs: Sequence[Run], fineness: float) -> Solution | None:
        old = pinn_of(solution)
        known = fitted_guides(old, solution.state) if runs is old.runs else guides
        new, state = posed(old.setup, runs, solution.state, known, settings, random, fineness)
        return solution_at(replace(new, noise=old.noise, memory=old.memory), state)

    def weighed(solution: Solution) -> Steps[Solution]:
        """Too few units cannot meet the equations, which looks like a wrong model; so more are tried."""
        if settings.loss_weights:
            return solution
        solution = yield from balanced(solution, budget)
        while not (settings.trajectory_layers or budget.spent) and _may_be_coarse(solution):
            coarse = pinn_of(solution)
            finer = moved(solution, coarse.runs, 2 * coarse.fineness)
            finer = finer and (yield from balanced((yield from settle(finer, budget)), budget))
            if finer is None or pinn_of(finer).memory <= coarse.memory:
                break
            solution = finer
        return solution

    solution = yield from distrust_outliers((yield from settle(solution, budget)), budget)
    solution = yield from weighed(contest_spikes(solution, budget))
    for _ in range(4):
        before = solution
        solution = yield from grow((yield from prune(solution, budget)), budget, random)
        if (solution := contest_holds(solution, budget)) is before:
            break
        memory, solution = pinn_of(solution).memory, (yield from weighed(solution))
        if pinn_of(solution).memory == memory:
            break
    if runs is not setup.observations.runs and not budget.stopped:
        excerpt = pinn_of(solution)
        solution = moved(solution, excerpt.setup.observations.runs, min(excerpt.fineness, 2)) or solution
    return (yield from finish(solution, budget, 60))


def _may_be_coarse(solution: Solution) -> bool:
    problem = pinn_of(solution)
    paces = max(np.ptp(run.times) for run in problem.runs) / problem.setup.pace
    return problem.memory < paces and problem.fineness < _FINEST and solution.misfit > 10 * ENOUGH
