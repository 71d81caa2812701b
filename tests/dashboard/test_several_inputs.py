"""Curves of several inputs, and the physics-informed fit."""

import re

import bqplot as bq
import numpy as np
import pandas as pd
import pytest

import pycc_widgets as pw
from pycc_widgets.dashboard.plots import pens
from pycc_widgets.study.request import Request
from tests.dashboard.driver import until


@pytest.fixture
def table():
    a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 400))
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": a + 2 * b})


def test_two_inputs_give_a_heat_map_that_is_faded_away_from_the_data(drive, table):
    user = drive(pw.Study("y = h(a, b)", table[(table.a < 0) | (table.b < 0)]))
    user.click("Train")
    heat = user.figure("b").marks[0]
    low, high = (float(end) for end in re.search(r"h (-[\d.]+) ([\d.]+) faded", user.text).groups())
    truth = np.clip(heat.x + 2 * heat.y[:, None], low, high)
    assert isinstance(heat, bq.HeatMap) and np.allclose(low + (high - low) * heat.color, truth, atol=0.01)
    ((x, y),) = user.traces("b", pens.VEIL)
    veiled = np.sum(x * np.roll(y, -1) - y * np.roll(x, -1)) / 2
    assert veiled == pytest.approx(1, abs=0.35) and high < 2.3 and "One path" not in user.text


def test_an_input_that_does_not_matter_can_be_dropped(drive, table):
    user = drive(pw.Study("y = h(a, b, c)", table))
    user.click("Train")
    assert f"b {user.study.current.curves['h'].importance['b']:.0%}" in user.text
    assert [label for label in user.buttons if label.startswith("Drop")] == ["Drop c"]
    user.click("Drop c")
    assert user.study.current.curves["h"].arguments == ("a", "b") and "Drop c" not in user.buttons


def test_a_physics_informed_fit_shows_its_losses_scalars_trajectory_and_parity(drive):
    user = drive(pw.examples.load("kraichnan_orszag", samples=200))
    user.click("4 Training")
    for label, value in {"Method": "pinn", "Loss weights": "1, 2"}.items():
        user.set(label, value)
    assert "three numbers" in user.errors
    for label, value in {"Loss weights": "1, 2, 1", "Collocation points": "300"}.items():
        user.set(label, value)
    user.click("Train", "Progress")
    trial = user.study.current
    assert (trial.method, trial.settings.loss_weights, trial.settings.collocation) == ("pinn", (1, 2, 1), 300)
    assert len(user.traces("misfit (%)", pens.PARTS)) == 3 and "equations" in user.text
    assert [y[-1] for _, y in user.traces("value", pens.FIT)] == pytest.approx([-2, 0], abs=1e-3)
    for (t, path), name in zip(user.traces("signal", pens.MODEL), ("u1", "u2", "u3"), strict=True):
        assert np.allclose(path, np.interp(t, trial.data[0].times, trial.data[0].values(name)), atol=1e-3)
    assert [np.allclose(*points, atol=0.01) for points in user.traces("the curve", pens.POINTS)] == [True] * 2
    ((_, fit),), ((_, truth),) = user.traces("f2", pens.FIT), user.traces("f2", pens.TRUTH)
    assert np.allclose(fit, truth, atol=0.01) and "One path" in user.text


def test_those_figures_are_live(drive, monkeypatch):
    train = Request.train

    def held_at_the_first_physics_informed_step(request, stop, earlier):
        frames = train(request, stop, earlier)
        while not (frame := next(frames)).moments[-1].parts:
            yield frame
        yield frame
        stop.wait(120)
        return (yield from frames)

    monkeypatch.setattr(Request, "train", held_at_the_first_physics_informed_step)
    user = drive(pw.examples.load("kraichnan_orszag", samples=100))
    user.click("4 Training")
    user.set("Method", "pinn")
    user.click("Train", wait=False)
    until(lambda: "signal" in user.figures and user.traces("misfit (%)", pens.PARTS))
    assert user.traces("signal", pens.MODEL) and user.traces("the curve", pens.POINTS)
    assert user.traces("value", pens.FIT) and not user.study.trials
    user.click("Stop")


def test_an_absent_device_is_named(duffing):
    duffing.set("Device", "xpu")
    duffing.click("Train")
    assert "xpu" in duffing.errors and not duffing.study.trials


def test_a_conservation_law_is_typed_and_reported(drive):
    t = np.linspace(0, 3, 80)
    user = drive(pw.Study("A' = -k*A; B' = m*A", pd.DataFrame({"t": t, "A": np.exp(-t), "B": -np.expm1(-t)})))
    user.set("Any sentence, such as f2(0) = 0", "A + B is conserved")
    user.click("Train", "4 Training")
    assert user.study.current.conserved["A + B is conserved"] < 1e-3
    assert next(note for note in user.study.current.notes if "A + B" in note) in user.text
