"""The places at which a curve is used or evaluated."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...errors import PyccError


def finite_rows(table: np.ndarray) -> np.ndarray:
    return table[np.isfinite(table).all(axis=1)]


def span_of(samples: np.ndarray) -> tuple[tuple[float, float], ...]:
    """The range of each column of (samples, arguments)."""
    columns = (column[np.isfinite(column)] for column in samples.T)
    return tuple((float(c.min()), float(c.max())) if len(c) else (-1.0, 1.0) for c in columns)


def refined_grid(
    samples: np.ndarray,
    even: int,
    quantiles: int,
    near_zero: np.ndarray,
    gap: float,
    extra: Sequence[float] = (),
) -> np.ndarray:
    """Sorted nodes over the range of one argument's samples, refined about zero, where friction has its step.

    They are `even` equally spaced ones, the samples' inner `quantiles`, zero, ±`near_zero`, and the `extra`
    ones. A node within `gap` of the one before is dropped. `near_zero` and `gap` are shares of the range.
    """
    ((low, high),) = span_of(samples.reshape(-1, 1))
    fine, dense = near_zero * (high - low), np.nanquantile(samples, np.linspace(0, 1, quantiles + 2)[1:-1])
    nodes = np.concatenate([np.linspace(low, high, even), dense, fine, -fine, [0], extra])
    nodes = np.unique(nodes.clip(low, high))
    return nodes[np.append(True, np.diff(nodes) > gap * (high - low))]


def as_arrays(head: str, count: int, values: Sequence[ArrayLike]) -> tuple[np.ndarray, ...]:
    """A user's values for the `count` arguments of `head`, such as `f(x, y)`, as floats of one shape."""
    if len(values) != count:
        raise PyccError(f"{head} takes {count} argument(s), not {len(values)}.")
    try:
        return np.broadcast_arrays(*(np.asarray(value, float) for value in values))
    except (TypeError, ValueError):
        raise PyccError(f"{head} takes numbers, or arrays of matching shapes.") from None


def ranges_text(arguments: Sequence[str], ranges: Sequence[tuple[float, float]]) -> str:
    pairs = zip(arguments, ranges, strict=True)
    return ", ".join(f"{argument} from {low:.4g} to {high:.4g}" for argument, (low, high) in pairs)
