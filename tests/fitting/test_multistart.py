"""The search from many starts: what it finds, when it ends, and how it continues from a trial."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.fitting.training import multistart
from tests.systems import fit, force, noisy, solve, values

ORAL = "A' = -ka*A; C' = ka*A/V - ke*C"
DOSED = ("A(0) = 100", "C(0) = 0")
# The two rates can change places, if the volume makes up for it.
ANSWERS = ({"ka": 1.2, "V": 8, "ke": 0.2}, {"ka": 0.2, "V": 8 / 6, "ke": 1.2})


def oral_dose(count, *hypotheses):
    t = np.linspace(0, 24, count + 1)[1:]
    table = pd.DataFrame({"t": t, "C": 100 / 8 * 1.2 * (np.exp(-0.2 * t) - np.exp(-1.2 * t))})
    study = pw.Study(ORAL, noisy(table, C=0.02))
    study.assume(*DOSED, *hypotheses)
    return study


@pytest.fixture(scope="module")
def searched():
    return oral_dose(40).fit(starts=14)


def test_both_answers_of_a_flip_flop_are_found_and_named(searched):
    best, second, *rest = searched.minima
    found = sorted((dict(best.scalars), dict(second.scalars)), key=lambda one: -one["ka"])
    assert found == [approx(answer, rel=0.03) for answer in ANSWERS]
    assert second.tied and not any(one.tied for one in (best, *rest))
    assert best.scalars == approx(values(searched)) and second.misfit == approx(best.misfit, rel=0.01)
    assert [m.misfit for m in searched.minima] == sorted(m.misfit for m in searched.minima)
    assert 2 < sum(m.count for m in searched.minima) <= searched.fit.starts == 14
    verdict = searched.checks["identifiability"]
    assert verdict.outcome == "fail"
    assert all(f"ka = {one.scalars['ka']:.3g}" in verdict.reason for one in (best, second))


def test_white_residuals_end_the_search_and_the_check_looks_further():
    study = oral_dose(200)
    trial = study.fit()
    assert trial.fit.starts == 1 and "equally well" in trial.checks["identifiability"].reason
    study.assume("ka > 0.6")
    assert study.fit().checks["identifiability"].outcome == "pass"


def test_a_valley_is_one_minimum():
    study = oral_dose(40, "ka > 0.6")
    study.retract("A(0) = 100")
    best, *others = study.fit(starts=6).minima
    assert best.count > 1 and not any(one.tied for one in others)


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_fit_stays_in_the_minimum_that_it_starts_from(answer):
    study = oral_dose(40, *(guesses := [f"{name} ~ {value}" for name, value in answer.items()]))
    first = study.fit()
    study.retract(*guesses)
    second = study.fit(start_from=first)
    assert values(first) == approx(answer, rel=0.03) == values(second) and second.fit.starts == 1
    assert "start_from=trial" in second.script() and ".trials[0]" in second.script()


def test_the_search_is_saved_and_scripted(searched, tmp_path):
    study = searched.study
    again = study.fit(start_from=searched.number, starts=2)
    opened = pw.Study.load(study.save(tmp_path / "study.pycc"))
    assert opened.trials[0].minima == searched.minima and opened.trials[0].settings.starts == 14
    assert opened.current.script().endswith(
        "study.fit(starts=14)\ntrial = study.fit(starts=2, start_from=trial)\n"
    )
    exec(again.script(), scope := {})
    assert values(scope["trial"]) == values(again)


def test_threads_change_nothing(searched, monkeypatch):
    monkeypatch.setattr(multistart, "_PARALLEL_ROWS", 0)
    assert oral_dose(40).fit(starts=14).minima == searched.minima


def test_stop_keeps_the_best_so_far():
    job = oral_dose(40).start(starts=10_000)
    while job.progress is None and not job.wait(0.01):
        pass
    job.stop()
    trial = job.result()
    assert trial.status == "stopped" and trial.fit.starts < 10_000 and trial.misfit < 0.02


@pytest.mark.parametrize("starts", [0, 2.5, "many", 10**6])
def test_starts_are_counted(starts):
    with pytest.raises(pw.PyccError, match="whole number"):
        oral_dose(10).fit(starts=starts)


def test_more_starts_escape_a_wrong_guess_without_any_state():
    x = np.linspace(0, 10, 120)
    table = noisy(pd.DataFrame({"x": x, "y": 2 * np.exp(-((x - 7) ** 2))}), y=0.02)
    trial = fit("y = a*exp(-(x - b)^2)", table, "b ~ 1.5", "0 < b < 10", starts=20)
    assert values(trial) == approx({"a": 2, "b": 7}, rel=0.02) and len(trial.minima) > 1


@pytest.fixture(scope="module")
def hysteresis():
    def rates(t, y):
        return [y[1], force(t) - 0.2 * y[1] - y[0] - y[2], 1.5 * y[1] - 0.5 * y[2] - 2 * y[2] ** 3]

    t = np.arange(500) * 0.1
    return noisy(pd.DataFrame({"t": t, "F": force(t), "x": solve(rates, [0, 0, 0], t)[0]}), x=0.003)


def test_a_wrong_skeleton_ends_once_its_minimum_recurs(hysteresis):
    trial = fit("x' + k*x + z = b*F; z' = -a*z + x", hysteresis)
    assert trial.misfit > 0.1 and 1 < trial.fit.starts <= 16 and trial.minima[0].count > 1


def test_a_line_seeds_the_curve_of_a_hidden_state(hysteresis):
    study = pw.Study("x'' + c*x' + k*x + z = F; z' = b*x' - g(z)", hysteresis)
    free, z = study.fit(), np.linspace(-0.8, 0.8, 9)
    study.assume("g is odd")
    for trial in (free, study.fit(start_from=free)):
        assert values(trial) == approx({"c": 0.2, "k": 1, "b": 1.5}, rel=0.03)
        assert trial.curves["g"](z) == approx(0.5 * z + 2 * z**3, abs=0.03)


@pytest.mark.parametrize("settings", [{}, {"method": "derivative"}, {"method": "pinn"}])
def test_each_method_takes_starts_and_an_earlier_trial(settings):
    t = np.linspace(0, 8, 80)
    table = noisy(pd.DataFrame({"t": t, "x": 3 / (1 + 29 * np.exp(-t))}), x=0.001)
    study = pw.Study("x' = f(x)", table)
    study.assume("f is quadratic")
    first = study.fit()
    study.assume("f(x) = r*x*(1 - x/K)")
    trial = study.fit(start_from=first, starts=2, **settings)
    assert values(trial) == approx({"r": 1, "K": 3}, rel=0.02) and trial.fit.starts == 2
    assert values(study.fit(start_from=trial, **settings)) == approx(values(trial), rel=0.01)
