"""Every kind of job, stopped at seeded moments or by Ctrl-C, ends in a result and loses no trial."""

import gc
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import pycc_widgets as pw
from pycc_widgets.simulation.compiling import Compiled, compile_model
from pycc_widgets.study import Trial
from pycc_widgets.study import job as jobs
from tests.systems import DUFFING, FREE, duffing

DATA = duffing(0.01)[:1200:8]
HIDDEN = "x' = v + a*z; v' = F - f2(x) - c*v; z' = x - z"
LARGE = "f2 is neural with layers 20 20"
FITS = {
    "derivative": (FREE, (), {"method": "derivative"}),
    "trajectory": (FREE, (), {}),
    "hidden": (HIDDEN, (), {}),
    "pinn": (FREE, (), {"method": "pinn"}),
    "hidden pinn": (HIDDEN, (), {"method": "pinn"}),
    "deep": (FREE, (LARGE,), {"method": "pinn", "trajectory_layers": (8, 8), "steps": 40}),
    "lbfgs": (FREE, (), {"optimizer": "lbfgs", "steps": 40}),
    "symbolic": (FREE, ("f2 is symbolic",), {}),
}
OTHERS = {
    "checks": lambda study: study.current.start_checks(),
    "test": lambda study: study.start_test("f1 is odd"),
    "search": lambda study: study.start_search("f2"),
    "explore": lambda study: study.start_explore(),
    "experiment": lambda study: study.start_next_experiment(),
}


def on_asking(monkeypatch, count, act):
    """Does `act(event)` when a job asks for the `count`th time whether it should stop."""

    class Counting(threading.Event):
        asked = 0

        def is_set(self):
            self.asked += 1
            if self.asked == count:
                act(self)
            return super().is_set()

    monkeypatch.setattr(jobs, "threading", SimpleNamespace(Event=Counting, Thread=threading.Thread))


@pytest.mark.parametrize("moment", range(3))
@pytest.mark.parametrize("kind", FITS)
def test_a_stopped_fit_is_kept(kind, moment, monkeypatch, tmp_path):
    skeleton, sentences, settings = FITS[kind]
    count = (1, 4, 10 if kind in ("derivative", "lbfgs") else 23)[moment]  # these two end sooner
    study, stops = pw.Study(skeleton, DATA), []
    study.assume(*sentences)
    on_asking(monkeypatch, count, lambda stop: stops.append(stop.set()))
    trial = study.fit(**settings)
    assert study.trials == (trial,)
    assert stops, "the fit ended before it was stopped"
    assert trial.status == "stopped"
    heights = pw.Study.load(study.save(tmp_path / "stopped.pycc")).current.curves["f2"]([0.0, 1.0])
    assert np.isfinite(heights).all()
    assert heights.tolist() == trial.curves["f2"]([0.0, 1.0]).tolist()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    study = pw.Study(FREE, DATA)
    study.fit()
    study.assume("f2 is linear")
    study.fit()
    study.retract("f2 is linear")
    return study.save(tmp_path_factory.mktemp("interrupting") / "two.pycc")


@pytest.mark.parametrize("kind", OTHERS)
def test_edits_and_a_stop_during_other_jobs_are_kept(kind, saved, monkeypatch):
    study = pw.Study.load(saved)
    before = study.trials

    def edit_and_stop(stop):
        study.skeleton, study.data = "y = g(u)", ()
        stop.set()

    on_asking(monkeypatch, 12, edit_and_stop)
    assert OTHERS[kind](study).result(timeout=120) is not None
    assert (study.skeleton, study.data, study.trials[:2]) == ("y = g(u)", (), before)


@pytest.mark.skipif(sys.platform == "win32", reason="no signal wakes a waiting thread there")
def test_the_trial_is_there_when_ctrl_c_is_handled(monkeypatch):
    def interrupt(stop):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        stop.wait(60)

    study, handler = pw.Study(FREE, DATA), signal.signal(signal.SIGINT, signal.default_int_handler)
    on_asking(monkeypatch, 9, interrupt)
    with pytest.raises(KeyboardInterrupt):
        study.fit()
    signal.signal(signal.SIGINT, handler)
    assert [trial.status for trial in study.trials] == ["stopped"]


def test_a_script_may_end_while_it_trains():
    script = (
        "from tests.study.test_interrupting import *\n"
        "job = pw.Study(FREE, duffing(0.01)).start(optimizer='adam', method='derivative', steps=10**7)\n"
        "while not job.wait(0.01) and (job.progress is None or len(job.progress.losses) < 30): pass"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def alive(kind):
    gc.collect()
    return sum(type(item) is kind for item in gc.get_objects())


def test_many_models_leave_no_threads_trials_or_compiled_code():
    threads, trials, compiled = set(threading.enumerate()), alive(Trial), alive(Compiled)
    study = pw.Study(DUFFING, DATA[:40])
    for count in range(70):
        study.assume(sentence := f"b = {count / 500}")
        study.fit(steps=6)
        study.retract(sentence)
    assert alive(Compiled) - compiled <= compile_model.cache_info().maxsize < 70
    del study
    for thread in set(threading.enumerate()) - threads:
        thread.join(10)
    assert (set(threading.enumerate()) <= threads, alive(Trial) <= trials) == (True, True)
