"""Scalars and derived quantities: their values, error bars, profiles and, in an example, the truth."""

import math
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from ....errors import PyccError
from ....study import Job, Progress, Scalar, Trial
from ....study.results.scalar import is_lopsided, range_in_words
from ....verdicts import Stopped
from ... import markup
from ...panel import Panel, labelled, offer, show
from ...plots import pens
from ...plots.plot import Plot
from ...plots.ticks import extent
from ...reviews import Reviews, Urgency

Answer = TypeVar("Answer")
# Each row's label, with its scalar and, if that varies by run, the run.
Rows = Mapping[str, tuple[Scalar, int | None]]
# The rise in deviance at the ends of a 95% interval, and the top of a profile's plot.
_LEVEL, _TOP = 3.84, 8.0


class ScalarTable(Panel):
    def __init__(self, owner: Panel, reviews: Reviews) -> None:
        super().__init__(owner.session, owner.message)
        self._reviews, self._table, self._key = reviews, self.html(), self.html()
        self._derived: dict[str, Scalar] = {}
        about = "Formulas of the scalars and curves, between semicolons. Each gets a row with its interval"
        self._formulas = self.field("Derive", about, "sqrt(k/m); f'(0)", self._check, "grow")
        about = "Plot how the fit worsens as this is held at other values and everything else is fitted again"
        self._profiled = self.dropdown("Profile", about, on=lambda _: None)
        self._controls, self._place = self.row(self._formulas, self._profiled), self.column()
        self.box = self.column(self._table, self._controls, self._place, self._key)

    @cached_property
    def _plot(self) -> Plot:
        plot = Plot(pens.TRUTH, pens.FIT, height=150)
        self._place.children = [plot.figure]
        return plot

    def _check(self, text: str) -> None:
        if trial := self.study.current:
            for formula in _split(text):
                trial.derive(formula)

    def show(self, shown: Progress | Trial | None, run_names: Sequence[str]) -> None:
        trial = shown if isinstance(shown, Trial) else None
        if self.changed("derived", trial, self._formulas.value):
            self._derived = _derived(trial, self._formulas.value) if trial else {}
        rows = _rows({**shown.scalars, **self._derived}, run_names) if shown else {}
        fitted = {label: row for label, row in rows.items() if not row[0].fixed}
        ranges = None
        if trial and fitted and self._reviews.is_assessed(trial):
            ranges = self._ask(("ranges", trial, *fitted), partial(_ranges, fitted), Urgency.CURVES)
        self._tabulate(rows if shown else None, ranges or {})
        show(self._controls, trial and (fitted or trial.curves))
        if trial:
            offer(self._profiled, [("none", ""), *labelled(fitted)], self._profiled.value)
        self._draw(trial, fitted)

    def _ask(self, key: tuple, work: Callable[[threading.Event], Answer], urgency: Urgency) -> Answer | None:
        return self._reviews.follow(key, partial(Job, partial(_stoppable, work)), urgency, self.message)

    def _tabulate(self, rows: Rows | None, ranges: Mapping[str, str]) -> None:
        truth = self.study.shown_truth.scalars if self.study.shown_truth else {}
        unknown = dict.fromkeys(self.session.system.scalars if self.session.system else (), "?")
        values = unknown if rows is None else {label: _value(*row) for label, row in rows.items()}
        columns = {"Value": values, "95% range": ranges, "Truth": {n: f"{v:.6g}" for n, v in truth.items()}}
        columns = {title: column for title, column in columns.items() if column.keys() & values.keys()}
        cells = ((name, *(column.get(name, "") for column in columns.values())) for name in values)
        self._table.value = markup.table(cells, ("Scalar", *columns))

    def _draw(self, trial: Trial | None, rows: Rows) -> None:
        label, table = self._profiled.value, None
        key = ("profile", trial, label)
        if label in rows and trial:
            scalar, run = rows[label]
            table = self._ask(key, partial(scalar.profile, run), Urgency.ASKED)
        show(self._place, table is not None)
        if table is None:
            is_waiting = trial and label in rows and self._reviews.is_pending(key)
            self._key.value = markup.text(f"Fitting at each value of {label}…" * bool(is_waiting), "aside")
            return
        self._key.value = pens.legend([("profile likelihood", pens.FIT), ("95% level", pens.TRUTH)])
        if self.changed("profile", key):
            self._draw_profile(label, table)

    def _draw_profile(self, label: str, table: pd.DataFrame) -> None:
        values = table.index.to_numpy()
        span = extent(values, margin=0.02)
        self._plot.label(label, "rise in deviance")
        self._plot.frame(span, (0.0, _TOP))
        self._plot.draw(pens.TRUTH, (np.array(span), np.full(2, _LEVEL)))
        self._plot.draw(pens.FIT, (values, table["deviance"].to_numpy()))


def _split(text: str) -> list[str]:
    return [formula.strip() for formula in text.split(";") if formula.strip()]


def _derived(trial: Trial, text: str) -> dict[str, Scalar]:
    """A formula that does not apply to this trial waits for one to which it does."""
    found: dict[str, Scalar] = {}
    for formula in _split(text):
        with suppress(PyccError):
            found[formula] = trial.derive(formula)
    return found


def _rows(scalars: Mapping[str, Scalar], run_names: Sequence[str]) -> Rows:
    rows: dict[str, tuple[Scalar, int | None]] = {}
    for name, scalar in scalars.items():
        if not scalar.by_run:
            rows[name] = scalar, None
        for at, run in enumerate(run_names[: len(scalar.by_run)]):
            rows[f"{name}, {run}"] = scalar, at
    return rows


def _value(scalar: Scalar, run: int | None) -> str:
    return (scalar if run is None else Scalar(scalar.name, scalar.by_run[run], scalar.bounds)).description


def _ranges(rows: Rows, stop: threading.Event) -> dict[str, str]:
    """Each 95% interval: its half-width if it is symmetric, and otherwise its ends."""
    found = {}
    for label, (scalar, run) in rows.items():
        value = scalar.value if run is None else scalar.by_run[run]
        error, (low, high) = scalar.bar(run, stop)
        if (low, high) == scalar.bounds and (math.isinf(error) or math.isinf(high - low)):
            found[label] = "not determined"
        elif is_lopsided(value, (low, high)):
            found[label] = range_in_words(value, (low, high))
        elif not math.isnan(error):
            found[label] = f"± {(high - low) / 2:.2g}"
    return found


def _stoppable(
    work: Callable[[threading.Event], Answer], stop: threading.Event
) -> Generator[None, None, Answer | None]:
    yield
    with suppress(Stopped):
        return work(stop)
    return None
