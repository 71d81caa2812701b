import random
import subprocess
import sys
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.study import Job
from tests.systems import DUFFING, DUFFING_SCALARS, FREE, curve_error, duffing, fit, values

GRID = np.linspace(-2, 2, 9)


def test_the_loop():
    study = pw.examples.load("stick_slip", noise_db=30)
    free = study.fit()
    study.assume("f2 is linear")
    linear = study.fit()
    study.assume("f1(v) = c*v + mu*tanh(s*v)")
    final = study.fit()
    assert [trial.number for trial in study.trials] == [1, 2, 3]
    assert curve_error(free.curves["f1"], study.truth.curves["f1"]) < 0.03
    assert linear.curves["f2"](1) == approx(1.274, rel=0.003)
    assert (values(final)["c"], abs(values(final)["mu"])) == approx((0.386, 0.801), rel=0.05)
    assert final.scores["holdout"] < 0.04
    study.restore(free)
    assert (study.hypotheses, study.current, len(study.trials)) == (free.hypotheses, free, 3)


def test_the_same_question_gives_the_same_trial_and_disturbs_nothing():
    threads, states = (
        torch.get_num_threads(),
        (torch.get_rng_state(), np.random.get_state()[1], random.getstate()),
    )
    first = fit(FREE, duffing(0.05)[::4], "f1 is neural with layers 4", seed=3)
    fit(FREE, duffing(0.05, seed=1)[::4], "f1 is odd")
    again = fit(FREE, duffing(0.05)[::4], "f1 is neural with layers 4", seed=3)
    assert np.array_equal(first.fit.parameters.weights, again.fit.parameters.weights)
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), states[0])
    assert np.array_equal(np.random.get_state()[1], states[1])
    assert random.getstate() == states[2]


def test_a_new_process_gets_the_same_numbers_and_loads_torch_late():
    script = (
        "import sys, pycc_widgets as pw; study = pw.examples.load('duffing', 30);"
        "assert 'torch' not in sys.modules;"
        "sys.stdout.write(repr(float(study.fit().curves['f2'](1.3))))"
    )
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert float(there) == approx(float(pw.examples.load("duffing", 30).fit().curves["f2"](1.3)), rel=1e-9)


def wait_for_frames(job, count):
    while not job.wait(0.002) and (job.progress is None or len(job.progress.losses) < count):
        pass


@pytest.mark.parametrize("settings", [{}, {"optimizer": "adam", "steps": 10**6}])
def test_stop_keeps_the_best_and_edits_are_harmless(settings):
    study = pw.Study(FREE, pw.examples.load("stick_slip").data * 6)
    job = study.start(**settings)
    wait_for_frames(job, 3)
    assert set(job.progress.curves) == {"f1", "f2"}
    job.stop()
    study.assume("f2 is zero")
    study.skeleton, study.data = "y = f(x)", ()
    trial = job.result(timeout=60)
    assert (trial.status, trial.skeleton, trial.hypotheses) == ("stopped", FREE, ())
    assert study.trials == (trial,)
    assert np.isfinite(trial.curves["f2"](GRID)).all()
    assert "stopped" in trial.notes[0]


def test_a_jobs_error_is_raised_by_result():
    def work(stop):
        yield from islice(range(3), 2)
        raise ZeroDivisionError

    job = Job(work)
    with pytest.raises(ZeroDivisionError):
        job.result()
    assert job.progress == 1


@pytest.mark.parametrize("optimizer", ["adam", "adamw", "lbfgs"])
@pytest.mark.parametrize("method", ["derivative", "trajectory"])
def test_experts_can_choose_the_optimiser(optimizer, method):
    rate = {} if optimizer == "lbfgs" else {"learning_rate": 0.01}
    trial = fit(FREE, duffing()[::10], method=method, optimizer=optimizer, steps=500, **rate)
    assert trial.method == method
    assert trial.fit.steps <= 530
    assert curve_error(trial.curves["f2"], lambda x: x + 0.2 * x**3) < 0.05


def test_the_learning_rate_is_used():
    slow, quick = (
        fit(FREE, duffing()[::10], method="derivative", optimizer="adam", steps=100, learning_rate=rate)
        for rate in (1e-6, 0.03)
    )
    assert quick.misfit < 0.5 * slow.misfit


def test_derivatives_estimated_from_noisy_samples():
    assert values(fit(DUFFING, duffing(0.02), method="derivative")) == approx(DUFFING_SCALARS, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"method": "magic"}, "trajectory"),
        ({"steps": 0}, "above zero"),
        ({"epochs": 3}, "steps"),
        ({"seed": -1}, "seed"),
        ({"device": "abacus"}, "cpu"),
    ],
)
def test_bad_settings_get_advice(settings, advice):
    with pytest.raises(pw.PyccError, match=advice):
        fit(DUFFING, duffing(), **settings)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ((), "no data"),
        (duffing()[5:8], "Use more data"),
        (duffing().assign(x=1.0), "never changes"),
        (duffing().assign(x=np.nan), "no measurements of"),
        (duffing().assign(F=np.nan), "no values for the input F"),
        (duffing().assign(t=1.0), "No time passes"),
        (duffing() * 1e-160, "Use units"),
        (duffing().drop(columns="t"), "rate="),
    ],
)
def test_unusable_data_get_advice(data, advice):
    with pytest.raises(pw.PyccError, match=advice):
        fit(FREE, data)


def test_a_curve_of_several_arguments():
    x, z = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    curve = fit("y = g(x, z)", pd.DataFrame({"x": x, "z": z, "y": x * z + np.tanh(2 * x - z)})).curves["g"]
    assert curve(0.3, [0.5, -0.5]) == approx([0.15 + np.tanh(0.1), -0.15 + np.tanh(1.1)], abs=2e-3)
    assert np.array(curve.domain) == approx(np.array([[-1, 1], [-1, 1]]), abs=0.05)


def test_every_result_shows_itself_and_text_stays_text():
    study = pw.Study("x'' + c*x' + f2(x) = F  # <b>", pw.Recording(duffing()[::10], name="<script>"))
    job = study.start()
    trial = job.result()
    for result in (study, job, trial, trial.curves["f2"], trial.scalars["c"], trial.simulate()):
        assert "object at" not in repr(result)
        assert "<script>" not in result._repr_html_()
    assert "&lt;script&gt;" in study._repr_html_()
    assert "# &lt;b&gt;" in trial._repr_html_()
