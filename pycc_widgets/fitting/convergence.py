"""Whether the place where an optimiser came to rest is an answer, and what its misfit describes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..model.syntax.expression import to_text
from ..simulation.integrator import known_along
from .estimators.free_run import SENSITIVE, free_run_error, growth, join_gap, output_error
from .estimators.multiple_shooting import GROSS, ShootingProblem
from .noise.model import INTERPOLATION, RESOLUTION
from .notes import Note, OutsideDomain, RanOff, SegmentForecasts, UnjoinedSegments, WorseThanConstant
from .prepare.domain import radicands, values_of
from .prepare.scaling import written_out
from .runtime import Budget, run_to_end
from .solvers.levenberg_marquardt import levenberg_marquardt
from .solvers.problem import Solution, solution_at
from .solvers.space import ParameterSpace

# A true model of pure noise can lose this much deviance to the mean, which is fitted to that noise.
_CHANCE = 10.0
# A free run whose error is within this factor of the segments' follows the same path.
_SAME_PATH = 1.5
# Two unrelated paths on one attractor differ by √2 spreads; a run that strays further has left it.
_ON_ATTRACTOR = 2.5
# Segments join if they jump by less than this share of the misfit; in chaos, of a state's spread.
_TIGHT, _WIDEST_GAP = 0.1, 0.2
# Only an unknown that is so many times its likely size is suspected; it is then tried so much further out.
_FAR, _FURTHER = 30.0, 10.0
_MOST_SUSPECTS = 3
# A smaller change of chi-square is no rise.
_LEVEL = 0.01


def diagnosed(solution: Solution, budget: Budget) -> tuple[Note, ...]:
    """The warnings among these notes say why the fit has not converged, though its steps may have ended."""
    if budget.stopped:
        return ()
    problem, found = solution.problem, list[Note]()
    if problem.fits_measurements:
        error = output_error(problem, problem.predictions(solution.parameters))
        if np.isfinite(error) and error**2 > 1 + _CHANCE / solution.normal.count:
            return (WorseThanConstant(error),)
        if isinstance(problem, ShootingProblem) and not problem.whitening.gains:
            found += _of_segments(solution, error)
    if solution.misfit > GROSS:
        found += _outside_domain(solution)
    return (*found, *(_ran_off(solution, budget.aside()) if solution.converged else ()))


def _of_segments(solution: Solution, error: float) -> Iterator[Note]:
    """Segments may stand apart from a free run only if they join, as a true model's do."""
    runs, segments = solution.problem.runs, len(solution.parameters.nodes)
    if segments == len(runs) or (free := free_run_error(solution)) < _SAME_PATH * error + INTERPOLATION:
        return
    gap, is_sensitive = join_gap(solution), growth(solution) > SENSITIVE
    is_chaotic = is_sensitive and free < _ON_ATTRACTOR
    if gap < (_WIDEST_GAP if is_chaotic else _TIGHT * error + RESOLUTION):
        yield SegmentForecasts(float(sum(np.ptp(run.times) for run in runs) / segments), is_sensitive)
    else:
        yield UnjoinedSegments(gap, free)


def _outside_domain(solution: Solution) -> Iterator[OutsideDomain]:
    """A root of a negative number is taken as zero and has no slope, so an optimiser comes to rest there."""
    setup, parameters = solution.problem.setup, solution.parameters
    nodes = (*setup.system.dynamics, *(node for _, node in setup.system.outputs))
    roots = radicands([written_out(node, setup.assumed.curves) for node in nodes])
    for run, path in solution.problem.trajectories(parameters) if roots else ():
        weights = parameters.for_recording(run.recording)
        known = known_along(parameters.model, weights, run.experiment, path)
        known |= dict(zip(parameters.model.scalars, weights, strict=False))
        bases = {root: values_of(base, known) for root, base in roots.items()}
        roots = {root: roots[root] for root, base in bases.items() if base is not None and (base < 0).all()}
    return (OutsideDomain(to_text(root)) for root in roots)


def _ran_off(solution: Solution, budget: Budget) -> Iterator[RanOff]:
    """Scalars whose profile of the cost is level or falls outwards, but rises towards their likely size."""
    setup, scalars = solution.problem.setup, solution.parameters.model.scalars
    values = np.abs(solution.parameters.weights[:, : len(scalars)]).max(axis=0)
    excess = {at: values[at] / setup.sizes[name] for at, name in enumerate(scalars)}
    far = sorted((at for at in excess if excess[at] > _FAR), key=excess.__getitem__, reverse=True)
    level = _LEVEL * solution.normal.cost / solution.normal.effective_count
    for at in far[:_MOST_SUSPECTS]:
        further = _FURTHER * solution.parameters.weights[:, at]
        low, high = setup.assumed.bounds[scalars[at]]
        if low <= further.min() and further.max() <= high:
            outer = _profile(solution, at, far, _FURTHER, budget)
            if outer < solution.normal.cost + level < _profile(solution, at, far, 1 / excess[at], budget):
                yield RanOff(scalars[at], float(solution.parameters.weights[0, at]))


def _profile(solution: Solution, at: int, partners: list[int], factor: float, budget: Budget) -> float:
    """The least cost with one scalar multiplied by `factor`. Its `partners` may start out multiplied too."""
    space, starts = ParameterSpace(solution.problem.setup, solution.parameters.model, [at]), []
    for moved in {(at,), tuple(partners)}:
        weights = solution.parameters.weights.copy()
        weights[:, moved] *= factor
        starts.append(solution_at(solution.problem, replace(solution.parameters, weights=weights), space))
    start = min(filter(None, starts), key=lambda one: one.normal.cost, default=None)
    if start is None:
        return np.inf
    return run_to_end(levenberg_marquardt(start, budget, 4, _LEVEL, solution.normal.cost)).normal.cost
