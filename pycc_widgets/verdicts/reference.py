"""The solution that a fit's error bars are measured from.

Estimated derivatives and trajectory networks have errors that their own residuals don't show. So every fit is
continued to a trajectory fit, and how far that moves it counts as error too.
"""

import threading
from dataclasses import dataclass, replace

import numpy as np

from ..errors import FitError
from ..fitting.estimators.equation_error import DerivativeProblem
from ..fitting.estimators.multiple_shooting import TrajectoryProblem
from ..fitting.estimators.segments import fitted_guides
from ..fitting.noise.colour import FLOOR
from ..fitting.prepare.setup import Setup
from ..fitting.result import Fit, fit_of
from ..fitting.runtime import Budget, silently
from ..fitting.selection.stepwise import finish
from ..fitting.settings import FitSettings
from ..fitting.solvers.levenberg_marquardt import marquardt
from ..fitting.solvers.parameters import State
from ..fitting.solvers.problem import Problem, Solution, Steps, solution_at
from ..fitting.training.continuation import placed
from ..fitting.training.shooting import shoot
from ..fitting.training.train import train
from .verdict import Stopped
from .weighting import Weighting, weighting_of


@dataclass(frozen=True, eq=False)
class Reference:
    """`solution` is the best under the `weighting`; `arguments` are where it uses each curve."""

    weighting: Weighting
    solution: Solution
    arguments: dict[str, np.ndarray]

    @property
    def is_noiseless(self) -> bool:
        pairs = zip(self.weighting.colours, self.solution.problem.spread, strict=True)
        return self.solution.misfit < 30 * FLOOR and all(c.novelty < 2 * FLOOR * s for c, s in pairs)

    @property
    def is_far_off(self) -> bool:
        """Whether its misfit is gross and no noise, and so could hide anything."""
        wanders = any(c.scatter > 4 * c.novelty and len(c.stages) > 1 for c in self.weighting.colours)
        return self.solution.misfit > (0.1 if wanders else 0.9)


def _budget(stop: threading.Event) -> Budget:
    return Budget(3000, FitSettings.seconds, stop)


def _unless_stopped(solution: Solution, stop: threading.Event) -> Solution:
    if stop.is_set():
        raise Stopped
    return solution


def optimised(start: Solution, stop: threading.Event, steps: int = 15) -> Solution:
    return _unless_stopped(silently(marquardt(start, _budget(stop), steps, 0.1)), stop)


def is_direct(fit: Fit) -> bool:
    """Whether its own residuals are the measurements' errors."""
    if fit.solution is None or fit.method == "pinn":
        return False
    is_exact = fit.misfit < FLOOR and not any(one.differentiated for one in fit.setup.estimates)
    return fit.method == "trajectory" or not fit.setup.system.states or is_exact


def without_layers(setup: Setup, settings: FitSettings, stop: threading.Event) -> Steps[Fit]:
    """A new fit in which ordinary free curves stand in for networks of stated layers."""
    curves = {name: replace(r, form=replace(r.form, layers=())) for name, r in setup.assumed.curves.items()}
    assumed = replace(setup.assumed, curves=curves)
    return train(setup.system, assumed, setup.observations.recordings, settings, stop)


def direct_fit(fit: Fit, stop: threading.Event) -> Fit:
    """The fit itself, or its continuation."""
    setup, state = fit.setup, (fit.solution or fit).state
    if is_direct(fit):
        return fit
    if state.model.is_large:
        found = silently(without_layers(setup, FitSettings(), stop)).solution
    elif setup.system.states:
        start, random = State(state.model, state.weights), np.random.default_rng(0)
        found = silently(shoot(setup, [start], _budget(stop), random))
    elif found := solution_at(DerivativeProblem.of(setup, state), state):
        found = silently(finish(found, _budget(stop), 60))
    if found is None:
        raise FitError("The model cannot be evaluated on its data.")
    return fit_of(_unless_stopped(found, stop), _budget(stop))


def reference_of(solution: Solution, stop: threading.Event) -> Reference:
    weighting = weighting_of(solution)
    start = solution_at(weighting.problem, solution.state, solution.space)
    if start is None:
        raise FitError("The model cannot be evaluated on its data.")
    best = optimised(start, stop)
    return Reference(weighting, best, best.problem.arguments(best.state))


def moved(solution: Solution, onto: Solution, state: State | None = None) -> Solution | None:
    """One model, or `state` under its hypotheses, on the samples, segments and weighting of another."""
    state = state or solution.state
    setup = replace(solution.problem.setup, observations=onto.problem.setup.observations)
    problem: Problem = replace(onto.problem, setup=setup)
    if isinstance(problem, TrajectoryProblem):
        source = solution if isinstance(solution.problem, TrajectoryProblem) else onto
        assert isinstance(source.problem, TrajectoryProblem)
        return placed(problem, state, fitted_guides(source.problem, source.state))
    assert isinstance(problem, DerivativeProblem)
    fresh = DerivativeProblem.of(setup, state)  # fixed scalars and runs' own weights are built into it
    trust = np.concatenate([block.trust for block in problem.blocks])
    edges = np.cumsum([len(block.trust) for block in fresh.blocks])
    if edges[-1] != len(trust):
        return None
    parts = zip(fresh.blocks, np.split(trust, edges[:-1]), strict=True)
    blocks = tuple(replace(block, trust=part) for block, part in parts)
    return solution_at(
        replace(problem, relations=fresh.relations, blocks=blocks), State(state.model, state.weights)
    )
