import numpy as np
import pandas as pd
import pytest

import pycc_widgets as pw


@pytest.fixture
def study():
    frame = pd.DataFrame({"t": np.arange(9.0), "x": np.arange(9.0), "F": 1.0})
    return pw.Study("m*x'' + f1(x') + f2(x) = F", frame)


@pytest.mark.parametrize(
    "sentences",
    [
        ("f1 is odd", "f1 is even"),
        ("f1 is odd", "f1 is positive"),
        ("f1 is odd", "f1(0) = 1"),
        ("f1 is odd", "f1(1) = 2", "f1(-1) = 2"),
        ("f1 is even", "f1 is increasing"),
        ("f1 is even", "f1 is dissipative"),
        ("f1 is even", "f1'(0) = 1"),
        ("f1 is increasing", "f1 is decreasing"),
        ("f1 is increasing", "f1(0) = 1", "f1(1) = 0"),
        ("f1 is increasing", "f1'(2) = -1"),
        ("f1 is positive", "f1(3) = -1"),
        ("f1 is dissipative", "f1(0) = 1"),
        ("f1 is dissipative", "f1(-2) = 1"),
        ("f2 is periodic with period 2", "f2 is increasing"),
        ("f2 is periodic with period 2", "f2 is linear"),
        ("f2 is periodic with period 2", "f2(0.5) = 1", "f2(4.5) = 2"),
        ("f2(0) = 0", "f2(0) = 1"),
        ("f2 is zero", "f2(1) = 2"),
        ("f2 is constant", "f2 is increasing"),
        ("f2 is linear", "f2(0) = 0", "f2(1) = 1", "f2(2) = 5"),
        ("f2(x) = k*x", "f2(0) = 1"),
        ("f2(x) = 1 + k*x", "f2 is odd"),
        ("f2(x) = k*x", "k = 2", "f2(1) = 3"),
        ("m > 2", "m < 1"),
        ("m = 2", "m varies by run"),
        ("x(0) = 1", "x(0) = 2"),
    ],
)
def test_contradictions_are_refused_and_change_nothing(study, sentences):
    study.assume(*sentences[:-1])
    with pytest.raises(pw.PyccError, match="Retract") as caught:
        study.assume("m ~ 2", sentences[-1])
    assert sentences[0] in str(caught.value)
    assert study.hypotheses == sentences[:-1]


@pytest.mark.parametrize(
    ("sentence", "advice"),
    [
        ("f1 is lineer", "f1 is linear"),
        ("F1 is odd", "Did you mean f1"),
        ("m is odd", "m is a scalar"),
        ("f1 > 0", "f1 is positive"),
        ("x = 1", r"x\(0\)"),
        ("F = 1", "input"),
        ("x''(0) = 1", "not a start"),
        ("f2 is periodic", "with period"),
        ("f2 is polynomial of degree 500", "Degrees go up to"),
        ("f2 is neural with layers 9999 9999", "weights"),
        ("f2(x) = k*x + c*x'", "not an argument"),
        ("f2(x, y) = x*y", "number of arguments"),
        ("1 < m > 2", "0.5 < k < 1"),
        ("hello", "such as"),
    ],
)
def test_mistakes_get_advice(study, sentence, advice):
    with pytest.raises(pw.PyccError, match=advice):
        study.assume(sentence)


def test_spelling_does_not_matter_and_a_new_form_replaces_the_old(study):
    study.assume([{"constraint": "f1 odd"}, {"constraint": "f2(0)=0"}], "f2 is cubic")
    study.assume("f2 is Linear")
    assert study.hypotheses == ("f1 odd", "f2(0)=0", "f2 is Linear")
    study.retract("f1 is odd", "f2(0) = 0.0")
    assert study.hypotheses == ("f2 is Linear",)
    with pytest.raises(pw.PyccError, match="not assumed"):
        study.retract("f1 is odd")


def test_a_hypothesis_waits_while_its_name_is_gone(study):
    study.assume("m > 0", "f1 is odd")
    original, study.skeleton = study.skeleton, "x'' + f1(x') + f2(x) = F"
    assert study.hypotheses == ("f1 is odd",)
    study.skeleton = original
    assert study.hypotheses == ("m > 0", "f1 is odd")
