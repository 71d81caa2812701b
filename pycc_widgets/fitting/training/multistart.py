"""Where a trajectory fit starts: from the derivative fit, or from the best of many draws."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...errors import FitError
from ..estimators.multiple_shooting import GROSS, TrajectoryProblem
from ..estimators.segments import estimated_guides, seeded
from ..initial.parameters import drawn
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..runtime import Budget, silently
from ..selection.stepwise import price, reweighted, settle
from ..solvers.levenberg_marquardt import marquardt
from ..solvers.parameters import State
from ..solvers.problem import Solution, Steps, solution_at
from ..solvers.space import Space
from .continuation import SHORT, USUAL, hidden_start, lengthen, placed, segmented, whitening_below

_ROUNDS, _DRAWS = 4, 4
_EVIDENCE = 150
# How far a draw's scalars may move at first: not far, to any size of the sign that the user wrote, or freely.
_LEEWAYS = (5.0, 1000.0, None)


def best_start(
    setup: Setup, states: Sequence[State], runs: Sequence[Run], budget: Budget, random: np.random.Generator
) -> Steps[Solution]:
    """The best of the four most promising states; with hidden states or none that runs, the best draw."""
    best = None
    for paces in () if setup.hidden else (USUAL, SHORT):
        problem = segmented(setup, runs, paces)
        starts = [found for state in states if (found := placed(problem, state))]
        for start in sorted(starts, key=lambda one: one.normal.cost)[:4]:
            added = 0 if best is None else start.space.size - best.space.size
            # Terms from estimated derivatives are hard to shed, and missing ones easy to add.
            target = np.inf if best is None else price(best, added, min(best.normal.independent, _EVIDENCE))
            if best is None or (start.normal.cost < 30 * target and best.normal.correlation > 0.05):
                found = yield from marquardt(start, budget, 8, 1.0, target)
                best = found if found.normal.cost < target else best
        if best is not None:
            return reweighted(best)
    return (
        yield from _best_draw(
            setup, min(states, key=lambda state: state.model.size), runs, budget.aside(), random
        )
    )


def _best_draw(
    setup: Setup, state: State, runs: Sequence[Run], budget: Budget, random: np.random.Generator
) -> Steps[Solution]:
    """Rounds of draws, every other one around the best so far, until only noise is left or nothing improves.

    On short segments the measured states hold the hidden ones on course; on long ones these cannot drift
    between joins. Each suits some systems, so both are tried.
    """
    problems = [replace(segmented(setup, runs, paces), most_disturbance=0.0) for paces in (SHORT, np.inf)]
    best, idle = None, 0
    for count in range(_ROUNDS):
        idle += 1
        for problem, leeway in product(problems, _LEEWAYS):
            centre, width = (best.state, 0.5) if best and count % 2 else (state, 1.0)
            draws = _draws(problem, centre, width, leeway, random, budget)
            if (draw := min(draws, key=lambda one: one.normal.cost, default=None)) is None:
                continue
            found = silently(marquardt(draw, budget, 20, 1.0))
            if best is None or found.misfit < 1.5 * best.misfit:
                found = replace(found, space=Space(setup, state.model))
                found = silently(lengthen(silently(settle(found, budget, 25, 1.0)), budget))
            if best is None or _standing(found) < 0.99 * _standing(best):
                best, idle = found, 0
                yield best.step
            if budget.spent or best.normal.correlation < 0.2 or best.misfit < 1e-4:
                return whitening_below(best, GROSS)
        if best is not None and idle >= 2:
            break
    if best is None:
        raise FitError(
            "No starting values were found from which this skeleton can be simulated. Check its signs, give "
            "a guess such as 'k ~ 3', or keep a leading factor from zero: 'm > 0', 'f2 is positive'."
        )
    return whitening_below(best, GROSS)


def _draws(
    problem: TrajectoryProblem,
    centre: State,
    width: float,
    leeway: float | None,
    random: np.random.Generator,
    budget: Budget,
) -> Iterator[Solution]:
    """Each trained for a few steps."""
    setup = problem.setup
    guides, hidden = estimated_guides(setup), centre.nodes[0] if len(centre.nodes) else hidden_start(setup)
    for count in range(_DRAWS):
        scatter = width * (count > 0 or leeway != _LEEWAYS[0])
        state, start = (
            drawn(setup, centre, random, scatter),
            hidden * 10 ** (scatter * random.uniform(-1, 1, len(hidden))),
        )
        space = Space(setup, state.model)
        if leeway:
            space.keep_near(state, leeway)
        found = solution_at(problem, seeded(problem, state, guides, start), space)
        if found is not None:
            yield silently(marquardt(found, budget, 5, 1.0))
            if budget.spent:
                return


def _standing(solution: Solution) -> float:
    """Each join is a fresh start that flatters the misfit."""
    return solution.misfit * len(solution.state.nodes) ** 0.5
