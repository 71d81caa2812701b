"""Chaos, instability, stiffness, implicit equations and scalars that act nonlinearly."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import brentq

import pycc_widgets as pw
from tests.systems import DUFFING, FREE, curve_error, duffing, fit, force, noisy, oscillator, solve, values

ROBERTSON = "a' = -k1*a + k2*b*c; b' = k1*a - k2*b*c - k3*b^2; c' = k3*b^2"


def test_chaos_is_fitted_and_scored_on_short_horizons():
    study = pw.examples.load("lorenz", noise_db=30)
    trial = study.fit()
    assert values(trial) == approx(study.truth.scalars, rel=0.002)
    assert trial.scores["training"] < 0.15
    run = trial.simulate(study.data[0], window=50)
    assert "chaotic" in run.message
    assert 0.5 < run.horizon < 3
    assert run.horizon_rmse["x"] < 0.2 * run.rmse["x"]


@pytest.mark.parametrize("level", [40, 30, 20])
def test_a_right_model_of_a_sensitive_system_scores_well(level):
    trial = pw.examples.load("duffing", level).fit()
    assert trial.scores["training"] < 6 * trial.misfit


def test_a_noisy_chaotic_pendulum_with_free_curves():
    frame = oscillator(
        np.arange(1500) / 10, lambda v: 0.5 * v, np.sin, lambda t: 1.2 * np.cos(2 * t / 3), (0.2, 0)
    )
    assert curve_error(fit(FREE, noisy(frame, x=0.5)).curves["f2"], np.sin) < 0.03


def test_a_long_noisy_ring_down_keeps_its_phase():
    frame = oscillator(
        np.arange(2000) / 2, lambda v: 0.004 * v, lambda x: x + 0.1 * x**3, np.zeros_like, (1.5, 0)
    )
    found = values(fit("x'' + c*x' + k*x + b*x^3 = 0", noisy(frame[["t", "x"]], x=0.06)))
    assert found == approx({"c": 0.004, "k": 1, "b": 0.1}, rel=0.02)


def test_a_root_of_negative_data_is_refused():
    with pytest.raises(pw.PyccError, match=r"abs\(x\)"):
        fit("x'' + c*x' + k*x^n = F", duffing())


def test_a_model_that_explains_little_says_so():
    assert "misses the data" in fit("x' = k*x", duffing()).notes[0]


def test_an_unstable_plant_under_feedback():
    times = np.arange(2000) * 0.02
    x, v = solve(lambda t, y: [y[1], 4 * y[0] - 0.3 * y[1] + force(t) - 9 * y[0] - 2 * y[1]], [0.1, 0], times)
    frame = noisy(pd.DataFrame({"t": times, "x": x, "F": force(times) - 9 * x - 2 * v}), x=0.002)
    assert values(fit("x'' + c*x' + k*x = F", frame)) == approx({"c": 0.3, "k": -4}, rel=0.02)


def test_stiff_kinetics_on_logarithmic_times():
    def rates(t, y):
        return [
            -0.04 * y[0] + 1e4 * y[1] * y[2],
            0.04 * y[0] - 1e4 * y[1] * y[2] - 3e7 * y[1] ** 2,
            3e7 * y[1] ** 2,
        ]

    times = np.append(0, np.geomspace(1e-5, 1e3, 200))
    frame = pd.DataFrame(
        {"t": times, **dict(zip("abc", solve(rates, [1, 0, 0], times, atol=1e-16), strict=True))}
    )
    trial = fit(ROBERTSON, noisy(frame, a=1e-3, b=1e-7, c=1e-3))
    assert values(trial) == approx({"k1": 0.04, "k2": 1e4, "k3": 3e7}, rel=0.02)


def test_coarse_sampling_is_not_mistaken_for_damping():
    times = np.arange(400) * 1.1
    frame = pd.DataFrame({"t": times, "x": np.cos(2 * times)})
    assert values(fit("x'' + c*x' + k*x = 0", frame)) == approx({"c": 0, "k": 4}, abs=1e-6)


def test_true_dry_friction_with_sticking():
    frame = oscillator(np.arange(1000) * 0.04, lambda v: 0.1 * v + 0.7 * np.tanh(1e5 * v), lambda x: x)
    trial = fit("x'' + c*x' + mu*sign(x') + k*x = F", noisy(frame, x=0.005))
    assert values(trial) == approx({"c": 0.1, "mu": 0.7, "k": 1}, rel=0.03)


def test_an_equation_nonlinear_in_its_highest_derivative():
    def rates(t, y):
        return [brentq(lambda v: v + 0.5 * v**3 + y[0] - force(t), -9, 9, xtol=1e-14)]

    times = np.arange(500) * 0.06
    frame = noisy(pd.DataFrame({"t": times, "x": solve(rates, [0], times)[0], "F": force(times)}), x=0.002)
    assert values(fit("x' + a*x'^3 + k*x = F", frame)) == approx({"a": 0.5, "k": 1}, rel=0.01)
    assert (
        curve_error(fit("f(x') + k*x = F", frame, "f is increasing").curves["f"], lambda v: v + 0.5 * v**3)
        < 0.02
    )


def test_a_coupled_mass_matrix_and_a_third_order():
    times = np.arange(800) * 0.05
    inverse = np.linalg.inv([[2, 0.5], [0.5, 1]])
    y = solve(
        lambda t, y: [*y[2:], *inverse @ [force(t) - 3 * y[0] - 0.2 * y[2], -2 * y[1]]], [0, 1, 0, 0], times
    )
    frame = noisy(pd.DataFrame({"t": times, "x": y[0], "z": y[1], "F": force(times)}), x=0.01, z=0.01)
    trial = fit("m*x'' + q*z'' + c*x' + k*x = F; q*x'' + z'' + s*z = 0", frame)
    assert values(trial) == approx({"m": 2, "q": 0.5, "c": 0.2, "k": 3, "s": 2}, rel=0.02)
    x = solve(lambda t, y: [y[1], y[2], force(t) - 2 * y[2] - 3 * y[1] - y[0]], [1, 0, 0], times)[0]
    trial = fit("x''' + a*x'' + b*x' + c*x = F", noisy(frame.assign(x=x), x=0.002))
    assert values(trial) == approx({"a": 2, "b": 3, "c": 1}, rel=0.02)


def test_an_unknown_frequency_needs_no_guess():
    frame = oscillator(np.arange(1000) * 0.05, drive=lambda t: 0.7 * np.cos(1.73 * t + 2))
    found = values(fit("x'' + c*x' + k*x + b*x^3 = A*cos(w*t + phi)", noisy(frame[["t", "x"]], x=0.005)))
    assert (found["c"], found["k"], abs(found["A"]), abs(found["w"])) == approx((0.3, 1, 0.7, 1.73), rel=0.03)


@pytest.mark.parametrize(
    ("skeleton", "rates", "start", "truth"),
    [
        ("x' = -V*x/(K + x)", lambda x: -3e-6 * x / (2e-4 + x), 1e-3, {"V": 3e-6, "K": 2e-4}),
        ("x' = r*x*(1 - x/K)", lambda x: 0.02 * x * (1 - x / 5e4), 300, {"r": 0.02, "K": 5e4}),
        ("x' = -k*x^n", lambda x: -0.002 * x**1.7, 8, {"k": 0.002, "n": 1.7}),
        ("x' = -k*sqrt(x)", lambda x: -0.01 * max(x, 0) ** 0.5, 4, {"k": 0.01}),
        ("x' = -A*exp(-E/x)", lambda x: -800 * np.exp(-3000 / x), 500, {"A": 800, "E": 3000}),
    ],
)
def test_nonlinear_scalars_need_no_guess(skeleton, rates, start, truth):
    times = np.arange(500.0)
    x = solve(lambda t, y: [rates(y[0])], [start], times)[0]
    assert values(fit(skeleton, noisy(pd.DataFrame({"t": times, "x": x}), x=1e-3 * x.std()))) == approx(
        truth, rel=0.02
    )


def test_a_bound_holds_and_is_marked():
    times = np.linspace(0, 2, 100)
    trial = fit("x' = k*x", pd.DataFrame({"t": times, "x": np.exp(1.5 * times)}), "0.5 < k < 1")
    assert trial.scalars["k"].value == 1
    assert trial.scalars["k"].at_bound
    assert any("bound" in note for note in trial.notes)


def test_only_ratios_are_determined():
    frame = oscillator(np.arange(400) * 0.05, f2=lambda x: 4 * x, drive=np.zeros_like, start=(1, 0))
    trial = fit("m*x'' + c*x' + k*x = 0", noisy(frame[["t", "x"]], x=0.005))
    assert values(trial) == approx({"m": 1, "c": 0.3, "k": 4}, rel=0.01)
    assert any("ratios" in note for note in trial.notes)
    assert values(fit("m*x'' + c*x' + k*x = 0", frame, "k = 8")) == approx(
        {"m": 2, "c": 0.6, "k": 8}, rel=1e-4
    )


def test_a_fit_out_of_steps_says_so():
    trial = fit(DUFFING, duffing(0.02), steps=2)
    assert trial.status == "not converged"
    assert "did not converge" in trial.notes[0]
