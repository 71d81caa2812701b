"""Derivatives of noisy samples, from a penalised spline.

The spline s of degree k minimises Σ wᵢ² (yᵢ - s(tᵢ))² + λ ∫ (s⁽ᵏ⁻¹⁾)² dt. The smoothing parameter λ maximises
the restricted marginal likelihood (REML).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline, CubicSpline, make_interp_spline
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded
from scipy.ndimage import gaussian_filter1d, median_filter

# The first values of λ, in units of the knot spacing: from interpolation to where rounding takes over.
_SMOOTHINGS = 10.0 ** np.arange(-8.0, 9.0, 2.0)
# The upper limit bounds time and memory.
_FEWEST_KNOTS, _MOST_KNOTS = 40, 200_000
# From this λ on, the spline is so smooth that a fifth of the knots would do.
_OVERSMOOTH = 1e6
# Sample spacings that differ by this factor are taken to be graded, as on a logarithmic clock.
_GRADED = 100


@dataclass(frozen=True)
class Smoothed:
    """`derivatives` (orders, times) starts with the signal itself; `noise` is the scatter about it."""

    derivatives: np.ndarray
    noise: float


def smooth(times: np.ndarray, values: np.ndarray, sample_weights: np.ndarray, order: int) -> Smoothed:
    """The signal and its derivatives up to `order`, at all of `times`; samples of zero weight are bridged."""
    used = sample_weights > 0
    known, level = np.unique(times[used]), float(np.mean(values[used]))
    if len(known) < 2 or np.ptp(values[used]) == 0:
        return Smoothed(np.eye(order + 1, 1) * np.full(len(times), level), 0.0)
    if (clock := _sample_clock(known)) is not None:
        return _smooth_by_sample(clock, times, values, sample_weights, order)
    unit = (known[-1] - known[0]) / (len(known) - 1)
    places, degree = (times - known[0]) / unit, max(5, order + 2)
    if len(known) < 2 * degree:
        first = np.unique(places[used], return_index=True)
        spline = make_interp_spline(first[0], values[used][first[1]] - level, k=min(3, len(known) - 1))
        noise = 0.0
    else:
        spline, noise = _penalised(places[used], values[used] - level, sample_weights[used], degree)
    inside = np.clip(places, 0, len(known) - 1)
    derivatives = np.array([spline(inside, nu) / unit**nu for nu in range(order + 1)])
    derivatives[0] += level
    return Smoothed(derivatives, noise)


def _sample_clock(known: np.ndarray) -> BSpline | None:
    """A smooth count of samples against time, if their spacing changes a hundredfold, as on a log scale."""
    steps = np.exp(
        gaussian_filter1d(median_filter(np.log(np.diff(known)), 5, mode="nearest"), 2, mode="nearest")
    )
    if len(known) < 12 or steps.max() < _GRADED * steps.min():
        return None
    return make_interp_spline(known, np.append(0, np.cumsum(np.diff(known) / steps)), k=1)


def _smooth_by_sample(
    clock: BSpline, times: np.ndarray, values: np.ndarray, sample_weights: np.ndarray, order: int
) -> Smoothed:
    """`smooth` against the sample count, in which a graded record is evenly smooth, by the chain rule."""
    places = clock(times)
    speed = 1 / CubicSpline(*np.unique(np.column_stack([places, times]), axis=0).T)(places, 1)
    first = smooth(places, values, sample_weights, 1)
    derivatives = [first.derivatives[0], first.derivatives[1] * speed]
    while len(derivatives) <= order:
        derivatives.append(smooth(places, derivatives[-1], np.ones(len(times)), 1).derivatives[1] * speed)
    return Smoothed(np.array(derivatives[: order + 1]), first.noise)


def _penalised(
    places: np.ndarray, values: np.ndarray, sample_weights: np.ndarray, degree: int
) -> tuple[BSpline, float]:
    """The spline and the noise's standard deviation. Knots start at every sample, and thin out."""
    distinct = np.unique(places)
    count = min(len(distinct), _MOST_KNOTS)
    while True:
        inner = distinct[np.unique(np.linspace(0, len(distinct) - 1, count).round().astype(int))]
        spline, noise, smoothing = _best_spline(places, values, sample_weights, inner, degree, _SMOOTHINGS)
        if count == len(distinct) and _is_signal(values - spline(places), values):
            return _best_spline(places, values, sample_weights, inner, degree, _SMOOTHINGS[1:2])[:2]
        if smoothing < _OVERSMOOTH or count <= _FEWEST_KNOTS:
            return spline, noise
        count = max(count // 5, _FEWEST_KNOTS)


def _is_signal(residuals: np.ndarray, values: np.ndarray) -> bool:
    """Whether residuals are large and correlated, as when a motion of few samples a cycle is lost."""
    power = residuals @ residuals
    autocovariance = max(abs(residuals[lag:] @ residuals[:-lag]) for lag in (1, 2))
    return bool(
        power > 0.25 * (values @ values) and autocovariance > max(0.5, 4 / np.sqrt(len(values))) * power
    )


def _bands(matrix: sparse.sparray, degree: int) -> np.ndarray:
    return np.array([np.pad(matrix.diagonal(-offset), (0, offset)) for offset in range(degree + 1)])


def _best_spline(
    places: np.ndarray,
    values: np.ndarray,
    sample_weights: np.ndarray,
    inner: np.ndarray,
    degree: int,
    smoothings: np.ndarray,
) -> tuple[BSpline, float, float]:
    """The spline on these `inner` knots at the best λ, the noise's standard deviation, and that λ."""
    spacing = (inner[-1] - inner[0]) / (len(inner) - 1)
    beyond = spacing * np.arange(1, degree + 1)
    knots = np.concatenate([inner[0] - beyond[::-1], inner, inner[-1] + beyond])
    design = sparse.diags_array(sample_weights) @ BSpline.design_matrix(places, knots, degree)
    count, order = design.shape[1], degree - 1
    rough = sparse.eye_array(count, format="csr")
    for taken in range(1, order + 1):
        widths = (knots[degree + 1 : count + degree + 1 - taken] - knots[taken:count]) / (degree + 1 - taken)
        rough = sparse.diags_array(spacing / widths) @ (rough[1:] - rough[:-1])
    rough = sparse.diags_array(np.sqrt(widths / spacing * len(places) / count)) @ rough
    gram, penalty, targets = (
        _bands(design.T @ design, degree),
        _bands(rough.T @ rough, degree),
        sample_weights * values,
    )
    right, floor = design.T @ targets, 1e-24 * float(targets @ targets)

    def attempt(smoothing: float) -> tuple[float, float, float, np.ndarray]:
        try:
            factor = cholesky_banded(gram + smoothing * penalty, lower=True, check_finite=False)
        except LinAlgError:
            return np.inf, smoothing, 0.0, np.zeros(count)
        coefficients = cho_solve_banded((factor, True), right, check_finite=False)
        misfit = np.sum((design @ coefficients - targets) ** 2) + smoothing * np.sum(
            (rough @ coefficients) ** 2
        )
        variance = (misfit + floor) / (len(places) - order)
        volume = 2 * np.log(factor[0]).sum() - (count - order) * np.log(smoothing)
        return (len(places) - order) * np.log(variance) + volume, smoothing, variance, coefficients

    best = min(map(attempt, smoothings), key=lambda found: found[0])
    for factor in (10.0, 3.0):
        best = min(best, attempt(best[1] / factor), attempt(best[1] * factor), key=lambda found: found[0])
    return BSpline(knots, best[3], degree), float(np.sqrt(best[2])), best[1]
