"""The unknowns that an optimiser moves."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...model.curves.shape import Shape
from ...model.model import Model


@dataclass(frozen=True, eq=False)
class Parameters:
    """`weights` is (variants, model.size); `nodes` (segments, variables) holds where each segment starts."""

    model: Model
    weights: np.ndarray
    nodes: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))

    def of(self, curve: str) -> np.ndarray:
        """(variants, the curve's weights)"""
        return self.weights[:, self.model.slots[curve]]

    def for_recording(self, index: int) -> np.ndarray:
        return self.weights[index if len(self.weights) > 1 else 0]

    def with_curve(self, shape: Shape, weights: np.ndarray) -> "Parameters":
        """With another shape, not a formula, for one curve; `weights` is (size,) or (variants, size)."""
        model = self.model.with_shape(shape)
        every = np.empty((len(self.weights), model.size))
        every[:, : len(model.scalars)] = self.weights[:, : len(model.scalars)]
        for name, slots in model.slots.items():
            every[:, slots] = weights if name == shape.record.name else self.of(name)
        return replace(self, model=model, weights=every)
