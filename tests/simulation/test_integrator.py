import numpy as np
import pytest
from pytest import approx

from pycc_widgets.fitting.solvers.perturbations import Basis
from pycc_widgets.fitting.solvers.problem import solution_at
from pycc_widgets.simulation import tableaux
from pycc_widgets.simulation.compiling import compile_model
from pycc_widgets.simulation.integrator import Accuracy, Integrator, Perturbations
from pycc_widgets.simulation.signals import choose_hold, from_function, from_samples
from tests.systems import duffing, fit


@pytest.mark.parametrize("method", [0, 1, 2])
def test_order_conditions(method):
    a, c = tableaux.COEFFICIENTS[method], tableaux.NODES[method]
    b = a[tableaux.STAGES[method] - 1]
    sums = [b.sum(), b @ c, b @ c**2, b @ a @ c, b @ c**3, (b * c) @ a @ c, b @ a @ c**2, b @ a @ a @ c]
    assert sums == approx([1, 1 / 2, 1 / 3, 1 / 6, 1 / 4, 1 / 8, 1 / 12, 1 / 24], abs=1e-14)
    error = tableaux.ERRORS[method]
    assert [error.sum(), error @ c, error @ c**2, error @ a @ c] == approx([0] * 4, abs=1e-14)


@pytest.mark.parametrize(
    "skeleton",
    [
        "x'' + f1(x') + f2(x) = F",
        "m*x'' + c*x' = F",
        "x'' + c*x' + k*x + 0.1*sign(x') = F(t - d)",
        "x'' + 0.2*x''^3 + c*x' + k*abs(x)^p*x = F",
        "0.0001*x''' + x'' + c*x' + k*x = F",
    ],
)
def test_sensitivities_match_finite_differences(skeleton):
    trial = fit(skeleton, duffing(0.01)[:600:4], steps=20)
    state, run = trial.fit.solution.parameters, trial.fit.runs[0]
    model, accuracy = state.model, Accuracy(trial.fit.setup.state_sizes, 1e-11, ramp=1e-3)
    n, whole = state.nodes.shape[1], np.array([[0, len(run.rows) - 1]])

    def trace(point):
        compiled = compile_model(model, sensitivities=True)
        return Integrator(model, point[n:], run.experiment, accuracy, compiled, Perturbations({})).run(
            whole, point[None, :n], [0, 1], 10**7
        )

    point = np.append(state.nodes[0], state.weights[0]) + 0.03
    differences = [
        (trace(point + nudge).values - trace(point - nudge).values) / 2e-5
        for nudge in 1e-5 * np.eye(len(point))
    ]
    assert trace(point).jacobian == approx(np.stack(differences, axis=-1), rel=2e-3, abs=2e-4)


def test_the_normal_equations_are_the_costs_gradient():
    solution = fit("x'' + c*x' + k*x = F", duffing(0.01)[::6], steps=2).fit.solution
    assert len(solution.parameters.nodes) > 5
    state, normal = solution.parameters, solution.normal

    def cost(weights, nodes):
        return solution_at(solution.problem, type(state)(state.model, weights, nodes)).normal.cost

    random = np.random.default_rng(0)
    dw, dn = 1e-5 * random.normal(size=state.weights.shape), 1e-5 * random.normal(size=state.nodes.shape)
    moved = type(state)(state.model, state.weights + 0.02, state.nodes + 0.02)
    normal = solution_at(solution.problem, moved).normal
    change = cost(moved.weights + dw, moved.nodes + dn) - cost(moved.weights - dw, moved.nodes - dn)
    assert change == approx(
        4 * (normal.gram[-1, :-1] @ dw[0] + normal.coupling[:, -1] @ dn.ravel()), rel=1e-3
    )


TIMES = np.linspace(0, 20, 201)


@pytest.mark.parametrize(
    ("values", "hold"),
    [
        (np.sin(3 * TIMES), "smooth"),
        (np.sign(np.sin(TIMES + 0.01)), "previous"),
        (np.random.default_rng(0).choice([-1.0, 1.0], 201), "previous"),
        (np.abs(TIMES % 4 - 2), "linear"),
        (np.clip(TIMES - 5, 0, 3), "linear"),
    ],
)
def test_holds_are_chosen_by_looks(values, hold):
    assert choose_hold(np.arange(len(values)), values) == hold


def test_signals_follow_their_sources():
    between = np.random.default_rng(0).uniform(0, 20, 5000)
    assert from_samples(TIMES, np.sin(3 * TIMES), "smooth")(between) == approx(np.sin(3 * between), abs=1e-6)

    def awkward(t):
        return np.sin(40 * t) + (t > 7.123) + np.abs(t - 11.1)

    signal = from_function(awkward, TIMES, "u")
    assert signal(between) == approx(awkward(between), abs=1e-7)
    assert signal.jumps == approx([7.123])


@pytest.mark.parametrize("method", ["derivative", "trajectory", "pinn"])
@pytest.mark.parametrize(
    ("skeleton", "line"),
    [
        ("x'' + c*x' + f(x) = F", "f(x) = a*x"),
        ("0.0001*x''' + x'' + c*x' + f(x) = F; y = f(x')", "f(x) = a*x"),
        ("x'' + f(x, x') = F", "f(x, v) = a*x + c*v"),
    ],
)
def test_a_probe_has_the_effect_of_the_term_that_it_imitates(method, skeleton, line):
    data = duffing(0.01)[:600:2]
    solution = fit(
        skeleton, data.assign(y=np.gradient(data.x, data.t)), line, method=method, steps=5
    ).fit.solution
    if "," in line:
        probe, mix = Basis(2, lambda places: places[:, ::-1]), np.array([0, 1])
    else:
        probe = mix = np.linspace(-50, 50, 41)
    gram = solution.problem.linearise(solution.parameters, solution.space, {"f": probe}).gram
    size, at = solution.space.size, solution.parameters.model.scalars.index("a")
    assert gram[size:-1, :size].T @ mix == approx(gram[:size, at], rel=2e-3)


@pytest.mark.parametrize(("shape", "hold"), [(np.sin, "smooth"), (lambda t: np.abs(t % 7 - 3.5), "linear")])
def test_a_gap_does_not_change_how_an_input_looks(shape, hold):
    times = np.arange(500) * 0.12
    is_gap = (times > 40) & (times < 43)
    assert choose_hold(times, np.where(is_gap, np.nan, shape(times))) == hold
    assert choose_hold(times[~is_gap], shape(times[~is_gap])) == hold
