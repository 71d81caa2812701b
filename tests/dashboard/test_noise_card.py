"""The noise's card, priors on a scalar's card, and residuals scaled by the noise."""

import pytest
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.dashboard.plots import pens
from tests.study.test_noise_model import SKELETON, frame


@pytest.fixture
def user(drive):
    user = drive(pw.Study(SKELETON, frame("proportional")))
    user.click("3 Hypotheses")
    return user


def test_the_card_shows_what_was_inferred_and_the_scaled_residuals(user):
    user.click("Train", "3 Hypotheses")
    assert "The noise on x is proportional" in user.text and "log-likelihood" in user.text
    assert "pycc-suggestion" in user.control("proportional")._dom_classes
    assert "pycc-suggestion" not in user.control("even")._dom_classes
    assert user.traces("Δx / σ", pens.SAMPLES)[0][1].std() == approx(1, abs=0.05)
    user.click("4 Training", "scaled")
    assert user.traces("Δx / σ", pens.SAMPLES)[0][1].std() == approx(1, abs=0.05)


def test_toggles_write_sentences_that_are_tested_and_undone(user):
    user.click("even")
    assert user.study.hypotheses == ("noise on x is even",) and "The data rule it out" in user.text
    user.click("proportional", "disturbed", "undisturbed", wait=False)
    assert user.study.hypotheses == ("noise on x is proportional", "x is undisturbed")
    user.click("plain least squares", wait=False)
    assert user.study.hypotheses == ("x is undisturbed", "noise is plain")
    user.click("Undo", wait=False)
    assert user.study.hypotheses == ("noise on x is proportional", "x is undisturbed")
    user.click("undisturbed", wait=False)
    assert user.study.hypotheses == ("noise on x is proportional",) and not user.errors
    user.click("Train")
    assert "noise on x is proportional" in user.study.current.script()


def test_a_prior_is_typed_beside_the_value_and_keeps_the_range(user):
    user.set("from", "0", nth=1)
    user.set("±", "5%", nth=1)
    user.set("fixed at", "0.4", nth=1)
    assert user.study.hypotheses == ("k > 0", "k = 0.4 ± 5%")
    assert [user.control(label, 1).value for label in ("fixed at", "±")] == ["0.4", "0.02"]
    user.set("±", "", nth=1)
    assert user.study.hypotheses == ("k = 0.4",)
    user.set("±", "0.1", nth=1)
    assert user.study.hypotheses == ("k = 0.4 ± 0.1",)
