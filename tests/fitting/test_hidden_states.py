"""Bounds on states, free curves behind hidden ones, and what is said of a hidden state's scale."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize

import pycc_widgets as pw
from pycc_widgets.fitting import HiddenScale
from tests.systems import fit, noisy, solve, values

TIMES = np.linspace(0, 6, 61)
RISE = noisy(pd.DataFrame({"t": TIMES, "x": 1.2 - np.exp(-TIMES)}), x=0.01)


def test_a_bound_that_binds_gives_the_constrained_least_squares():
    def path(p):
        return p[0] / p[1] + (p[2] - p[0] / p[1]) * np.exp(-p[1] * TIMES)

    bound = {"type": "ineq", "fun": lambda p: 1.1 - path(p)}
    best = minimize(lambda p: np.sum((path(p) - RISE.x) ** 2), [1, 1, 0], constraints=bound, tol=1e-12).x
    trial = fit("x' = a - b*x", RISE, "0 < x < 1.1", "noise is plain")
    assert values(trial) == approx({"a": best[0], "b": best[1]}, rel=0.01)
    assert trial.states[0].x.max() == approx(1.1, abs=1e-4) and trial.states[0].x.max() <= 1.1
    assert not any(note.is_warning for note in trial.typed_notes)


def test_a_bound_on_a_state_is_tested_saved_and_scripted(tmp_path):
    study = pw.Study("x' = a - b*x", RISE)
    assert [study.test(s).outcome for s in ("x is positive", "x < 1.1")] == ["pass", "fail"]
    study.assume("x < 1.1")
    assert "leaves its stated range" in " ".join(study.fit("derivative").notes)
    opened = pw.Study.load(study.save(tmp_path / "study.pycc"))
    assert opened.hypotheses == ("x < 1.1",) and "'x < 1.1'" in opened.current.script()


@pytest.mark.parametrize("other", ["x(0) = 2", "x(start) = -1", "x > 1"])
def test_a_range_and_a_start_must_agree(other):
    with pytest.raises(pw.PyccError, match="contradicts"):
        pw.Study("x' = a - b*x", RISE).assume("0 < x < 1", other)


@pytest.mark.parametrize(("sentence", "sign"), [("z is positive", 1), ("z < 0", -1)])
def test_a_bound_chooses_the_sign_of_a_hidden_state_and_a_note_gives_its_scale(sentence, sign):
    table = noisy(pd.DataFrame({"t": TIMES, "x": np.exp(-0.5 * TIMES) - np.exp(-2 * TIMES)}), x=0.002)
    trial = fit("z' = -2*z; x' = q*z - k*x", table, sentence)
    z = trial.states[0].z
    assert (sign * z >= 0).all() and values(trial)["q"] * z[0] == approx(1.5, rel=0.03)
    (note,) = (note for note in trial.typed_notes if isinstance(note, HiddenScale))
    assert (note.name, note.partners, note.start) == ("z", ("q",), z[0])
    assert not any(isinstance(n, HiddenScale) for n in fit("z' = -2*z; x' = z - k*x", table).typed_notes)


def test_the_rates_of_a_hidden_gate_are_found_across_decades(tmp_path):
    def voltage(t):
        return np.sin(0.21 * t) + 0.8 * np.sin(0.77 * t)

    def rates(t, y):
        return [0.3 * np.exp(2 * voltage(t)) * (1 - y[0]) - 0.5 * np.exp(-1.5 * voltage(t)) * y[0]]

    t = np.arange(400) * 0.1
    current = 2 * solve(rates, [0.3], t)[0] * (voltage(t) + 3)
    table = noisy(pd.DataFrame({"t": t, "V": voltage(t), "I": current}), I=0.01)
    skeleton = "r' = a(V)*(1 - r) - b(V)*r; I = 2*r*(V + 3)"
    trial, places = fit(skeleton, table, "a is positive", "b is positive", "0 < r < 1"), np.linspace(-1, 1, 9)
    assert trial.curves["a"](places) == approx(0.3 * np.exp(2 * places), rel=0.05)
    assert trial.curves["b"](places) == approx(0.5 * np.exp(-1.5 * places), rel=0.05)
    low, high = trial.curves["a"].band(places)
    assert np.all((low > 0) & (low < high) & (high < 1.3 * low))
    opened = pw.Study.load(trial.study.save(tmp_path / "study.pycc")).current
    assert np.array_equal(opened.curves["a"](places), trial.curves["a"](places))
    assert float(trial.curves["a"].formula.subs("V", 0.5)) == approx(trial.curves["a"](0.5))


def test_a_first_order_optimiser_searches_for_its_start_too():
    study = pw.examples.load("heated_room", noise_db=40)
    found = {name: scalar.value for name, scalar in study.fit(optimizer="lbfgs").scalars.items()}
    assert found == approx(study.truth.scalars, rel=0.02)
