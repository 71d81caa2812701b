"""Fitted scalars and their error bars, in the user's units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...display import paragraphs
from ...fitting import Parameters
from ...model.assumptions import Assumptions
from ...verdicts import Assessment
from .frozen import Named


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
    ) -> "Scalar":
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
        return self._bar(None, self.value)[0]

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% range, cut at its bounds."""
        return self._bar(None, self.value)[1]

    @property
    def stderr_by_run(self) -> tuple[float, ...]:
        return tuple(self._bar(run, value)[0] for run, value in enumerate(self.by_run))

    @property
    def interval_by_run(self) -> tuple[tuple[float, float], ...]:
        return tuple(self._bar(run, value)[1] for run, value in enumerate(self.by_run))

    def _bar(self, run: int | None, value: float) -> tuple[float, tuple[float, float]]:
        if self.fixed:
            return 0.0, self.bounds
        error, width = self.assessment.bar(self.name, run, value) if self.assessment else (math.nan,) * 2
        low, high = np.clip([value - width, value + width], *self.bounds).tolist()
        return error, (low, high)

    @property
    def description(self) -> str:
        """Its value in words, without error bars and so without any work."""
        return self._remarked([f"{value:.6g}" for value in self.by_run or (self.value,)])

    @property
    def summary(self) -> str:
        """Its value in words, with standard errors."""
        pairs = zip(self.by_run or (self.value,), self.stderr_by_run or (self.stderr,), strict=True)
        return self._remarked([_with_error(value, error) for value, error in pairs])

    def _remarked(self, values: list[str]) -> str:
        remark = " (fixed)" if self.fixed else " (at its bound)" if self.at_bound else ""
        return ", ".join(values) + " by run" * bool(self.by_run) + remark

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"<Scalar {self.name} = {self.summary}>"

    def _repr_html_(self) -> str:
        return paragraphs([f"{self.name} = {self.summary}"])


def _with_error(value: float, error: float) -> str:
    """The value to the last of the error's two digits."""
    if not 0 < error < math.inf:
        return f"{value:.6g}" + " (not determined)" * (error == math.inf)
    digits = math.floor(math.log10(max(abs(value), error))) - math.floor(math.log10(error)) + 2
    return f"{value:.{min(digits, 12)}g} ± {error:.2g}"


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
