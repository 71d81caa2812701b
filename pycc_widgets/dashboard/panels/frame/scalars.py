"""The scalars' values, with their error bars and, in an example, the truth."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from ....study import Progress, Scalar, Trial
from ... import markup
from ...panel import Panel
from ...reviews import Reviews, Urgency


class ScalarTable(Panel):
    def __init__(self, owner: Panel, reviews: Reviews) -> None:
        super().__init__(owner.session, owner.message)
        self._reviews, self._table = reviews, self.html()
        self.box = self.column(self._table)

    def show(self, shown: Progress | Trial | None, run_names: Sequence[str]) -> None:
        truth = self.study.shown_truth.scalars if self.study.shown_truth else {}
        unknown = self.session.system.scalars if self.session.system else ()
        values = dict(_values(shown, run_names)) if shown else dict.fromkeys(unknown, "?")
        errors = None
        if isinstance(shown, Trial) and values and self._reviews.is_assessed(shown):
            errors = self._reviews.compute(
                ("errors", shown), partial(_errors, shown, run_names), Urgency.CURVES, self.message
            )
        columns = {"Value": values, "± 95%": errors or {}, "Truth": {n: f"{v:.6g}" for n, v in truth.items()}}
        columns = {title: column for title, column in columns.items() if column.keys() & values.keys()}
        rows = ((name, *(column.get(name, "") for column in columns.values())) for name in values)
        self._table.value = markup.table(rows, ("Scalar", *columns))


def _values(shown: Progress | Trial, run_names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name, scalar in shown.scalars.items():
        if not scalar.by_run:
            yield name, scalar.description
        for run, value in zip(run_names, scalar.by_run, strict=False):
            yield f"{name}, {run}", Scalar(name, value, scalar.bounds).description


def _errors(trial: Trial, run_names: Sequence[str]) -> Mapping[str, str]:
    """Half the width of each 95% interval."""
    spans = {name: scalar.interval for name, scalar in trial.scalars.items() if not scalar.fixed}
    for name, scalar in trial.scalars.items():
        spans |= {
            f"{name}, {run}": span for run, span in zip(run_names, scalar.interval_by_run, strict=False)
        }
    halves = {name: (high - low) / 2 for name, (low, high) in spans.items() if not math.isnan(high - low)}
    return {name: f"{half:.2g}" if math.isfinite(half) else "not determined" for name, half in halves.items()}
