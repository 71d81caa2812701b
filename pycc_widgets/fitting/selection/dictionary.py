"""The terms that a free curve may gain."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...model.shape import Shape
from ...model.terms import Power, Term, Unit, fixed_terms

# Cubics extend sensibly past the data; beyond that, networks and splines bend with local units.
_TREND_DEGREE, _POLYNOMIAL_DEGREE, _HARMONICS = 3, 9, 10
_ACTIVATIONS = {"spline": ("knot",), "polynomial": ()}
_MIRRORED = ("step", "knot", "right kink")
_NEURAL = ("step", "right kink", "left kink", "bump", "sine", "cosine")


@dataclass(frozen=True)
class CandidateTerm:
    """A term at several settings of its own weights, `inner` (term.size, settings)."""

    term: Term
    inner: np.ndarray


def allows(shape: Shape, term: Term) -> bool:
    record = shape.record
    if record.parity and term.parity == -record.parity:
        return False
    return not record.unit_trend or term.rises or term == Power((0,))


def setting_limits(shape: Shape, term: Term) -> np.ndarray:
    """(2, term.size): the settings at which the probe grid can still judge a unit."""
    limits = shape.own_bounds(term)
    if isinstance(term, Unit):
        is_placed_step = term.activation in ("step", "knot") and not term.centred
        limits[1, 0] = min(limits[1, 0], np.log(100 if is_placed_step else 1000))
    return limits


def step_unit(shape: Shape, centred: bool = False) -> Unit:
    activation = "knot" if shape.record.form.family == "spline" else "step"
    return Unit(activation, centred, shape.record.period is not None)


def candidates(shape: Shape, grid: np.ndarray) -> Iterator[CandidateTerm]:
    """Every term that a curve of one argument may gain; `grid` is where it can be judged, scaled."""
    record = shape.record
    family = record.form.family
    plain: list[Term] = [
        Power((k,)) for k in range(1 + (_POLYNOMIAL_DEGREE if family == "polynomial" else _TREND_DEGREE))
    ]
    is_two_sided = grid[0] < 0 < grid[-1] and not (shape.centre[0] or record.period)
    if family not in _ACTIVATIONS and is_two_sided and not any(value.order for value in record.values):
        plain += [Power((2,), signed=True), Power((1,), signed=True)]
    if record.period:
        plain = list(fixed_terms(1, _HARMONICS, periodic=True))
    yield from (CandidateTerm(term, np.zeros((0, 1))) for term in plain if allows(shape, term))
    for candidate in _units(shape, grid, is_two_sided):
        allowed = candidate.inner[:, candidate.inner[0] <= setting_limits(shape, candidate.term)[1, 0] + 1e-9]
        yield from [CandidateTerm(candidate.term, allowed)] if allowed.size else ()


def _units(shape: Shape, grid: np.ndarray, is_two_sided: bool) -> Iterator[CandidateTerm]:
    record, family = shape.record, shape.record.form.family
    for activation, centred in product(_ACTIVATIONS.get(family, _NEURAL), (True, False)):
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
    """From most of a cycle over the data to as many as the grid resolves."""
    frequencies = np.arange(4.0, 0.9 * len(grid), 1.6) / (grid[-1] - grid[0])
    if centred:
        return np.log(frequencies)[None]
    frequency, phase = np.meshgrid(frequencies, np.arange(3) * np.pi / 3)
    return np.array([np.log(frequency).ravel(), (phase / frequency).ravel()])


def _unit_settings(shape: Shape, grid: np.ndarray, unit: Unit) -> np.ndarray:
    is_kink = "kink" in unit.activation
    if unit.centred:
        return np.log(np.geomspace(1.0, 500.0 if unit.rises else 40.0, 4 if is_kink else 12))[None]
    centres = (grid[1:] + grid[:-1]) / 2
    low, high = setting_limits(shape, unit)[:, 1]
    centres = centres[(centres > (0 if shape.record.parity or unit.mirrored else low)) & (centres < high)]
    slopes = (4.0, 80.0) if is_kink else (1.7, 3.5, 7.0, 18.0, 50.0)
    chosen = [(np.log(slope), centre) for slope in slopes for centre in centres[:: max(int(20 / slope), 1)]]
    return np.array(chosen).reshape(-1, 2).T


def combs(shape: Shape) -> Iterator[list[CandidateTerm]]:
    """Rows of even steps, for a curve so busy that no term or two makes a dent in it."""
    record, unit = shape.record, step_unit(shape)
    if record.form.family != "polynomial" and not (record.unit_trend or record.period or shape.span[1:]):
        low, high = setting_limits(shape, unit)[:, 1]
        for count in (12, 24, 40):
            centres, gap = np.linspace(max(low, 0) if record.parity else low, high, count, retstep=True)
            steepness = np.log((1.0 if unit.activation == "knot" else 0.7) / gap)
            if steepness < setting_limits(shape, unit)[1, 0]:
                yield [CandidateTerm(unit, np.array([[steepness], [centre]])) for centre in centres]
