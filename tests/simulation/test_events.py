"""Jumps and computed starts in the integrator, against SciPy and finite differences."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import pycc_widgets as pw
from pycc_widgets.fitting.initial.parameters import initial_parameters
from pycc_widgets.fitting.prepare.setup import set_up
from pycc_widgets.simulation.compiling import compile_model
from pycc_widgets.simulation.events import equilibrium
from pycc_widgets.simulation.integrator import Accuracy, Integrator, Perturbations
from pycc_widgets.simulation.solving import free_run

TIMES = np.linspace(0, 6, 21)
SKELETON = "A' = -k*A; x'' + c*x' + x + b*x^3 = A + u"
SENTENCES = (
    "A(0) = g*Load",
    "x starts steady",
    "u(before) = 0.5",
    "A jumps by g*Dose",
    "x' jumps by -r*x' + t/10 at 1.5, 2.5",
)
SCALARS = {"k": 0.7, "c": 0.3, "b": 0.4, "g": 0.8, "r": 1.6}


def prepared(skeleton=SKELETON):
    doses = np.where(np.isin(np.arange(21), [0, 5, 12]), [2.0, 0, 3] * 7, np.nan)
    frame = pd.DataFrame({"t": TIMES, "x": np.cos(TIMES), "u": 1.0, "Load": 1.5, "Dose": doses})
    study = pw.Study(skeleton, frame)
    study.assume(*SENTENCES)
    request = study.request()
    setup = set_up(request.system, request.assumed, request.data)
    parameters = initial_parameters(setup)
    weights = parameters.weights[0].copy()
    weights[: len(setup.scalars)] = [SCALARS[name] for name in setup.scalars]
    return parameters.model, weights, setup.runs[0].experiment, Accuracy(np.ones(5), 1e-11)


def by_scipy(k, c, b, g, r):
    def rates(_, y):
        return [-k * y[0], y[2], y[0] + 1 - c * y[2] - y[1] - b * y[1] ** 3]

    state = np.array([1.5 * g, brentq(lambda x: x + b * x**3 - 1.5 * g - 0.5, -9, 9, xtol=1e-14), 0])
    found, doses = [state.copy()], {0: 2, 1.5: 3, 3.6: 2}
    for begin, end in pairwise([0, 1.5, 2.5, 3.6, 6]):
        state[0] += g * doses.get(begin, 0)
        state[2] += (begin / 10 - r * state[2]) * (begin in (1.5, 2.5))
        path = solve_ivp(rates, (begin, end), state, "DOP853", dense_output=True, rtol=1e-12, atol=1e-13)
        found += list(path.sol(TIMES[(begin + 1e-9 < TIMES) & (end + 1e-9 > TIMES)]).T)
        state = path.y[:, -1]
    return np.array(found)


@pytest.mark.parametrize("solver", ["auto", "DOP853"])
def test_starts_and_jumps_match_scipy(solver):
    model, weights, experiment, accuracy = prepared()
    run = free_run(model, weights, experiment, np.ones(3), accuracy, solver)
    assert run.values[:, :3] == approx(by_scipy(**SCALARS), abs=1e-8)


@pytest.mark.parametrize("skeleton", [SKELETON, "A' = -k*A; 1e-4*x'' + c*x' + f(x) + b*x^3 = A + u"])
def test_their_sensitivities_match_finite_differences(skeleton):
    model, weights, experiment, accuracy = prepared(skeleton)
    compiled, grids = compile_model(model, sensitivities=True), {f: [-9.0, 9.0] for f in model.named}

    def trace(weights):
        integrator = Integrator(model, weights, experiment, accuracy, compiled, Perturbations(grids))
        return integrator.run(np.array([[0, 20]]), np.ones((1, 3)), [0, 1], 10**7)

    nudges, exact = 1e-4 * np.eye(len(weights)), trace(weights).jacobian
    differences = (
        np.stack([trace(weights + by).values - trace(weights - by).values for by in nudges], -1) / 2e-4
    )
    assert not exact[..., :3].any()
    assert exact[..., 3 : 3 + len(weights)] == approx(differences, abs=1e-5)
    for shape in model.shapes:  # the two hats add up to a constant, as the curve's first weight does
        assert exact[..., -2:].sum(axis=-1) * shape.size == approx(differences[..., 5], abs=1e-5)


def test_segments_that_meet_at_a_jump_apply_it_once():
    model, weights, experiment, accuracy = prepared()
    integrator, whole = Integrator(model, weights, experiment, accuracy), by_scipy(**SCALARS)
    steps = np.column_stack([np.arange(20), np.arange(1, 21)])
    assert integrator.run(steps, whole[:-1], range(3), 10**6).values[1::2] == approx(whole[1:], abs=1e-8)


@pytest.mark.parametrize("guess", [0.01, 0.4, 0.5, 30.0])
def test_the_state_of_rest_is_the_stable_one(guess):
    def logistic(x):
        return x * (1 - x), np.diag(1 - 2 * x)

    found = equilibrium(logistic, np.array([guess + 1e-3]), np.ones(1))
    assert found == approx([1.0], abs=1e-12)


@pytest.mark.parametrize("inflow", [0.0, 0.01, 3.0])
def test_a_tank_comes_to_rest_without_leaving_the_roots_domain(inflow):
    def tank(x):
        return (inflow - np.sqrt(x), np.diag(-0.5 / np.sqrt(x))) if x[0] > 0 else None

    for guess in (1.0, -0.01):
        assert equilibrium(tank, np.array([guess]), np.ones(1)) == approx([inflow**2], abs=1e-8)


def test_there_may_be_no_state_of_rest():
    assert equilibrium(lambda x: (1 + x**2, np.diag(2 * x)), np.ones(1), np.ones(1)) is None
