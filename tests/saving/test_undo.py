import pytest
from hypothesis import given
from hypothesis import strategies as st

import pycc_widgets as pw
from tests.saving.kinds import study_of
from tests.systems import duffing

_EDITS = (
    lambda study: study.assume("f is odd"),
    lambda study: study.assume("f is even"),
    lambda study: study.assume("f is linear", "f(0) = 0"),
    lambda study: study.retract(*study.hypotheses[:1]),
    lambda study: setattr(study, "skeleton", "x' = f(x) + k"),
    lambda study: setattr(study, "skeleton", "x' = ("),
    lambda study: setattr(study, "data", study.data[0].crop(0.1)),
    lambda study: setattr(study, "holdout", study.data),
)


def look(study):
    return study.skeleton, study.hypotheses, study.data, study.holdout


@given(st.lists(st.sampled_from(_EDITS), max_size=8))
def test_undo_and_redo_retrace_the_edits_that_changed_something(edits):
    study = pw.Study("x' = f(x)", duffing()[:20])
    seen = [look(study)]
    for edit in edits:
        try:
            edit(study)
        except pw.PyccError:
            assert look(study) == seen[-1]
        seen += [look(study)] * (look(study) != seen[-1])
    for earlier in seen[-2::-1]:
        study.undo()
        assert look(study) == earlier
    assert not study.can_undo and not study.has_unsaved_work
    for later in seen[1:]:
        study.redo()
        assert look(study) == later
    assert not study.can_redo


def test_undo_keeps_trials_and_returns_to_the_one_that_was_current():
    study = study_of("by run")
    first = study.fit()
    study.retract("f varies by run")
    second = study.fit()
    study.undo()
    assert (study.trials, study.current, study.hypotheses) == ((first, second), first, first.hypotheses)
    study.redo()
    assert study.current is second
    study.restore(first)
    study.undo()
    assert (study.current, study.hypotheses) == (second, second.hypotheses)


def test_grouped_edits_are_one_step_and_a_new_edit_ends_redo():
    study = pw.Study("x' = f(x)")
    with study.editing():
        study.data, study.skeleton = duffing(), "x' = g(x)"
    with study.editing():
        study.undo()
    assert look(study) == ("x' = f(x)", (), (), ()) and study.can_redo
    with pytest.raises(pw.PyccError, match="no edit to undo"):
        study.undo()
    study.assume("f is odd")
    with pytest.raises(pw.PyccError, match="nothing to redo"):
        study.redo()


def test_a_burst_of_typing_is_one_step(monkeypatch):
    monkeypatch.setattr("pycc_widgets.study.contents._TYPING_PAUSE", 1e9)
    study = pw.Study("x' = k")
    for text in ("x' = k*x", "x' = k*x^2"):
        with study.editing():
            study.skeleton = text
    study.undo()
    assert study.skeleton == "x' = k" and not study.can_undo
