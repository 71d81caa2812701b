"""A fit is called converged only if it is an answer, and says when its misfit is that of short forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.fitting import Budget, fit_of, levenberg_marquardt, run_to_end
from pycc_widgets.fitting.notes import (
    OutsideDomain,
    RanOff,
    SegmentForecasts,
    UnjoinedSegments,
    WorseThanConstant,
)
from pycc_widgets.fitting.training.continuation import SHORT, placed, segmented
from tests.systems import DUFFING, duffing, fit, noisy, oscillator, solve

T = np.linspace(0, 10, 80)


def notes(found, kind):
    return [note for note in found.notes() if isinstance(note, kind)]


def test_a_fit_that_is_worse_than_a_constant_has_not_converged(tmp_path):
    data = noisy(pd.DataFrame({"u": T, "y": 20 - T}), y=0.1)
    study = pw.Study("y = a*u", data)
    trial = study.fit()
    error = data.y - T * (T @ data.y) / (T @ T)
    (note,) = notes(trial.fit, WorseThanConstant)
    assert trial.status == "not converged"
    assert note.ratio == approx(np.sqrt(np.mean(error**2)) / np.std(data.y), rel=0.02)
    assert trial.notes[0] == str(note)
    study.save(tmp_path / "study.pycc")
    assert pw.Study.load(tmp_path / "study.pycc").trials[0].notes == trial.notes


def test_a_true_model_of_pure_noise_has_converged():
    data = noisy(pd.DataFrame({"t": T, "x": 3.0}), x=0.1)
    assert fit("x' = -k*(x - 3)", data, "x(0) = 3", "k > 0").status == "converged"


def test_a_fit_that_rests_outside_the_domain_of_a_root_has_not_converged():
    data = noisy(pd.DataFrame({"t": T, "x": 9 - (2.8 - 0.2 * T) ** 2}), x=0.03)
    trial = fit("x' = a*sqrt(b - x)", data, "b < 0")
    assert trial.status == "not converged"
    assert trial.typed_notes[0] == OutsideDomain("sqrt(b - x)")


def test_a_poor_fit_of_a_tank_that_is_mostly_empty_has_converged():
    data = noisy(pd.DataFrame({"t": T, "h": np.maximum(2 - T, 0) ** 2}), h=0.1)
    assert fit("h' = -a*sqrt(h)", data).status == "converged"


def test_unknowns_that_run_off_together_are_named():
    data = noisy(pd.DataFrame({"s": T, "v": 2 * T + 0.01 * T**2}), v=0.05)
    trial = fit("v = top*s/(K + s)", data, "K > 0")
    assert trial.status == "not converged"
    assert {note.name for note in notes(trial.fit, RanOff)} == {"top", "K"}


def test_a_divisor_that_runs_off_is_named():
    data = noisy(pd.DataFrame({"t": T, "x": np.exp(0.05 * T)}), x=0.01)
    trial = fit("x' = -x/tau", data, "tau > 0")
    assert trial.status == "not converged"
    assert [note.name for note in notes(trial.fit, RanOff)] == ["tau"]


def test_an_unknown_that_is_merely_large_has_converged():
    data = noisy(pd.DataFrame({"s": T, "v": 2000 * T / (900 + T)}), v=1e-3)
    trial = fit("v = top*s/(K + s)", data)
    assert trial.status == "converged"
    assert trial.scalars["K"].value == approx(900, rel=0.05)


def test_segments_that_do_not_join_have_not_converged():
    whole = fit(DUFFING, duffing(0.01), "k = 2").fit
    start = placed(segmented(whole.setup, whole.runs, SHORT), whole.solution.parameters)
    short = run_to_end(levenberg_marquardt(start, Budget(100, 60)))
    found = fit_of(replace(short, converged=True), Budget(100, 60))
    (note,) = notes(found, UnjoinedSegments)
    assert found.status == "not converged"
    assert note.free > 2 * found.misfit


def test_chaos_is_fitted_by_short_forecasts_and_says_so():
    def lorenz(_, s):
        return [10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 8 / 3 * s[2]]

    t = np.linspace(0, 25, 1000)
    data = pd.DataFrame(dict(zip("txyz", (t, *solve(lorenz, [2, 3, 20], t, rtol=1e-9)), strict=True)))
    trial = fit("x' = s*(y - x); y' = x*(r - z) - y; z' = x*y - b*z", noisy(data, x=0.3, y=0.3, z=0.3))
    (note,) = notes(trial.fit, SegmentForecasts)
    assert trial.status == "converged"
    assert note.is_sensitive and note.duration < 12


def test_a_path_that_the_model_produces_needs_no_word():
    trial = fit(DUFFING, duffing(0.01))
    assert trial.fit.diagnosis == ()
    assert trial.simulate().nrmse["x"] == approx(trial.misfit, rel=0.1)


def test_a_wrong_skeleton_that_short_segments_would_hide_is_joined_and_blamed():
    times = np.arange(0, 200, 0.1)
    data = oscillator(times, lambda v: 0.02 * np.tanh(100 * v), lambda x: 9 * x, np.zeros_like, (1.2, 0))
    trial = fit("x'' + f1(x') + k*x = 0", noisy(data[["t", "x"]], x=0.003), "f1 is linear")
    assert trial.status == "converged" and trial.misfit > 0.03
    assert (trial.checks["fit"].outcome, trial.checks["fit"].names) == ("fail", ("x'",))
