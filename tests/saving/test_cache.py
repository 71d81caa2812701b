"""A study file's cache only saves time: without it the results are the same, and the rest nearly so."""

import io
import json
from dataclasses import dataclass, replace

import numpy as np
import pytest

import pycc_widgets as pw
from pycc_widgets.errors import DataError
from pycc_widgets.fitting import cache, cache_of, restored, results_of, serialisation
from pycc_widgets.study.saving import files
from tests.saving.kinds import NAMES, readings, trial_of
from tests.saving.test_bad_files import members_of, zipped


@pytest.fixture(scope="module")
def saved(study):
    files.write_archive(study.contents, stream := io.BytesIO())
    return stream.getvalue()


@pytest.fixture(scope="module")
def without_cache(saved):
    members, removed = members_of(saved), set()
    for name in [name for name in members if name.endswith("json")]:
        if (document := json.loads(members[name])).get("cache"):
            removed.add(document.pop("cache"))
            members[name] = json.dumps(document)
    assert len(removed) == len(NAMES)
    return zipped({name: content for name, content in members.items() if name not in removed})


@pytest.fixture(scope="module")
def rebuilt(without_cache):
    return pw.Study.load(without_cache)


@pytest.mark.parametrize("kind", NAMES)
def test_without_its_cache_a_trial_has_the_same_results(study, rebuilt, kind):
    fresh, again = trial_of(study, kind), trial_of(rebuilt, kind)
    found, expected = readings(again), readings(fresh)
    np.testing.assert_equal(found, expected | {"checks": {n: expected["checks"][n] for n in found["checks"]}})
    assert again.notes == fresh.notes and again.fit.setup.assumed == fresh.fit.setup.assumed
    assert again.simulate().rmse == pytest.approx(fresh.simulate().rmse, rel=1e-3)


@pytest.mark.parametrize("kind", [kind for kind in NAMES if kind != "large network"])
def test_without_its_cache_a_trial_has_nearly_the_same_bands(study, rebuilt, kind):
    fresh, again = trial_of(study, kind), trial_of(rebuilt, kind)
    np.testing.assert_allclose(again.fit.solution.parameters.weights, fresh.fit.parameters.weights, 1e-12)
    for name, curve in fresh.curves.items():
        places = curve.samples[::20].T
        widths = [np.diff(each.band(*places), axis=0) for each in (again.curves[name], curve)]
        np.testing.assert_allclose(*widths, rtol=0.02, atol=1e-9)
    for name, scalar in fresh.scalars.items():
        assert again.scalars[name].stderr == pytest.approx(scalar.stderr, rel=0.02)


@pytest.mark.parametrize("kind, sentence", [("disturbed", "x is disturbed"), ("noisy input", "F is noisy")])
def test_a_fit_under_process_noise_reopens_with_its_filter(study, saved, rebuilt, kind, sentence):
    fresh = trial_of(study, kind)
    assert sentence in fresh.noise_model
    for reopened, tolerance in ((pw.Study.load(saved), 1e-6), (rebuilt, 0.1)):
        again = trial_of(reopened, kind)
        assert (again.noise_model, again.log_likelihood) == (fresh.noise_model, fresh.log_likelihood)
        assert again.fit.solution.problem.whitening.gains and repr(again) == repr(fresh)
        np.testing.assert_allclose(again.innovations[0], fresh.innovations[0], atol=tolerance)


def test_without_its_cache_a_search_finds_the_same_formula(study, rebuilt):
    found = rebuilt.find_formulas("f", trial=trial_of(rebuilt, "sparse"))[0]
    assert found(1.3) == pytest.approx(study.searches[0].candidates[0](1.3), rel=1e-4)


def test_a_cache_of_another_version_or_other_classes_is_ignored(study, monkeypatch):
    trial = trial_of(study, "by run")
    stored, calls, set_up = cache_of(trial.fit), [], cache.set_up
    monkeypatch.setattr(cache, "set_up", lambda *given: calls.append(1) or set_up(*given))
    classes = stored.document["classes"]
    for changed, is_rebuilt in (
        (stored, False),
        (replace(stored, version="0.0.1/1"), True),
        (
            replace(stored, document=stored.document | {"classes": {n: s[1:] for n, s in classes.items()}}),
            True,
        ),
        (replace(stored, document=stored.document | {"objects": [["os.system", "true"]]}), True),
        (replace(stored, arrays=()), True),
        (replace(stored, document=None), True),
    ):
        calls.clear()
        fit = restored(trial.request.assumed, trial.settings, results_of(trial.fit), changed)
        assert fit.solution.misfit == pytest.approx(trial.misfit, rel=1e-3) and bool(calls) == is_rebuilt


def test_a_trial_that_newer_rules_refuse_still_opens_whole(study, without_cache, monkeypatch, tmp_path):
    def refuse(*_):
        raise DataError("A newer rule refuses these data.")

    monkeypatch.setattr(cache, "set_up", refuse)
    old = pw.Study.load(without_cache)
    fresh, again = study.trials[0], old.trials[0]
    np.testing.assert_equal(readings(again), readings(fresh))
    assert (again.scores, again.score, repr(again)) == (fresh.scores, fresh.score, repr(fresh))
    assert all(repr(trial) for trial in old.trials)
    with pytest.raises(pw.PyccError, match=r"A newer rule refuses.*train it again"):
        again.simulate()
    assert len(pw.Study.load(old.save(tmp_path / "a.pycc")).trials) == len(NAMES)


def test_cached_arrays_of_the_wrong_size_never_reach_compiled_code(study):
    trial = trial_of(study, "free curves")
    problem, parameters, space = (getattr(trial.fit.solution, n) for n in ("problem", "parameters", "space"))
    (run,) = problem.runs
    (signal,) = run.experiment.inputs
    for changes in (
        {"times": run.times[:5]},
        {"inputs": ()},
        {"inputs": (replace(signal, pieces=signal.pieces[:2]),)},
    ):
        damaged = replace(problem, runs=(replace(run, experiment=replace(run.experiment, **changes)),))
        with pytest.raises((ValueError, IndexError)):
            damaged.linearise(parameters, space)


@dataclass(frozen=True)
class Pair:
    left: object
    right: object


def test_any_listed_dataclass_is_stored_with_what_it_shares():
    shared, outside = Pair(np.arange(3), -np.inf), object()
    value = Pair({("a", 1): shared, 2.5: frozenset("xy")}, [shared, outside, None, np.float64(0.1), "inf"])
    document, arrays = serialisation.encoded(value, {"Pair": Pair}, [outside])
    text = json.dumps(document, allow_nan=False)
    again = serialisation.decoded(json.loads(text), arrays, {"Pair": Pair}, [outside])
    assert again == value and again.left["a", 1] is again.right[0] and again.right[1] is outside
    with pytest.raises(serialisation.Unserialisable):
        serialisation.encoded(value, {}, [outside])
