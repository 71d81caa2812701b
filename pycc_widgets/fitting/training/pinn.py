"""The course of a physics-informed fit by Levenberg-Marquardt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import FitError
from ..estimators.segments import PathEstimate, excerpts, fitted_paths, smoothed_paths
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..runtime import Budget
from ..selection.stepwise import ENOUGH, finish, grow, price, prune, settle
from ..settings import FitSettings
from ..solvers.parameters import Parameters
from ..solvers.problem import Solution, Steps, motion_of, solution_at
from .input_choices import choose_holds, choose_spikes
from .multistart import best_start
from .pinn_weights import balanced, pinn_of, posed
from .refinement import distrust_outliers

_FINEST = 4


def initial_paths(
    setup: Setup, states: Sequence[Parameters], budget: Budget, random: np.random.Generator
) -> Steps[tuple[Sequence[Parameters], list[PathEstimate]]]:
    """What the trajectory networks start from. No sample guides a hidden state, so a simulation does."""
    if not setup.hidden:
        return states, smoothed_paths(setup)
    start = yield from best_start(setup, states, setup.runs, budget, random)
    return [start.parameters], fitted_paths(motion_of(start), start.parameters)


def informed(
    setup: Setup,
    states: Sequence[Parameters],
    settings: FitSettings,
    budget: Budget,
    random: np.random.Generator,
) -> Steps[Solution]:
    """`states` are rival starts."""
    states, paths_known = yield from initial_paths(setup, states, budget, random)
    runs = setup.runs if settings.trajectory_layers or settings.collocation else excerpts(setup)
    problem, first = posed(setup, runs, states[0], paths_known, settings, random)
    solution = None
    for parameters in states[:3]:
        if (start := solution_at(problem, replace(parameters, nodes=first.nodes))) is not None:
            found = yield from settle(start, budget, 4, 3.0)
            rival = solution and solution_at(solution.problem, found.parameters, found.space)
            if solution is None or (
                rival and rival.normal.cost < price(solution, rival.space.size - solution.space.size)
            ):
                solution = found
    if solution is None:
        raise FitError("The equations give no finite value along these data. Look for a division by zero.")

    def moved(solution: Solution, runs: Sequence[Run], fineness: float) -> Solution | None:
        old = pinn_of(solution)
        known = fitted_paths(old, solution.parameters) if runs is old.runs else paths_known
        new, parameters = posed(old.setup, runs, solution.parameters, known, settings, random, fineness)
        return solution_at(replace(new, noise=old.noise, memory=old.memory), parameters)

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
    solution = yield from weighed(choose_spikes(solution, budget))
    for _ in range(4):
        before = solution
        solution = yield from grow((yield from prune(solution, budget)), budget, random)
        if (solution := choose_holds(solution, budget)) is before:
            break
        memory, solution = pinn_of(solution).memory, (yield from weighed(solution))
        if pinn_of(solution).memory == memory:
            break
    if runs is not setup.runs and not budget.stopped:
        excerpt = pinn_of(solution)
        solution = moved(solution, excerpt.setup.runs, min(excerpt.fineness, 2)) or solution
    return (yield from finish(solution, budget, 60))


def _may_be_coarse(solution: Solution) -> bool:
    problem = pinn_of(solution)
    time_scales = max(np.ptp(run.times) for run in problem.runs) / problem.setup.time_scale
    return problem.memory < time_scales and problem.fineness < _FINEST and solution.misfit > 10 * ENOUGH
