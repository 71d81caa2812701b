"""Hypotheses about a curve of several arguments hold for any terms, at any weights."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.fitting.initial.parameters import initial_parameters
from pycc_widgets.fitting.prepare.setup import set_up
from pycc_widgets.fitting.selection.dictionary import multivariate_candidates
from pycc_widgets.fitting.selection.terms import edited
from pycc_widgets.fitting.solvers.space import ParameterSpace
from pycc_widgets.model.curves.terms import Blob, Power, Product, Ridge
from pycc_widgets.study import Curve

A, B = np.random.default_rng(0).uniform([[-1], [3]], [[2], [3.5]], (2, 60))
TABLE = pd.DataFrame({"a": A, "b": B, "y": 1 + A * B})
P, Q = np.random.default_rng(1).uniform(-6, 6, (2, 300))
CHECKS = {
    "f is odd": lambda f: f(-P, -Q) == approx(-f(P, Q), rel=1e-12, abs=1e-12),
    "f is even": lambda f: f(-P, -Q) == approx(f(P, Q), rel=1e-12, abs=1e-12),
    "f is positive": lambda f: np.all(f(P, Q) > 0),
    "f(1, 3.2) = 2.5": lambda f: f(1, 3.2) == approx(2.5, abs=1e-10),
    "f(0, 0) = 1": lambda f: f(0, 0) == approx(1, abs=1e-10),
}


@cache
def setup_for(sentences):
    study = pw.Study("y = f(a, b)", TABLE)
    study.assume(*sentences)
    request = study.request()
    return set_up(request.system, request.assumed, request.data)


@pytest.mark.parametrize(
    "sentences",
    [
        ("f is odd", "f(1, 3.2) = 2.5"),
        ("f is even", "f is positive"),
        ("f is even", "f(0, 0) = 1", "f(1, 3.2) = 2.5"),
        ("f is positive", "f(0, 0) = 1", "f(1, 3.2) = 2.5"),
    ],
    ids=str,
)
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_with_a_term_of_every_kind(sentences, seed):
    setup, random = setup_for(sentences), np.random.default_rng(seed)
    state = initial_parameters(setup)
    shape = state.model.named["f"]
    menu = list(multivariate_candidates(shape, np.column_stack(shape.scaled([A, B])), random))
    kinds = [[o for o in menu if isinstance(o.term, kind)] for kind in (Power, Product, Product, Ridge, Blob)]
    chosen = [random.choice(offers) for offers in kinds]
    terms = [(offer.term, [1.0, *random.choice(offer.inner.T)]) for offer in chosen]
    state = edited(state, "f", lambda present: present + terms)
    scattered = replace(state, weights=state.weights + random.normal(0, 0.5, state.weights.shape))
    admitted = ParameterSpace(setup, state.model).admit(scattered)
    assume(admitted is not None)
    curve = Curve(state.model.named["f"], admitted.of("f"))
    assert [sentence for sentence in sentences if not CHECKS[sentence](curve)] == []
