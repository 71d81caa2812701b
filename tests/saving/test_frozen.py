"""Nothing that a trial hands out, fresh or reopened, can change the trial."""

import copy
import inspect
import json
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import pycc_widgets as pw
from tests.saving.kinds import study_of

_OF_A_TRIAL = (
    "curves scalars settings notes noise scores checks states residuals distrusted parity conserved "
    "suggestions losses moments frames data truth"
)
_OF_A_PART = (
    "weights samples by_run importance ranges bounds value parts scalars curves known outcome reason "
    "frame times columns hold seed"
)


def _has_value(thing, name):
    return hasattr(thing, name) and not inspect.ismethod(getattr(thing, name))


def handed_out(thing, names=_OF_A_TRIAL):
    """Everything reached through these attributes, each with its holder."""
    for name in names.split():
        if not isinstance(thing, pd.DataFrame | np.ndarray) and _has_value(thing, name):
            yield thing, name, (value := getattr(thing, name))
            yield from inside(value)


def inside(value):
    parts = value.values() if isinstance(value, Mapping) else value[:3] if isinstance(value, tuple) else ()
    for part in parts:
        yield None, None, part
        yield from inside(part)
    yield from handed_out(value, _OF_A_PART)


def snapshot(trial):
    plain = (np.ndarray, pd.DataFrame, float, int, str)
    return [
        list(value) if isinstance(value, Mapping) else np.array(value)
        for _, _, value in handed_out(trial)
        if isinstance(value, (Mapping, *plain))
    ]


def vandalise(holder, name, value):
    with suppress(AttributeError, TypeError):
        setattr(holder, name, None)
    with suppress(AttributeError, TypeError, ValueError):
        if isinstance(value, pd.DataFrame):
            value.iloc[:] = value.iloc[::-1].to_numpy()
        elif isinstance(value, np.ndarray):
            value *= 2
        else:
            value.clear()


@pytest.fixture(scope="module")
def fitted():
    study = study_of("by run")
    study.truth = pw.study.Truth(scalars={"k": 0.5})
    study.retract("f is linear", "f varies by run")
    assert study.fit().checks["invariance"].parts and study.current.suggestions
    return study


@pytest.mark.parametrize("is_reopened", [False, True])
def test_no_write_to_what_a_trial_gives_changes_it(fitted, is_reopened, tmp_path):
    trial = (pw.Study.load(fitted.save(tmp_path / "a.pycc")) if is_reopened else fitted).current
    before, run = snapshot(trial), trial.simulate()
    expected = run.frame.copy()
    for found in [*handed_out(trial), *inside((run.frame, run.measured, run.source.weights))]:
        vandalise(*found)
    np.testing.assert_equal(snapshot(trial), before)
    pd.testing.assert_frame_equal(trial.simulate().frame, expected)


def test_frozen_results_still_behave_as_dictionaries(fitted):
    scores = fitted.current.scores
    assert json.loads(json.dumps(scores)) == scores == copy.deepcopy(scores) and repr(scores)[0] == "{"
    with pytest.raises(TypeError, match="Make a copy"):
        scores["training"] = 0


def test_taking_another_studys_trials_leaves_them_as_they_were(fitted):
    (taker := pw.Study()).replace_with(fitted)
    assert fitted.current.study is fitted and taker.current.study is taker
    assert taker.current is taker.trials[0] and taker.current.checks.known == fitted.current.checks.known
