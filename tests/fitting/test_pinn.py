import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.fitting.estimators.pinn.networks import DeepNetwork
from pycc_widgets.fitting.solvers.problem import solution_at
from tests.systems import (
    DUFFING,
    DUFFING_SCALARS,
    FREE,
    curve_error,
    duffing,
    fit,
    noisy,
    oscillator,
    solve,
    values,
)

THREE_MODES = "u1' = f1(t, u1, u2, u3); u2' = f2(t, u1, u2, u3); u3' = a*u1*u2 + b"
LARGE = ("f1 is neural with layers 16 16", "f2 is neural with layers 16 16")


def three_modes(samples):
    t = np.linspace(0, 10, samples)
    u = solve(lambda t, u: [np.exp(-t / 10) * u[1] * u[2], u[0] * u[2], -2 * u[0] * u[1]], [1, 0.8, 0.5], t)
    return pd.DataFrame({"t": t, "u1": u[0], "u2": u[1], "u3": u[2]})


def worst_function_error(trial):
    t, u1, u2, u3 = three_modes(500).to_numpy().T
    truths = {"f1": np.exp(-t / 10) * u2 * u3, "f2": u1 * u3}
    return max(np.std(trial.curves[name](t, u1, u2, u3) - true) for name, true in truths.items())


def test_clean_data_give_the_scalars_to_five_places():
    trial = fit(THREE_MODES, three_modes(1000), method="pinn")
    assert (trial.method, trial.status) == ("pinn", "converged")
    assert values(trial) == approx({"a": -2, "b": 0}, abs=1e-5)
    assert worst_function_error(trial) < 1e-4


def test_sparse_noisy_data():
    data = three_modes(100)
    trial = fit(THREE_MODES, noisy(data, **0.05 * data.drop(columns="t").std()), method="pinn")
    assert values(trial) == approx({"a": -2, "b": 0}, abs=0.05)
    assert worst_function_error(trial) < 0.02
    assert (trial.states[0].u1 - data.u1).std() < 0.02 * data.u1.std()


def test_a_second_order_skeleton_with_free_curves():
    trial = fit(FREE, duffing(0.02)[::3], method="pinn")
    assert curve_error(trial.curves["f1"], lambda v: 0.3 * v) < 0.01
    assert curve_error(trial.curves["f2"], lambda x: x + 0.2 * x**3) < 0.01
    assert trial.noise["x"] == approx(0.02, rel=0.1)


def test_several_runs_with_a_scalar_that_varies():
    runs = [
        noisy(
            oscillator(np.arange(0, 12, 0.05), lambda v, c=c: c * v, drive=np.zeros_like, start=start), x=0.01
        )
        for c, start in ((0.2, (2, 0)), (0.5, (-1, 1)))
    ]
    trial = fit(DUFFING, runs, "c varies by run", method="pinn")
    assert trial.scalars["c"].by_run == approx((0.2, 0.5), rel=0.02)


def test_a_hidden_state_and_a_stated_start():
    t = np.arange(160.0)
    _, infected = solve(lambda t, y: [-3e-4 * y[0] * y[1], 3e-4 * y[0] * y[1] - 0.1 * y[1]], [990, 10], t)
    skeleton = "S' = -beta*S*I/1000; I' = beta*S*I/1000 - gamma*I"
    trial = fit(skeleton, noisy(pd.DataFrame({"t": t, "I": infected}), I=2), "S(0) = 990", method="pinn")
    assert values(trial) == approx({"beta": 0.3, "gamma": 0.1}, rel=0.03)
    assert trial.states[0].S[0] == approx(990, rel=1e-4)


def test_an_input_that_steps():
    t = np.arange(400) * 0.1
    u = np.where((t >= 5) & (t < 21), 1.0, 0.0)
    x = 2 * (1 - np.exp(-np.clip(t - 5, 0, 16))) * np.exp(-np.maximum(t - 21, 0))
    trial = fit("x' = -a*x + g*u", pd.DataFrame({"t": t, "x": x, "u": u}), method="pinn")
    assert values(trial) == approx({"a": 1, "g": 2}, rel=1e-4)


def test_units_do_not_matter():
    data = duffing(0.02)[::6]
    plain = values(fit(DUFFING, data, method="pinn"))
    tiny = values(fit(DUFFING, data.assign(t=data.t * 1e-6, x=data.x * 1e-8, F=data.F * 1e4), method="pinn"))
    assert [tiny["c"] / 1e6, tiny["k"] / 1e12, tiny["b"] / 1e28] == approx(list(plain.values()), rel=1e-4)


def test_a_wrong_skeleton_leaves_the_equations_slack_and_the_data_followed():
    right, wrong = (fit(s, duffing(0.02)[::3], method="pinn") for s in (DUFFING, "x'' + c*x' + k*x = F"))
    assert wrong.moments[-1].parts["equations"] > 30 * right.moments[-1].parts["equations"]
    assert wrong.noise["x"] == approx(0.02, rel=0.2)
    assert ["misses the equations" in " ".join(trial.notes) for trial in (right, wrong)] == [False, True]


def test_the_weights_points_and_units_can_be_set():
    data = duffing(0.02)[::6]
    loose, tight = (
        fit(DUFFING, data, method="pinn", loss_weights=(1, w, 1), collocation=1170, trajectory_layers=(201,))
        for w in (0.01, 1000)
    )
    layout = tight.fit.solution.problem.layouts[0]
    assert (layout.network.size, len(layout.points)) == (201, 1170)
    assert loose.moments[-1].parts["data"] < tight.moments[-1].parts["data"]
    assert loose.moments[-1].parts["equations"] > 10 * tight.moments[-1].parts["equations"]
    assert values(tight) == approx(DUFFING_SCALARS, rel=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"collocation": 100}, "method='pinn'"),
        ({"method": "pinn", "loss_weights": (1, 0, 1)}, "above zero"),
        ({"method": "pinn", "collocation": 10**9}, "1,000,000"),
        ({"method": "pinn", "trajectory_layers": (5000, 5000)}, "at most"),
        ({"method": "pinn", "trajectory_layers": (20, 20), "optimizer": "lm"}, "Adam"),
        ({"method": "pinn", "trajectory_layers": (300,), "collocation": 20}, "at least"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(pw.PyccError, match=message):
        fit(DUFFING, duffing()[::10], **settings)


def test_both_optimisers_see_the_gradient_of_one_cost():
    solution = fit(
        FREE, duffing(0.02)[:900:6], "x(0) = 0.01", method="pinn", loss_weights=(1, 2, 0.1)
    ).fit.solution
    random, problem, space = np.random.default_rng(0), solution.problem, solution.space
    state = replace(
        solution.parameters,
        nodes=solution.parameters.nodes + 0.01 * random.normal(size=solution.parameters.nodes.shape),
    )
    normal, slope = problem.linearise(state, space), problem.gradient(state, space)
    assert slope.cost == approx(normal.cost)
    assert slope.gradient * slope.cost == approx(2 * np.append(normal.gram[:-1, -1], normal.coupling[:, -1]))
    step = 1e-6 * random.normal(size=state.nodes.shape)
    up, down = (
        solution_at(problem, replace(state, nodes=state.nodes + s)).normal.cost for s in (step, -step)
    )
    assert (up - down) / 2 == approx(2 * normal.coupling[:, -1] @ step.ravel(), rel=1e-5)


def _large(device):
    settings = {"method": "pinn", "trajectory_layers": (20, 20), "steps": 600, "device": device}
    trial = fit(THREE_MODES, three_modes(150), *LARGE, **settings)
    assert trial.method == "pinn"
    assert values(trial) == approx({"a": -2, "b": 0}, abs=0.02)
    assert worst_function_error(trial) < 0.03


def test_deep_networks_for_the_trajectory_and_the_functions():
    _large("cpu")


@pytest.mark.gpu
def test_deep_networks_on_a_gpu():
    _large("cuda" if torch.cuda.is_available() else "xpu")


@pytest.mark.parametrize("device", ["cuda:99", "xpu:99", "abacus"])
def test_an_absent_device_is_named(device):
    with pytest.raises(pw.PyccError, match=device):
        fit(DUFFING, duffing()[::10], method="pinn", device=device)


def test_a_training_shows_its_losses_scalars_trajectory_and_parity():
    study = pw.Study(THREE_MODES, noisy(three_modes(100), u1=0.01, u2=0.01, u3=0.01))
    last = list(study.request("pinn").train(threading.Event()))[-1]
    assert set(last.moments[-1].parts) == {"data", "equations", "start"}
    assert last.moments[-1].scalars["a"] == approx(-2, abs=0.05)
    assert (last.states[0].u2 - three_modes(100).u2).std() < 0.01
    assert last.parity["f2"].corr().iloc[0, 1] > 0.99


def test_a_deep_networks_derivatives_match_finite_differences():
    network = DeepNetwork((5, 4), 2, np.array([1.0, 4.0]), 1.0)
    weights, t = torch.tensor(np.random.default_rng(0).normal(size=network.size)), np.linspace(1, 4, 9)
    differences = (network(weights, t + 1e-6, 2) - network(weights, t - 1e-6, 2)) / 2e-6
    assert network(weights, t, 3)[1:].numpy() == approx(differences.numpy(), rel=1e-5, abs=1e-7)
