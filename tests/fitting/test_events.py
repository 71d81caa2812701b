"""Starts from formulas and at rest, an input's past, and jumps, from the sentence to the result."""

import runpy

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import pycc_widgets as pw
from pycc_widgets.errors import PyccError
from tests.systems import dosed, fit, oral_dose_by_scipy


def study_of(skeleton, data, *sentences, holdout=()):
    study = pw.Study(skeleton, data, holdout)
    study.assume(*sentences)
    return study


def holds(scalar, truth):
    return abs(scalar.value - truth) < 3 * scalar.stderr < 0.1 * abs(truth)


@pytest.fixture(scope="module")
def dosing():
    study = study_of("C' = -k*C", dosed(), "C jumps by Dose/V", holdout=dosed((10, 70, 0, 20), seed=1))
    study.fit()
    return study


def test_doses_on_marked_rows_give_the_volume_and_predict_other_doses(dosing):
    trial = dosing.current
    assert holds(trial.scalars["k"], 0.15) and holds(trial.scalars["V"], 10)
    assert trial.simulate(dosing.holdout[0]).rmse["C"] < 0.025
    assert {verdict.outcome for verdict in trial.checks.values()} == {"pass"}
    assert "The jump of C by Dose/V happens 4 times." in trial.notes


def test_typed_doses_are_simulated_and_a_sample_at_a_jump_is_before_it(dosing):
    trial, t = dosing.current, np.linspace(0, 10, 21)
    k, volume = (trial.scalars[name].value for name in ("k", "V"))
    run = trial.simulate(t=t, initial={"C": 0}, inputs={"Dose": "50 at 1, 6.2"})
    exact = sum(np.where(t > time, 50 / volume * np.exp(-k * (t - time)), 0) for time in (1, 6.2))
    assert run.frame["C"].to_numpy() == approx(exact, abs=1e-6)
    with pytest.raises(PyccError, match="Say when C jumps"):
        trial.simulate(t=t, initial={"C": 0}, inputs={"Dose": 50})


def test_jumps_are_saved_undone_and_exported(dosing, tmp_path):
    trial, data = dosing.current, dosed()
    path = trial.simulate().frame["C"].to_numpy()
    opened = pw.Study.load(dosing.save(tmp_path / "doses.pycc"))
    assert opened.current.simulate().frame["C"].to_numpy() == approx(path)
    opened.retract("C jumps by Dose/V")
    assert opened.system.scalars == ("k",)
    opened.undo()
    assert opened.system.scalars == ("k", "V")
    module = runpy.run_path(trial.export(tmp_path / "doses.py"))
    assert module["simulate"](data["t"], {"C": path[0]}, {"Dose": data["Dose"]})["C"] == approx(
        path, abs=1e-6
    )
    assert "C jumps by Dose/V" in trial.export(tmp_path / "doses.tex").read_text()


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [("C jumps by Dose/V", "pass"), ("C jumps by 0.5 at 5", "fail"), ("C(0) = 0", "pass")],
)
def test_the_data_judge_a_jump(dosing, claim, outcome):
    assert dosing.test(claim).outcome == outcome


def test_a_free_curve_is_found_between_jumps():
    curve = fit("C' = -f(C)", dosed(), "C jumps by Dose/10").curves["f"]
    assert curve([1.0, 8.0]) == approx([0.15, 1.2], abs=0.01)


def test_the_kalman_filter_passes_through_jumps():
    random, t, state, path = np.random.default_rng(0), np.arange(400) / 10, 0.0, []
    for time in t:
        path.append(state)
        state += 3.0 * (time in (5, 20)) + 3.0 * np.exp(0.025) * (time == 30)
        state = state * np.exp(-0.05) + 0.05 * random.standard_normal()
    data = pd.DataFrame({"t": t, "x": path + 0.02 * random.standard_normal(400)})
    trial = fit("x' = -k*x", data, "x jumps by J at 5, 20, 30.05", "x(0) = 0")
    assert "x is disturbed" in trial.noise_model
    assert holds(trial.scalars["J"], 3) and trial.scalars["k"].value == approx(0.5, abs=0.06)


def test_a_row_after_a_marked_one_at_the_same_time_is_after_the_jump():
    t = np.array([0, 0, 1, 2, 3, 3, 4, 5.0])
    dose, is_after = [4, 0, 0, 0, 2, 0, 0, 0], np.arange(8) > np.array([[0], [4]])
    data = pd.DataFrame({"t": t, "C": [2, np.exp(1.5)] @ is_after * np.exp(-t / 2), "Dose": dose})
    trial = fit("C' = -k*C", data, "C jumps by Dose/V")
    assert [scalar.value for scalar in trial.scalars.values()] == approx([0.5, 2], rel=1e-4)
    assert trial.simulate().frame["C"].to_numpy() == approx(data["C"], abs=1e-4)


def test_a_start_holds_columns_and_a_scalar_that_varies_by_run():
    t, random, runs = np.arange(1, 15.0), np.random.default_rng(0), []
    for total, first in ((763, 1), (1500, 6)):

        def rates(_, y, total=total):
            return [-1.7 * y[0] * y[1] / total, 1.7 * y[0] * y[1] / total - 0.45 * y[1]]

        sick = solve_ivp(rates, (0, 14), [total - first, first], t_eval=t, rtol=1e-9).y[1]
        runs.append(pd.DataFrame({"t": t, "I": sick + 2 * random.standard_normal(14), "N": total}))
    sentences = ("S(0) = N - I0", "I(0) = I0", "I0 varies by run")
    trial = fit("S' = -b*S*I/N; I' = b*S*I/N - g*I", runs, *sentences)
    assert holds(trial.scalars["b"], 1.7) and trial.scalars["I0"].by_run == approx((1, 6), rel=0.06)


def test_a_step_from_rest_under_the_input_before_the_record(tmp_path):
    t = np.linspace(0, 10, 101)
    x = np.where(t > 0.75, 6 - 4 * np.exp(-(t - 0.75) / 1.5), 2) + np.random.default_rng(0).normal(
        0, 0.01, 101
    )
    data = pd.DataFrame({"t": t, "x": x, "u": 3.0})
    trial = fit("tau*x' + x = K*u(t - d)", data, "x starts steady", "u(before) = 1")
    assert all(holds(trial.scalars[name], truth) for name, truth in {"tau": 1.5, "K": 2, "d": 0.75}.items())
    typed = trial.simulate(t=t, inputs={"u": 3}).frame["x"].to_numpy()
    assert typed[0] == approx(trial.scalars["K"].value) and typed == approx(x, abs=0.04)
    module = runpy.run_path(trial.export(tmp_path / "step.py"))
    assert module["simulate"](t, None, {"u": 3})["x"] == approx(typed, abs=1e-3)
    assert trial.simulate(data, initial={"x": 5}).frame["x"][0] == 5


def test_part_of_a_start_overrides_the_estimate():
    t = np.linspace(0, 10, 101)
    trial = fit("x'' + k*x = 0", pd.DataFrame({"t": t, "x": np.cos(t) + 0.5 * np.sin(t)}))
    run = trial.simulate(initial={"x": 1})
    assert run.frame["x"][0] == 1 and run.frame["x'"][0] == approx(0.5, abs=1e-3)
    with pytest.raises(PyccError, match="not among"):
        trial.simulate(initial={"y": 1})


def test_a_start_or_a_jump_fixes_a_hidden_scale_only_if_it_is_known():
    def warnings(sentence):
        return " ".join(study_of("A' = -k*A; C = A/V", dosed().assign(Load=2), sentence).warnings)

    assert not warnings("A(0) = Load") and not warnings("A jumps by Dose")
    assert "its scale trades off against V and F" in warnings("A jumps by F*Dose")


@pytest.mark.parametrize(
    ("sentences", "settings", "message"),
    [
        (["C jumps by Dose"], {"method": "derivative"}, "cannot honour 'C jumps by Dose'"),
        (["C starts steady"], {"method": "pinn"}, "cannot honour 'C starts steady'"),
        (["C jumps by 50"], {}, "No column says when"),
        (["C jumps 50"], {}, "Write 'C jumps by 50 at"),
        (["C jumps by 5 at 1, 1"], {}, "listed twice"),
        (["C jumps by 5 at 0,5"], {}, "Write 0.5 with a point"),
        (["C jumps by f(C) at 1"], {}, "but not f"),
        (["C jumps by Dose at 1"], {}, "Dose changes within"),
        (["C jumps by Dose*Weight"], {}, "where Weight is blank"),
        (["k jumps by 1 at 1"], {}, "must be about a state"),
        (["C(0) = Dose"], {}, "write 'C jumps by Dose'"),
        (["C(0) = 2*C"], {}, "but not C"),
        (["C(0) = 1", "C starts steady"], {}, "both say where C starts"),
        (["C(before) = 0"], {}, "must be about an input"),
        (["C jumps by Dose", "C is conserved"], {}, "contradicts"),
    ],
)
def test_what_cannot_be_honoured_is_refused(sentences, settings, message):
    data = dosed().assign(Weight=[70] + [np.nan] * 96)
    with pytest.raises(PyccError, match=message):
        study_of("C' = -k*C", data, *sentences).fit(**settings)


def test_an_inputs_past_that_the_start_needs_cannot_be_tested():
    t = np.linspace(1, 6, 30)
    data = pd.DataFrame({"t": t, "u": t, "x": t**2 - 1 + 0.01 * np.cos(40 * t)})
    verdict = study_of("x' = k*u", data, "x(0) = 0", "u(before) = 0").test("u(before) = 0")
    assert verdict.outcome == "undecided" and "nothing to compare" in verdict.reason


def test_the_number_of_jumps_is_limited():
    data = pd.DataFrame({"t": np.arange(10_001), "C": np.arange(10_001), "Dose": 1})
    with pytest.raises(PyccError, match="10,000 jumps"):
        fit("C' = -k*C", data, "C jumps by Dose")


def test_a_closed_system_has_no_single_state_of_rest():
    with pytest.raises(PyccError, match="no single state of rest"):
        fit("C' = b*B - a*C; B' = a*C - b*B", dosed(), "C starts steady", "B starts steady")


def test_theophylline_matches_the_closed_form(real_data):
    path = real_data / "small" / "Theoph.csv"
    runs = pw.Recording(path).runs(by="Subject")
    sentences = ("A(0) = Dose", "conc(0) = 0", "ka > 0.5", "noise is plain")
    trial = fit("A' = -ka*A; conc' = ka*A/V - ke*conc", runs, *sentences)
    found = [trial.scalars[name].value for name in ("ka", "V", "ke")]
    assert len(runs) == 12 and found == approx(oral_dose_by_scipy(path), rel=1e-3)


def test_the_gates_of_an_ion_channel_start_steady(real_data):
    thinned = pw.read(real_data / "herg" / "train_sine.csv")[:65_000:20]  # for speed alone
    skeleton = (
        "I = p9*a*r*(V + 88.357); a' = p1*exp(p2*V)*(1 - a) - p3*exp(-p4*V)*a;"
        "r' = p7*exp(-p8*V)*(1 - r) - p5*exp(p6*V)*r"
    )
    guesses = (
        f"p{n} ~ {v}" for n, v in enumerate([2e-4, 0.07, 3e-5, 0.05, 0.09, 0.009, 0.005, 0.03, 0.15], 1)
    )
    sentences = ("a starts steady", "r starts steady", "noise is plain", *guesses)
    trial = fit(skeleton, pw.Recording(thinned).mask(keep="keep"), *sentences, starts=1)
    run, p = trial.simulate(), {name: scalar.value for name, scalar in trial.scalars.items()}
    opening, closing = p["p7"] * np.exp(80 * p["p8"]), p["p5"] * np.exp(-80 * p["p6"])
    assert run.frame["r"][0] == approx(opening / (opening + closing), rel=1e-9)
    assert run.rmse["I"] < 0.035
