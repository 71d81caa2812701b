import threading

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.fitting.estimators import multiple_shooting as trajectory
from tests.systems import DUFFING, curve_error, duffing, fit, force, noisy, oscillator, solve, values

RING_DOWN = "m*x'' + c*x' + k*x = F"


def ring_down(samples):
    t = np.linspace(0, 40, samples)
    return pd.DataFrame({"t": t, "x": np.exp(-0.05 * t) * np.cos(np.sqrt(4 - 0.05**2) * t), "F": 0.0})


def test_an_input_that_is_zero_throughout_sets_no_scale():
    trial = fit(RING_DOWN, noisy(ring_down(800), x=0.01))
    assert values(trial) == approx({"m": 1, "c": 0.1, "k": 4}, rel=0.01)
    assert any("only their ratios" in note for note in trial.notes)


def test_a_long_record_shows_a_glimpse_first_and_ends_on_every_row():
    study = pw.Study(RING_DOWN, noisy(ring_down(160_000), x=0.001))
    first = next(study.request().train(threading.Event()))
    assert first.scalars["k"].value == approx(4, rel=0.01)
    trial = study.fit()
    assert values(trial) == approx({"m": 1, "c": 0.1, "k": 4}, rel=1e-4)
    assert trial.states[0].x.notna().all()


def test_spare_cores_change_no_number(monkeypatch):
    runs = [duffing(0.02, seed) for seed in range(2)]
    shared = values(fit(DUFFING, runs))
    monkeypatch.setattr(trajectory, "in_parallel", map)
    assert values(fit(DUFFING, runs)) == shared


RUNS = [
    noisy(oscillator(np.arange(0, length, 0.05), start=start), seed, x=0.02)
    for seed, (length, start) in enumerate(((5, (2, 0)), (8, (-1, 1)), (13, (0, -2))))
]


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.permutations(RUNS), st.floats(-9, 9), st.floats(-6, 6), st.sampled_from(["trajectory", "pinn"]))
def test_neither_units_nor_the_order_of_runs_matter(runs, length, time, method):
    metre, second = 10**length, 10**time
    scaled = [run.assign(t=run.t * second, x=run.x * metre, F=run.F * metre / second**2) for run in runs]
    c, k, b = values(fit(DUFFING, scaled, method=method)).values()
    plain = list(values(fit(DUFFING, RUNS, method=method)).values())
    assert [c * second, k * second**2, b * (second * metre) ** 2] == approx(plain, rel=1e-4)


def test_many_curves_each_find_their_term():
    t, count = np.linspace(0, 30, 500), 5
    path = solve(lambda t, x: np.append(3 * force(t), 1.6 * x[:-1]) - x - 0.3 * x**3, np.zeros(count), t)
    data = pd.DataFrame({"t": t, "F": 3 * force(t), **{f"x{i}": x for i, x in enumerate(path)}})
    skeleton = ["x0' + f0(x0) = F", *(f"x{i}' + f{i}(x{i}) = k{i}*x{i - 1}" for i in range(1, count))]
    trial = fit(skeleton, noisy(data, **{f"x{i}": 0.01 for i in range(count)}))
    assert max(curve_error(curve, lambda x: x + 0.3 * x**3) for curve in trial.curves.values()) < 0.01
