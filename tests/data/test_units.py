"""Runs in different stated units are converted, or refused."""

import numpy as np
import pandas as pd
import pytest

import pycc_widgets as pw
from pycc_widgets.data import Recording, in_common_units, units
from pycc_widgets.errors import DataError

T = np.linspace(0, 8, 60)


def cooling(start):
    return pd.DataFrame({"t (min)": T, "y (K)": 290 + (start - 290) * np.exp(-0.4 * T)})


def in_fahrenheit(table):
    return pd.DataFrame({"Time [s]": 60 * table["t (min)"], "y [°F]": 1.8 * table["y (K)"] - 459.67})


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("mm", "m", (1e-3, 0)),
        ("µs", "ms", (1e-3, 0)),
        ("deg C", "K", (1, 273.15)),
        ("°F", "°C", (5 / 9, -160 / 9)),
        ("°C/min", "K/s", (1 / 60, 0)),
        ("cm s-2", "m/s²", (0.01, 0)),
        ("mg/L", "µg/mL", (1, 0)),
        ("°", "rad", (np.pi / 180, 0)),
        ("rpm", "rad/s", (np.pi / 30, 0)),
        ("Volt", "mV", (1000, 0)),
        ("days", "h", (24, 0)),
    ],
)
def test_conversions(old, new, expected):
    assert units.conversion(old, new) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("old", "new"), [("V", "m"), ("Hz", "rad/s"), ("%", "deg"), ("C", "K"), ("dBm", "W"), ("m^9^9^9", "m")]
)
def test_what_cannot_be_converted(old, new):
    with pytest.raises(DataError):
        units.conversion(old, new)


def test_runs_in_one_unit_need_no_library(monkeypatch):
    monkeypatch.setattr(units, "_parsed", None)
    runs = tuple(Recording(cooling(start).assign(**{"y_ddot (K/min^2)": 0.0})) for start in (300, 350))
    assert in_common_units(runs, ["y''"], strict=True) == runs


def test_training_held_out_and_simulated_runs_share_the_first_ones_units():
    other = in_fahrenheit(cooling(320))
    study = pw.Study("y' = -k*(y - a)", [cooling(350), other], holdout=other)
    for run in (study.data[1], study.holdout[0]):
        np.testing.assert_allclose(run.frame, cooling(320), rtol=1e-12)
        np.testing.assert_allclose(run.times, T, rtol=1e-12)
        assert len(run.notes) == 2 and "converted to K" in run.notes[1]
    assert eval(run.recipe.code(), {"pw": pw, "table": other}).frame.equals(run.frame)
    trial = study.fit()
    assert (trial.scalars["k"].value, trial.scalars["a"].value) == pytest.approx((0.4, 290), rel=1e-4)
    np.testing.assert_allclose(trial.simulate(other).frame["y"], cooling(320)["y (K)"], rtol=1e-4)
    with pytest.raises(DataError, match=r"y is in K in data 1, but in V"):
        trial.simulate(cooling(320).rename(columns={"y (K)": "y (V)"}))


@pytest.mark.parametrize("sigma", [{"y": 0.9}, {"y [°F]": 0.9}, {"y": "dy"}, {"y": "error (°C)"}])
def test_stated_errors_take_the_scale_but_no_offset(sigma):
    table = in_fahrenheit(cooling(320)).assign(**{"dy": 0.9, "error (°C)": 0.5})
    first = Recording(cooling(350).assign(**{"error (K)": 1.0}))
    run = in_common_units([first, Recording(table, sigma=sigma)], ["y'", "y"])[1]
    np.testing.assert_allclose(run.sigma("y"), 0.5)


@pytest.mark.parametrize(("label", "value"), [("x_dot", 3), ("x_dot (mm/ms)", 3), ("x_dot (km/h)", 10.8)])
def test_a_derivative_follows_its_state_and_clock(label, value):
    first = Recording(pd.DataFrame({"t (s)": T, "x (cm)": T}))
    second = Recording(pd.DataFrame({"t (ms)": T, "x (mm)": 3 * T, label: value}))
    runs = in_common_units([first, second], ["x''"])
    np.testing.assert_allclose(runs[1].values("x'"), 300)
    assert in_common_units(runs, ["x''"]) == runs


def test_only_a_column_that_the_skeleton_uses_is_refused():
    runs = [cooling(350).assign(**{"u (V)": T}), cooling(320).assign(**{"u (N)": T})]
    study = pw.Study("y' = -k*(y - a)", runs)
    study.check()
    study.skeleton = "y' = -k*(y - a) + b*u"
    with pytest.raises(DataError, match="do not measure the same thing"):
        study.check()


@pytest.mark.parametrize(("label", "value"), [("dx", 4.0), ("dx (cm)", 0.4), ("dx (%)", 2.0)])
def test_errors_stated_after_a_conversion_are_in_the_signals_unit(label, value):
    run = Recording(pd.DataFrame({"t": T, "x (mm)": 200.0, label: value})).convert("x", "m")
    np.testing.assert_allclose(run.replace(sigma={"x": "dx"}).sigma("x"), 0.004)
    np.testing.assert_allclose(run.compute("s", "x/50").replace(sigma={"x": "s"}).sigma("x"), 0.004)


def test_a_blank_error_costs_no_sample_and_a_misspelt_one_is_named():
    table = pd.DataFrame({"t": [0, 1, 2], "x": [3, 2, 1], "dx": [0.1, np.nan, 0.3]})
    run = Recording(table, sigma={"x": "dx"})
    assert list(run.sigma("x")) == [0.1, 0.3, 0.3] and "row 1" in run.notes[0]
    assert "sigma= names X" in Recording(table, sigma={"X": 0.1}).notes[0]
