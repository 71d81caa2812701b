"""Setting up the physics-informed problem, and weighing its losses against one another."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.linalg import LinAlgError, cholesky_banded

from ...errors import FitError
from ...model.backends import NUMPY
from ...model.limits import check_count
from ...model.sentences import MAX_WEIGHTS
from ...simulation.integrator import known_along
from ..estimators.pinn.collocation import Layout
from ..estimators.pinn.losses import PinnProblem
from ..estimators.segments import PathEstimate, interpolated
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..runtime import Budget
from ..selection.stepwise import settle
from ..settings import FitSettings
from ..solvers.parameters import Parameters
from ..solvers.problem import Solution, Steps, solution_at

_RUNG = 4.0
# Past this the equations hold so tightly that nothing changes but the rounding.
_MEMORIES = (1e-3, 300.0)


def posed(
    setup: Setup,
    runs: Sequence[Run],
    parameters: Parameters,
    paths_known: Sequence[PathEstimate],
    settings: FitSettings,
    random: np.random.Generator,
    fineness: float = 1.0,
) -> tuple[PinnProblem, Parameters]:
    """The problem, and the state with trajectory networks that follow the guides."""
    system, rows = setup.system, sum(len(run.rows) for run in runs)
    if layers := settings.trajectory_layers:
        size = len(runs) * (sum(map(math.prod, pairwise(layers))) + layers[-1] * len(system.states))
        check_count(size, MAX_WEIGHTS, "The trajectory networks of all runs and states", "weights")
    at, layouts, nodes = [system.variables.index(name) for name, _ in system.states], [], []
    for run in runs:
        count = settings.collocation and max(settings.collocation * len(run.rows) // rows, 1)
        layouts.append(Layout.over(setup, run, settings.trajectory_layers, count, fineness))
        nodes.append(
            layouts[-1].imitating(
                _bridged(interpolated(run, run.rows, paths_known, len(system.variables))[:, at]), random
            )
        )
    needed = sum(len(layout.network.edges) - 1 for layout in layouts)
    if settings.collocation and len(settings.trajectory_layers or ()) == 1 and settings.collocation < needed:
        raise FitError(f"This network needs at least {needed:,} collocation points, or fewer units.")
    spread = setup.observations.spread()
    data, equations, start = settings.loss_weights or (1.0, 1.0, 1 / rows)
    problem = PinnProblem(
        setup,
        spread,
        0.1 * spread,
        tuple(runs),
        tuple(layouts),
        np.ones(len(at)),
        (equations / data) ** 0.5,
        (start * rows / data) ** 0.5,
        fineness,
    )
    parameters = replace(parameters, nodes=np.concatenate(nodes)[:, None])
    return replace(problem, sizes=_residual_sizes(problem, parameters)), parameters


def _bridged(states: np.ndarray) -> np.ndarray:
    rows = np.arange(len(states))
    known = (np.isfinite(column) for column in states.T)
    return np.column_stack(
        [
            np.interp(rows, rows[k], c[k]) if k.any() else 0.0 * rows
            for c, k in zip(states.T, known, strict=True)
        ]
    )


def _residual_sizes(problem: PinnProblem, parameters: Parameters) -> np.ndarray:
    """What each equation is missed by when its highest derivative is off by its usual size."""
    setup, run = problem.setup, problem.runs[0]
    weights = parameters.for_recording(run.recording)
    known, sizes = known_along(parameters.model, weights, run.experiment, problem.paths(parameters)[0]), []
    for (name, order), residual in zip(setup.system.states, setup.system.dynamics, strict=True):
        key, usual = name + "'" * order, setup.state_spreads[setup.system.variables.index(name)]
        usual = usual / setup.time_scale**order
        with np.errstate(all="ignore"):
            before, after = (
                parameters.model.evaluator(NUMPY, known | {key: known[key] + by}, weights)(residual)
                for by in (0, usual)
            )
            sizes.append(np.nanmedian(np.abs(after - before)) or usual)
    return np.array(sizes)


def pinn_of(solution: Solution) -> PinnProblem:
    assert isinstance(solution.problem, PinnProblem)
    return solution.problem


def _implausibility(solution: Solution) -> float:
    """Minus twice the log marginal likelihood, when the equations' residuals are a random disturbance."""
    problem, normal = pinn_of(solution), solution.normal
    assert normal.bands is not None
    try:
        volume = (
            2
            * np.log(
                cholesky_banded(normal.bands * (1 + 1e-13 * np.eye(len(normal.bands), 1)), lower=True)[0]
            ).sum()
        )
    except LinAlgError:
        return np.inf
    units = sum(layout.network.size for layout in problem.layouts) / len(problem.sizes)
    bound = units - len(problem.runs) * np.array([order for _, order in problem.setup.system.states])
    samples = np.isfinite(normal.stacked).sum(axis=0)
    return float(
        (normal.count - len(problem.runs) * len(problem.setup.system.variables))
        * np.log(normal.cost + 1e-300)
        + volume
        + 2 * samples @ np.log(problem.noise)
        - 2 * bound @ np.log(problem.equation_weights)
    )


def balanced(solution: Solution, budget: Budget) -> Steps[Solution]:
    """The equations weigh more, or else less, for as long as that makes the data more likely.

    A true model on noisy data ends with equations that hold tightly; a wrong one leaves them slack.
    """
    for factor in (_RUNG, 1 / _RUNG):
        first = solution
        while (
            not budget.spent and _MEMORIES[0] < (memory := factor * pinn_of(solution).memory) < _MEMORIES[1]
        ):
            rung = solution_at(replace(pinn_of(solution), memory=memory), solution.parameters, solution.space)
            rung = rung and (yield from settle(rung, budget, 8, 1.0))
            # Where the data can't tell, the skeleton is believed.
            if rung is None or _implausibility(rung) > _implausibility(solution) + np.sign(factor - 1) * 10:
                break
            solution = rung
        if solution is not first:
            break
    return solution
