"""Starting values, so that the user needs to give none."""

from dataclasses import replace

import numpy as np

from ...model.expression import Call, degree, names, walk
from ...model.model import Model
from ..prepare.scaling import written_out
from ..prepare.setup import Setup
from ..runtime import Budget, run_to_end
from ..solvers.levenberg_marquardt import levenberg_marquardt
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem, Solution, solution_at
from ..solvers.space import ParameterSpace
from .curves import initial_curve


def initial_parameters(setup: Setup, degree: int = 1, units: int = 0) -> Parameters:
    """Low polynomials for the curves, and each scalar at its guess or its likely size."""
    shapes = [initial_curve(shape, degree, units) for shape in setup.shapes]
    model = Model(setup.system, setup.scalars, tuple(shape for shape, _ in shapes))
    scalars = [
        _inside(setup, name, setup.assumed.guesses.get(name, setup.sizes[name])) for name in model.scalars
    ]
    return Parameters(model, np.tile(np.concatenate([scalars, *(w for _, w in shapes)]), (setup.variants, 1)))


def _inside(setup: Setup, name: str, value: float) -> float:
    low, high = setup.assumed.bounds[name]
    options = (value, -value, (low + high) / 2, low + abs(value), high - abs(value))
    return next((option for option in options if low <= option <= high and np.isfinite(option)), low)


def _nonlinear(setup: Setup) -> list[str]:
    """Scalars that cannot be solved for in one step along with the others."""
    nodes = [written_out(node, setup.assumed.curves) for node in setup.system.expressions]
    delays, linear = setup.system.delay_scalars, list[str]()
    for name in setup.scalars:
        if name not in delays and all(degree(node, [*linear, name]) <= 1 for node in nodes):
            linear.append(name)
    return [name for name in setup.scalars if name not in linear]


def _options(setup: Setup, name: str) -> np.ndarray:
    size, (low, high) = setup.sizes[name], setup.assumed.bounds[name]
    nodes = [written_out(node, setup.assumed.curves) for node in setup.system.expressions]
    waves = [
        part
        for node in nodes
        for part in walk(node)
        if isinstance(part, Call) and part.name in ("sin", "cos")
    ]
    duration = max(float(run.times[-1]) for run in setup.runs)
    options = size * np.concatenate([np.geomspace(0.03, 1000, 13), -np.geomspace(0.1, 10, 5)])
    if name in setup.system.delay_scalars:
        longest = max(duration / 4, setup.time_scale)
        steps = np.linspace(0, longest, int(np.clip(2 * longest / setup.time_scale, 20, 150)))
        options = np.union1d(steps, np.geomspace(setup.time_scale / 30, longest, 25))
    elif inside := [wave for wave in waves if name in [n.key for n in names(wave)]]:
        # A frequency's basin is narrow: neighbours differ by about a radian over the data.
        is_timed = any(n.key == "t" for n in names(*inside))
        top = min(4 * duration / setup.time_scale, 400) if is_timed else 40
        options = size * np.concatenate([[0.1, 0.3], np.arange(0.7, top, 0.7)])
    spread = np.linspace(low, high, 9) if high - low < np.inf else np.zeros(0)
    return np.concatenate([options[(options >= low) & (options <= high)], spread])


def scan_scalars(problem: Problem, parameters: Parameters, budget: Budget) -> list[Solution]:
    """Try each nonlinear scalar across its plausible range, solving for the rest. Best first."""
    setup, nonlinear = problem.setup, _nonlinear(problem.setup)
    unguessed = [name for name in nonlinear if name not in setup.assumed.guesses]
    held = ParameterSpace(
        setup, parameters.model, [parameters.model.scalars.index(name) for name in nonlinear]
    )
    found = [solution] if (solution := solution_at(problem, parameters)) else []
    if found and nonlinear and (start := solution_at(problem, parameters, held)):
        found = [replace(run_to_end(levenberg_marquardt(start, budget.aside(), 3)), space=found[0].space)]
    for name in unguessed * (2 if len(unguessed) > 1 else 1):
        base, tried = found[0].parameters if found else parameters, []
        for value in _options(setup, name):
            weights = base.weights.copy()
            weights[:, parameters.model.scalars.index(name)] = value
            start = None if budget.spent else solution_at(problem, replace(base, weights=weights), held)
            tried += [run_to_end(levenberg_marquardt(start, budget.aside(), 1))] if start else []
        for near in sorted(tried, key=lambda one: one.normal.cost)[:3]:
            freed = solution_at(problem, near.parameters)
            found += [run_to_end(levenberg_marquardt(freed, budget.aside(), 15))] if freed else []
        found.sort(key=lambda one: one.normal.cost)
    return found


def at_guesses(setup: Setup, parameters: Parameters) -> Parameters:
    """The parameters with the user's guesses put back."""
    weights = parameters.weights.copy()
    for at, name in enumerate(parameters.model.scalars):
        if name in setup.assumed.guesses:
            weights[:, at] = _inside(setup, name, setup.assumed.guesses[name])
    return replace(parameters, weights=weights)


def perturbed_at_random(
    setup: Setup, parameters: Parameters, random: np.random.Generator, width: float
) -> Parameters:
    """With unguessed scalars and curves' amplitudes scaled log-uniformly, by up to `width` decades."""
    weights = parameters.weights.copy()
    for at, name in enumerate(parameters.model.scalars):
        if name not in setup.assumed.guesses:
            weights[:, at] = _inside(setup, name, weights[0, at] * 10 ** (width * random.uniform(-1, 1)))
    for name, shape in parameters.model.named.items():
        if shape.family is not None:
            weights[:, parameters.model.slots[name][shape.family.amplitudes]] *= 10 ** (
                width * random.uniform(-1, 1)
            )
    return replace(parameters, weights=weights)
