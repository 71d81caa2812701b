"""The terms that a free curve of several arguments may gain."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from ...model.shape import Shape
from ...model.terms import Blob, Power, Product, Ridge, Unit, affordable_degree, monomial_count, monomials
from .dictionary import CandidateTerm, allows, step_unit

_RIDGES, _BLOBS = 60, 60
# A term's polynomial factor is of the highest degree that leaves the menu about this long.
MOST_POWERS, _MOST_PRODUCTS = 300, 60


def multivariate_candidates(
    shape: Shape, places: np.ndarray, random: np.random.Generator
) -> Iterator[CandidateTerm]:
    """`places` (samples, arguments) are where the curve is used, scaled."""
    family, count = shape.record.form.family, len(shape.span)
    moving = np.flatnonzero(np.ptp(places, axis=0) > 0)
    degree = affordable_degree(count, 5 if family == "polynomial" else 3, MOST_POWERS)
    dictionary = [CandidateTerm(Power(powers), np.zeros((0, 1))) for powers in monomials(count, degree)]
    if family != "polynomial":
        dictionary += [*_products(shape, places, moving), *_ridges(shape, places, random)]
    if family not in ("polynomial", "spline") and len(moving) == count <= 3:
        widths = np.log(random.choice([2.0, 4.0, 8.0], _BLOBS) / np.ptp(places, axis=0)[:, None])
        dictionary.append(
            CandidateTerm(Blob(2 * count), np.vstack([widths, random.choice(places, _BLOBS).T]))
        )
    return (candidate for candidate in dictionary if allows(shape, candidate.term))


def _products(shape: Shape, places: np.ndarray, moving: np.ndarray) -> Iterator[CandidateTerm]:
    count = len(shape.span)
    degree = max((d for d in (1, 2) if count * monomial_count(count - 1, d) <= _MOST_PRODUCTS), default=0)
    for axis in moving:
        units = list(_units(shape, places[:, axis]))
        for rest, (unit, settings) in product(monomials(count - 1, degree), units):
            yield CandidateTerm(Product(Power((*rest[:axis], 0, *rest[axis:])), int(axis), unit), settings)


def _units(shape: Shape, places: np.ndarray) -> Iterator[tuple[Unit, np.ndarray]]:
    """Units of one argument, each with a few settings."""
    low, width = places.min(), np.ptp(places)

    def spread(slopes: tuple[float, ...], count: int) -> np.ndarray:
        centres = low + width * (np.arange(count) + 0.5) / count
        return np.array([(np.log(slope / width), centre) for slope in slopes for centre in centres]).T

    yield step_unit(shape), np.hstack([spread((2.5,), 2), spread((8.0,), 5)])
    if shape.record.form.family == "spline":
        return
    yield Unit("step", centred=True), np.log([[1.0, 3.0, 10.0, 100.0]])
    yield from ((Unit(kink), spread((30.0,), 3)) for kink in ("right kink", "left kink"))
    yield from ((Unit(trend, centred=True), np.log([[0.5, 1.2, 3.0]])) for trend in ("growth", "decay"))
    frequencies = np.log(np.arange(3.0, 22.0, 2.5) / width)[None]
    yield from ((Unit(wave, centred=True), frequencies) for wave in ("sine", "cosine"))


def _ridges(shape: Shape, places: np.ndarray, random: np.random.Generator) -> Iterator[CandidateTerm]:
    count, widths = len(shape.span), np.ptp(places, axis=0)
    activations = ("knot",) if shape.record.form.family == "spline" else ("step", "sine")
    # Elements often feel a difference or a sum, in the user's units.
    links = [
        (np.eye(count)[i] + sign * np.eye(count)[j]) * shape.reach
        for (i, j), sign in product(combinations(range(min(count, 5)), 2), (-1, 1))
    ]
    for activation in activations:
        slopes = random.normal(size=(count, _RIDGES)) * random.choice([1.5, 4.0, 8.0], _RIDGES)
        slopes *= (random.random(slopes.shape) < max(2.5 / count, 0.5)) / np.where(widths, widths, np.inf)[
            :, None
        ]
        settings = [np.vstack([slopes, -np.sum(slopes * random.choice(places, _RIDGES).T, axis=0)])]
        for link in links:
            through_zero = np.append(link, link @ np.divide(shape.centre, shape.reach))
            settings.append(np.outer(through_zero, [4.0, 12.0, 40.0]) / (np.ptp(places @ link) or 1.0))
        yield CandidateTerm(Ridge(count + 1, activation), np.hstack(settings))
