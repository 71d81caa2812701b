"""Likelihood-ratio tests of degrees and symmetries of a fitted curve, on its surrogate, without a refit."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...model.hypotheses.sentences import DEGREES
from ..algebra.template import Array
from .quadratic import Surrogate

# The rise in deviance that chance gives: this much, and this much more for each weight given up.
_CHANCE, _CHANCE_A_WEIGHT = 4.0, 3.0
# A network's weights beyond so many fit nothing of their own.
_MOST_WEIGHTS = 10
# Whatever the data allow, a curve does not look like one that is further away than this share of its size.
_FAR = 0.15
# A symmetry is judged only if this share of the range has its image inside the range.
_OVERLAP = 0.3
_HARMONICS = 6


class ShapeTests:
    """`curve` is the fitted one, on arrays in the user's units, and `weights` is how many it has.

    Each shape comes with the share of the curve's size by which the two differ.
    """

    def __init__(self, surrogate: Surrogate, curve: Callable[..., Array], weights: int) -> None:
        self._evidence, self._curve, self._weights = surrogate, curve, weights
        self._x, (self._low, self._high) = surrogate.points[:, 0], surrogate.span[:, 0]

    def form(self) -> tuple[str, float] | None:
        """The lowest polynomial that will do."""
        points = self._evidence.points
        centred = (points - points.mean(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-300)
        for word, degree in DEGREES.items():
            if degree > 1 and points.shape[1] > 1:
                break
            basis = [np.ones(len(points))] * (degree >= 0)
            basis += [column**power for power in range(1, degree + 1) for column in centred.T]
            if self._is_allowed(best := self._best(basis), self._weights - len(basis)):
                if degree < 0:
                    return word, 1.0
                if (gap := self._gap(best, about_mean=degree > 0)) < _FAR:
                    return word, gap
        return None

    def symmetries(self) -> Iterator[tuple[str, float]]:
        x, low, high = self._x, self._low, self._high
        if self._evidence.points.shape[1] > 1:
            return
        bases = {}
        if 2 * min(-low, high) > _OVERLAP * (high - low):
            bases = {"odd": self._mirrored(-1), "even": self._mirrored(1)}
        if (high - low - math.tau) * 2 > _OVERLAP * (high - low) and high - low < 50 * math.tau:
            waves = [wave(n * x) for n in range(1, _HARMONICS + 1) for wave in (np.sin, np.cos)]
            bases["periodic with period 2*pi"] = [np.ones_like(x), self._curve(low + (x - low) % math.tau)]
            bases["periodic with period 2*pi"] += waves
        for words, basis in bases.items():
            best = self._best(basis)
            if self._is_allowed(best, self._weights / 2) and (gap := self._gap(best)) < _FAR:
                yield words, gap

    def _mirrored(self, parity: int) -> list[Array]:
        """Each side of the curve copied to the other, and low powers for what the other curves shift."""
        size, side = np.abs(self._x), np.sign(self._x) if parity < 0 else np.ones_like(self._x)
        right, left = self._curve(size), parity * self._curve(-size)
        sides = [np.where(size <= self._high, right, left), np.where(-size >= self._low, left, right)]
        return [side * column for column in (*sides, np.ones_like(size), size if parity < 0 else size**2)]

    def _best(self, basis: list[Array]) -> Array:
        surrogate = self._evidence
        if not basis:
            return np.zeros_like(surrogate.curve)
        columns = np.array(basis).T
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        # A faint ridge towards the fitted curve settles what the data leave free, such as a shared constant.
        faint = 1e-5 * np.linalg.norm(surrogate.matrix)
        matrix = np.vstack([surrogate.matrix @ columns, faint * columns])
        return columns @ np.linalg.lstsq(matrix, np.append(surrogate.target, faint * surrogate.curve))[0]

    def _is_allowed(self, values: Array, given_up: float) -> bool:
        surrogate = self._evidence
        rise = surrogate.count * math.log(surrogate.misfit(values) / surrogate.misfit(surrogate.curve))
        return rise < _CHANCE + _CHANCE_A_WEIGHT * min(max(given_up, 0), _MOST_WEIGHTS)

    def _gap(self, values: Array, *, about_mean: bool = True) -> float:
        curve = self._evidence.curve
        if about_mean:
            return float(np.std(values - curve) / self._evidence.size)
        return float(np.linalg.norm(values - curve) / (np.linalg.norm(curve) or 1.0))
