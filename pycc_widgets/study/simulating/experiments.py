"""Simulating a new experiment from typed times, a start and inputs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...errors import PyccError, TextError
from ...fitting import Fit
from ...model.backends import NUMPY
from ...model.expression import Name, evaluate, unknowns
from ...model.parsing import parse_expression
from ...simulation.integrator import Experiment
from ...simulation.signals import Signal, choose_hold, from_function, from_samples
from .forward import simulate
from .simulation import Simulation

MAX_TIMES = 20_000_000
InputSource = str | float | ArrayLike | Callable[[Any], Any]


def experiment(
    fit: Fit, t: ArrayLike, initial: Mapping[str, float], inputs: Mapping[str, InputSource], solver: str
) -> Simulation:
    system, times = fit.setup.system, _numbers(t, "t")
    if (
        times.ndim != 1
        or not 2 <= len(times) <= MAX_TIMES
        or np.any(np.diff(times) < 0)
        or times[0] == times[-1]
    ):
        raise PyccError(
            f"t must be from 2 to {MAX_TIMES:,} increasing times, such as numpy.linspace(0, 20, 1000)."
        )
    given = _by_name(initial, system.variables, "initial", fit.setup.assumed.starts)
    start = np.array([_numbers(given[key], f"The start of {key}", ()) for key in system.variables])
    sources = _by_name(inputs, system.input_names, "inputs", {})
    typed = _by_name(initial, system.variables, "initial", dict.fromkeys(system.variables))
    stated_times = fit.setup.assumed.stated_times
    begins = {key: stated_times.get(key, times[0]) if typed[key] is None else times[0] for key in typed}
    stops = _from_start(begins, times, sources)
    signals = tuple(signal_of(entry.name, sources[entry.name], stops) for entry in system.inputs)
    weights = fit.parameters.weights.mean(axis=0)
    return simulate(
        fit, weights, Experiment(float(stops[0]), stops - stops[0], signals), times, start, solver
    )


def _from_start(
    begins: Mapping[str, float], times: np.ndarray, sources: Mapping[str, InputSource]
) -> np.ndarray:
    """The times, led by that of the stated start if it is earlier. `begins` has each variable's."""
    elsewhere = {key: time for key, time in begins.items() if time != times[0]}
    if not elsewhere:
        return times
    key, time = next(iter(elsewhere.items()))
    are_inputs_known = all(callable(source) or np.ndim(source) == 0 for source in sources.values())
    if time > times[0] or len(elsewhere) < len(begins) or not are_inputs_known:
        example = ", ".join(f"{name!r}: ..." for name in begins)
        raise PyccError(
            f"{key} is stated at t = {time:g}, but this simulation begins at t = {times[0]:g}. Begin t at "
            f"{time:g}, or give the whole start at {times[0]:g}: initial={{{example}}}."
        )
    return np.append(time, times)


def _numbers(value: Any, what: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    try:
        numbers = np.array(np.nan if np.iscomplexobj(value) else value, float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all() or shape not in (None, numbers.shape):
        raise PyccError(f"{what} must be {'a finite number' if shape == () else 'finite numbers'}; check it.")
    return numbers


def _by_name(
    given: Mapping[str, Any], wanted: tuple[str, ...], keyword: str, defaults: Mapping[str, Any]
) -> dict[str, Any]:
    example = f"{keyword}={{{', '.join(f'{key!r}: ...' for key in wanted)}}}"
    if not isinstance(given, Mapping):
        raise PyccError(f"{keyword} is a dictionary by name: {example}.")
    found = dict(defaults)
    for text, value in given.items():
        name = parse_expression(str(text))
        if not isinstance(name, Name) or name.key not in wanted:
            raise PyccError(f"{text!r} is not among this model's {keyword}. Write {example}.")
        found[name.key] = value
    if missing := [key for key in wanted if key not in found]:
        raise PyccError(f"The simulation needs {', '.join(missing)} too. Write {example}.")
    return found


def signal_of(name: str, source: InputSource, times: np.ndarray) -> Signal:
    if isinstance(source, str):
        source = _formula(source)
    if not callable(source):
        samples = _numbers(source, f"The input {name}")
        if samples.shape not in ((), times.shape):
            raise PyccError(
                f"The input {name} has {samples.size:,} values for {len(times):,} times; give one a time."
            )
        samples = np.broadcast_to(samples, times.shape)
        return from_samples(times - times[0], samples, choose_hold(times, samples))
    function = source

    def sampled(since: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            try:
                found = function(times[0] + since)
            except (TypeError, ValueError):  # written for one time at once
                found = [function(time) for time in (times[0] + since).tolist()]
        values = _numbers(found, f"The input {name} is not a finite number at all times. Its values")
        if values.shape not in ((), since.shape):
            raise PyccError(f"The function for {name} must give one number a time; check it.")
        return values + np.zeros_like(since)

    return from_function(sampled, times - times[0], name, float(np.spacing(np.abs(times).max())))


def _formula(text: str) -> Callable[[np.ndarray], np.ndarray]:
    node = parse_expression(text)
    for part in (part for part in unknowns(node) if part != Name("t")):
        raise TextError(
            f"An input's formula can use t, numbers and functions; replace {part.name}.", text, part.span
        )
    return lambda times: evaluate(node, NUMPY, {"t": times})
