"""Where a free run begins when no column holds a state: at the fitted start, or at one from enough rows."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pycc_widgets as pw
from tests.systems import fit, solve

TIMES, NOISE = np.linspace(0, 30, 120), 1500.0


def outbreak(seed, first=20):
    """The noisy table, and the truth. The first quarter of the rows is lost in the noise."""
    _, ill = solve(
        lambda t, y: np.array([-1, 1]) * 1.4e-6 * y[0] * y[1] - [0, 0.5 * y[1]], [1e6, first], TIMES
    )
    return pd.DataFrame({"t": TIMES, "I": np.random.default_rng(seed).normal(ill, NOISE)}), ill


@pytest.fixture(scope="module")
def study():
    study = pw.Study("S' = -b*S*I/1e6; I' = b*S*I/1e6 - g*I", outbreak(0)[0])
    study.fit()
    return study


def test_a_training_run_begins_at_its_fitted_start(study, tmp_path):
    study.save(tmp_path / "study.pycc")
    for trial in (study.trials[0], pw.Study.load(tmp_path / "study.pycc").trials[0]):
        run = trial.simulate()
        assert run.frame["I"].to_numpy() == approx(trial.states[0]["I"].to_numpy(), abs=0.02 * NOISE)
        assert trial.scores["training"] == approx(trial.misfit, rel=0.15)


def test_the_band_of_a_training_run_is_narrow_and_holds_the_truth(study):
    (low, high), truth = study.trials[0].simulate().band("I"), outbreak(0)[1]
    assert np.mean((low < truth) & (truth < high)) > 0.7
    assert np.max(high - low) < 3 * NOISE


@pytest.mark.parametrize("first", [20, 5])
def test_other_data_give_as_many_rows_as_the_start_needs(study, first):
    data, trial = outbreak(1, first)[0], study.trials[0]
    run, fixed = trial.simulate(data), trial.simulate(data, window=24)
    assert fixed.window == 24 < run.window <= 60
    assert f"first {run.window} rows" in run.message
    assert run.rmse["I"] < 2 * NOISE < fixed.rmse["I"]


def test_a_brief_transient_is_scored_against_the_whole_run():
    noise = np.random.default_rng(0).normal(0, 0.003, len(TIMES))
    trial = fit("x' = -k*x", pd.DataFrame({"t": TIMES, "x": np.exp(-2 * TIMES) + noise}))
    assert trial.scores["training"] == approx(0.003 / np.std(np.exp(-2 * TIMES)), rel=0.15)
