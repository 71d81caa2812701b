"""The least-squares problem at which a fit ended. A reopened fit evaluates it again, without a step.

Everything is checked on loading, but built on first use, since building loads PyTorch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...fitting import Fit
from . import layout
from .members import Packer, Unpacker, require
from .models import ShapeList

if TYPE_CHECKING:
    from ...fitting import Problem, Solution

Builder = Callable[[], "Problem"]


def pack_problem(solution: "Solution", shapes: ShapeList, packer: Packer) -> layout.AnyProblem:
    problem: Any = solution.problem
    model = shapes.model(solution.parameters.model)
    shared = (model, solution.converged, problem.spread, problem.noise, problem.strictness)
    if problem.method == "derivative":
        return layout.Derivative(*shared, problem.most_rows)
    if problem.method == "trajectory":
        cuts = [packer.array(each) for each in problem.cuts]
        return layout.Trajectory(
            *shared, cuts, problem.continuity, problem.tolerance, problem.colours, problem.most_disturbance
        )
    networks = [
        layout.Network(
            packer.array(each.network.knots),
            each.network.degree,
            each.levels,
            each.spreads,
            packer.array(each.points),
            packer.array(each.shares),
        )
        for each in problem.layouts
    ]
    return layout.Pinn(
        *shared, networks, problem.sizes, problem.horizon, problem.start_weight, problem.fineness
    )


def unpack_problem(stored: layout.AnyProblem, unpacker: Unpacker, fit: Fit) -> Builder:
    """`fit` has no solution."""
    system, channels = fit.setup.system, fit.setup.channels
    shared = {
        "spread": np.array(stored.spread),
        "noise": np.array(stored.noise),
        "strictness": stored.strictness,
    }
    if isinstance(stored, layout.Derivative):
        count = len(system.dynamics) + sum(name in channels for name, _ in system.outputs)
        require(len(stored.spread) == len(stored.noise) == count, "the weighting does not suit the equations")
        return lambda: _derivative(stored, fit, shared)
    require(system.states and len(stored.spread) == len(stored.noise) == len(channels), "a bad weighting")
    shared |= {"setup": fit.setup, "runs": fit.runs}
    if isinstance(stored, layout.Trajectory):
        return _trajectory(stored, unpacker, fit, shared)
    return _pinn(stored, unpacker, fit, shared)


def _derivative(stored: layout.Derivative, fit: Fit, shared: dict[str, Any]) -> "Problem":
    from ...fitting import EquationErrorProblem

    return replace(EquationErrorProblem.of(fit.setup, fit.parameters, stored.most_rows), **shared)


def _trajectory(stored: layout.Trajectory, unpacker: Unpacker, fit: Fit, shared: dict[str, Any]) -> Builder:
    cuts = tuple(unpacker.array(name, None, kinds="i") for name in stored.cuts)
    for starts, run in zip(cuts, fit.runs, strict=True):
        require(starts[0] == 0 and (np.diff(starts, append=len(run.rows)) > 0).all(), "a bad segment")
    count = len(fit.setup.system.variables)
    is_whole = len(stored.continuity) == count and len(stored.colours) in (0, len(stored.noise))
    require(is_whole and fit.parameters.nodes.shape == (sum(map(len, cuts)), count), "a segment has no start")

    def build() -> "Problem":
        from ...fitting import ShootingProblem

        return ShootingProblem(
            cuts=cuts,
            continuity=np.array(stored.continuity),
            tolerance=stored.tolerance,
            colours=stored.colours,
            most_disturbance=stored.most_disturbance,
            **shared,
        )

    return build


def _pinn(stored: layout.Pinn, unpacker: Unpacker, fit: Fit, shared: dict[str, Any]) -> Builder:
    states, parts, units = fit.setup.system.states, [], 0
    for each, run in zip(stored.networks, fit.runs, strict=True):
        knots, points = unpacker.array(each.knots, None), unpacker.array(each.points, None)
        scaling = np.array([each.levels, each.spreads]).reshape(2, len(states))
        parts.append(
            (knots, each.degree, (*scaling, run.times, points, unpacker.array(each.shares, len(points))))
        )
        units += len(knots) - each.degree - 1
    require(
        len(stored.sizes) == len(states) and fit.parameters.nodes.shape == (units * len(states), 1),
        "a bad network",
    )

    def build() -> "Problem":
        from ...fitting import Layout, LocalNetwork, PinnProblem

        return PinnProblem(
            layouts=tuple(
                Layout(LocalNetwork(k, degree, len(states)), states, *rest) for k, degree, rest in parts
            ),
            sizes=np.array(stored.sizes),
            horizon=stored.memory,
            start_weight=stored.start_weight,
            fineness=stored.fineness,
            **shared,
        )

    return build
