"""The right-hand side on NumPy arrays, for networks too large to compile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model.model import Model
from ..model.syntax.backends import NUMPY
from ..model.syntax.expression import degree
from .integrator import Accuracy, Experiment, inputs_along


class NumericSystem:
    def __init__(self, model: Model, weights: np.ndarray, experiment: Experiment, accuracy: Accuracy) -> None:
        self._model, self._weights, self._experiment = model, weights, experiment
        self._sizes = accuracy.sizes[len(model.system.variables) :]
        highest = model.system.highest
        self._is_linear = all(degree(node, highest) <= 1 for node in model.system.dynamics)

    def signals(self, times: np.ndarray, states: np.ndarray, channels: Sequence[int]) -> np.ndarray:
        """The channels at given states (rows, variables), by Newton's method on the highest derivatives."""
        system, count = self._model.system, len(self._sizes)
        known = {"t": self._experiment.origin + times, **dict(zip(system.variables, states.T, strict=True))}
        known |= inputs_along(self._model, self._weights, replace(self._experiment, times=times))
        # Each highest derivative gets a leading axis: itself, then one nudge for each column of the Jacobian.
        nudges = 1e-4 * self._sizes[:, None, None] * np.eye(count, count + 1, 1)[:, :, None]
        highest = np.zeros((count, len(times)))
        for _ in range(50 if count else 0):
            trial = dict(zip(system.highest, highest[:, None] + nudges, strict=True))
            value_of = self._model.evaluator(NUMPY, known | trial, self._weights)
            residuals = np.stack([value_of(node) for node in system.dynamics]).transpose(2, 0, 1)
            slopes = (residuals[..., 1:] - residuals[..., :1]) / 1e-4
            change = np.linalg.solve(slopes + 1e-300 * np.eye(count), residuals[..., :1])[..., 0].T
            highest -= change * self._sizes[:, None]
            if self._is_linear or not np.abs(change).max() > 1e-9:
                break
        known |= dict(zip(system.highest, highest, strict=True))
        value_of = self._model.evaluator(NUMPY, known, self._weights)
        known |= {name: value_of(node) + 0 * times for name, node in system.outputs}
        return np.column_stack([known[system.signals[channel]] for channel in channels])
