"""Checks under feedback, and their agreement with the error bars, the fit's status and each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pycc_widgets as pw
from pycc_widgets.verdicts import compare
from pycc_widgets.verdicts.checks.combinations import determined
from tests.systems import DUFFING, fit, noisy

CAR = "v' = -c*v + g*u + h"


def cruising(gain=0.8, integral=0.0, is_late=False, dither=0.0, step=0.0):
    """A car under cruise control in gusts, with c = 0.3, g = 1.5 and h = -1."""
    random, kept, rows = np.random.default_rng(3), np.exp(-0.03), []
    speed, total, last = 0.0, 0.0, 0.0
    for at in range(700):
        read = speed + 0.03 * random.normal()
        error, last = 3 + step * (at // 100 % 2) - (last if is_late else read), read
        total += 0.1 * error
        throttle = 1 + gain * error + integral * total + dither * random.normal()
        rows.append((0.1 * at, read, throttle))
        speed = kept * speed + (1 - kept) * (1.5 * throttle - 1) / 0.3 + 0.05 * random.normal()
    return pd.DataFrame(rows, columns=["t", "v", "u"])


@pytest.mark.parametrize("controller", [{}, {"integral": 0.2}, {"is_late": True}])
def test_an_input_that_only_follows_the_output_fails_identifiability(controller):
    verdict = fit(CAR, cruising(**controller)).checks["identifiability"]
    assert (verdict.outcome, verdict.names) == ("fail", ("u",)) and "dither" in verdict.advice


@pytest.mark.parametrize("controller", [{"dither": 1.0}, {"dither": 1.0, "integral": 0.2}, {"step": 3.0}])
def test_a_closed_loop_that_is_excited_from_outside_passes(controller):
    trial = fit(CAR, cruising(**controller))
    gain = trial.scalars["g"]
    assert trial.checks["identifiability"].outcome == "pass"
    assert abs(gain.value - 1.5) < 3 * gain.stderr < 0.3


@pytest.mark.parametrize(("lag", "noise"), [(0.1, 0.01), (0.3, 0.0), (2.0, 0.05)])
def test_an_output_that_closely_follows_a_random_input_is_no_feedback(lag, noise):
    u, kept = lfilter([1], [1, -0.98], np.random.default_rng(0).normal(size=400)), np.exp(-0.1 / lag)
    data = pd.DataFrame({"t": np.arange(400) * 0.1, "y": lfilter([0, 2 - 2 * kept], [1, -kept], u), "u": u})
    assert fit("tau*y' + y = K*u", noisy(data, y=noise)).checks["identifiability"].outcome == "pass"


def test_the_loosest_scalar_is_as_loose_as_its_error_bar(forced):
    trial = fit(DUFFING, noisy(forced, 1, x=0.2))
    shares = [scalar.stderr / abs(scalar.value) for scalar in trial.scalars.values()]
    assert trial.checks["identifiability"].effect == pytest.approx(max(shares), rel=0.02)


def test_a_term_that_is_absent_is_said_to_be_zero(forced):
    verdict = fit("x'' + c*x' + k*x + b*x^3 + q*x^2 = F", forced).checks["identifiability"]
    assert verdict.outcome == "pass" and "cannot tell q = " in verdict.reason


def test_a_combination_is_named_only_if_it_holds_away_from_the_fit():
    def named(holds):
        return determined(["a", "b"], [np.array([[1.0], [2.0]])], [np.array([3.0, 4.5])], 0.03, holds)

    assert named(lambda values: values[1] / values[0] ** 2 == pytest.approx(0.5)) == ["b/a^2"]
    assert named(lambda values: values[1] - 3 * values[0] == pytest.approx(-4.5)) == ["3*a - b"]
    assert named(lambda values: False) == []


def test_nothing_firm_is_said_of_a_fit_that_did_not_converge(forced, another_run):
    study = pw.Study(DUFFING, forced, another_run[1])
    trial = study.fit(steps=2)
    assert trial.status == "not converged"
    for verdict in trial.checks.values():
        assert verdict.outcome == "undecided" and "did not converge" in verdict.reason
    assert compare(trial.fit, study.fit().fit).outcome == "undecided"
    assert fit("x'' + (a + b)*x' + k*x = F", forced, steps=2).checks["identifiability"].outcome == "fail"


def test_a_hypothesis_beside_a_refuted_one_is_undecided(forced):
    study = pw.Study(DUFFING, forced)
    truth = f"c = {study.fit().scalars['c'].value:.4f}"
    study.assume("b = 0.1")
    beside = study.test(truth)
    assert (beside.outcome, beside.names) == ("undecided", ("b",)) and "Retract 'b = 0.1'" in beside.advice
    study.assume(truth)
    assert study.test("b = 0.1").outcome == "fail"


def test_invariance_does_not_call_a_wide_difference_agreement(forced):
    verdict = fit("x'' + c*x' + k*x + b*x^3 + q*x^2 = F", forced).checks["invariance"]
    assert verdict.outcome == "pass" and verdict.effect < 0.25 and "too little about q" in verdict.reason


def test_the_heaters_constants_trade_off_along_no_product(real_data):
    data = pd.read_csv(real_data / "tclab" / "tclab_sine_test_5min_period.csv").rename(columns={"Time": "t"})
    skeleton = "CH*TH' = Ua*(22.2 - TH) + Ub*(T1 - TH) + 0.032*Q1; CS*T1' = Ub*(TH - T1)"
    verdict = fit(skeleton, data, "TH(0) = 22.2", "T1(0) = 22.2").checks["identifiability"]
    assert (verdict.outcome, set(verdict.names)) == ("fail", {"CH", "CS", "Ub"})
    assert "only" not in verdict.reason
