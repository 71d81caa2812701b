"""A free curve as a list of terms that can be edited, and the complexity penalty of such a list."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...model.curves.families import Expansion
from ...model.curves.shape import Shape
from ...model.curves.terms import Power, Product, Ridge, Term, Unit
from ..prepare.setup import Setup
from ..solvers.parameters import Parameters

# Each term with its amplitude and its own weights.
Terms = list[tuple[Term, list[float]]]
# The penalty, in weights, for being picked from the large dictionary of a curve of several arguments.
_CHOICE = 0.7


def with_terms(shape: Shape, terms: Terms) -> tuple[Shape, np.ndarray]:
    """The shape made of these terms, and their weights end to end."""
    weights = np.array([weight for _, own in terms for weight in own], float)
    return replace(shape, family=Expansion(tuple(term for term, _ in terms))), weights


def terms_of(shape: Shape, weights: np.ndarray) -> Terms:
    assert isinstance(shape.family, Expansion)
    pairs = zip(shape.family.terms, shape.family.amplitudes, strict=True)
    return [(term, list(weights[at : at + 1 + term.size])) for term, at in pairs]


def edited(parameters: Parameters, name: str, edit: Callable[[Terms], Terms]) -> Parameters:
    """With a curve's list of terms changed alike in every run."""
    shape = parameters.model.named[name]
    built = [with_terms(shape, edit(terms_of(shape, weights))) for weights in parameters.of(name)]
    return parameters.with_curve(built[0][0], np.array([weights for _, weights in built]))


def term_penalty(terms: Terms, copies: int = 1) -> float:
    """The effective number of weights of these terms, with `copies` of each amplitude.

    It is their count, plus surcharges for selection. Rarer shapes count for more, so that they win only where
    they are real. So do narrow bumps and fast waves: there are many places to try them, and one will suit the
    noise. So do steep units taller than the curve itself, which are there to cancel one another.
    """
    total = 0.0
    for term, weights in terms:
        total += copies + term.size + 0.3 * (isinstance(term, Power) and term.signed)
        if isinstance(term, Product):
            total += _CHOICE + 0.2 * sum(term.power.exponents)
            term = term.unit
        elif isinstance(term, Power) and term.exponents[1:]:
            total += 0.2 * sum(term.exponents)
        elif isinstance(term, Ridge):
            total += _CHOICE
        if isinstance(term, Unit) and term.activation != "corner":
            narrowness = max(weights[1] - 1.2, 0)
            if not term.rises:
                total += narrowness if term.activation == "bump" else 0.5 + 0.6 * narrowness
            if narrowness > 0.4 and "kink" not in term.activation:
                total += min(0.5 * max(weights[0] ** 2 - 1, 0), 3)
    return total


def complexity(setup: Setup, parameters: Parameters) -> float:
    """The sum of `term_penalty` over the free curves."""
    return sum(
        term_penalty(
            terms_of(shape, parameters.of(name)[0]), setup.variants if name in setup.assumed.varying else 1
        )
        for name, shape in parameters.model.named.items()
        if shape.record.grows
    )
