"""Priors on scalars, against the Gaussian posterior."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pycc_widgets as pw
from tests.systems import fit, noisy, oscillator, values

SCALE_FREE = "m*x'' + c*x' + k*x = g*F"
WAYS = [{}, {"method": "derivative"}, {"method": "pinn"}, {"optimizer": "lbfgs"}]


@pytest.fixture(scope="module")
def exact():
    return oscillator(np.arange(300) * 0.1, f2=lambda x: 4 * x)


@pytest.mark.parametrize("optimizer", ["lm", "lbfgs"])
def test_a_line_has_the_gaussian_posterior(optimizer):
    design = np.column_stack([np.linspace(0, 5, 200), np.ones(200)])
    data = noisy(pd.DataFrame({"x": design[:, 0], "y": design @ [2, 1]}), y=0.5)
    variance, prior = np.linalg.lstsq(design, data.y)[1][0] / 198, np.diag([0.02**-2, 0])
    covariance = np.linalg.inv(design.T @ design / variance + prior)
    means = covariance @ (design.T @ data.y / variance + prior @ [2.05, 0])
    scalars = fit("y = a*x + b", data, "a = 2.05 ± 0.02", optimizer=optimizer).scalars
    for name, mean, error in zip("ab", means, np.diag(covariance) ** 0.5, strict=True):
        assert scalars[name].value == approx(mean, abs=0.05 * error)
        assert scalars[name].stderr == approx(error, rel=0.02)


@pytest.mark.parametrize("way", WAYS)
def test_a_prior_as_good_as_the_data_meets_them_half_way(exact, way):
    data, skeleton = noisy(exact, x=0.02), "x'' + c*x' + k*x = F"
    alone = fit(skeleton, data).scalars["c"]
    both = fit(skeleton, data, f"c = {alone.value + 2 * alone.stderr} +- {alone.stderr}", **way).scalars["c"]
    assert both.value == approx(alone.value + alone.stderr, abs=0.3 * alone.stderr)
    assert both.stderr == approx(alone.stderr / 2**0.5, rel=0.1)


@pytest.mark.parametrize("way", WAYS)
def test_a_prior_fixes_a_scale_and_passes_on_its_error(exact, way):
    trial = fit(SCALE_FREE, noisy(exact, x=0.02), "m = 2 +- 0.4", **way)
    assert values(trial) == approx({"m": 2, "c": 0.6, "k": 8, "g": 2}, rel=0.05)
    assert trial.scalars["k"].stderr == approx(1.6, rel=0.03) and trial.derive("k/m").stderr < 0.04
    assert not trial.fit.setup.conventions and trial.checks["identifiability"].outcome == "pass"


def test_exact_data_overrule_a_prior_only_where_they_speak(exact):
    trial = fit(SCALE_FREE, exact, "m = 2 +- 0.1", "c = 0.9 +- 0.3")
    mass = (2 / 0.1**2 + 3 / 1.0**2) / (1 / 0.1**2 + 1 / 1.0**2)  # c/m = 0.3, so c's prior says 3 ± 1
    assert trial.derive("c/m").value == approx(0.3, rel=1e-4)
    assert trial.scalars["m"].value == approx(mass, abs=0.02)
    assert trial.scalars["m"].interval == approx((mass - 0.195, mass + 0.195), abs=0.02)
    assert trial.checks["invariance"].outcome == "pass"


def test_a_prior_is_tested_saved_scripted_and_undone(exact, tmp_path):
    study = pw.Study("x'' + c*x' + k*x = F", noisy(exact, x=0.02))
    assert [study.test(f"k = {mean} +- 0.2").outcome for mean in (4.1, 5)] == ["pass", "fail"]
    study.assume("c = 0.3 ± 0.002")
    trial = study.fit()
    study.save(tmp_path / "prior.pycc")
    again = pw.Study.load(tmp_path / "prior.pycc")
    assert again.current.derive("2*c").stderr == approx(2 * trial.scalars["c"].stderr, rel=1e-3)
    assert again.hypotheses == study.hypotheses and study.hypotheses[0] in trial.script()
    assert trial.scalars["c"].stderr < 0.002
    study.assume("c = 0.5 +- 0.1")
    study.undo()
    assert study.hypotheses == again.hypotheses
