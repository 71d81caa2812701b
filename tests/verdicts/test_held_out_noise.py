"""The simulation check and a simulation's band, under glitches and under each kind of noise."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint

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
