"""Where a trajectory fit starts: from the derivative fit, or from the best of many draws."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...errors import FitError
from ..estimators.multiple_shooting import GROSS, ShootingProblem
from ..estimators.segments import seeded, smoothed_paths
from ..initial.parameters import perturbed_at_random
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..runtime import Budget, run_to_end
from ..selection.stepwise import reweighted, settle
from ..solvers.levenberg_marquardt import levenberg_marquardt
from ..solvers.parameters import Parameters
from ..solvers.problem import Solution, Steps, solution_at
from ..solvers.space import ParameterSpace
from .continuation import SHORT, USUAL, hidden_start, lengthen, placed, segmented, with_prefilter_below

_ROUNDS, _DRAWS = 4, 4
_MOST_SAMPLES = 150
# How far a draw's scalars may move at first: not far, to any size of the sign that the user wrote, or freely.
_RANGES = (5.0, 1000.0, None)


def best_start(
    setup: Setup,
    initial: Sequence[Parameters],
    runs: Sequence[Run],
    budget: Budget,
    random: np.random.Generator,
) -> Steps[Solution]:
    """The best fit from four of the `initial` parameters, or from random draws if states are hidden."""
    best = None
    for time_scales in () if setup.hidden else (USUAL, SHORT):
        problem = segmented(setup, runs, time_scales)
        starts = [found for parameters in initial if (found := placed(problem, parameters))]
        for start in sorted(starts, key=lambda one: one.normal.cost)[:4]:
            added = 0 if best is None else start.space.size - best.space.size
            # Terms from estimated derivatives are hard to shed, and missing ones easy to add.
            target = (
                np.inf
                if best is None
                else best.break_even(added, min(best.normal.effective_count, _MOST_SAMPLES))
            )
            if best is None or (start.normal.cost < 30 * target and best.normal.correlation > 0.05):
                found = yield from levenberg_marquardt(start, budget, 8, 1.0, target)
                best = found if found.normal.cost < target else best
        if best is not None:
            return reweighted(best)
    return (
        yield from _best_draw(
            setup, min(initial, key=lambda parameters: parameters.model.size), runs, budget.aside(), random
        )
    )


def _best_draw(
    setup: Setup, parameters: Parameters, runs: Sequence[Run], budget: Budget, random: np.random.Generator
) -> Steps[Solution]:
    """Rounds of draws, every other one around the best so far, until only noise is left or nothing improves.

    On short segments the measured states hold the hidden ones on course; on long ones these cannot drift
    between joins. Each suits some systems, so both are tried.
    """
    problems = [
        replace(segmented(setup, runs, time_scales), prefilter_below=0.0) for time_scales in (SHORT, np.inf)
    ]
    best, idle = None, 0
    for count in range(_ROUNDS):
        idle += 1
        for problem, factor in product(problems, _RANGES):
            centre, width = (best.parameters, 0.5) if best and count % 2 else (parameters, 1.0)
            draws = _draws(problem, centre, width, factor, random, budget)
            if (draw := min(draws, key=lambda one: one.normal.cost, default=None)) is None:
                continue
            found = run_to_end(levenberg_marquardt(draw, budget, 20, 1.0))
            if best is None or found.misfit < 1.5 * best.misfit:
                found = replace(found, space=ParameterSpace(setup, parameters.model))
                found = run_to_end(lengthen(run_to_end(settle(found, budget, 25, 1.0)), budget))
            if best is None or _penalised_misfit(found) < 0.99 * _penalised_misfit(best):
                best, idle = found, 0
                yield best.step
            if budget.spent or best.normal.correlation < 0.2 or best.misfit < 1e-4:
                return with_prefilter_below(best, GROSS)
        if best is not None and idle >= 2:
            break
    if best is None:
        raise FitError(
            "No starting values were found from which this skeleton can be simulated. Check its signs, give "
            "a guess such as 'k ~ 3', or keep a leading factor from zero: 'm > 0', 'f2 is positive'."
        )
    return with_prefilter_below(best, GROSS)


def _draws(
    problem: ShootingProblem,
    centre: Parameters,
    width: float,
    factor: float | None,
    random: np.random.Generator,
    budget: Budget,
) -> Iterator[Solution]:
    """Each trained for a few steps."""
    setup = problem.setup
    paths_known, hidden = smoothed_paths(setup), centre.nodes[0] if len(centre.nodes) else hidden_start(setup)
    for count in range(_DRAWS):
        scatter = width * (count > 0 or factor != _RANGES[0])
        parameters, start = (
            perturbed_at_random(setup, centre, random, scatter),
            hidden * 10 ** (scatter * random.uniform(-1, 1, len(hidden))),
        )
        space = ParameterSpace(setup, parameters.model)
        if factor:
            space.keep_near(parameters, factor)
        found = solution_at(problem, seeded(problem, parameters, paths_known, start), space)
        if found is not None:
            yield run_to_end(levenberg_marquardt(found, budget, 5, 1.0))
            if budget.spent:
                return


def _penalised_misfit(solution: Solution) -> float:
    """The misfit times the root of the number of segments, since each fresh start lowers it."""
    return solution.misfit * len(solution.parameters.nodes) ** 0.5
