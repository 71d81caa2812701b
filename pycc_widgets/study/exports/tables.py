"""A trial's curves, with their bands, and its constants, as tables."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...data.labels import with_unit
from ...model.curves.places import finite_rows
from ..results.curve import Curve
from ..results.labels import argument_label, curve_unit
from .protocols import TrialLike

POINTS = 201
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Constant(NamedTuple):
    """A scalar's value, standard error and 95% interval. `run` is a run's name, if it varies by run."""

    name: str
    run: str
    value: float
    stderr: float
    low: float
    high: float
    remark: str

    @property
    def figures(self) -> tuple[str, str, str, str]:
        """The value, standard error and interval's ends, to the second digit of the error; "" for none."""
        if self.stderr == math.inf and (math.isfinite(self.low) or math.isfinite(self.high)):
            return f"{self.value:.6g}", "", f"{self.low:.3g}", f"{self.high:.3g}"
        if not 0 < self.stderr < math.inf:
            return f"{self.value:.6g}", "", "", ""

        def rounded(number: float) -> str:
            if not 0 < abs(number) < math.inf:
                return f"{number:g}"
            # The near end of a lopsided interval needs finer digits than the standard error gives.
            finest = min(self.stderr, abs(number)) if number in (self.low, self.high) else self.stderr
            digits = math.floor(math.log10(abs(number))) - math.floor(math.log10(finest)) + 2
            return f"{number:#.{min(max(digits, 1), 10)}g}".replace(".e", "e").rstrip(".")

        return rounded(self.value), rounded(self.stderr), rounded(self.low), rounded(self.high)


def constants_of(trial: TrialLike) -> Iterator[Constant]:
    for name, scalar in trial.scalars.items():
        runs = zip(trial.data, scalar.by_run, scalar.stderr_by_run, scalar.interval_by_run, strict=False)
        rows = [(run.name, value, error, ends) for run, value, error, ends in runs] or [
            ("", scalar.value, scalar.stderr, scalar.interval)
        ]
        for run, value, error, interval in rows:
            remarks = {
                "fixed": scalar.fixed,
                "at its bound": value in scalar.bounds,
                "not determined": error == math.inf,
            }
            remark = next((remark for remark, holds in remarks.items() if holds), "")
            yield Constant(name, run, value, error, interval[0], interval[1], remark)


def places_of(curve: Curve) -> np.ndarray:
    """(points, arguments): an even grid, or for several arguments, places where the data were."""
    if len(curve.arguments) == 1 or curve.samples is None:
        low, high = np.transpose(curve.ranges)
        return np.linspace(low, high, POINTS)
    seen = finite_rows(curve.samples)
    return seen[np.unique(np.linspace(0, len(seen) - 1, POINTS).astype(int))]


def csv_of(trial: TrialLike) -> str:
    """A block of columns for each curve. A model without curves gives its constants."""
    if not trial.curves:
        rows = [row._replace(run=_as_text(row.run)) for row in constants_of(trial)]
        return pd.DataFrame(rows, columns=Constant._fields).to_csv(index=False)
    columns = []
    for name, curve in trial.curves.items():
        places, unit = places_of(curve).T, curve_unit(name, trial.request.system, trial.data)
        for argument, values in zip(curve.arguments, places, strict=True):
            columns.append(pd.Series(values, name=f"{name}: {argument_label(argument, trial.data)}"))
        runs = {f"{name} run {number}": each for number, each in enumerate(curve.by_run, 1)}
        for title, each in ({name: curve} | runs).items():
            for suffix, values in zip(
                ("", " low", " high"), (each(*places), *each.band(*places)), strict=True
            ):
                columns.append(pd.Series(values, name=with_unit(title + suffix, unit)))
    return pd.concat(columns, axis=1).to_csv(index=False)


def is_exported_header(labels: Sequence[str]) -> bool:
    """Whether these are the columns of `csv_of`, and no others."""
    blocks = r"(?:(\w+): .*\n(?:\1: .*\n)*(?:(\1(?: run \d+)?)( .+|)\n\2 low\3\n\2 high\3\n)+)+"
    return tuple(labels) == Constant._fields or bool(re.fullmatch(blocks, "\n".join([*labels, ""])))


def _as_text(cell: str) -> str:
    """The cell, quoted if it starts like a formula.

    A spreadsheet would take it for a formula. Every other cell begins with a name from the skeleton.
    """
    return "'" * cell.lstrip(" ").startswith(_FORMULA_STARTS) + cell
