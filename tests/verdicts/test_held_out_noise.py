"""The simulation check and a simulation's band, under glitches and under each kind of noise."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint
from scipy.signal import lfilter

import pycc_widgets as pw

RIGHT, WRONG = "x' = -a*x - b*x^3 + u", "x' = -a*x + u"


def driven(seed, size):
    t = np.arange(400) * 0.05
    x = odeint(lambda x, t: -0.7 * x - 0.9 * x**3 + size * np.sin(1.3 * t), 0.4, t, rtol=1e-10)[:, 0]
    noise = 0.01 * np.random.default_rng(seed).normal(size=len(t))
    return pd.DataFrame({"t": t, "x": x + noise, "u": size * np.sin(1.3 * t)})


@cache
def trained(skeleton):
    return pw.Study(skeleton, driven(0, 1.0)).fit()


@pytest.mark.parametrize(
    ("rows", "size"), [([120, 333], -999), ([0, 7, 200], 50), ([*range(10, 16), 250], 9999), ([3, 90], 0.3)]
)
def test_glitches_change_neither_the_start_nor_the_score_and_are_listed(rows, size):
    clean, held = driven(1, 2.0), driven(1, 2.0)
    held.loc[rows, "x"] += size
    run, expected = trained(RIGHT).simulate(held), trained(RIGHT).simulate(clean)
    assert [(change.kind, change.rows) for change in run.changes] == [("outlier", tuple(rows))]
    assert not expected.changes
    assert run.nrmse["x"] == pytest.approx(expected.nrmse["x"], rel=0.03)
    assert run.frame["x"][0] == pytest.approx(0.4, abs=0.015)
    np.testing.assert_array_equal(run.measured["x"], held["x"])


@pytest.mark.parametrize(("skeleton", "outcome"), [(RIGHT, "pass"), (WRONG, "fail")])
def test_glitches_neither_excuse_a_wrong_model_nor_condemn_a_right_one(skeleton, outcome):
    held = driven(2, 2.0)
    held.loc[[4, 150, 151, 152, 310], "x"] = 777.0
    verdict = pw.Study(skeleton, driven(0, 1.0), holdout=held).fit().checks["simulation"]
    assert verdict.outcome == outcome
    assert "4, 150–152, 310" in verdict.reason


def test_no_held_out_sample_is_discounted_if_the_noise_is_stated_to_be_plain():
    held, study = driven(1, 2.0), pw.Study(RIGHT, driven(0, 1.0))
    held.loc[200, "x"] = 100.0
    study.assume("noise is plain")
    run = study.fit().simulate(held)
    assert not run.changes
    assert run.rmse["x"] > 5


def relaxing(seed, rate=0.5, count=1200, step=0.2):
    """An Ornstein-Uhlenbeck process with a force of size 3, sampled exactly."""
    kept = np.exp(-rate * step)
    kicks = 3 * np.sqrt((1 - kept**2) / (2 * rate)) * np.random.default_rng(seed).normal(size=count)
    return pd.DataFrame({"t": np.arange(count) * step, "x": lfilter([1], [1, -kept], kicks)})


def hopping(seed):
    """A particle between wells at -2 and 2."""
    x, path = 2.0, []
    for kick in 0.11 * np.random.default_rng(seed).normal(size=15_000):
        x += 0.01 * (x - x**3 / 4) + kick
        path.append(x)
    return pd.DataFrame({"t": np.arange(1500) * 0.1, "x": path[::10]})


def simulation_check(skeleton, training, held, *sentences):
    study = pw.Study(skeleton, training, held)
    study.assume(*sentences)
    return study.fit().checks["simulation"]


@pytest.mark.parametrize("step", [0.25, 5.0])
def test_the_band_of_a_relaxing_process_has_the_closed_form_variance(step):
    trial, times = pw.Study("x' = -k*x", relaxing(0)).fit(), np.arange(0, 20.1, step)
    rate, run = trial.scalars["k"].value, trial.simulate(t=times, initial={"x": 0.0})
    (force,) = trial.fit.solution.problem.noise_model.disturbances
    low, high = run.band("x")
    deviations = force.size * np.sqrt(-np.expm1(-2 * rate * times) / (2 * rate))
    np.testing.assert_allclose((high - low) / 2, 1.96 * deviations, rtol=0.12)
    assert np.mean((high - low)[1:] / deviations[1:]) == pytest.approx(2 * 1.96, rel=0.04)
    assert run.is_disturbed and force.size == pytest.approx(3, rel=0.1)
    np.testing.assert_array_equal(trial.simulate(t=times, initial={"x": 0.0}).band("x"), (low, high))


def test_a_disturbed_run_starts_at_its_first_sample_and_stays_in_its_band():
    held = relaxing(1).iloc[100:]
    run = pw.Study("x' = -k*x", relaxing(0)).fit().simulate(held)
    low, high = run.band("x")
    assert run.frame["x"][0] == pytest.approx(held["x"].iloc[0], abs=0.3)
    assert 0.9 < np.mean((low < held["x"]) & (held["x"] < high)) < 0.99


def test_paths_reach_both_wells_and_only_the_double_well_predicts_them():
    trial = pw.Study("x' = a*x - b*x^3", hopping(0), hopping(1)).fit()
    run = trial.simulate(t=np.linspace(0, 60, 121), initial={"x": 2.0})
    low, high = run.band("x")
    assert run.frame["x"].min() > 1.5 and low[1] > 0
    assert (low[-1], high[-1]) == pytest.approx((-2.6, 2.6), abs=0.3)
    assert trial.checks["simulation"].outcome == "pass"
    assert simulation_check("x' = -k*x", hopping(0), hopping(1)).outcome == "fail"


@pytest.mark.parametrize(
    ("rate", "factor", "outcome"), [(0.5, 1, "pass"), (1.2, 1, "fail"), (0.5, 2.5, "fail")]
)
def test_a_disturbed_model_is_judged_one_step_ahead_whatever_the_glitches(rate, factor, outcome):
    held = relaxing(2, rate) * [1, factor]
    held.loc[[40, 700], "x"] = -999.0
    verdict = simulation_check("x' = -k*x", relaxing(0), held)
    assert verdict.outcome == outcome and "one step ahead" in verdict.reason


def test_proportional_noise_on_large_training_data_excuses_no_miss_on_small_data():
    def decay(seed, start, rate=0.4):
        t = np.linspace(0, 12, 150)
        noise = 1 + 0.04 * np.random.default_rng(seed).normal(size=len(t))
        return pd.DataFrame({"t": t, "x": start * np.exp(-rate * t) * noise})

    held = decay(1, 3000), decay(2, 20), decay(3, 20, 0.44)
    outcomes = [simulation_check("x' = -k*x", decay(0, 300), one).outcome for one in held]
    assert outcomes == ["pass", "pass", "fail"]


def test_a_running_total_may_wander_as_its_counts_do():
    def counted(seed, rate=0.03):
        t = np.arange(150.0)
        counts = np.random.default_rng(seed).poisson(np.diff(-900 * np.expm1(-rate * t), prepend=0))
        return pd.DataFrame({"t": t, "N": np.cumsum(counts).astype(float)})

    held = counted(1), counted(2), counted(3), counted(4, 0.012)
    checks = [simulation_check("N' = k*(M - N)", counted(0), one, "N(0) = 0") for one in held]
    assert [check.outcome for check in checks] == ["pass", "pass", "pass", "fail"]
