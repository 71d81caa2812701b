"""The terms that a free curve might have had, and that its fit did not choose."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ...fitting import Basis, add_perturbation, allows, candidates
from ...model.curves.families import symmetric_term
from ...model.curves.places import finite_rows, refined_grid
from ...model.curves.shape import Shape
from ...model.curves.terms import Harmonic, Power, Term, monomials
from ...model.syntax.backends import NUMPY

# With several arguments each candidate is a column of the Jacobian, so there are few.
_MOST_MONOMIALS, _RIDGES = 40, 24
# A term's prior probability falls with this power of its roughness, the integral of its squared slope.
_SMOOTHNESS = 1.5
# The grid goes on past the data, by these shares of their range, for simulations that stray.
_BEYOND = np.geomspace(0.03, 3.0, 8)
# It is refined about zero, at these shares of that range.
_NEAR_ZERO = np.geomspace(1e-3, 0.02, 4)


@dataclass(frozen=True, eq=False)
class OmittedTerms:
    """Candidate `terms` (basis functions, candidates) of order one, in the basis `perturbation`.

    `odds` are their prior probabilities, and `plain` marks the low powers.
    """

    perturbation: np.ndarray | Basis
    terms: np.ndarray
    odds: np.ndarray
    plain: np.ndarray


def is_power(term: Term) -> bool:
    return isinstance(term, Power) and not term.signed


def perturbation_values(perturbation: np.ndarray | Basis, points: np.ndarray) -> np.ndarray:
    """(points, basis functions), for points (count, arguments)."""
    table = np.zeros((len(perturbation), len(points)))
    add_perturbation(table, perturbation, points, np.ones(len(points)))
    return table.T


def supported_points(shape: Shape, samples: np.ndarray) -> np.ndarray:
    """The places (count, arguments) that the data or the hypotheses speak of."""
    stated = np.reshape([value.point for value in shape.record.values], (-1, samples.shape[1]))
    places = np.vstack([finite_rows(samples), stated])
    return folded(shape, np.vstack([places, -places]) if shape.record.parity else places)


def folded(shape: Shape, points: np.ndarray) -> np.ndarray:
    period = shape.record.period
    return (points + period / 2) % period - period / 2 if period else points


def omitted_terms_of(shape: Shape, samples: np.ndarray) -> OmittedTerms | None:
    """The curve's dictionary with a prior on it; None if its form is fixed or an argument is constant."""
    samples = finite_rows(samples)
    if not shape.record.grows or not len(samples) or not np.ptp(samples, axis=0).all():
        return None
    if samples.shape[1] > 1:
        return _of_several(shape)
    places = np.vstack([samples, supported_points(shape, samples)])
    stated = [value.point[0] for value in shape.record.values]
    inner = refined_grid(places, even=49, quantiles=6, near_zero=_NEAR_ZERO, gap=1e-6, extra=stated)
    width = inner[-1] - inner[0]
    grid = np.concatenate([inner[0] - width * _BEYOND[::-1], inner, inner[-1] + width * _BEYOND])
    dictionary, z = list(candidates(shape, shape.scaled([inner])[0])), shape.scaled([grid[:, None]])
    if not dictionary:
        return None
    zeros, counts = np.zeros((len(grid), 1)), np.array([candidate.inner.shape[1] for candidate in dictionary])
    terms = [symmetric_term(o.term, shape.record.parity, NUMPY, z, list(o.inner)) + zeros for o in dictionary]
    plain = [at < 4 and (is_power(o.term) or isinstance(o.term, Harmonic)) for at, o in enumerate(dictionary)]
    table = np.hstack(terms)
    within = table[len(_BEYOND) : -len(_BEYOND)]
    table = table / np.maximum(np.abs(within).max(axis=0), 1)
    # A broad term is more probable than a narrow one. A line's roughness is 1.
    rises = np.diff(within, axis=0) / np.maximum(np.ptp(within, axis=0), 1e-300)
    roughness = np.maximum(width / np.diff(inner) @ rises**2, 1)
    odds = np.repeat(1 / counts, counts) / roughness**_SMOOTHNESS
    return OmittedTerms(grid, table, odds / odds.sum(), np.repeat(plain, counts))


def _of_several(shape: Shape) -> OmittedTerms:
    count = len(shape.span)
    powers = [term for term in map(Power, monomials(count, 3)) if allows(shape, term)][:_MOST_MONOMIALS]
    ridges = np.random.default_rng(0).normal(size=(count + 1, _RIDGES)) * np.resize([0.7, 2.0], _RIDGES)
    total = len(powers) + _RIDGES
    plain = np.append([sum(term.exponents) <= 1 for term in powers], np.zeros(_RIDGES)).astype(bool)
    basis = Basis(total, partial(_surfaces, shape, powers, ridges))
    return OmittedTerms(basis, np.eye(total), np.full(total, 1 / total), plain)


def _surfaces(shape: Shape, powers: list[Power], ridges: np.ndarray, points: np.ndarray) -> np.ndarray:
    z = np.column_stack(shape.scaled(list(points.T)))
    steps = np.tanh(z @ ridges[:-1] + ridges[-1])
    if shape.record.parity:
        steps = (steps + shape.record.parity * np.tanh(ridges[-1] - z @ ridges[:-1])) / 2
    return np.column_stack([*(term(NUMPY, list(z.T), []) + np.zeros(len(z)) for term in powers), steps])
