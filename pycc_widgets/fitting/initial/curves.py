"""The shape and weights that a curve starts training from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ...model.curves.families import Network
from ...model.curves.shape import STEEPNESS, Shape
from ...model.curves.terms import Power, Ridge, affordable_degree, fixed_terms
from ..selection.dictionary import MOST_POWERS, allows, step_unit
from ..selection.terms import Terms, with_terms


def initial_curve(shape: Shape, degree: int = 1, units: int = 0) -> tuple[Shape, np.ndarray]:
    """A low polynomial, or the stated one, with enough freedom for the stated values and `units` more."""
    record, count = shape.record, len(shape.span)
    if record.is_formula:
        return shape, np.zeros(0)
    needs = len(record.values) + (record.sign == "dissipative")
    if record.form.degree is not None:
        degree, units = record.form.degree, 0
    elif record.is_plain:
        degree, units = max(degree, 2 * needs + (1 if record.trend else -1), min(units, 7)), 0
    if record.form.degree is None:
        degree = affordable_degree(count, degree, MOST_POWERS)
    terms: Terms = []
    for term in fixed_terms(count, degree, record.period is not None):
        order = sum(term.exponents) if isinstance(term, Power) else 2
        level = 1.0 if record.sign == "positive" else 0.5
        amplitude = level if order == 0 else 0.25 * (record.trend or 1) if order == 1 else 0.0
        terms += [(term, [amplitude])] if allows(shape, term) else []
    if not record.is_plain:
        terms += _spread_units(shape, units) + (_units_between_values(shape) if needs > 1 else [])
    return with_terms(shape, terms)


def _spread_units(shape: Shape, units: int) -> Terms:
    count, amplitude, random = len(shape.span), 0.02 * (shape.record.trend or 1), np.random.default_rng(0)
    if count > 1:
        return [(Ridge(count + 1), [amplitude, *random.normal(size=count + 1)]) for _ in range(units)]
    low, high = shape.scaled([np.array(shape.span[0])])[0]
    centres = np.linspace(0 if shape.record.parity else low, high, units + 2)[1:-1]
    steep = [
        (step_unit(shape), [amplitude, np.log(slope), np.clip(0, low, high)]) for slope in (10, 100)[:units]
    ]
    return [*steep, *((step_unit(shape), [amplitude, np.log(3), centre]) for centre in centres)]


def _units_between_values(shape: Shape) -> Terms:
    """A step between each two stated values and at each stated slope lets any consistent set be met."""
    record = shape.record
    if len(shape.span) > 1:
        return _spread_units(shape, len(record.values))
    places = [(value.order, float(shape.scaled(value.point)[0])) for value in record.values]
    places += [(0, float(shape.scaled([0.0])[0]))] * bool(record.parity or record.sign == "dissipative")
    places = [(order, abs(place) if record.parity else place) for order, place in places]
    edges = sorted({place for _, place in places})
    steps = [((a + b) / 2, 4 / (b - a)) for a, b in pairwise(edges)]
    narrow = max((steepness for _, steepness in steps), default=2.0)
    steps += [(place + (record.parity == 1) / narrow, 2 * narrow) for order, place in places if order]
    amplitude = 0.02 * record.trend
    return [
        (step_unit(shape), [amplitude, np.log(np.clip(slope, *STEEPNESS)), place]) for place, slope in steps
    ]


def network(shape: Shape, random: np.random.Generator) -> tuple[Shape, np.ndarray]:
    """The stated layers with random weights. First-layer slopes span two decades, to find steps."""
    record = shape.record
    family = Network(len(shape.span), record.form.layers, record.period is not None)
    weights = np.zeros(family.size)
    layers = list(family.split(weights))
    for matrix, _ in layers:
        normal = random.normal(size=matrix.shape) / np.sqrt(matrix.shape[1])
        matrix[:] = np.abs(normal) / np.sqrt(matrix.shape[1]) if record.trend else normal
    (first, bias), (last, level) = layers[0], layers[-1]
    slopes = np.geomspace(1, 100, len(first)) ** np.linspace(0.3, 1, len(first))
    first *= slopes[:, None] / np.linalg.norm(first, axis=1, keepdims=True)
    bias[:] = random.uniform(-1, 1, len(first)) * np.where(np.arange(len(first)) % 2, 1, slopes)
    last *= 0.1 * (record.trend or 1)
    last[0, -1], level[:] = 0.25 * (record.trend or 1), 1.0 if record.sign == "positive" else 0.0
    return replace(shape, family=family), weights
