"""The template of each field: its columns by their meaning, and its example's truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pycc_widgets as pw
from tests.systems import curve_error, values

TEMPLATES = pw.Study.templates()


def relabelled(template, noise_db=40):
    """Its example's table under names that say nothing, and the name that each meaning has there."""
    run = pw.examples.load(template.example, noise_db).data[0]
    labels = {meaning: f"channel {at}" for at, meaning in enumerate(template.columns)}
    return run.frame.rename(columns={run.column(template.columns[m]): labels[m] for m in labels}), labels


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_defaults_recover_its_example(name):
    table, columns = relabelled(TEMPLATES[name])
    study, example = pw.Study(data=table), pw.examples.describe(TEMPLATES[name].example)
    study.use_template(name, **columns)
    assert (study.skeleton, study.hypotheses) == (example.skeleton, example.hypotheses)
    trial = study.fit()
    assert trial.status == "converged" and values(trial) == approx(example.scalars, rel=0.05)
    assert all(curve_error(trial.curves[curve], truth) < 0.01 for curve, truth in example.curves.items())


def test_doses_follow_the_closed_form():
    table = pw.examples.describe("tablets").frame()
    since = np.maximum(table["t (h)"].to_numpy()[:, None] - [0, 12, 24], 0)
    each = 1.2 / 30 / 1.05 * (np.exp(-0.15 * since) - np.exp(-1.2 * since))
    assert table["C (mg/L)"].to_numpy() == approx(each @ [400, 200, 200], abs=1e-8)


def test_a_dose_on_every_row_is_given_once():
    table = pw.examples.describe("tablets").frame(40)[:25].assign(**{"Dose (mg)": 400})
    study = pw.Study(data=table)
    study.use_template("dosed compartment")
    trial = study.fit()
    assert "A(0) = Dose" in study.hypotheses and values(trial)["V"] == approx(30, rel=0.03)
    assert ("Dose", "input") in [(role.name, role.kind) for role in study.roles]
    absorption = trial.derive("ka")
    assert abs(absorption.value - 1.2) < 3 * absorption.stderr < 0.1


def test_it_binds_held_out_runs_too_and_is_one_edit():
    table, columns = relabelled(TEMPLATES["battery"])
    study = pw.Study("y' = -tau*y", table, table)
    study.assume("tau = 3")
    study.use_template("battery", **columns)
    assert "tau = 3" not in study.hypotheses and study.holdout[0].column("V") == columns["voltage"]
    study.undo()
    assert (study.skeleton, study.hypotheses, study.data[0].columns) == ("y' = -tau*y", ("tau = 3",), {})


@pytest.mark.parametrize(
    ("name", "columns", "message"),
    [
        ("battery", {}, "holds the current and which the voltage"),
        ("battery", {"current": "channel 0", "volts": "channel 1"}, "It reads: current, voltage"),
        ("battery", {"current": "channel 0", "voltage": "channel 0"}, "a column of their own"),
        ("battery", {"current": "channel 0", "voltage": "t"}, "a column of their own"),
        ("battery", {"current": "channel 0", "voltage": "U"}, "no column named 'U'"),
        ("capacitor", {}, "Choose from: hysteresis"),
    ],
)
def test_it_asks_for_what_it_lacks(name, columns, message):
    study = pw.Study(data=relabelled(TEMPLATES["battery"])[0])
    with pytest.raises(pw.PyccError, match=message):
        study.use_template(name, **columns)
    assert not study.can_undo


def test_samples_given_to_a_simulation_keep_the_stated_hold():
    study = pw.examples.load("heated_room")
    study.data = study.data[0].replace(hold={"P": "previous", "Ta": "previous"})
    trial, t = study.fit(), np.arange(12.0)
    table = pw.Recording(pd.DataFrame({"t": t, "P": np.sqrt(t), "Ta": 5.0, "Ti": 10.0}))
    start = {"Ti": 10, "Tw": 9}
    typed = trial.simulate(t=t, initial=start, inputs={"P": np.sqrt(t), "Ta": 5})
    assert typed.frame["Ti"][1] < 10  # the heater is off until the second sample
    assert typed.frame["Ti"].to_numpy() == approx(trial.simulate(table, initial=start).frame["Ti"], rel=1e-6)
