"""Fitted scalars and their error bars, in the user's units."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from ...display import paragraphs
from ...errors import PyccError
from ...fitting import Parameters
from ...model.hypotheses.assumptions import Assumptions
from ...verdicts import NEVER, UNKNOWN, Assessment
from .frozen import Named

# An interval whose sides differ by more than this share is written out, since ± would misstate it.
_LOPSIDED = 0.1


@dataclass(frozen=True, repr=False)
class Scalar:
    """A fitted or fixed constant, with its error bars.

    If it varies by run, `by_run` has each training run's value and `value` is their mean.
    """

    name: str
    value: float
    bounds: tuple[float, float]
    by_run: tuple[float, ...] = ()
    assessment: Assessment | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        name: str,
        values: Sequence[float],
        bounds: tuple[float, float],
        assessment: Assessment | None = None,
    ) -> Self:
        values = tuple(map(float, values))
        return cls(name, float(np.mean(values)), bounds, values if len(values) > 1 else (), assessment)

    @property
    def fixed(self) -> bool:
        return self.bounds[0] == self.bounds[1]

    @property
    def at_bound(self) -> bool:
        return not self.fixed and any(value in self.bounds for value in self.by_run or (self.value,))

    @property
    def stderr(self) -> float:
        """The standard error: zero if fixed, infinite if the data do not determine it, NaN in training."""
        return self.bar()[0]

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% range within its bounds. It need not be symmetric, and an open side is infinite."""
        return self.bar()[1]

    @property
    def stderr_by_run(self) -> tuple[float, ...]:
        return tuple(self.bar(run)[0] for run in range(len(self.by_run)))

    @property
    def interval_by_run(self) -> tuple[tuple[float, float], ...]:
        return tuple(self.bar(run)[1] for run in range(len(self.by_run)))

    def bar(self, run: int | None = None, stop: threading.Event = NEVER) -> tuple[float, tuple[float, float]]:
        """The standard error and the interval, of one run's value or of `value`."""
        if self.fixed:
            return 0.0, self.bounds
        value = self.value if run is None else self.by_run[run]
        found = self.assessment.bar(self.name, run, value, stop) if self.assessment else UNKNOWN
        low, high = np.clip(found.interval(value), *self.bounds).tolist()
        return found.stderr, (low, high)

    def profile(self, run: int | None = None, stop: threading.Event = NEVER) -> pd.DataFrame:
        """The profile likelihood: the rise in "deviance", indexed by the value. The 95% level is 3.84.

        At each value everything else is fitted again. If it varies by run, `run` counts from 0, and
        without that the runs' mean is profiled. Setting `stop` ends the work with `Stopped`.
        """
        if self.fixed:
            raise PyccError(f"{self.name} is fixed, so it has no profile. Let it be fitted, and train again.")
        if self.assessment is None:
            raise PyccError(f"{self.name} has no profile until its training has ended.")
        if run is not None and run not in range(len(self.by_run)):
            runs = (
                f"from 0 to {len(self.by_run) - 1}" if self.by_run else f"only if {self.name} varies by run"
            )
            raise PyccError(f"Give run {runs}.")
        values, rises = self.assessment.profile(self.name, run, stop).copy()
        return pd.DataFrame({"deviance": rises}, index=pd.Index(values, name=self.name))

    @property
    def description(self) -> str:
        """Its value in words, without error bars and so without any work."""
        return self._remarked([f"{value:.6g}" for value in self.by_run or (self.value,)])

    @property
    def summary(self) -> str:
        """Its value in words, with standard errors, or with the interval where that is lopsided."""
        runs: list[tuple[int | None, float]] = [*enumerate(self.by_run)] or [(None, self.value)]
        return self._remarked([self._with_bar(value, *self.bar(run)) for run, value in runs])

    def _with_bar(self, value: float, error: float, interval: tuple[float, float]) -> str:
        if interval in (self.bounds, (-math.inf, math.inf)) or not is_lopsided(value, interval):
            return _with_error(value, error)
        return f"{_rounded(value, _nearer_side(value, interval))} (95%: {range_in_words(value, interval)})"

    def _remarked(self, values: list[str]) -> str:
        remark = " (fixed)" if self.fixed else " (at its bound)" if self.at_bound else ""
        return ", ".join(values) + " by run" * bool(self.by_run) + remark

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} = {self.summary}>"

    def _repr_html_(self) -> str:
        return paragraphs([f"{self.name} = {self.summary}"])


def is_lopsided(value: float, interval: tuple[float, float]) -> bool:
    near, far = sorted((value - interval[0], interval[1] - value))
    return near < (1 - _LOPSIDED) * far


def _nearer_side(value: float, interval: tuple[float, float]) -> float:
    return min((abs(end - value) for end in interval if end != value), default=math.inf)


def range_in_words(value: float, interval: tuple[float, float]) -> str:
    """Each end to two digits of its distance from the value, and to at least two of its own."""
    low, high = (_rounded(end, min(abs(end - value), abs(end))) for end in interval)
    if math.isinf(interval[1]):
        return f"above {low}"
    return f"below {high}" if math.isinf(interval[0]) else f"{low} to {high}"


def _rounded(value: float, error: float) -> str:
    """The value to the last of the error's two digits."""
    if not 0 < error < math.inf:
        return f"{value:.6g}"
    digits = math.floor(math.log10(max(abs(value), error))) - math.floor(math.log10(error)) + 2
    return (
        f"{float(f'{value:.{min(digits, 12)}g}'):.12g}"
        if 1 <= abs(value) < 1e6
        else f"{value:.{min(digits, 12)}g}"
    )


def _with_error(value: float, error: float) -> str:
    if not 0 < error < math.inf:
        return f"{value:.6g}" + " (not determined)" * (error == math.inf)
    return f"{_rounded(value, error)} ± {error:.2g}"


def scalars_of(
    parameters: Parameters, assumed: Assumptions, assessment: Assessment | None = None
) -> Mapping[str, Scalar]:
    """Each scalar at these parameters, fixed ones included, by name."""
    fitted = dict(zip(parameters.model.scalars, parameters.weights.T, strict=False))
    found = {}
    for name, bounds in assumed.bounds.items():
        values = fitted[name][: None if name in assumed.varying else 1] if name in fitted else bounds[:1]
        found[name] = Scalar.of(name, list(values), bounds, assessment)
    return Named(found)
