"""Starting values, so that the user needs to give none."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...model.model import Model
from ..prepare.domain import undefined_share
from ..prepare.setup import Setup
from ..runtime import Budget, run_to_end
from ..solvers.levenberg_marquardt import levenberg_marquardt
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem, Solution, solution_at
from ..solvers.space import ParameterSpace
from .curves import initial_curve

# The factors tried on a scalar whose likely size leaves a logarithm or a root undefined, mildest first.
_RETREATS = (2.0, 0.5, 10.0, 0.1, -1.0, 1e3, 1e-3, -10.0, -1e3)


def initial_parameters(setup: Setup, degree: int = 1, units: int = 0) -> Parameters:
    """Low polynomials for the curves, and each scalar at its guess or its likely size."""
    shapes = [initial_curve(shape, degree, units) for shape in setup.shapes]
    model = Model(setup.system, setup.scalars, tuple(shape for shape, _ in shapes))
    guesses = {n: v for n, v in setup.assumed.guesses.items() if v or n not in setup.roles.divisors}
    likely = {**setup.sizes, **guesses}
    scalars = _defined(setup, {name: _inside(setup, name, likely[name]) for name in model.scalars})
    weights = np.concatenate([list(scalars.values()), *(w for _, w in shapes)])
    return Parameters(model, np.tile(weights, (setup.variants, 1)))


def _defined(setup: Setup, scalars: dict[str, float]) -> dict[str, float]:
    """With unguessed scalars moved until logarithms and roots are defined on as many rows as they can be."""

    def undefined(values: Mapping[str, float]) -> float:
        return undefined_share(setup.expressions, {**setup.series, **values})

    for name in (name for name in scalars if name not in {*setup.assumed.guesses, *setup.roles.linear}):
        if undefined(scalars):
            moved = (scalars | {name: _inside(setup, name, by * scalars[name])} for by in _RETREATS)
            scalars = min(scalars, *moved, key=undefined)
    return scalars


def _inside(setup: Setup, name: str, value: float) -> float:
    low, high = setup.assumed.bounds[name]
    options = (value, -value, (low + high) / 2, low + abs(value), high - abs(value))
    return next((option for option in options if low <= option <= high and np.isfinite(option)), low)


def _with_scalars(setup: Setup, parameters: Parameters, changes: Mapping[str, float]) -> Parameters:
    """With new values. Where an exponent changes a term's size, as E does in A*exp(-E/T), others make up."""
    weights, scalars = parameters.weights.copy(), parameters.model.scalars
    if setup.roles.exponents.intersection(changes):
        exponents = {name: weights[0, at] for at, name in enumerate(scalars) if name in setup.roles.exponents}
        before, after = (setup.sizes_given(values) for values in (exponents, {**exponents, **changes}))
        weights[:, : len(scalars)] *= [after[name] / before[name] for name in scalars]
    for name, value in changes.items():
        weights[:, scalars.index(name)] = value
    return replace(parameters, weights=weights)


def _options(setup: Setup, name: str) -> np.ndarray:
    size, (low, high) = setup.sizes[name], setup.assumed.bounds[name]
    duration = max(float(run.times[-1]) for run in setup.runs)
    options = size * np.concatenate([np.geomspace(0.03, 1000, 13), -np.geomspace(0.1, 10, 5)])
    if name in setup.system.delay_scalars:
        longest = max(duration / 4, setup.time_scale)
        steps = np.linspace(0, longest, int(np.clip(2 * longest / setup.time_scale, 20, 150)))
        options = np.union1d(steps, np.geomspace(setup.time_scale / 30, longest, 25))
    elif name in setup.roles.angles:
        # A frequency's basin is narrow: neighbours differ by about a radian over the data.
        is_timed = name in setup.roles.frequencies
        top = min(4 * duration / setup.time_scale, 400) if is_timed else 40
        options = size * np.concatenate([[0.1, 0.3], np.arange(0.7, top, 0.7)])
    spread = np.linspace(low, high, 9) if high - low < np.inf else np.zeros(0)
    return np.concatenate([options[(options >= low) & (options <= high)], spread])


def scan_scalars(problem: Problem, parameters: Parameters, budget: Budget) -> list[Solution]:
    """Try each nonlinear scalar across its plausible range, solving for the rest. Best first."""
    setup = problem.setup
    nonlinear = [name for name in setup.scalars if name not in setup.roles.linear]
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
            start = (
                None
                if budget.spent
                else solution_at(problem, _with_scalars(setup, base, {name: value}), held)
            )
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
    scalars = parameters.model.scalars
    factors = {n: 10 ** (width * random.uniform(-1, 1)) for n in scalars if n not in setup.assumed.guesses}
    exponents = {
        name: _inside(setup, name, parameters.weights[0, scalars.index(name)] * factors.pop(name))
        for name in sorted(setup.roles.exponents.intersection(factors))
    }
    weights = _with_scalars(setup, parameters, exponents).weights
    for name, factor in factors.items():
        weights[:, scalars.index(name)] = _inside(setup, name, weights[0, scalars.index(name)] * factor)
    for name, shape in parameters.model.named.items():
        if shape.family is not None:
            weights[:, parameters.model.slots[name][shape.family.amplitudes]] *= 10 ** (
                width * random.uniform(-1, 1)
            )
    return replace(parameters, weights=weights)
