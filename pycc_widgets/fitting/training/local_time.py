"""A fit on a clock that starts with the data, handed back in the terms of the skeleton as it is written."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...errors import FitError
from ..estimators.equation_error import EquationErrorProblem
from ..noise.model import RESOLUTION
from ..prepare.setup import Setup
from ..prepare.time_origin import TimeShift, time_shift
from ..runtime import relayed
from ..solvers.parameters import Parameters
from ..solvers.perturbations import Grids
from ..solvers.problem import NormalEquations, Problem, Solution, Step, Steps, solution_at
from ..solvers.space import ParameterSpace

# The same model has the same misfit, to within this factor.
_ROUNDING = 1.01
# A scalar that is carried to a distant zero varies more, so its size grows by this much a length of record.
_LEVERAGE = 0.1
# From so many lengths of the record, rounding begins to show in the error bars of a polynomial in t.
_DISTANT = 10.0


def in_local_time(
    setup: Setup, fit: Callable[[Setup, Callable[[Parameters], Parameters]], Steps[Solution]]
) -> Steps[Solution]:
    """`fit` is given a set-up, and what turns its parameters into those of the skeleton as written."""
    if (shift := time_shift(setup)) is None:
        return (yield from fit(setup, replace))

    def shown(step: Step) -> Step | None:
        parameters = _as_written(shift, step.parameters)
        problem = step.problem and _problem_as_written(shift, step.problem, parameters)
        is_finite = np.isfinite(parameters.weights).all()
        return replace(step, parameters=parameters, problem=problem) if is_finite else None

    local = yield from relayed(fit(shift.local_setup(), partial(_as_written, shift)), shown)
    parameters = _as_written(shift, local.parameters)
    found = solution_at(_problem_as_written(shift, local.problem, parameters), parameters)
    if found is not None and found.misfit < _ROUNDING * local.misfit + RESOLUTION:
        return replace(found, converged=local.converged)
    admitted = ParameterSpace(setup, parameters.model).admit(parameters)
    if admitted and not np.allclose(admitted.weights, parameters.weights, 1e-12, 0, equal_nan=True):
        return (yield from fit(setup, replace))  # the hypotheses rule out the local answer
    raise FitError(
        f"t begins at {shift.origin:.12g}, so far from zero that {', '.join(sorted(shift.moved))} would need "
        f"more digits than a number has. Write (t - {shift.origin:.12g}) in place of t."
    )


def locally_linearised(solution: Solution, grids: Grids) -> tuple[NormalEquations, np.ndarray] | None:
    """The normal equations on the local clock, and the Jacobian of their vector in the solution's own.

    On a distant clock, rounding leaves nothing of the information in a trend. None on any other.
    """
    parameters, setup, space = solution.parameters, solution.problem.setup, solution.space
    model, shift = parameters.model, time_shift(setup)
    if shift is None or shift.distance < _DISTANT or model.system != setup.system:
        return None
    if setup.assumed.varying and not shift.moved <= setup.assumed.varying:
        return None
    weights, jacobian, count = parameters.weights.copy(), np.eye(space.size), len(model.scalars)
    for variant, places in zip(weights, space.index[:, :count], strict=True):
        written = dict(zip(model.scalars, variant, strict=False))
        if (slopes := shift.slopes(written)) is None:
            return None
        variant[:count], jacobian[np.ix_(places, places)] = list(shift.as_local(written).values()), slopes
    local = shift.local_setup()
    parameters = replace(parameters, model=replace(model, system=local.system), weights=weights)
    normal = _under(solution.problem, local).linearise(parameters, ParameterSpace(local, model), grids)
    return None if normal is None else (normal, jacobian)


def _as_written(shift: TimeShift, local: Parameters) -> Parameters:
    scalars, weights = local.model.scalars, local.weights.copy()
    for variant in weights:
        found = shift.as_written(dict(zip(scalars, variant, strict=False)))
        variant[: len(scalars)] = [found[name] for name in scalars]
    return replace(local, model=replace(local.model, system=shift.setup.system), weights=weights)


def _problem_as_written(shift: TimeShift, local: Problem, parameters: Parameters) -> Problem:
    """It keeps the sizes that were found on the local clock, as far as they still apply."""
    scalars, sizes = parameters.model.scalars, dict(local.setup.sizes)
    for name in shift.moved - shift.instants:
        value = float(np.abs(parameters.weights[:, scalars.index(name)]).max())
        sizes[name] = max(sizes[name], value, _LEVERAGE * shift.distance * sizes[name])
    setup = replace(local.setup, system=shift.setup.system, assumed=shift.setup.assumed, sizes=sizes)
    return _under(local, setup)


def _under(problem: Problem, setup: Setup) -> Problem:
    problem = replace(problem, setup=setup)
    return problem.with_system(setup.system) if isinstance(problem, EquationErrorProblem) else problem
