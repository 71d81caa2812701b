"""Linear 95% ranges, and the bands of curves."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import chndtrix, ndtri, stdtrit

from .functionals import Functionals
from .omitted_terms import folded, supported_points
from .posterior import Posterior

LEVEL = 0.95
_CHUNK, _MOST_SAMPLES = 20_000, 5000
# Past this many standard errors, an offset leaves only one tail.
_OFFSETS = np.linspace(0, 3, 61)
_MARGINS = np.sqrt(chndtrix(LEVEL, 1, _OFFSETS**2)) - _OFFSETS


def half_width(errors: np.ndarray, offsets: np.ndarray, freedom: float) -> np.ndarray:
    """About a value that lies `offsets` from the reference, whose standard `errors` these are."""
    errors, offsets = errors * stdtrit(freedom, (1 + LEVEL) / 2) / ndtri((1 + LEVEL) / 2), np.abs(offsets)
    return offsets + errors * np.interp(offsets / np.maximum(errors, 1e-300), _OFFSETS, _MARGINS)


def margins(errors: np.ndarray, offsets: np.ndarray, freedom: float) -> np.ndarray:
    """(2, ...): from a value to the ends of a range about a centre `offsets` away, made to hold it."""
    widths = errors * stdtrit(freedom, (1 + LEVEL) / 2)
    return np.array([np.minimum(offsets - widths, -errors / 10), np.maximum(offsets + widths, errors / 10)])


def remoteness(functionals: Functionals, name: str, points: np.ndarray) -> np.ndarray:
    """The standard error of not having looked there: the curve's size, one range of the data away."""
    shape = functionals.parameters.model.named[name]
    if shape.record.is_formula or shape.record.form.degree is not None:
        return np.zeros(len(points))
    places = supported_points(shape, functionals.arguments[name])
    seen = functionals.arguments[name]
    ranges = np.nanmax(seen, axis=0) - np.nanmin(seen, axis=0)
    ranges = np.where(ranges > 0, ranges, shape.reach)
    if places.shape[1] > 1:
        places = places[:: -(-len(places) // _MOST_SAMPLES)]
    distances = KDTree(places / ranges).query(folded(shape, points) / ranges)[0]
    # Beside a path, even the slope is unknown.
    return functionals.size(name) * (3 * distances**2 + (distances**1.5 if places.shape[1] > 1 else 0))


@dataclass(frozen=True, eq=False)
class Errors:
    posterior: Posterior
    freedom: float

    def curve(self, name: str, run: int | None, points: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(2, points): from its `values` at `points` (count, arguments) to the ends of the band."""
        found, known = np.full((2, len(points)), np.nan), np.flatnonzero(np.isfinite(points).all(axis=1))
        for rows in np.split(known, np.arange(_CHUNK, len(known), _CHUNK)) if len(known) else ():
            centres, table = self.posterior.functionals.curve(name, points[rows], run)
            unseen = remoteness(self.posterior.functionals, name, points[rows])
            with np.errstate(all="ignore"):
                errors = np.hypot(self.posterior.error(table), unseen)
                offsets = centres + table @ self.posterior.shift - values[rows]
                found[:, rows] = margins(errors, offsets, self.freedom)
        return found
