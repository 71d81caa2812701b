"""The ways a curve is shown to an engine, and how the engine's formulas are read back."""

from dataclasses import dataclass

import numpy as np

from ..algebra.functions import mirrored
from ..algebra.normal_form import Formula, number, variables
from ..algebra.notation import from_engine
from ..engines.exchange import Samples
from .constraints import FormulaConstraints


@dataclass(frozen=True)
class View:
    """`inputs` are the engine's variables in the scaled arguments. With a `parity`, it sees one side only."""

    samples: Samples
    inputs: list[Formula]
    parity: int = 0

    def read(self, text: str) -> Formula:
        formula = from_engine(text, self.inputs)
        return mirrored(formula, self.parity < 0) if self.parity else formula


def views(constraints: FormulaConstraints, count: int) -> list[View]:
    """One for each seed. A symmetric curve is folded, which turns a step at zero into a constant."""
    surrogate = constraints.surrogate
    points, curve = surrogate.scaled, surrogate.implied / surrogate.size
    # No point is ignored, and none drowns the rest.
    weights = np.clip(surrogate.weights, 0.05, 5.0)
    low, high = surrogate.span / surrogate.scale
    # A narrow range far from zero looks constant to an engine.
    narrow = (high > low) & (high - low < 0.25)
    centre, reach = np.where(narrow, (low + high) / 2, 0.0), np.where(narrow, (high - low) / 2, 1.0)
    inputs = [
        (x - number(c)) * number(1 / r) for x, c, r in zip(variables(len(low)), centre, reach, strict=True)
    ]
    whole = View(Samples((points - centre) / reach, curve, weights), inputs)
    parity = 0 if len(low) > 1 else constraints.record.parity or _apparent_parity(points[:, 0], curve)
    if not parity:
        return [whole] * count
    order = np.argsort(np.abs(points[:, 0]))
    side = curve * np.sign(points[:, 0]) if parity < 0 else curve
    folded = View(Samples(np.abs(points[order]), side[order], weights[order]), variables(1), parity)
    return [folded if constraints.record.parity or index % 3 != 1 else whole for index in range(count)]


def _apparent_parity(x: np.ndarray, curve: np.ndarray) -> int:
    shared = np.abs(x) <= min(-x.min(), x.max())
    if shared.mean() < 0.3:
        return 0
    order = np.argsort(x)
    opposite = np.interp(-x[shared], x[order], curve[order])
    gaps = {parity: np.median(np.abs(opposite - parity * curve[shared])) for parity in (-1, 1)}
    return next((parity for parity, gap in gaps.items() if gap < 0.05), 0)
