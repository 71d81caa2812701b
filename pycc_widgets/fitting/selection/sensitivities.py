"""How the cost responds to each term that a free curve could gain, from one linearisation.

Hat functions on a grid give the response to any change of a curve, so a thousand candidate terms cost a few
matrix products. For several arguments, the candidates' principal components along the data do the same.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from ...model.backends import NUMPY
from ...model.families import symmetric_term
from ...model.places import span_of
from ...model.shape import Shape
from ...model.terms import Power, Term
from ..solvers.perturbations import Basis
from ..solvers.problem import Solution
from ..solvers.space import Space
from .dictionary import Offer, offers
from .multivariate import offers_of_several

NODES, FINE_NODES = 90, 400
_PAIRED_SETTINGS, _MOST_PAIRED = 55, 600
# Candidates of several arguments are judged at this many places, through this many principal components.
_PLACES, _COMPONENTS = 400, 130


@dataclass(frozen=True, eq=False)
class Responses:
    """`effects[:, j]` is candidate j's share of each of the `gram`'s `columns`, then how it
    moves each stated value. `kinds[j]` is equal for settings of one term. `effects_of` serves other settings.
    """

    shape: Shape
    gram: np.ndarray
    columns: np.ndarray
    offers: list[Offer]
    effects: np.ndarray
    effects_of: Callable[[list[Offer]], np.ndarray]

    def term(self, at: int, amplitude: float) -> tuple[Term, list[float]]:
        offer = self.offers[self.kinds[at]]
        return offer.term, [amplitude, *offer.inner[:, at - np.searchsorted(self.kinds, self.kinds[at])]]

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.offers)), [offer.inner.shape[1] for offer in self.offers])

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([offer.term.size for offer in self.offers])[self.kinds]

    @cached_property
    def signs(self) -> np.ndarray:
        """The sign that each amplitude must have for the curve's trend; 0 if any will do."""
        return (
            self.shape.record.unit_trend * np.array([offer.term.rises for offer in self.offers])[self.kinds]
        )

    @cached_property
    def pairable(self) -> np.ndarray:
        """A thinned menu, small enough to try every pair."""
        counts = [offer.inner.shape[1] for offer in self.offers]
        most = _PAIRED_SETTINGS if len(counts) < 40 else max(_MOST_PAIRED // len(counts), 1)
        return np.concatenate([np.arange(count) % -(-count // most) == 0 for count in counts])


def responses(
    solution: Solution, samples: dict[str, np.ndarray], random: np.random.Generator, count: int
) -> Iterator[Responses]:
    state, space = solution.state, solution.space
    free = [s for s in state.model.shapes if s.record.grows and np.ptp(s.span, axis=1).any()]
    probes: dict[str, np.ndarray | Basis] = {}
    menus: list[tuple[Shape, list[Offer], Callable[[list[Offer]], np.ndarray]]] = []
    for shape in free:
        name = shape.record.name
        if len(shape.span) == 1:
            probes[name] = grid = _grid(samples[name], count)
            menu = list(offers(shape, shape.scaled([grid])[0]))
            menus.append((shape, menu, partial(_effects, space, shape, grid[:, None], None)))
        elif count == NODES:
            places = _spread_out(samples[name], random)
            menu = list(offers_of_several(shape, np.column_stack(shape.scaled(list(places.T))), random))
            probes[name], project = _components(shape, menu, places)
            menus.append((shape, menu, partial(_effects, space, shape, places, project)))
    # Curves are judged one at a time, so products of many curves' probes would be wasted.
    together = 3 if count == NODES else 1
    for some in (menus[first : first + together] for first in range(0, len(menus), together)):
        chosen = {shape.record.name: probes[shape.record.name] for shape, _, _ in some}
        if (probed := solution.problem.linearise(state, space, chosen)) is not None:
            gram, edges = probed.reduced()[0], np.cumsum([space.size, *map(len, chosen.values())])
            for (shape, menu, effects_of), (first, last) in zip(some, pairwise(edges), strict=True):
                if menu:
                    yield Responses(shape, gram, np.arange(first, last), menu, effects_of(menu), effects_of)


def _spread_out(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    samples = samples[np.isfinite(samples).all(axis=1)]
    chosen = random.permutation(len(samples))[:_PLACES]
    return samples[np.union1d(chosen, [samples.argmin(axis=0), samples.argmax(axis=0)])]


def _components(shape: Shape, menu: list[Offer], places: np.ndarray) -> tuple[Basis, np.ndarray]:
    """A basis that spans the menu, and the matrix that turns values at `places` into its coefficients."""
    values = _values(shape, menu, places)
    is_power = np.repeat([isinstance(offer.term, Power) for offer in menu], [o.inner.shape[1] for o in menu])
    # Monomials are the likeliest terms, so they must lose nothing.
    emphasis = np.where(is_power, 100.0, 1.0) / (np.linalg.norm(values, axis=0) + 1e-9 * shape.size)
    values *= emphasis
    powers, vectors = np.linalg.eigh(values @ values.T)
    kept = np.flatnonzero(powers > 1e-13 * powers[-1])[-_COMPONENTS:]
    mixing = emphasis[:, None] * (values.T @ vectors[:, kept]) / powers[kept]

    def basis(points: np.ndarray) -> np.ndarray:
        parts = np.array_split(points, 1 + len(points) // 2000)
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.vstack([_values(shape, menu, part) @ mixing for part in parts]))

    return Basis(len(kept), basis), vectors[:, kept].T


def _grid(samples: np.ndarray, count: int) -> np.ndarray:
    """Nodes spread evenly, then where the samples crowd, and finely about zero, where friction steps."""
    ((low, high),) = span_of(samples)
    fine, crowded = (
        np.geomspace(4e-4, 0.04, 8) * (high - low),
        np.nanquantile(samples, np.linspace(0, 1, 20)[1:-1]),
    )
    nodes = np.unique(
        np.concatenate([np.linspace(low, high, count - 35), crowded, fine, -fine, [0]]).clip(low, high)
    )
    nodes = nodes[np.append(True, np.diff(nodes) > 1e-4 * (high - low))]
    while len(nodes) < count:
        widest = np.argsort(np.diff(nodes))[len(nodes) - count :]
        nodes = np.sort(np.append(nodes, (nodes[widest] + nodes[widest + 1]) / 2))
    return nodes


def _values(shape: Shape, menu: list[Offer], points: np.ndarray) -> np.ndarray:
    """(points, candidates), for points (count, arguments) in the user's units."""
    z, zeros = [column[:, None] for column in shape.scaled(list(points.T))], np.zeros((len(points), 1))
    found = [
        symmetric_term(offer.term, shape.record.parity, NUMPY, z, list(offer.inner)) + zeros for offer in menu
    ]
    return shape.size * np.hstack(found)


def _effects(
    space: Space, shape: Shape, points: np.ndarray, project: np.ndarray | None, menu: list[Offer]
) -> np.ndarray:
    stated, factors = space.conditions.functionals(shape)
    seen, at_stated = np.split(_values(shape, menu, np.vstack([points, stated])), [len(points)])
    return np.vstack([seen if project is None else project @ seen, factors @ at_stated])
