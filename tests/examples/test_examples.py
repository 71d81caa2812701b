import numpy as np
import pytest
from scipy.integrate import solve_ivp

import pycc_widgets as pw
from pycc_widgets import examples
from pycc_widgets.data import Recording
from pycc_widgets.errors import PyccError
from pycc_widgets.model.syntax.backends import NUMPY
from pycc_widgets.model.syntax.expression import evaluate
from pycc_widgets.model.syntax.parsing import parse_expression


def signals(name, *names, **noise):
    recording = Recording(examples.describe(name).frame(**noise))
    return recording.times, *map(recording.values, names)


@pytest.mark.parametrize(
    ("name", "start", "acceleration"),
    [
        (
            "dry_friction",
            [0, 0],
            lambda t, x, v: np.cos(t) - 0.1 * v - 0.5 * np.tanh(500 * v) - x - 0.2 * x**3,
        ),
        ("duffing", [0.5, -0.5], lambda t, x, v: 0.5 * np.cos(1.2 * t) - 0.3 * v + 1.05 * x - 1.02 * x**3),
        (
            "stick_slip",
            [-0.076, 0.146],
            lambda t, x, v: 2 * np.cos(0.3 * t) - 0.386 * v - 0.801 * np.tanh(500 * v) - 1.274 * x,
        ),
    ],
)
def test_oscillators_agree_with_another_solver(name, start, acceleration):
    t, x = signals(name, "x")
    reference = solve_ivp(
        lambda t, y: [y[1], acceleration(t, *y)], t[[0, -1]], start, "DOP853", t, rtol=1e-11, atol=1e-12
    )
    np.testing.assert_allclose(x, reference.y[0], atol=1e-7)


def test_measured_derivatives_obey_the_stated_truth():
    _, x, v, a, force = signals("dry_friction", "x", "x'", "x''", "F")
    f1, f2 = examples.describe("dry_friction").curves.values()
    np.testing.assert_allclose(a + f1(v) + f2(x), force, atol=1e-12)
    a1, a2, a3, a4, a5 = examples.describe("dry_friction_formula").scalars.values()
    np.testing.assert_allclose(a + a1 * v + a2 * np.tanh(a3 * v) + a4 * x + a5 * x**3, force, atol=1e-12)

    t, x, v = signals("first_order", "x", "x'")
    np.testing.assert_allclose(0.1 * x + 0.2 * np.sin(3 * x) + (1 + abs(x)) * v, 3 * np.cos(t), atol=1e-12)

    t, x, y, z, z_dot = signals("lorenz", "x", "y", "z", "z'")
    np.testing.assert_allclose(z_dot, x * y - 8 / 3 * z, atol=1e-10)
    np.testing.assert_allclose(np.gradient(z, t)[1:-1], z_dot[1:-1], atol=0.01 * z_dot.max())


def test_noise_is_seeded_at_its_stated_level_and_spares_the_input():
    _, x, force = signals("duffing", "x", "F")
    _, noisy, given = signals("duffing", "x", "F", noise_db=20, seed=1)
    assert np.std(noisy - x) == pytest.approx(0.1 * x.std(), rel=0.07)
    assert np.array_equal(given, force)
    assert np.array_equal(signals("duffing", "x", noise_db=20, seed=1)[1], noisy)
    assert not np.array_equal(signals("duffing", "x", noise_db=20, seed=2)[1], noisy)


WITH_CURVES = [name for name in examples.names() if examples.describe(name).curves]
MYSTERIES = [f"mystery {number}" for number in range(1, 7)]


@pytest.mark.parametrize("name", [n for n in WITH_CURVES + MYSTERIES if examples.describe(n).held_out])
def test_a_new_experiment_stays_where_the_curves_were_measured(name):
    example = examples.describe(name)
    runs = example.training.signals(), example.held_out.signals()
    for (argument,) in examples.truth_of(name).arguments.values():
        named = ({key.replace("_dot", "'"): signal for key, signal in run.items()} for run in runs)
        training, held_out = (evaluate(parse_expression(argument), NUMPY, signals) for signals in named)
        slack = 0.02 * np.ptp(training)
        assert training.min() - slack <= held_out.min() < held_out.max() <= training.max() + slack


@pytest.mark.parametrize("name", examples.names())
def test_each_loads_as_an_untrained_study_with_its_truth(name):
    example, study = examples.describe(name), examples.load(name, noise_db=30)
    assert tuple(study.hypotheses) == example.hypotheses
    assert (len(study.data), len(study.holdout), len(study.trials)) == (1, example.held_out is not None, 0)
    assert study.data[0].frame.equals(example.frame(30))
    assert (study.truth.curves, study.truth.scalars) == (example.curves, example.scalars)


@pytest.mark.parametrize("name", WITH_CURVES + [f"mystery {number}" for number in range(1, 40)])
def test_the_answer_in_words_is_the_truth(name):
    example = examples.describe(name)
    assert len(example.laws) == len(example.curves)
    for law in example.laws:
        head, formula = map(parse_expression, law.split("="))
        values = np.random.default_rng(0).uniform(0.1, 2, (len(head.arguments), 20)) * np.tile([1, -1], 10)
        named = {argument.key: row for argument, row in zip(head.arguments, values, strict=True)}
        np.testing.assert_allclose(evaluate(formula, NUMPY, named), example.curves[head.name](*values))


@pytest.mark.parametrize(
    "name",
    [
        *("pendulum", "two_masses", "van_der_pol", "harvest", "predator_prey", "caution", "outbreak"),
        *("enzyme", "brusselator", *MYSTERIES[:3]),
    ],
)
def test_the_defaults_find_the_truth(name):
    study = examples.load(name, noise_db=40)
    trial = study.fit()
    for curve, truth in study.truth.curves.items():
        grid = np.linspace(*np.quantile(trial.curves[curve].samples, [0.01, 0.99]), 200)
        assert np.std(trial.curves[curve](grid) - truth(grid)) < 0.02 * np.abs(truth(grid)).max()
    for scalar, value in study.truth.scalars.items():
        assert trial.scalars[scalar].value == pytest.approx(value, rel=0.02)


def test_sampling_keeps_the_span_and_the_motion():
    fine, coarse = (examples.load("duffing", samples=samples) for samples in (301, 101))
    np.testing.assert_allclose(coarse.data[0].frame, fine.data[0].frame[::3], atol=1e-8)
    assert len(examples.load("pendulum", samples=100).holdout[0]) == 50


def test_a_mystery_keeps_its_secret_until_asked():
    study = examples.mystery(3)
    assert study.shown_truth is None and not study.hypotheses
    assert "tanh" not in repr(study) + repr(examples.describe("mystery 3")) + study.data[0].recipe.code()
    # A teacher's list of answers must stay right.
    assert study.reveal() == "f1(x) = 0.64*x + 1.09*tanh(2*x); f2(x) = 0.5 + 0.56*x^2"
    assert study.shown_truth is study.truth
    study.take_over(examples.mystery(4))
    assert study.shown_truth is None and examples.truth_of(study.truth.name).answer == study.reveal()


@pytest.mark.parametrize("study", [lambda: examples.mystery(2), lambda: examples.load("enzyme", 20, 3, 50)])
def test_its_recipe_makes_the_same_data(study):
    for run in study().data + study().holdout:
        assert eval(run.recipe.code(), {"pw": pw}).frame.equals(run.frame)


def test_bad_requests():
    for wrong in ({"samples": 3}, {"samples": 10**9}, {"samples": 20.5}, {"seed": -1}):
        with pytest.raises(PyccError, match=min(wrong)):
            examples.load("duffing", **wrong)
    with pytest.raises(PyccError, match="numbered from 1"):
        examples.mystery(0)
    with pytest.raises(PyccError, match="Nobody knows"):
        pw.Study().reveal()
    with pytest.raises(PyccError, match="Choose from dry_friction"):
        examples.load("trampoline")
    with pytest.raises(PyccError, match="noise_db"):
        examples.load("duffing", noise_db=float("nan"))
