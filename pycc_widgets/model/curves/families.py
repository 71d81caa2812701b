"""The curve families that a user can name, and the two parametrisations that serve them.

`FAMILIES` is the one place where a family is declared. An `Expansion` or a `Network` is a function of scaled
arguments and weights, written once for every backend. Its `weights` have the shape (size,), or (size,
samples) when each sample has its own copy.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from ..syntax.backends import Backend, Value
from .terms import Term


@dataclass(frozen=True)
class Option:
    """What may follow a family's name: the `field` of `Form` that it sets, its `words`, and a `hint`."""

    field: Literal["layers", "degree", "library"]
    words: str
    hint: str


@dataclass(frozen=True)
class Representation:
    """The terms from which a family's curves are built. Activations are keys of `terms.ACTIVATIONS`.

    degrees: the highest power in one argument, and total degree in several. Cubics extrapolate sensibly.
    units: the activations of units of one argument. Without any, the curve is a polynomial.
    ridges: those of units that see a linear combination of several arguments.
    special_terms: whether it also has signed powers and, in several arguments, kinks, exponentials, waves
        and radial bumps.
    branching: how many piecewise functions deep its terms go, which limits the nesting of curves.
    search: whether a formula replaces the fitted curve, from the "library" of terms or from an "engine" too.
    """

    degrees: tuple[int, int] = (3, 3)
    units: tuple[str, ...] = ("step", "right kink", "left kink", "bump", "sine", "cosine")
    ridges: tuple[str, ...] = ("step", "sine")
    special_terms: bool = True
    branching: int = 3
    search: Literal["library", "engine"] | None = None
    option: Option | None = None

    @property
    def step(self) -> str:
        """The activation that starting curves and grids of steps use: the first, which must be a sigmoid."""
        return self.units[0]


DEFAULT_FAMILY = "neural"
FAMILIES = {
    "neural": Representation(option=Option("layers", "with layers", "automatic, or 50 50")),
    "spline": Representation(units=("knot",), ridges=("knot",), special_terms=False, branching=5),
    "polynomial": Representation(
        degrees=(9, 5),
        units=(),
        ridges=(),
        special_terms=False,
        option=Option("degree", "of degree", "automatic, or 5"),
    ),
    "symbolic": Representation(search="engine"),
    "sparse": Representation(
        search="library", option=Option("library", "with terms", "the usual, or x, x^3")
    ),
}


def symmetric_term(
    term: Term, parity: int, backend: Backend, z: Sequence[Value], inner: Sequence[Value]
) -> Value:
    """The odd or even part (f(z) + parity·f(-z)) / 2 of a term f, or f itself without a parity."""
    value = term(backend, z, inner)
    if parity and term.parity != parity:
        return (value + parity * term(backend, [-part for part in z], inner)) / 2
    return value


@dataclass(frozen=True)
class Expansion:
    """A sum of terms, each with an amplitude followed by its own weights."""

    terms: tuple[Term, ...]

    @cached_property
    def amplitudes(self) -> np.ndarray:
        return np.cumsum([0, *(1 + term.size for term in self.terms)])[:-1]

    @cached_property
    def size(self) -> int:
        return sum(1 + term.size for term in self.terms)

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Value, parity: int) -> Value:
        rows, total = list(weights) if self.terms else [], backend.number(0)
        for term, at in zip(self.terms, self.amplitudes, strict=True):
            inner = rows[at + 1 : at + 1 + term.size]
            total = total + rows[at] * symmetric_term(term, parity, backend, z, inner)
        return total


@dataclass(frozen=True)
class Network:
    """Layers of tanh units; the output also sees the inputs, so it can be exactly linear."""

    inputs: int
    layers: tuple[int, ...]
    periodic: bool = False

    @cached_property
    def matrices(self) -> list[tuple[int, int]]:
        """The (rows, columns) of each layer; its weights are the matrix and then a bias a row."""
        features = 2 if self.periodic else self.inputs
        hidden = [(rows, columns) for columns, rows in pairwise((features, *self.layers))]
        return [*hidden, (1, self.layers[-1] + features)]

    @cached_property
    def size(self) -> int:
        return sum(rows * (columns + 1) for rows, columns in self.matrices)

    @cached_property
    def amplitudes(self) -> np.ndarray:
        return np.arange(self.size - self.matrices[-1][1] - 1, self.size)

    def split(self, weights: Value) -> Iterator[tuple[Value, Value]]:
        at = 0
        for rows, columns in self.matrices:
            end = at + rows * columns
            yield weights[at:end].reshape(rows, columns, *weights.shape[1:]), weights[end : end + rows]
            at = end + rows

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Value, parity: int) -> Value:
        if parity:
            return (self(backend, z, weights, 0) + parity * self(backend, [-v for v in z], weights, 0)) / 2
        features = backend.stack([backend("sin", z[0]), backend("cos", z[0])] if self.periodic else list(z))
        samples = features.shape[1:]
        hidden = features = features.reshape(len(features), math.prod(samples))
        *layers, (output, offset) = self.split(weights)
        for matrix, bias in layers:
            hidden = backend("tanh", _apply(matrix, hidden) + bias.reshape(len(bias), -1))
        last = self.layers[-1]
        total = _apply(output[:, :last], hidden) + _apply(output[:, last:], features) + offset
        return total.reshape(samples)[()]


def _apply(matrix: Value, columns: Value) -> Value:
    return matrix @ columns if matrix.ndim == 2 else (matrix * columns).sum(1)
