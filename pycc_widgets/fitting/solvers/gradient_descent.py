"""First-order training by PyTorch's optimisers: for large networks, and for experts who ask for it."""

from dataclasses import replace

import numpy as np

from ..lazy_torch import torch
from ..runtime import Budget
from .parameters import Parameters
from .problem import Problem, Step, Steps
from .space import ParameterSpace

# L-BFGS takes so many iterations between two reports, and two chances to stop.
_LBFGS_ROUND = 5
# Adam's default rates, in typical scales a step. A network's many weights move together, so more slowly.
_RATE, _NETWORK_RATE = 1e-2, 2e-3
# L-BFGS has stalled if so many evaluations leave more than this share of the cost.
_STALL_WINDOW, _STALL_SHARE = 100, 0.996
# Converged means a misfit below the first, or a last quarter that left more than the second of the cost.
_SMALL_MISFIT, _SETTLED_SHARE = 1e-3, 0.9


def gradient_descent(
    problem: Problem,
    start: Parameters,
    budget: Budget,
    optimizer: str,
    steps: int,
    learning_rate: float | None,
) -> Steps[tuple[Parameters, bool]]:
    """Projected gradient descent on the logarithm of the cost, by Adam, AdamW or L-BFGS.

    Returns the best parameters found, and whether the cost had stopped falling.
    """
    space = ParameterSpace(problem.setup, start.model)
    scales = space.scales(space.vector(start)) if not start.model.is_large else space.scale
    nodes = start.nodes.ravel() if problem.trains_nodes else np.zeros(0)
    point = torch.tensor(np.append(space.vector(start) / scales, nodes), requires_grad=True)
    latest, best, history = start, Step(problem.stage, start, np.inf), [np.inf]

    def evaluate() -> float:
        nonlocal latest, best
        budget.used += 1
        moved, nodes = np.split(point.detach().numpy().copy(), [space.size])
        parameters = replace(latest, nodes=nodes.reshape(start.nodes.shape)) if len(nodes) else latest
        admitted = space.admit(parameters, moved * scales)
        found = None if admitted is None else problem.gradient(admitted, space)
        if found is None:
            point.grad = torch.zeros_like(point)
            history.append(history[-1])
            return 1e3
        latest, best = found.step.parameters, found.step if found.cost < history[-1] else best
        history.append(min(found.cost, history[-1]))
        vector, gradient = space.vector(latest), found.gradient[: space.size] * scales
        gradient[((vector <= space.low) & (gradient > 0)) | ((vector >= space.high) & (gradient < 0))] = 0
        rows = space.conditions.equalities(vector) * scales
        gradient -= rows.T @ np.linalg.lstsq(rows.T, gradient)[0]
        point.grad = torch.from_numpy(np.append(gradient, found.gradient[space.size :]))
        return float(np.log(found.cost + 1e-300))

    is_lbfgs = optimizer == "lbfgs"
    if is_lbfgs:
        solver: torch.optim.Optimizer = torch.optim.LBFGS(
            [point], max_iter=_LBFGS_ROUND, max_eval=25, history_size=30, line_search_fn="strong_wolfe"
        )
    else:
        rate = learning_rate or (_NETWORK_RATE if start.model.is_large or len(nodes) else _RATE)
        solver = (torch.optim.AdamW if optimizer == "adamw" else torch.optim.Adam)([point], lr=rate)
    while len(history) <= steps and not budget.spent:
        if not is_lbfgs:  # the rate fades, so that the last steps settle
            solver.param_groups[0]["lr"] = rate * min(1.0, 2.02 - 2 * len(history) / steps)
        solver.step(evaluate)
        if not is_lbfgs:
            point.data[: space.size].clamp_(*map(torch.from_numpy, (space.low / scales, space.high / scales)))
        yield best
        if is_lbfgs and len(history) > _STALL_WINDOW and history[-1] > _STALL_SHARE * history[-_STALL_WINDOW]:
            break
    return best.parameters, best.misfit < _SMALL_MISFIT or history[-1] > _SETTLED_SHARE * history[
        len(history) * 3 // 4 - 1
    ]
