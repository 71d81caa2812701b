"""The spread of a disturbed model's paths, by seeded Monte Carlo.

A random force is applied as a kick in the middle of each step, and the model is integrated between the kicks
(Strang splitting). A kick's size is that at the state before it (Itô's convention).
Nothing is linearised, so paths may cross a barrier.
"""

from dataclasses import replace

import numpy as np

from ...fitting import Disturbance, Setup
from ...model.model import Model
from ...model.syntax.expression import Call, Name, Node, Number
from ...simulation.compiling import compile_model
from ...simulation.integrator import Accuracy, Experiment, Integrator, Perturbations, delays
from ...simulation.signals import Signal, from_samples
from ..assessment import Assessment
from .bands import LEVEL
from .functionals import of_run
from .simulation import Course, run_of

# As many paths are drawn as this many steps allow, within these limits.
_STEPS, _FEWEST_PATHS, _MOST_PATHS = 1_000_000, 100, 1000
# A step of this share of the fastest time constant makes a linear system's variance 1.5% too small.
_SHORT = 0.3
# A record is cut into at most this many steps for that, and a path ends after this many rows.
_MOST_SUBSTEPS, _MOST_ROWS = 20_000, 200_000
# A force in proportion to its state moves it by about this share in a step at most.
_KICK = 0.1


def path_margins(assessment: Assessment, course: Course) -> np.ndarray:
    """(2, rows reached, signals): from the undisturbed course to the ends of the middle 95% of the paths.

    Noise on an input, and the timing of its steps, count only where it was recorded.
    """
    errors, setup, found = assessment.errors(), assessment.fit.setup, np.zeros((2, *course.values.shape))
    every = assessment.reference().noise.disturbances if errors else ()
    disturbances = [one for one in every if one.kind == "force" or len(course.opening)]
    if errors is None or not disturbances or len(course.values) < 2:
        return found
    parameters, n = errors.posterior.functionals.parameters, len(setup.system.variables)
    model, weights = parameters.model, of_run(parameters.weights, run_of(assessment.fit, course)).mean(axis=0)
    times = course.experiment.times[: min(len(course.values), _MOST_ROWS)]
    experiment, accuracy = replace(course.experiment, times=times), Accuracy(setup.state_sizes, 1e-5)
    knots = (
        signal.knots + lag for signal, lag in zip(experiment.inputs, delays(model, weights), strict=True)
    )
    orders = dict(setup.system.states)
    shares = [one.size for one in disturbances if one.power == 2 and orders[one.names[0]] == 1]
    rate = _fastest_rate(assessment, model, weights, experiment)
    rate = max(rate, _SHORT * (max(shares, default=0.0) / _KICK) ** 2)
    grid = _grid(times, np.concatenate([[], *knots]), rate)
    stops = np.insert(grid, np.arange(1, len(grid)), (grid[1:] + grid[:-1]) / 2)
    rows, random = np.searchsorted(stops, times), np.random.default_rng(0)
    model, forces = _with_levels(model, disturbances, setup)
    sizes, k = np.sqrt(np.diff(grid))[:, None, None] * forces, forces.shape[1]
    signals = [*range(len(model.system.signals))[len(setup.system.signals) :], *range(found.shape[2])]
    start_error = np.zeros((n, n)) if course.start_error is None else course.start_error
    undisturbed = Integrator(model, weights, experiment, accuracy)

    def path(strength: float) -> np.ndarray:
        integrator, kicks = undisturbed, np.zeros((len(stops), n, k))
        kicks[1::2] = strength * sizes * random.standard_normal((len(sizes), 1, k))
        if strength and any(one.kind != "force" for one in disturbances):
            inputs = _drawn_inputs(setup, experiment, disturbances, random)
            integrator = Integrator(model, weights, replace(experiment, inputs=inputs), accuracy)
        start = course.values[0, :n] + strength * start_error @ random.standard_normal(n)
        # At each stop the integrator adds the kicks times the first signals, which are the forces' outputs.
        whole, feedback = np.array([[0, len(stops) - 1]]), (kicks, np.zeros((len(stops), k)))
        budget = 50 * len(stops) + 5000
        values = integrator.run(whole, start[None], signals, budget, stops, feedback=feedback).values[:, k:]
        # One that diverges stays beyond the band, on the side where it left.
        lost = np.copysign(1e30, values[-1] - values[0]) if len(values) else np.nan
        return np.where((rows < len(values))[:, None], values[rows.clip(max=len(values) - 1)], lost)

    count = int(np.clip(_STEPS // len(stops), _FEWEST_PATHS, _MOST_PATHS))
    # The disturbances' own sizes are estimates too.
    strengths = np.sqrt(errors.freedom / random.chisquare(errors.freedom, count))
    with np.errstate(all="ignore"):
        middle = path(0.0)
        paths = np.array([(path(strength) - middle).astype(np.float32) for strength in strengths])
        ends = np.quantile(paths, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="weibull")
    found[:] = np.array([-np.inf, np.inf])[:, None, None]
    found[:, : len(times)] = np.minimum(ends[0], 0), np.maximum(ends[1], 0)
    return found


def _with_levels(model: Model, disturbances: list[Disturbance], setup: Setup) -> tuple[Model, np.ndarray]:
    """The model with a last output for each random force, and the forces' sizes (variables, forces).

    In unit time, a force adds to its variable a standard deviation of its size times its output.
    """
    system, sizes = model.system, []
    outputs: list[tuple[str, Node]] = []
    for force in (one for one in disturbances if one.kind == "force"):
        for moved, level, size in zip(*force.forces(system, setup.state_spreads), strict=True):
            state = Call("abs", (Name(system.variables[level]),))
            outputs.append(
                (f"force {len(outputs)}", (Number(1.0), Call("sqrt", (state,)), state)[force.power])
            )
            sizes.append(size * np.eye(len(system.variables))[moved])
    system = replace(system, outputs=(*system.outputs, *outputs))
    return replace(model, system=system), np.reshape(sizes, (len(sizes), len(system.variables))).T


def _fastest_rate(assessment: Assessment, model: Model, weights: np.ndarray, experiment: Experiment) -> float:
    """The Jacobian's spectral radius, at the ninth decile of the states that the training data visited."""
    system, fit = model.system, assessment.direct()
    states = np.concatenate(fit.paths)[:, : len(system.variables)]
    states = np.nan_to_num(states[:: -(-len(states) // 100)])
    rows = np.linspace(0, len(experiment.times) - 1, len(states)).astype(int)
    compiled, accuracy = compile_model(model, sensitivities=True), Accuracy(fit.setup.state_sizes, 1e-5)
    rates = [system.signals.index(key + "'") for key in system.variables]
    trace = Integrator(model, weights, experiment, accuracy, compiled, Perturbations({})).run(
        np.column_stack([rows, rows]), states, rates, 0
    )
    jacobians = np.nan_to_num(trace.jacobian[..., : len(rates)], posinf=0, neginf=0)
    return float(np.quantile(np.abs(np.linalg.eigvals(jacobians)).max(axis=1), 0.9))


def _grid(times: np.ndarray, knots: np.ndarray, rate: float) -> np.ndarray:
    """The times, the inputs' knots so that no pulse is stepped over, and more where those are far apart."""
    coarse = np.union1d(times, knots[(knots > times[0]) & (knots < times[-1])])
    pieces = np.ceil(np.diff(coarse) * min(rate / _SHORT, _MOST_SUBSTEPS / (np.ptp(coarse) or 1.0)))
    counts = np.append(0, np.cumsum(np.maximum(pieces, 1)))
    return np.interp(np.arange(counts[-1] + 1), counts, coarse)


def _drawn_inputs(
    setup: Setup, experiment: Experiment, disturbances: list[Disturbance], random: np.random.Generator
) -> tuple[Signal, ...]:
    """Inputs that could have given the same samples."""
    inputs, times = list(experiment.inputs), np.unique(experiment.times)
    for one in (one for one in disturbances if one.kind != "force"):
        places = [at for at, entry in enumerate(setup.system.inputs) if entry.name == one.names[0]]
        signal = inputs[places[0]]
        if one.kind == "input":
            noise = one.size * random.standard_normal((len(signal.knots), 1))
            signal = replace(signal, pieces=signal.pieces + noise * np.eye(1, signal.pieces.shape[1]))
        else:
            earlier = random.uniform(size=len(times)) * np.diff(times, prepend=times[0])
            signal = from_samples(times - earlier, signal(times), "previous")
        for at in places:
            inputs[at] = signal
    return tuple(inputs)
