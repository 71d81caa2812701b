"""Random starting values for a multistart, and the richer curves that a simple model's fit seeds."""

from dataclasses import replace

import numpy as np

from ...model.curves.families import Expansion
from ...model.curves.shape import Shape
from ...model.curves.terms import Power, affordable_degree, fixed_terms
from ..prepare.setup import Setup
from ..selection.dictionary import allows
from ..selection.terms import terms_of, with_terms
from ..solvers.parameters import Parameters
from .parameters import perturbed_at_random

# A seeded curve is a cubic, or of the highest degree that has no more monomials than this.
_MOST_SEEDED_TERMS = 10
# A curve on a logarithmic scale changes by up to this many powers of e from its centre to its edge.
_STEEPEST = 4.0


def may_be_logarithmic(shape: Shape) -> bool:
    record = shape.record
    has_zero = any(value.value <= 0 for value in record.values if not value.order)
    return record.sign == "positive" and record.grows and not (record.is_plain or has_zero)


def logarithmic(parameters: Parameters) -> Parameters:
    """With each positive free curve as the exponential of its terms, and level at its likely size."""
    for name, shape in parameters.model.named.items():
        if may_be_logarithmic(shape) and not shape.is_logarithmic:
            weights = parameters.of(name).copy()
            weights[:, _amplitudes(shape, range(2))] = 0.0
            parameters = parameters.with_curve(replace(shape, is_logarithmic=True), weights)
    return parameters


def _amplitudes(shape: Shape, degrees: range) -> list[int]:
    """Where the amplitudes of the monomials of these degrees lie among a curve's weights."""
    if not isinstance(shape.family, Expansion):
        return []
    pairs = zip(shape.family.terms, shape.family.amplitudes, strict=True)
    return [at for term, at in pairs if isinstance(term, Power) and sum(term.exponents) in degrees]


def drawn(
    setup: Setup, centre: Parameters, random: np.random.Generator, width: float, flipped: float = 0.0
) -> Parameters:
    """Scalars and curves scaled by up to `width` decades. From a decade up, curves also slope either way.

    A scalar changes its sign with the chance `flipped`, if its bounds allow that.
    """
    weights = perturbed_at_random(setup, centre, random, width).weights
    for at, name in enumerate(centre.model.scalars):
        low, high = setup.assumed.bounds[name]
        if random.random() < flipped and low <= -weights[0, at] <= high:
            weights[:, at] *= -1
    for name, shape in centre.model.named.items():
        slots, trend = centre.model.slots[name], shape.record.trend
        level, slopes = slots[_amplitudes(shape, range(1))], slots[_amplitudes(shape, range(1, 2))]
        signs = trend or random.choice([-1, 1], len(slopes))
        if shape.is_logarithmic:
            weights[:, slots] = centre.of(name)
            weights[:, level] += np.log(10) * width * random.uniform(-1, 1)
            weights[:, slopes] += min(width, 1) * signs * random.uniform(0, _STEEPEST, len(slopes))
        elif width >= 1:
            weights[:, slopes] = signs * np.abs(weights[:, slopes]) * 10 ** random.uniform(-1, 1, len(slopes))
            weights[:, level] *= shape.record.sign == "positive" or random.integers(2)
    return replace(centre, weights=weights)


def enriched(parameters: Parameters) -> Parameters:
    """The same curves, with room to bend: each free one gains the monomials up to the cube, at zero."""
    for name, shape in parameters.model.named.items():
        # A trend allows no square, and a cube alone suits only a curve that is centred on zero.
        is_suited = not (shape.is_logarithmic or (shape.record.unit_trend and any(shape.centre)))
        if shape.record.grows and is_suited and isinstance(shape.family, Expansion):
            count = len(shape.span)
            every = fixed_terms(
                count, affordable_degree(count, 3, _MOST_SEEDED_TERMS), bool(shape.record.period)
            )
            added = [(t, [0.0]) for t in every if allows(shape, t) and t not in shape.family.terms]
            built = [with_terms(shape, terms_of(shape, weights) + added) for weights in parameters.of(name)]
            parameters = parameters.with_curve(built[0][0], np.array([weights for _, weights in built]))
    return parameters
