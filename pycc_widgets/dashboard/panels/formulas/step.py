"""Step 5: search for a curve's formula with either engine, and adopt one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ....errors import PyccError
from ....formulas import Candidate
from ....study import Trial
from ....study.contents import Search
from ... import markup
from ...panel import Panel, labelled, offer
from ...session import Step
from ...training import Training
from ...watcher import Task, Watcher
from .candidates import MOST_SHOWN, CandidateList
from .settings import SearchSettingsForm

_ENGINES = {"operon": "Operon", "pysr": "PySR"}
_RIVALS_DRAWN = 4


class _Asked(NamedTuple):
    curve: str
    engine: str
    trial: Trial


class _SearchTask(Task):
    @property
    def activity(self) -> str:
        return f"{self.progress.message.rstrip('.')}…" if self.progress else "Starting the search…"


class FormulasPanel(Panel):
    """`scroll_up` brings the top of the step into view."""

    def __init__(self, watcher: Watcher, training: Training, scroll_up: Callable[[], None]) -> None:
        super().__init__(watcher.session)
        self._scroll_up = scroll_up
        self._training, self.task = training, _SearchTask(watcher, self.message)
        self._running: _Asked | None = None
        self._curve = self.dropdown("For", "The curve to find a formula for", on=self._turn)
        about = "A search of a few seconds by Operon, the built-in engine"
        find = self.button("Find formula", about, partial(self._search, "operon"), "primary")
        pysr = self.button(
            "Call PySR", "The same with PySR, whose first start takes minutes", partial(self._search, "pysr")
        )
        self._settings, self._list = SearchSettingsForm(self), CandidateList(self, self._adopt)
        self._status = self.html()
        controls = self.row(self._curve, find, pysr)
        self.box = self.column(controls, self._settings.box, self.message, self._status, self._list.box)

    @property
    def is_offering(self) -> bool:
        """Whether formulas for the current trial are waiting to be adopted."""
        search = self._latest()
        return search is not None and search.trial is self.study.current

    def _latest(self) -> Search | None:
        """For the chosen curve, on the study's skeleton and data."""
        wanted = (self._curve.value, self.study.skeleton, self.study.data)
        searches = reversed(self.study.searches)
        return next((s for s in searches if (s.curve, s.trial.skeleton, s.trial.data) == wanted), None)

    def overlay(self, curve: str) -> Sequence[Candidate]:
        """The formulas to draw over a curve, the chosen one first."""
        candidates = (
            self._candidates() if curve == self._curve.value and self.session.step == Step.FORMULAS else ()
        )
        at = self._list.chosen if self._list.chosen < len(candidates) else 0
        return [*candidates[at : at + 1], *(c for c in candidates[:_RIVALS_DRAWN] if c is not candidates[at])]

    def _turn(self, _: object) -> None:
        self._list.chosen = 0

    def _search(self, engine: str) -> None:
        self.session.step = Step.FORMULAS
        self.render()
        trial = self.study.current
        if trial is None:
            raise PyccError("There is no trained curve to find a formula for yet. Press Train first.")
        if not trial.curves:
            raise PyccError("This skeleton has no curves, so it is a formula already. Go on to step 6.")
        search = _Asked(self._curve.value, engine, trial)
        if self.task.running and not self.task.is_stopping and search == self._running:
            return
        job = self.study.start_search(search.curve, engine, self._settings.read(), trial)
        self.task.start(job, lambda _: None)
        self._running, self._list.chosen = search, 0

    def _adopt(self, candidate: Candidate) -> None:
        self.study.assume(candidate.hypothesis)
        self.task.stop()
        self._training.train()
        self._scroll_up()  # the list gives way to the next curve's search

    def _live(self) -> _Asked | None:
        return (
            self._running
            if self.task.running and self._running and self._running.curve == self._curve.value
            else None
        )

    def _candidates(self) -> Sequence[Candidate]:
        if self._live():
            return self.task.progress.candidates[:MOST_SHOWN] if self.task.progress else ()
        return search.candidates[:MOST_SHOWN] if (search := self._latest()) else ()

    def render(self) -> None:
        curves = self.study.current.curves if self.study.current else {}
        options = [(f"{name}({', '.join(curve.arguments)})", name) for name, curve in curves.items()]
        # With each new trial, the chooser moves on to a curve that still needs a formula.
        free = [name for name, curve in curves.items() if curve.record.grows]
        is_new = self.changed("trial", self.study.current) and not self.task.running
        kept = [self._curve.value] if self._curve.value in free or not is_new else []
        offer(self._curve, options or labelled(["no curve yet"]), *kept, *free, self._curve.value)
        self.tick()

    def tick(self) -> None:
        candidates = self._candidates()
        self._list.show(candidates)
        if live := self._live():
            status = f"{_ENGINES[live.engine]}, {self.task.seconds:.0f} s: {self.task.activity}"
        elif search := self._latest():
            status = (
                f"{_ENGINES[search.engine]} on trial {search.trial.number}, best first. Click one to draw it."
            )
            if search.trial.curves[search.curve].by_run:
                status += " Each run has its own constants; these are their means."
        else:
            status = ""
        self._status.value = markup.text(status, "help")
