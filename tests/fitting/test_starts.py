"""A stated start is the one used, at its own time, or it is refused."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

import pycc_widgets as pw

CHAIN = "A' = -a*A; B' = a*A - b*B"
STATED = ("A(0) = 5", "B(0) = 0", "a ~ 1", "b ~ 0.2")


def chain(t, a=0.9, b=0.25):
    return 5 * a / (a - b) * (np.exp(-b * t) - np.exp(-a * t))


def decay(first=1.5, start=4.0, rows=60, **columns):
    t = first + np.linspace(0, 6, rows)
    x = start * np.exp(-0.4 * t) + 0.01 * np.random.default_rng(1).normal(size=rows)
    return pd.DataFrame({"t": t, "x": x, **columns})


def study_of(skeleton, data, *sentences, **keywords):
    study = pw.Study(skeleton, data, **keywords)
    study.assume(*sentences)
    return study


@pytest.fixture(scope="module")
def late():
    t = np.linspace(0.8, 12, 30)
    data = pd.DataFrame({"t": t, "B": chain(t) + 0.03 * np.random.default_rng(0).normal(size=30)})
    study = study_of(CHAIN, data, *STATED)
    return study, study.fit(), data


def test_time_zero_may_lie_before_the_first_sample(late):
    _, trial, data = late
    best, covariance = curve_fit(chain, data.t, data.B, (1, 0.2))
    assert [trial.scalars[name].value for name in "ab"] == pytest.approx(best, rel=1e-3)
    assert trial.scalars["a"].stderr == pytest.approx(covariance[0, 0] ** 0.5, rel=0.2)
    assert trial.states[0].B.to_numpy() == pytest.approx(chain(data.t.to_numpy(), *best), rel=1e-3)


def test_simulations_and_the_module_begin_there(late, tmp_path):
    _, trial, data = late
    t = data.t.to_numpy()
    right = chain(t, *(trial.scalars[name].value for name in "ab"))
    trial.export(tmp_path / "model.py")
    module = {}
    exec((tmp_path / "model.py").read_text(), module)
    assert module["simulate"](t)["B"] == pytest.approx(right, rel=1e-6)
    for run in (trial.simulate(), trial.simulate(t=t), trial.simulate(data[:20])):
        assert run.frame.B.to_numpy() == pytest.approx(right[: len(run.frame)], rel=1e-6)
        low, high = run.band("B")
        assert 0.005 < high[0] - low[0] < 0.2
    with pytest.raises(pw.PyccError, match="whole start"):
        trial.simulate(t=t, initial={"A": 1})


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_reopened_trial_keeps_its_start(late, tmp_path, monkeypatch, is_cached):
    study, trial, _ = late
    study.save(tmp_path / "late.pycc")
    if not is_cached:
        monkeypatch.setattr("pycc_widgets.fitting.cache._usable", lambda *_: None)
    again = pw.Study.load(tmp_path / "late.pycc").trials[0]
    assert again.fit.runs[0].times == pytest.approx(trial.fit.runs[0].times)
    assert again.scores == pytest.approx(trial.scores)
    assert again.fit.solution.misfit == pytest.approx(trial.misfit, rel=1e-3)


@pytest.mark.parametrize(
    ("method", "time"),
    [*(("trajectory", t) for t in ("0", "-1", "1.5", "start")), ("pinn", "0"), ("derivative", "0")],
)
def test_every_method_and_time(method, time):
    value = 4 * np.exp(-0.4 * float(time.replace("start", "1.5")))
    trial = study_of("x' = -k*x", decay(), f"x({time}) = {value}").fit(method=method)
    k = trial.scalars["k"].value
    assert k == pytest.approx(0.4, rel=0.03 if method == "derivative" else 0.003)
    lead = 1.5 - float(time.replace("start", "1.5"))
    assert trial.simulate().frame.x[0] == pytest.approx(value * np.exp(-k * lead), rel=1e-6)


@pytest.mark.parametrize(
    ("sentence", "outcome"), [("x(0) = 4", "pass"), ("x(0) = 2.195", "fail"), ("x(start) = 2.195", "pass")]
)
def test_a_start_is_tested_at_its_time(sentence, outcome):
    assert pw.Study("x' = -k*x", decay()).test(sentence).outcome == outcome


@pytest.mark.parametrize(
    ("data", "sentences", "reason"),
    [
        (pw.Recording(decay(0)).crop(2, None), ["x(0) = 4"], "cropped"),
        (decay().assign(t=lambda d: d.t + 1990), ["x(0) = 4"], "long after"),
        (decay(u=np.sin(np.arange(60) / 9 + 1)), ["x(0) = 4"], "input u .* unknown"),
        (decay(u=np.arange(60) > 30), ["x(0) = 4"], "input u .* unknown"),
        (decay(), ["x(3) = 1"], "after the first sample"),
        (decay(-1), ["x(0) = 4"], "after the first sample"),
    ],
)
def test_a_time_out_of_reach_is_refused(data, sentences, reason):
    with pytest.raises(pw.PyccError, match=rf"{reason}.*x\(start\)"):
        study_of("x' = -k*x + u", data, *sentences).fit()


def test_starts_at_two_times_are_refused(late):
    with pytest.raises(pw.PyccError, match="different times"):
        study_of(CHAIN, late[2], "A(0) = 5", "B(0.5) = 1")
    with pytest.raises(pw.PyccError, match="one time"):
        study_of(CHAIN, late[2], "A(0) = 5", "B(start) = 1").fit()


def test_a_constant_input_reaches_back_and_the_notes_say_so():
    data = decay(start=-5, u=2.0).assign(x=lambda d: d.x + 5)
    trial = study_of("x' = -k*x + u", data, "x(0) = 0").fit()
    assert trial.scalars["k"].value == pytest.approx(0.4, rel=2e-3)
    assert any("u = 2" in note for note in trial.notes)


@pytest.mark.parametrize("sentence", ["x(0) = 4", "x(start) = 4"])
def test_runs_that_do_not_begin_as_stated_are_named(sentence):
    outside, inside = pw.Recording(decay(0, rows=150)).split(2, 4)
    trial = study_of("x' = -k*x", outside, sentence).fit()
    assert trial.scalars["k"].value == pytest.approx(0.4, rel=0.01)
    assert any("follows a held-out range" in note for note in trial.notes)
    for other in (outside[1], inside, decay(0, start=3)):
        run = trial.simulate(other)
        assert run.rmse["x"] < 0.02
        assert "start was estimated" in run.message
    assert trial.simulate(decay(0)).frame.x[0] == 4


def test_a_formula_without_a_value_at_the_start_is_named():
    with pytest.raises(pw.PyccError, match=r"log\(x\) is undefined at the stated start, where x = 0"):
        study_of("x' = a - k*x*log(x)", decay(0), "x(0) = 0").fit()
    with pytest.raises(pw.PyccError, match="K/x is undefined"):
        study_of("x' = a - v/(1 + K/x)", decay(0), "x(0) = 0").fit()


def test_a_score_keeps_the_stated_start_where_restarts_do_worse():
    t = np.linspace(0, 9, 14)
    grown, wobble = 1 / (1 + 999 * np.exp(-1.5 * t)), (-1) ** np.arange(14)
    others = {f"z{i}": grown + 1e-3 * wobble for i in range(5)}
    data = pd.DataFrame({"t": t, "y": grown + 0.15 * wobble, **others})
    outputs = "".join(f"; {name} = x" for name in others)
    skeleton = "x' = r*x*(1 - x); v' = -v; w' = v - w; y = x + w" + outputs
    trial = study_of(skeleton, data, "x(0) = 0.001", "v(0) = 0", "w(0) = 0", "r ~ 1").fit()
    run = trial.simulate()
    assert run.rmse["y"] == pytest.approx(0.15, rel=0.05)
    assert run.horizon is None
    assert trial.scores["training"] <= max(run.nrmse.values())


def test_an_output_may_be_undefined_where_it_is_not_measured():
    t = np.linspace(0.5, 8, 25)
    data = pd.DataFrame({"t": t, "y": (1 - np.exp(-0.7 * t)) / (0.7 * t)})
    trial = study_of("n' = 1; x' = 1 - k*x; y = x/n", data, "n(0) = 0", "x(0) = 0").fit()
    assert trial.scalars["k"].value == pytest.approx(0.7, rel=1e-5)
    assert trial.scores["training"] < 1e-4
    assert trial.checks["fit"].outcome == "pass"


def test_an_input_that_is_off_only_at_the_first_sample_still_reaches_the_start():
    t = 0.3 + 0.1 * np.arange(200)
    u = np.where(t > 0.35, 2.0, 0.0) * (t < 12) + 1e-3 * np.random.default_rng(2).normal(size=200) * (
        t > 0.35
    )
    x = [3 * np.exp(-0.5 * t[0])]
    for level in u[:-1]:
        x.append(2 * level + (x[-1] - 2 * level) * np.exp(-0.05))
    data = pw.Recording(pd.DataFrame({"t": t, "x": x, "u": u}), hold={"u": "previous"})
    trial = study_of("x' = u - k*x", data, "x(0) = 3").fit()
    assert trial.scalars["k"].value == pytest.approx(0.5, rel=1e-5)
    assert any("u = 0" in note for note in trial.notes)


def test_stamps_that_could_be_durations_do_not_move_time_zero(tmp_path):
    minutes = np.array([10, 20, 45, 90, 150, 240, 400])
    levels = 12 * np.exp(-0.012 * minutes)
    stamps = [f"{each // 60}:{each % 60:02}:00" for each in minutes]
    pd.DataFrame({"time": stamps, "x": levels}).to_csv(path := tmp_path / "levels.csv", index=False)
    study = study_of("x' = -k*x", path, "x(0) = 12")
    for same in (study, pw.Study.load(study.save(tmp_path / "levels.pycc"))):
        with pytest.raises(pw.PyccError, match=r'0:10:00.*"elapsed".*x\(start\)'):
            same.fit()
    durations = pd.DataFrame({"since": pd.to_timedelta(minutes, "min"), "x": levels})
    for data in (pw.read(path, time_format="elapsed"), durations):
        trial = study_of("x' = -k*x", data, "x(0) = 12").fit()
        assert trial.scalars["k"].value == pytest.approx(0.012 / 60, rel=1e-3)
