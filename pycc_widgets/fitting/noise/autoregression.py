"""Residuals that wander are one disturbance seen many times. Fitting what is new in each avoids chasing it.

The disturbance is taken to be autoregressive, and described by its reflection coefficients (Burg's method).
"""

import numpy as np
from scipy import fft

# Below this a coefficient is not worth a stage.
_LEAST_REFLECTION = 0.25


class Lattice:
    """What is left of a series (rows,), in which NaN marks a break, after the stages so far."""

    def __init__(self, series: np.ndarray) -> None:
        self._forward, self._backward = series[1:], series[:-1]

    def best_stage(self) -> tuple[float, int]:
        """The next reflection coefficient, and how many pairs of samples it rests on."""
        both = np.isfinite(self._forward + self._backward)
        ahead, behind = self._forward[both], self._backward[both]
        return -2 * (ahead @ behind) / max(ahead @ ahead + behind @ behind, 1e-300), len(ahead)

    def add_stage(self, reflection: float) -> None:
        forward, backward = self._forward, self._backward
        self._forward = (forward + reflection * backward)[1:]
        self._backward = (backward + reflection * forward)[:-1]


def autocovariance(residuals: np.ndarray) -> np.ndarray:
    """For (rows, channels) with NaN where unused, the sum of their products at each lag (rows,)."""
    size = fft.next_fast_len(2 * len(residuals))
    power = np.abs(fft.rfft(np.nan_to_num(residuals), size, axis=0)) ** 2
    return fft.irfft(power.sum(axis=1), size)[: len(residuals)]


def reflections(residuals: np.ndarray, most_gain: float, most_stages: int) -> tuple[float, ...]:
    """For a series (rows,) in which NaN marks a break. Empty if it is white already.

    The filter shrinks the series by no more than `most_gain`.
    """
    lattice, room = Lattice(residuals), most_gain
    found: list[float] = []
    while len(found) < most_stages and room > 1.1:
        reflection, pairs = lattice.best_stage()
        if abs(reflection) < max(_LEAST_REFLECTION, 4 / np.sqrt(max(pairs, 1))):
            break
        reflection = float(np.clip(reflection, -(limit := np.sqrt(1 - room**-2)), limit))
        found.append(reflection)
        room *= np.sqrt(1 - reflection**2)
        lattice.add_stage(reflection)
    return tuple(found)


def gain(stages: tuple[float, ...]) -> float:
    return float(np.prod(1 / np.sqrt(1 - np.square(stages))))


def whiten(table: np.ndarray, is_used: np.ndarray, stages: tuple[float, ...]) -> None:
    """Filter the rows of `table` in place. Rows soon after a break get the stages they have history for."""
    backward = table
    for reflection in stages:
        is_used = is_used & np.append(False, is_used[:-1])
        scale = gain((reflection,))
        earlier, backward = backward[:-1], np.zeros_like(table)
        backward[1:] = scale * (earlier + reflection * table[1:])
        np.copyto(table[1:], scale * (table[1:] + reflection * earlier), where=is_used[1:, None])
