"""A recording's inputs: their samples, and how they run between them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...data import Recording
from ...errors import DataError
from ...model.system import System
from ...simulation.integrator import Experiment
from ...simulation.signals import choose_hold, from_samples
from ..noise.outliers import wild_samples


@dataclass(frozen=True)
class InputChoices:
    """What a fit learned about its inputs, which overrides their looks but never the user's word.

    `holds` is keyed by an input's name and the hold that its looks suggest. `pulsed` inputs' spikes are real.
    """

    holds: Mapping[tuple[str, str], str] = field(default_factory=dict)
    pulsed: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class InputSamples:
    """`samples` (rows, inputs) is NaN where blank or `spiked`. `looks` are the holds that they suggest."""

    samples: np.ndarray
    spiked: Mapping[str, int]
    looks: Mapping[str, str]
    holds: Mapping[str, str]

    def under(self, recording: Recording, choices: InputChoices) -> "InputSamples":
        """With the holds that the user's word, the findings or else its looks call for."""
        holds = {
            name: recording.hold.get(name, choices.holds.get((name, looks), looks))
            for name, looks in self.looks.items()
        }
        return replace(self, holds=holds)

    def experiment(
        self, system: System, times: np.ndarray, rows: np.ndarray, origin: float | None = None
    ) -> Experiment:
        origin = float(times[rows[0]]) if origin is None else origin
        since = times[rows] - origin
        signals = (
            from_samples(since, samples, self.holds[entry.name], shiftable=entry.delay is not None)
            for entry, samples in zip(system.inputs, self.samples[rows].T, strict=True)
        )
        return Experiment(origin, since, tuple(signals))


def input_samples(system: System, recording: Recording, choices: InputChoices) -> InputSamples:
    samples, spiked, looks = np.empty((len(recording), len(system.inputs))), {}, {}
    for at, entry in enumerate(system.inputs):
        name = entry.name
        if recording.column(name) is None or not np.isfinite(values := recording.values(name)).any():
            raise DataError(
                f"{recording.name} has no values for the input {name}. Add the column (zeros if "
                f"nothing drove this run), or bind it: Recording(data, columns={{{name!r}: ...}})."
            )
        if (
            system.states
            and name not in choices.pulsed
            and (faults := _faults(recording.times, values)).any()
        ):
            values[faults], spiked[name] = np.nan, int(faults.sum())
        samples[:, at] = values
        looks[name] = choose_hold(recording.times, values) if system.states or entry.delay else "previous"
    return InputSamples(samples, spiked, looks, {}).under(recording, choices)


def _faults(times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Spikes on a signal that drives the system anyway. On mere noise, as a hammer's, they are the drive."""
    found = wild_samples(times, values)
    rest = values[~found & np.isfinite(values)]
    rest = rest - rest.mean()
    return found & (rest[1:] @ rest[:-1] > 0.5 * (rest @ rest))
