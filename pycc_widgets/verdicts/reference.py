"""The solution that a fit's error bars are measured from.

Estimated derivatives and trajectory networks have errors that their own residuals don't show. So every fit is
continued to a trajectory fit, and how far that moves it counts as error too.
"""

import threading
from dataclasses import dataclass, replace

import numpy as np

from ..errors import FitError
from ..fitting import (
    FLOOR,
    Budget,
    EquationErrorProblem,
    Fit,
    FitSettings,
    Parameters,
    Problem,
    Setup,
    ShootingProblem,
    Solution,
    Steps,
    begun_like,
    finish,
    fit_of,
    fitted_paths,
    levenberg_marquardt,
    placed,
    run_to_end,
    shoot,
    solution_at,
    train,
)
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
    return _unless_stopped(run_to_end(levenberg_marquardt(start, _budget(stop), steps, 0.1)), stop)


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
    return train(setup.system, assumed, setup.recordings, settings, stop)


def direct_fit(fit: Fit, stop: threading.Event) -> Fit:
    """The fit itself, or its continuation."""
    setup, parameters = fit.setup, (fit.solution or fit).parameters
    if is_direct(fit):
        return fit
    if parameters.model.is_large:
        found = run_to_end(without_layers(setup, FitSettings(), stop)).solution
    elif setup.system.states:
        start, random = Parameters(parameters.model, parameters.weights), np.random.default_rng(0)
        found = run_to_end(shoot(setup, [start], _budget(stop), random))
    elif found := solution_at(EquationErrorProblem.of(setup, parameters), parameters):
        found = run_to_end(finish(found, _budget(stop), 60))
    if found is None:
        raise FitError("The model cannot be evaluated on its data.")
    return fit_of(_unless_stopped(found, stop), _budget(stop))


def reference_of(solution: Solution, stop: threading.Event) -> Reference:
    weighting = weighting_of(solution)
    start = solution_at(weighting.problem, solution.parameters, solution.space)
    if start is None:
        raise FitError("The model cannot be evaluated on its data.")
    best = optimised(start, stop)
    return Reference(weighting, best, best.problem.arguments(best.parameters))


def moved(solution: Solution, onto: Solution, parameters: Parameters | None = None) -> Solution | None:
    """One model, or `parameters` under its hypotheses, on the samples, segments and weighting of another."""
    parameters = parameters or solution.parameters
    own, seen = solution.problem.setup, onto.problem.setup.observations
    setup = replace(own, observations=replace(seen, runs=tuple(begun_like(r, own.runs) for r in seen.runs)))
    problem: Problem = replace(onto.problem, setup=setup)
    if isinstance(problem, ShootingProblem):
        runs = tuple(begun_like(run, own.runs) for run in problem.runs)
        added = (len(new.rows) - len(old.rows) for new, old in zip(runs, problem.runs, strict=True))
        cuts = tuple(np.append(0, cut[1:] + by) for cut, by in zip(problem.cuts, added, strict=True))
        problem = replace(problem, runs=runs, cuts=cuts)
        source = solution if isinstance(solution.problem, ShootingProblem) else onto
        assert isinstance(source.problem, ShootingProblem)
        return placed(problem, parameters, fitted_paths(source.problem, source.parameters))
    assert isinstance(problem, EquationErrorProblem)
    fresh = EquationErrorProblem.of(
        setup, parameters
    )  # fixed scalars and runs' own weights are built into it
    sample_weights = np.concatenate([block.sample_weights for block in problem.blocks])
    edges = np.cumsum([len(block.sample_weights) for block in fresh.blocks])
    if edges[-1] != len(sample_weights):
        return None
    parts = zip(fresh.blocks, np.split(sample_weights, edges[:-1]), strict=True)
    blocks = tuple(replace(block, sample_weights=part) for block, part in parts)
    return solution_at(
        replace(problem, relations=fresh.relations, blocks=blocks),
        Parameters(parameters.model, parameters.weights),
    )
