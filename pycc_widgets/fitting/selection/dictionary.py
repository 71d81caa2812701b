"""The dictionary of candidate terms for a free curve, of one argument or of several.

Which kinds of term it holds is declared by the curve's family, in `model/curves/families.py`. A term with
inner weights, such as a step's steepness and centre, is listed at a coarse grid of settings of them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from ...model.curves.shape import Shape
from ...model.curves.terms import (
    Blob,
    Power,
    Product,
    Ridge,
    Term,
    Unit,
    affordable_degree,
    fixed_terms,
    monomial_count,
    monomials,
)

# The highest harmonic of a periodic curve; sharper features are left to units.
_HARMONICS = 10
# These also come as odd pairs, one on each side of zero.
_MIRRORED = ("step", "knot", "right kink")
# The steepest step that the grid of hat functions resolves: anywhere, and at zero, where it is refined.
_STEEPEST_PLACED, _STEEPEST = 100, 1000
# With several arguments no grid covers the settings, so this many are drawn at random.
_RIDGES, _BLOBS = 60, 60
# The degree is lowered until there are at most so many monomials, and so many factors of a unit.
MOST_POWERS, _MOST_PRODUCTS = 300, 60


@dataclass(frozen=True)
class CandidateTerm:
    """A term at several settings of its own weights, `inner` (term.size, settings)."""

    term: Term
    inner: np.ndarray


def allows(shape: Shape, term: Term) -> bool:
    """Whether a term can have the curve's stated symmetry and trend."""
    record = shape.record
    if record.parity and term.parity == -record.parity:
        return False
    return not record.unit_trend or term.rises or term == Power((0,))


def setting_limits(shape: Shape, term: Term) -> np.ndarray:
    """(2, term.size): the bounds on a term's inner weights, within which the hat functions resolve it."""
    limits = shape.own_bounds(term)
    if isinstance(term, Unit):
        is_placed_step = term.activation in ("step", "knot") and not term.centred
        limits[1, 0] = min(limits[1, 0], np.log(_STEEPEST_PLACED if is_placed_step else _STEEPEST))
    return limits


def step_unit(shape: Shape, centred: bool = False) -> Unit:
    return Unit(shape.record.form.representation.step, centred, shape.record.period is not None)


def candidates(shape: Shape, grid: np.ndarray) -> Iterator[CandidateTerm]:
    """The dictionary for a curve of one argument. `grid` holds the scaled nodes of its hat functions."""
    record = shape.record
    family = record.form.representation
    plain: list[Term] = [Power((k,)) for k in range(1 + family.degrees[0])]
    is_two_sided = grid[0] < 0 < grid[-1] and not (shape.centre[0] or record.period)
    if family.special_terms and is_two_sided and not any(value.order for value in record.values):
        plain += [Power((2,), signed=True), Power((1,), signed=True)]
    if record.period:
        plain = list(fixed_terms(1, _HARMONICS, periodic=True))
    yield from (CandidateTerm(term, np.zeros((0, 1))) for term in plain if allows(shape, term))
    for candidate in _units(shape, grid, is_two_sided):
        allowed = candidate.inner[:, candidate.inner[0] <= setting_limits(shape, candidate.term)[1, 0] + 1e-9]
        yield from [CandidateTerm(candidate.term, allowed)] if allowed.size else ()


def _units(shape: Shape, grid: np.ndarray, is_two_sided: bool) -> Iterator[CandidateTerm]:
    record = shape.record
    for activation, centred in product(record.form.representation.units, (True, False)):
        unit, is_wave = Unit(activation, centred, record.period is not None), activation in ("sine", "cosine")
        if is_wave and (record.period or not (centred or (activation == "sine" and not record.parity))):
            continue
        if allows(shape, unit) and not (centred and shape.centre[0] and not is_wave):
            yield CandidateTerm(
                unit, _wave_settings(centred, grid) if is_wave else _unit_settings(shape, grid, unit)
            )
        if is_two_sided and activation in _MIRRORED and not (centred or record.parity):
            unit = replace(unit, mirrored=True)
            yield CandidateTerm(unit, _unit_settings(shape, np.unique(np.abs(grid))[::2], unit))


def _wave_settings(centred: bool, grid: np.ndarray) -> np.ndarray:
    """Frequencies from most of a cycle over the data to as many as the grid resolves, and phases."""
    frequencies = np.arange(4.0, 0.9 * len(grid), 1.6) / (grid[-1] - grid[0])
    if centred:
        return np.log(frequencies)[None]
    frequency, phase = np.meshgrid(frequencies, np.arange(3) * np.pi / 3)
    return np.array([np.log(frequency).ravel(), (phase / frequency).ravel()])


def _unit_settings(shape: Shape, grid: np.ndarray, unit: Unit) -> np.ndarray:
    """(unit.size, settings): log-steepnesses and centres, the centres spaced by the unit's width."""
    is_kink = "kink" in unit.activation
    if unit.centred:
        return np.log(np.geomspace(1.0, 500.0 if unit.rises else 40.0, 4 if is_kink else 12))[None]
    centres = (grid[1:] + grid[:-1]) / 2
    low, high = setting_limits(shape, unit)[:, 1]
    centres = centres[(centres > (0 if shape.record.parity or unit.mirrored else low)) & (centres < high)]
    slopes = (4.0, 80.0) if is_kink else (1.7, 3.5, 7.0, 18.0, 50.0)
    chosen = [(np.log(slope), centre) for slope in slopes for centre in centres[:: max(int(20 / slope), 1)]]
    return np.array(chosen).reshape(-1, 2).T


def step_grids(shape: Shape) -> Iterator[list[CandidateTerm]]:
    """Sets of evenly spaced steps, for a curve with so much detail that no one or two terms help."""
    record = shape.record
    if not (record.is_plain or record.unit_trend or record.period or shape.span[1:]):
        unit = step_unit(shape)
        low, high = setting_limits(shape, unit)[:, 1]
        for count in (12, 24, 40):
            centres, gap = np.linspace(max(low, 0) if record.parity else low, high, count, retstep=True)
            steepness = np.log((1.0 if unit.activation == "knot" else 0.7) / gap)
            if steepness < setting_limits(shape, unit)[1, 0]:
                yield [CandidateTerm(unit, np.array([[steepness], [centre]])) for centre in centres]


def multivariate_candidates(
    shape: Shape, places: np.ndarray, random: np.random.Generator
) -> Iterator[CandidateTerm]:
    """The dictionary for several arguments. `places` (samples, arguments) are the scaled samples."""
    family, count = shape.record.form.representation, len(shape.span)
    moving = np.flatnonzero(np.ptp(places, axis=0) > 0)
    degree = affordable_degree(count, family.degrees[1], MOST_POWERS)
    dictionary = [CandidateTerm(Power(powers), np.zeros((0, 1))) for powers in monomials(count, degree)]
    if family.units:
        dictionary += [*_products(shape, places, moving), *_ridges(shape, places, random)]
    if family.special_terms and len(moving) == count <= 3:
        widths = np.log(random.choice([2.0, 4.0, 8.0], _BLOBS) / np.ptp(places, axis=0)[:, None])
        dictionary.append(
            CandidateTerm(Blob(2 * count), np.vstack([widths, random.choice(places, _BLOBS).T]))
        )
    return (candidate for candidate in dictionary if allows(shape, candidate.term))


def _products(shape: Shape, places: np.ndarray, moving: np.ndarray) -> Iterator[CandidateTerm]:
    count = len(shape.span)
    degree = max((d for d in (1, 2) if count * monomial_count(count - 1, d) <= _MOST_PRODUCTS), default=0)
    for axis in moving:
        units = list(_factor_units(shape, places[:, axis]))
        for rest, (unit, settings) in product(monomials(count - 1, degree), units):
            yield CandidateTerm(Product(Power((*rest[:axis], 0, *rest[axis:])), int(axis), unit), settings)


def _factor_units(shape: Shape, places: np.ndarray) -> Iterator[tuple[Unit, np.ndarray]]:
    """Units of one argument, each with a few settings."""
    low, width = places.min(), np.ptp(places)

    def settings(slopes: tuple[float, ...], count: int) -> np.ndarray:
        centres = low + width * (np.arange(count) + 0.5) / count
        return np.array([(np.log(slope / width), centre) for slope in slopes for centre in centres]).T

    yield step_unit(shape), np.hstack([settings((2.5,), 2), settings((8.0,), 5)])
    if not shape.record.form.representation.special_terms:
        return
    yield Unit("step", centred=True), np.log([[1.0, 3.0, 10.0, 100.0]])
    if low < 0 < low + width:  # a factor such as abs(v), as in drag and hysteresis
        yield Unit("corner", centred=True), np.log([[100.0]])
    yield from ((Unit(kink), settings((30.0,), 3)) for kink in ("right kink", "left kink"))
    yield from ((Unit(trend, centred=True), np.log([[0.5, 1.2, 3.0]])) for trend in ("growth", "decay"))
    frequencies = np.log(np.arange(3.0, 22.0, 2.5) / width)[None]
    yield from ((Unit(wave, centred=True), frequencies) for wave in ("sine", "cosine"))


def _ridges(shape: Shape, places: np.ndarray, random: np.random.Generator) -> Iterator[CandidateTerm]:
    count, widths = len(shape.span), np.ptp(places, axis=0)
    # Elements often feel a difference or a sum, in the user's units.
    links = [
        (np.eye(count)[i] + sign * np.eye(count)[j]) * shape.reach
        for (i, j), sign in product(combinations(range(min(count, 5)), 2), (-1, 1))
    ]
    for activation in shape.record.form.representation.ridges:
        slopes = random.normal(size=(count, _RIDGES)) * random.choice([1.5, 4.0, 8.0], _RIDGES)
        slopes *= (random.random(slopes.shape) < max(2.5 / count, 0.5)) / np.where(widths, widths, np.inf)[
            :, None
        ]
        settings = [np.vstack([slopes, -np.sum(slopes * random.choice(places, _RIDGES).T, axis=0)])]
        for link in links:
            through_zero = np.append(link, link @ np.divide(shape.centre, shape.reach))
            settings.append(np.outer(through_zero, [4.0, 12.0, 40.0]) / (np.ptp(places @ link) or 1.0))
        yield CandidateTerm(Ridge(count + 1, activation), np.hstack(settings))
