"""The sensitivities to candidate terms, and the choice among them, against direct fits."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import curve_fit

from pycc_widgets.fitting import Budget, edited, levenberg_marquardt, run_to_end, solution_at
from pycc_widgets.fitting.selection.regression import Quadratic, Regression
from pycc_widgets.fitting.selection.sensitivities import NODES, term_sensitivities
from pycc_widgets.model.curves.families import FAMILIES, Representation
from pycc_widgets.model.curves.places import refined_grid
from pycc_widgets.model.curves.terms import Power, Unit
from tests.systems import fit, noisy, oscillator

X = np.linspace(-1, 1, 201)
NOISE = 0.01 * np.random.default_rng(0).uniform(-1, 1, len(X))
NONE = np.zeros(0, int)


def static(y, *hypotheses):
    return fit("y = f(x)", pd.DataFrame({"x": X, "y": y}), "noise is plain", *hypotheses)


def with_powers(trial, *powers):
    """The trial's problem at its minimum for a curve made of these powers."""
    old = trial.fit.solution
    terms = [(Power((power,)), [float(power == 1)]) for power in powers]
    start = solution_at(old.problem, edited(old.parameters, "f", lambda _: terms))
    return run_to_end(levenberg_marquardt(start, Budget(1000, math.inf), 50, 1e-8))


def regression_of(solution):
    arguments = solution.problem.arguments(solution.parameters)
    (found,) = term_sensitivities(solution, arguments, np.random.default_rng(0), NODES)
    return Regression(found, Quadratic(solution, found.gram, solution.equalities, NONE, NONE), 1e-12)


def terms(choice):
    return [term for term, _ in choice.terms]


def squares(y, *powers):
    return np.linalg.lstsq(X[:, None] ** np.array(powers), y)[1][0]


def test_the_predicted_cost_of_each_power_is_that_of_least_squares():
    y = np.exp(2 * X) + NOISE
    line = with_powers(static(y, "f is polynomial"), 0, 1)
    predicted = {terms(c)[0].exponents[0]: c.cost / line.normal.cost for c in regression_of(line).singles()}
    assert predicted == approx({k: squares(y, 0, 1, k) / squares(y, 0, 1) for k in range(2, 10)}, abs=2e-3)


def test_the_best_pair_is_that_of_an_exhaustive_search():
    y = X + 2 * X**3 - 3 * X**6 + NOISE
    (pair,) = regression_of(with_powers(static(y, "f is polynomial"), 0, 1)).pairs()
    best = min(combinations(range(2, 10), 2), key=lambda powers: squares(y, 0, 1, *powers))
    assert tuple(sorted(term.exponents[0] for term in terms(pair))) == best == (3, 6)


def test_a_stated_value_enters_the_prediction():
    y = X + X**2 + 0.3 + NOISE
    line = with_powers(static(y, "f is polynomial", "f(1) = 2"), 0, 1)
    square = next(c for c in regression_of(line).singles() if terms(c) == [Power((2,))])
    before, after = (np.linalg.lstsq(X[:, None] ** np.array(k) - 1, y - 2)[1][0] for k in ([1], [1, 2]))
    assert square.cost / line.normal.cost == approx(after / before, abs=1e-3)


def test_a_refined_step_matches_scipy():
    y = X + 0.5 * np.tanh(8 * (X - 0.3)) + NOISE
    regression = regression_of(with_powers(static(y), 0, 1))
    ((unit, (_, steepness, centre)),) = regression.refined(
        min(regression.singles(), key=lambda c: c.cost)
    ).terms
    best = curve_fit(
        lambda x, a, b, c, s, m: a + b * x + c * np.tanh(s * (x - m)), X, y, [0, 1, 0.5, 8, 0.3]
    )[0]
    assert unit == Unit("step") and (np.exp(steepness), centre) == approx(best[3:], rel=0.02)


def test_sensitivities_through_a_simulation_predict_the_refit():
    data = noisy(oscillator(np.arange(400) * 0.05, f2=lambda x: x + 0.002 * x**3), x=0.002)
    trial = fit("x'' + c*x' + f(x) = F", data, "noise is plain", "f is polynomial")
    line, cubic = with_powers(trial, 0, 1), with_powers(trial, 0, 1, 3)
    predicted = next(c for c in regression_of(line).singles() if terms(c) == [Power((3,))])
    assert cubic.normal.cost < 0.9 * line.normal.cost
    assert line.normal.cost - predicted.cost == approx(line.normal.cost - cubic.normal.cost, rel=0.02)


@pytest.mark.parametrize("powers", [(0, 1), (0, 1, 3), (0, 1, 2, 5)])
def test_the_search_ends_at_least_squares_on_the_true_terms(powers):
    columns = X[:, None] ** np.array(powers)
    y = columns.sum(axis=1) + NOISE
    assert static(y, "f is polynomial").curves["f"](X) == approx(
        columns @ np.linalg.lstsq(columns, y)[0], abs=1e-4
    )


def test_a_new_family_needs_only_its_entry(monkeypatch):
    monkeypatch.setitem(FAMILIES, "sigmoid", Representation((1, 1), ("step",), special_terms=False))
    curve = static(X**3 + NOISE, "f is sigmoid").curves["f"]
    assert curve(X) == approx(X**3, abs=0.01) and curve.description.startswith("sigmoid")
    assert {getattr(term, "activation", term) for term in curve.shape.family.terms} <= {
        "step",
        Power((0,)),
        Power((1,)),
    }


@given(st.integers(0, 1000), st.sampled_from([1e-9, 1.0, 1e9]))
def test_a_refined_grid_spans_the_samples_and_brackets_zero(seed, unit):
    samples = unit * np.append(np.random.default_rng(seed).normal(size=50), [-1, 1])
    nodes, width = refined_grid(samples, 11, 5, np.array([1e-3]), 1e-6), np.ptp(samples)
    assert (nodes[0], nodes[-1]) == (samples.min(), samples.max())
    assert 1e-6 * width < np.diff(nodes).min() and np.diff(nodes).max() < 0.1001 * width
    assert np.sum(np.abs(nodes) < 1.001e-3 * width) >= 3
