"""What was settled before training, to and from the file: none of it is decided again on loading."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...fitting import (
    Estimates,
    InputChoices,
    InputSamples,
    Observations,
    Run,
    Setup,
    clock,
    measurements,
    notes,
)
from ...model.assumptions import Assumptions
from ...model.noise import noise_sentences, stated_noise
from ...model.sentences import parse_sentence
from ...model.shape import Shape
from ...model.system import System
from ...simulation.integrator import Experiment
from . import layout
from .members import Packer, Unpacker, require
from .models import ShapeList, pack_rules, unpack_rules
from .recordings import pack_recordings, unpack_recordings


def pack_setup(setup: Setup, shapes: ShapeList, packer: Packer) -> layout.Setup:
    assumed = setup.assumed
    return layout.Setup(
        rules=[pack_rules(record) for record in assumed.curves.values()],
        bounds=dict(assumed.bounds),
        guesses=dict(assumed.guesses),
        starts=dict(assumed.starts),
        varying=sorted(assumed.varying),
        observations=packer.document(setup.observations, _pack_observations),
        estimates=[packer.document(estimates, _pack_estimates) for estimates in setup.estimates],
        sizes=dict(setup.sizes),
        pace=setup.time_scale,
        shapes=shapes.places(setup.shapes),
        conventions=tuple(map(str, setup.conventions)),
        angles=dict(assumed.angles),
        priors=dict(assumed.priors),
        noise=noise_sentences(assumed.noise),
    )


def unpack_setup(stored: layout.Setup, unpacker: Unpacker, system: System, shapes: Sequence[Shape]) -> Setup:
    curves = {rules.curve: unpack_rules(rules, system) for rules in stored.rules}
    varying, noise = frozenset(stored.varying), stated_noise(map(parse_sentence, stored.noise))
    assumed = Assumptions(
        curves, stored.bounds, stored.guesses, stored.starts, varying, stored.angles, stored.priors, noise
    )
    seen = unpacker.document(stored.observations, layout.Observations, _unpack_observations, system)
    estimates = tuple(
        unpacker.document(name, layout.Estimates, _unpack_estimates, len(run.rows))
        for name, run in zip(stored.estimates, seen.runs, strict=True)
    )
    first = tuple(shapes[place] for place in stored.shapes)
    conventions = tuple(map(_convention, stored.conventions))
    setup = Setup(system, assumed, seen, estimates, stored.sizes, stored.pace, first, conventions)
    sized = {*system.variables, *system.highest, *seen.channels, *setup.scalars, *system.curves}
    require(sized <= setup.sizes.keys() and curves.keys() == system.curves.keys(), "a name is missing")
    return setup


def _convention(text: str) -> notes.Convention:
    """Format 1 holds a convention only as its note."""
    found = re.search(r"By convention, (\w+)(?:\((.*)\))? = ([^;]+)(;.*|\.)$", text)
    require(found, "a convention is not understood")
    assert found
    between = re.search(r"move between \w+ and (.*)\. By", text)
    point = tuple(map(float, found[2].split(","))) if found[2] else ()
    partners = tuple(between[1].split(" and ")) if between else ()
    return notes.Convention(
        "constant" if found[4] == "." else "scale", found[1], point, float(found[3]), partners
    )


def pack_run(run: Run, packer: Packer) -> layout.Run:
    arrays = map(packer.array, (run.rows, run.sample_weights, run.input_values))
    return layout.Run(run.recording, run.experiment.origin, *arrays)


def unpack_run(stored: layout.Run, unpacker: Unpacker, system: System, seen: Observations) -> Run:
    """Its inputs are those of the run in `seen` that it is part of, if there is one yet."""
    recording, rows = seen.recordings[stored.recording], unpacker.array(stored.rows, None, kinds="i")
    times = clock(system, recording)
    is_ordered = rows[0] >= 0 and (np.diff(rows) > 0).all() and rows[-1] < len(times)
    require(is_ordered and times[0] <= stored.origin <= times[rows[0]], "a run's rows are out of order")
    owners = [run for run in seen.runs if run.recording == stored.recording and rows[0] in run.rows]
    if owners:
        inputs = owners[0].experiment.inputs
    else:
        stretch = np.append(np.arange(np.searchsorted(times, stored.origin), rows[0]), rows)
        stretch = rows if times[rows[0]] == stored.origin else stretch
        inputs = seen.input_records[stored.recording].experiment(system, times, stretch).inputs
    return Run(
        stored.recording,
        rows,
        Experiment(stored.origin, times[rows] - stored.origin, inputs),
        measurements(recording, seen.channels)[0][rows],
        unpacker.array(stored.trust, len(rows), len(seen.channels)),
        unpacker.array(stored.drive, len(rows), len(inputs)),
    )


def _pack_observations(seen: Observations, packer: Packer) -> layout.Observations:
    return layout.Observations(
        recordings=pack_recordings(seen.recordings, packer),
        channels=seen.channels,
        runs=[pack_run(run, packer) for run in seen.runs],
        drives=[
            layout.Drive(packer.array(d.samples), dict(d.spiked), dict(d.looks), dict(d.holds))  # type: ignore[arg-type]
            for d in seen.input_records
        ],
        chosen_holds=[(*key, hold) for key, hold in seen.choices.holds.items()],  # type: ignore[misc]
        pulsed=sorted(seen.choices.pulsed),
        skipped=seen.skipped,
    )


def _unpack_observations(stored: layout.Observations, unpacker: Unpacker, system: System) -> Observations:
    recordings = unpack_recordings(stored.recordings, unpacker)
    drives = tuple(
        InputSamples(
            unpacker.array(d.samples, len(recording), len(system.inputs)), d.spiked, d.looks, d.holds
        )
        for d, recording in zip(stored.drives, recordings, strict=True)
    )
    holds = {(name, looks): hold for name, looks, hold in stored.chosen_holds}
    findings = InputChoices(holds, frozenset(stored.pulsed))  # type: ignore[arg-type]
    require(stored.runs and set(stored.channels) <= set(system.signals), "a fit's runs are missing")
    seen = Observations(recordings, stored.channels, (), drives, findings, stored.skipped)
    return replace(seen, runs=tuple(unpack_run(run, unpacker, system, seen) for run in stored.runs))


def _pack_estimates(estimates: Estimates, packer: Packer) -> layout.Estimates:
    series = {key: packer.array(values) for key, values in estimates.series.items()}
    return layout.Estimates(series, estimates.differentiated)


def _unpack_estimates(stored: layout.Estimates, unpacker: Unpacker, rows: int) -> Estimates:
    require("t" in stored.series, "a run has no times")
    series = {key: unpacker.array(name, rows) for key, name in stored.series.items()}
    return Estimates(series, stored.differentiated)
