"""How a free curve goes on past its data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...model.curves.places import span_of
from ...model.curves.shape import Shape
from ...model.syntax.backends import NUMPY
from ..solvers.parameters import Parameters

# A curve is followed past its data to these multiples of the data's range.
_BEYOND = np.append(0, np.geomspace(1e-3, 30, 400))
# The trend at an end is the rise over this share of the data's range.
_LAST_SHARE = 0.15
# It has reversed for good if it ends by falling back this many times that rise.
_REVERSAL = 10


def with_flat_tails(parameters: Parameters, arguments: Mapping[str, np.ndarray]) -> Parameters:
    """The parameters with each free curve held constant beyond the point, outside its data, where it
    reverses.

    Such a reversal turns a spring or a drain into a source, and simulations that stray there blow up.
    """
    model = parameters.model
    for name, shape in model.named.items():
        record = shape.record
        if (
            record.grows
            and not (record.is_plain or shape.is_logarithmic)
            and len(shape.span) == 1
            and not record.period
        ):
            places = [*span_of(arguments[name])[0], *(value.point[0] for value in record.values)]
            places += (
                [-place for place in places] if record.parity else [0.0] * (record.sign == "dissipative")
            )
            low, high, weights = min(places), max(places), parameters.of(name).mean(axis=0)
            width = high - low or 1.0
            limits = (_turn(shape, weights, low, -width), _turn(shape, weights, high, width))
            model = model.with_shape(
                replace(shape, limits=(-limits[1], limits[1]) if record.parity else limits)
            )
    return replace(parameters, model=model)


def _turn(shape: Shape, weights: np.ndarray, edge: float, outward: float) -> float:
    """The extremum beyond `edge`, in the direction `outward`, if the curve reverses; else infinity."""
    places = edge + outward * np.append(-_LAST_SHARE, _BEYOND)
    heights = shape.core(NUMPY, [places], weights) + 0 * places
    onward = np.sign(heights[1] - heights[0]) * (heights[1:] - heights[1])
    is_reversed = onward[-1] < -_REVERSAL * np.ptp(heights[:2]) and onward[-1] < onward[-2]
    return float(places[1 + onward.argmax()]) if is_reversed else float(np.copysign(np.inf, outward))
