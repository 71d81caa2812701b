"""What a trial says about its noise: sentences, words, likelihood and innovations, and tests of each."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.linalg import expm, toeplitz
from scipy.optimize import curve_fit
from scipy.signal import lfilter

import pycc_widgets as pw
from pycc_widgets.fitting.notes import DisturbanceFound, Forecasts, NoiseFound, SystematicResiduals

T = np.linspace(0, 15, 300)
SKELETON = "x' = a - k*x"
EXACT = 10 - 9 * np.exp(-0.4 * T)


def frame(kind, seed=0):
    white, other = np.random.default_rng(seed).normal(size=(2, len(T)))
    if kind == "disturbed":
        decay = np.exp(-0.4 * T[1])
        errors = lfilter([0.5 * np.sqrt((1 - decay**2) / 0.8)], [1, -decay], other) + 0.15 * white
    else:
        errors = {
            "even": 0.1 * white,
            "proportional": 0.03 * EXACT * white,
            "correlated": lfilter([0.08], [1, -0.6], white),
            "spikes": 0.1 * white + 3.0 * (np.arange(len(T)) % 40 == 17),
        }[kind]
    return pd.DataFrame({"t": T, "x": EXACT + errors})


@cache
def fitted(kind, *sentences):
    study = pw.Study(SKELETON, frame(kind))
    study.assume(*sentences)
    study.fit()
    return study


def note(trial, kind):
    return next(one for one in trial.typed_notes if isinstance(one, kind))


@pytest.mark.parametrize(
    "kind, sentences",
    [
        ("even", ("noise on x is even",)),
        ("proportional", ("noise on x is proportional",)),
        ("correlated", ("noise on x is even", "noise on x is correlated")),
        ("spikes", ("noise on x is even", "noise on x is heavy-tailed")),
        ("disturbed", ("noise on x is even", "x is disturbed")),
    ],
)
def test_the_inferred_sentences_give_the_same_fit_when_stated(kind, sentences):
    trial = fitted(kind).current
    assert trial.noise_model == sentences
    again = fitted(kind, *sentences).current
    assert again.noise_model == sentences
    assert again.log_likelihood == approx(trial.log_likelihood, abs=0.3)
    innovations = trial.innovations[0]["x"].dropna()
    assert innovations.std() == approx(1, abs=0.12) and abs(innovations.autocorr()) < 0.15


def test_what_was_stated_is_listed():
    assert fitted("proportional", "noise is plain").current.noise_model == ("noise is plain",)
    assert "x is undisturbed" in fitted("even", "x is not disturbed").current.noise_model


def test_the_notes_give_the_sizes():
    assert note(fitted("even").current, NoiseFound).size == approx(0.1, rel=0.1)
    assert note(fitted("proportional").current, NoiseFound).size == approx(0.03, rel=0.15)
    assert 2 <= note(fitted("correlated").current, NoiseFound).samples <= 4
    trial = fitted("disturbed").current
    assert note(trial, DisturbanceFound).size == approx(0.5, rel=0.3) and note(trial, Forecasts)


def test_runs_of_different_noise_are_not_called_even():
    loud = frame("even", 1).assign(x=lambda own: EXACT + 5 * (own.x - EXACT))
    trial = pw.Study(SKELETON, [frame("even"), loud]).fit()
    assert note(trial, NoiseFound).by_run == approx((0.1, 0.5), rel=0.2) and trial.noise_model == ()
    assert [own["x"].std() for own in trial.innovations] == approx([1, 1], abs=0.15)


def test_a_misfit_is_not_called_correlated_noise():
    study = pw.Study(
        SKELETON, frame("even").assign(x=lambda own: EXACT + np.sin(2 * T) + (own.x - EXACT) / 5)
    )
    study.assume("x is undisturbed")
    trial = study.fit()
    errors = trial.residuals[0]["x"]
    assert "noise on x is correlated" not in trial.noise_model
    assert note(trial, SystematicResiduals).size == approx(0.7, rel=0.1)
    assert trial.innovations[0]["x"].autocorr() == approx(errors.autocorr(), abs=0.02)
    assert study.test("noise on x is correlated").outcome == "undecided"


@pytest.mark.parametrize("method", ["trajectory", "derivative"])
def test_the_likelihood_of_even_noise_is_scipys(method):
    trial = pw.Study(SKELETON, frame("even")).fit(method=method)
    errors = trial.residuals[0]["x"]
    assert trial.noise_model == ("noise on x is even",)
    assert trial.log_likelihood == approx(stats.norm.logpdf(errors, 0, np.sqrt(np.mean(errors**2))).sum())


def test_stated_errors_are_used_as_they_are_and_priors_are_left_out():
    sigma = np.linspace(0.15, 0.25, len(T))
    study = pw.Study(SKELETON, pw.Recording(frame("even").assign(s=sigma), sigma={"x": "s"}))
    study.assume("noise is plain", "k = 0.5 +- 0.01")
    trial = study.fit()
    errors = trial.residuals[0]["x"]
    assert trial.log_likelihood == approx(stats.norm.logpdf(errors, 0, sigma).sum())
    assert trial.innovations[0]["x"].to_numpy() == approx(errors / sigma)


def test_the_likelihood_of_proportional_noise_is_scipys():
    trial = fitted("proportional").current
    found, errors = note(trial, NoiseFound), trial.residuals[0]["x"]
    sizes = found.size * np.hypot(found.floor, trial.states[0]["x"])
    assert trial.log_likelihood == approx(stats.norm.logpdf(errors, 0, sizes).sum(), abs=0.1)


def test_the_likelihood_of_correlated_noise_is_a_multivariate_normals():
    trial = fitted("correlated").current
    errors = trial.residuals[0]["x"]
    covariance = np.mean(errors**2) * toeplitz(errors.autocorr() ** np.arange(len(T)))
    assert trial.log_likelihood == approx(stats.multivariate_normal.logpdf(errors, cov=covariance), abs=0.3)


def test_the_likelihood_of_a_disturbed_model_is_that_of_its_gaussian_process():
    trial = fitted("disturbed").current
    a, k = (trial.scalars[name].value for name in "ak")
    force, sensor = note(trial, DisturbanceFound).size, note(trial, NoiseFound).size
    apart, together = np.abs(T[:, None] - T), T[:, None] + T
    covariance = force**2 / (2 * k) * (np.exp(-k * apart) - np.exp(-k * together)) + sensor**2 * np.eye(
        len(T)
    )
    decay, rest = np.exp(-k * T), frame("disturbed").x.to_numpy() - a / k
    weights = np.linalg.solve(covariance, decay)
    mean = decay * (weights @ rest) / (weights @ decay)
    assert trial.log_likelihood == approx(stats.multivariate_normal.logpdf(rest, mean, covariance), abs=0.1)


def house_likelihood(table, constants, force, sensor, step):
    """By a Kalman filter of the exactly sampled model, with ramps between inputs and the start fitted."""
    wall, air, outer, inner = (constants[name].value for name in ("Cw", "Ci", "Ro", "Ri"))
    rates = np.array([[-1 / outer - 1 / inner, 1 / inner], [1 / inner, -1 / inner]]) / [[wall], [air]]
    whole = np.zeros((6, 6))
    whole[:2, :2], whole[:2, 2:4], whole[2:4, 4:] = rates, np.diag([1 / outer / wall, 1 / air]), np.eye(2)
    move, driven = np.split(expm(whole * step)[:2], [2], axis=1)
    loan = expm(np.block([[-rates, np.diag([force**2, 0])], [0 * rates, rates.T]]) * step)
    inputs = table[["T_ext", "P_hea"]].to_numpy()
    pushes = np.hstack([inputs, np.diff(inputs, axis=0, append=0) / step]) @ driven.T
    # The state's columns: from a start at zero, then its slopes in the start.
    state, covariance, rows, logs = np.eye(2, 3, 1), np.zeros((2, 2)), [], 0.0
    for sample, push in zip(table["T_int"], pushes, strict=True):
        variance, error = covariance[1, 1] + sensor**2, [sample, 0, 0] - state[1]
        rows.append(error / np.sqrt(variance))
        logs, gain = logs + np.log(2 * np.pi * variance), covariance[:, 1] / variance
        state = move @ (state + np.outer(gain, error)) + np.outer(push, [1, 0, 0])
        covariance = move @ (covariance - np.outer(gain, gain) * variance) @ move.T + move @ loan[:2, 2:]
    return -(logs + np.linalg.lstsq(np.array(rows)[:, 1:], np.array(rows)[:, 0])[1][0]) / 2


HOUSE = "Cw*Tw' = (T_ext - Tw)/Ro + (T_int - Tw)/Ri; Ci*T_int' = (Tw - T_int)/Ri + P_hea"
PUBLISHED = {"Ro": (0.01759, 0.00093), "Ri": (0.001984, 7.5e-5), "Cw": (169.6, 7.7), "Ci": (18.95, 0.77)}


@pytest.fixture
def house(real_data):
    table = pd.read_csv(real_data / "armadillo" / "armadillo_data_H2.csv")[:-1]
    table["t"] = table.pop("Time") / 86400
    return table


def test_a_house_gets_its_published_constants_and_errors_with_nothing_stated(house):
    trial = pw.Study(HOUSE, house).fit()
    assert "Tw is disturbed" in trial.noise_model
    for name, (value, error) in PUBLISHED.items():
        assert trial.scalars[name].value == approx(value, abs=2 * error)
        assert error / 2 < trial.scalars[name].stderr < 2 * error


def test_a_disturbed_house_has_a_kalman_filters_likelihood_and_the_published_constants(house):
    study = pw.Study(HOUSE, pw.Recording(house, hold={"T_ext": "linear", "P_hea": "linear"}))
    study.assume("Tw is disturbed", "T_int is undisturbed", "noise on T_int is gaussian")
    trial = study.fit()
    sizes = (note(trial, kind).size for kind in (DisturbanceFound, NoiseFound))
    assert trial.log_likelihood == approx(house_likelihood(house, trial.scalars, *sizes, 1 / 48), abs=0.2)
    for name, (value, error) in PUBLISHED.items():
        assert trial.scalars[name].value == approx(value, abs=error)


@pytest.mark.parametrize(
    "kind, sigma",
    [("spikes", None), ("correlated", None), ("disturbed", None), ("even", np.linspace(0.05, 0.5, len(T)))],
)
def test_plain_noise_is_scipys_least_squares(kind, sigma):
    table = frame(kind)
    study = pw.Study(
        SKELETON, table if sigma is None else pw.Recording(table.assign(s=sigma), sigma={"x": "s"})
    )
    study.assume("noise is plain")
    trial = study.fit()
    solution = lambda t, a, k, start: a / k + (start - a / k) * np.exp(-k * t)  # noqa: E731
    values, covariance = curve_fit(solution, T, table["x"], (4, 0.4, 1), sigma)
    for name, value, error in zip("ak", values, np.sqrt(np.diag(covariance)), strict=False):
        assert trial.scalars[name].value == approx(value, abs=0.01 * error)
        assert trial.scalars[name].stderr == approx(error, rel=0.01)
    assert not trial.changes


@pytest.mark.parametrize("settings", [{"method": "derivative"}, {"method": "pinn"}, {"optimizer": "lbfgs"}])
def test_a_method_without_a_likelihood_refuses_a_stated_noise_and_still_reports_one(settings):
    for sentence in ("x is disturbed", "noise on x is proportional", "noise is plain"):
        study = pw.Study(SKELETON, frame("disturbed"))
        study.assume(sentence)
        with pytest.raises(pw.PyccError, match=f"cannot honour '{sentence}'"):
            study.fit(**settings)
    study = pw.Study(SKELETON, frame("disturbed"))
    study.assume("noise on x is gaussian")
    trial, best = study.fit(steps=60, **settings), fitted("disturbed").current
    assert "x is disturbed" in trial.noise_model
    assert best.log_likelihood - 15 < trial.log_likelihood < best.log_likelihood + 0.5


def test_a_formula_gets_its_own_noise_and_not_the_free_curves():
    trials = []
    for sentence in ("f is sparse with terms x", "f(x) = k*x"):
        study = pw.Study("x' = -f(x)", frame("even").assign(x=lambda own: (own.x - EXACT) / 10 + 1 / (1 + T)))
        study.assume(sentence)
        trials.append(study.fit())
    assert trials[0].score == approx(trials[1].score, abs=1)
    assert trials[0].log_likelihood == approx(trials[1].log_likelihood, abs=0.5)


def test_the_noise_is_saved_shown_and_reported(tmp_path):
    study = pw.Study(SKELETON, frame("disturbed"))
    study.assume("noise on x is gaussian", "k = 0.4 ± 0.1")
    trial = study.fit()
    study.save(tmp_path / "noise.pycc")
    again = pw.Study.load(tmp_path / "noise.pycc")
    assert again.hypotheses == study.hypotheses and again.current.notes == trial.notes
    assert (again.current.noise_model, again.current.log_likelihood) == (
        trial.noise_model,
        trial.log_likelihood,
    )
    assert "solution" not in vars(again.current.fit)
    pd.testing.assert_frame_equal(again.current.innovations[0], trial.innovations[0], atol=1e-3)
    page = trial.export(tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (repr(trial), page):
        assert "x is disturbed" in text and f"{trial.log_likelihood:.2f}" in text
        assert text.count("A random force") == 1 + (text is page)  # where the fit check gives its size too


@pytest.mark.parametrize(
    "kind, sentence, outcome",
    [
        ("even", "noise on x is even", "pass"),
        ("even", "noise is plain", "pass"),
        ("even", "x is undisturbed", "pass"),
        ("even", "x is disturbed", "undecided"),
        ("proportional", "noise on x is proportional", "pass"),
        ("proportional", "noise on x is even", "fail"),
        ("correlated", "noise is plain", "fail"),
        ("spikes", "noise on x is gaussian", "fail"),
        ("disturbed", "x is disturbed", "pass"),
        ("disturbed", "noise is plain", "fail"),
        ("even", "k = 0.41 +- 0.02", "pass"),
        ("even", "k = 0.5 +- 0.02", "fail"),
        ("even", "k = 0.5 +- 0.1", "pass"),
    ],
)
def test_the_data_judge_noise_sentences_and_priors(kind, sentence, outcome):
    verdict = fitted(kind).test(sentence)
    assert verdict.outcome == outcome, verdict
    assert (verdict.p < 0.025) == (outcome == "fail")


def test_plain_noise_makes_way_for_the_sentence_under_test():
    verdict = fitted("proportional", "noise is plain").test("noise on x is proportional")
    assert verdict.outcome == "pass" and "leave out 'noise is plain'" in verdict.reason
