"""One start of a multistart: the best of a few random draws, taken down to its minimum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..estimators.multiple_shooting import ShootingProblem
from ..estimators.segments import seeded, smoothed_paths
from ..initial.draws import drawn, enriched, logarithmic
from ..minima import EndPoint
from ..prepare.setup import Setup
from ..runtime import Budget, run_to_end
from ..selection.stepwise import settle
from ..solvers.levenberg_marquardt import levenberg_marquardt
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem, Solution, solution_at
from ..solvers.space import ParameterSpace
from .continuation import hidden_start, lengthen

# So many draws are evaluated, and so many of the best get a few steps each, before one is chosen.
_DRAWS, _TRAINED = 5, 2
# Joining segments only raises the misfit, so a start that is this far above the best before that is given up.
_HOPELESS = 1.5
# The first starts keep the user's guesses. Later ones scatter about them.
_GUIDED = 3


@dataclass(frozen=True)
class _Recipe:
    """Draws lie within `width` decades of the likely values, or of the best fit so far if `is_local`.

    They are fitted on segments of the length at place `segments`, with each scalar kept within `factor`
    of its draw at first. `flipped` is the chance that a scalar changes its sign, and `redrawn` that it is
    drawn afresh, which brings back one that has run off. The best of several draws tends to be one at which
    the model does little, so unless it `is_screened` the first will do.
    """

    segments: int
    width: float
    factor: float | None
    is_local: bool = False
    flipped: float = 0.0
    redrawn: float = 0.0
    is_logarithmic: bool = True
    is_screened: bool = True


# On short segments the measured states hold the hidden ones on course; on long ones these cannot drift
# between joins. Each suits some systems, as do narrow and wide ranges, so the starts take them in turn.
_RECIPES = (
    _Recipe(0, 1.0, 5.0),
    _Recipe(-1, 1.0, 1000.0),
    _Recipe(0, 1.0, None, is_logarithmic=False),
    _Recipe(-1, 2.0, 30.0),
    _Recipe(1, 1.0, 5.0),
    _Recipe(0, 2.0, 1000.0, is_screened=False),
    _Recipe(-1, 0.5, None, is_local=True),
    _Recipe(-1, 2.0, 30.0, is_screened=False),
    _Recipe(0, 1.0, None, flipped=0.3, is_logarithmic=False),
    _Recipe(-1, 0.1, 1000.0, is_local=True, redrawn=0.4, is_screened=False),
    _Recipe(0, 2.0, 30.0, is_screened=False),
)


@dataclass(frozen=True, eq=False)
class Landscape:
    """What is searched: `problems` on ever longer segments, from draws about `centre`.

    With several problems, each start's segments are joined as far as they can be. That makes them comparable.
    """

    problems: Sequence[Problem]
    centre: Parameters
    seed: int

    @property
    def setup(self) -> Setup:
        return self.problems[0].setup

    @cached_property
    def _unguided(self) -> Setup:
        return replace(self.setup, assumed=replace(self.setup.assumed, guesses={}))

    def end_point(self, index: int, best: EndPoint | None, budget: Budget) -> EndPoint | None:
        """Where the start with this number ends; None if it cannot be evaluated, or is given up."""
        found = self._descended(index, best, budget)
        is_cut_short = budget.used >= budget.limit and best and found and found.level > best.level
        return None if is_cut_short else found

    def _descended(self, index: int, best: EndPoint | None, budget: Budget) -> EndPoint | None:
        recipe = _RECIPES[index % len(_RECIPES)]
        draws = sorted(self._draws(index, recipe, best, budget), key=_cost)[:_TRAINED]
        if not draws:
            return None
        found = min((run_to_end(levenberg_marquardt(draw, budget, 5, 1.0)) for draw in draws), key=_cost)
        found = run_to_end(levenberg_marquardt(found, budget, 20, 1.0))
        found = solution_at(found.problem, enriched(found.parameters)) or replace(
            found, space=ParameterSpace(self.setup, found.parameters.model)
        )
        found = run_to_end(settle(found, budget, 30, 0.1))
        if len(self.problems) == 1:
            return EndPoint(found)
        is_cut = len(found.parameters.nodes) > len(found.problem.runs)
        if best and is_cut and found.misfit > _HOPELESS * best.solution.misfit:
            return None
        return EndPoint(run_to_end(lengthen(found, budget)))

    def _draws(self, index: int, recipe: _Recipe, best: EndPoint | None, budget: Budget) -> list[Solution]:
        random, setup, found = np.random.default_rng([self.seed, index]), self.setup, list[Solution]()
        problem = replace(self.problems[recipe.segments % len(self.problems)])  # no cache is shared
        centre, hidden = self.centre, hidden_start(setup)
        if recipe.is_local and best:
            centre = best.solution.parameters
            hidden = centre.nodes[0] if len(centre.nodes) else hidden
        elif recipe.is_logarithmic and setup.hidden:
            centre = logarithmic(centre)
        for count in range(_DRAWS):
            if (budget.spent and (found or index)) or (found and not recipe.is_screened):
                break
            width = recipe.width * bool(index or count)
            parameters = drawn(
                setup if index < _GUIDED else self._unguided, centre, random, width, recipe.flipped
            )
            if recipe.redrawn:
                chosen = np.flatnonzero(random.random(len(setup.scalars)) < recipe.redrawn)
                parameters.weights[:, chosen] = drawn(self._unguided, self.centre, random, 1.0).weights[
                    :, chosen
                ]
            space = ParameterSpace(setup, parameters.model)
            if recipe.factor:
                space.keep_near(parameters, recipe.factor)
            if isinstance(problem, ShootingProblem):
                start = hidden * 10 ** (min(width, 1) * random.uniform(-1, 1, len(hidden)))
                parameters = seeded(problem, parameters, smoothed_paths(setup), start)
            budget.used += 1
            found += filter(None, [solution_at(problem, parameters, space)])
        return found


def _cost(solution: Solution) -> float:
    return solution.normal.cost
