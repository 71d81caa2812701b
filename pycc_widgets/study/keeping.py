"""The part of a study that keeps work from being lost: its contents, undo, saving and autosave."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..errors import PyccError
from ..folder import permitted
from .contents import Contents, Draft, Edits, Search
from .trial import Trial

if TYPE_CHECKING:
    from .saving.autosave import Autosave
    from .saving.recovery import Rescue


class Keeping:
    """`path` is where it was last saved or loaded from. `edition` counts how often it was replaced whole."""

    def __init__(self, draft: Draft) -> None:
        self._contents = self._saved = Contents(draft.in_common_units())
        self._edits, self._lock = Edits(lambda: self._draft), threading.RLock()
        self._autosave: Autosave | None = None
        self.path: Path | None = None
        self._seen: dict[Path, str] = {}
        self.edition = 0

    @property
    def contents(self) -> Contents:
        """Everything in it, frozen as it now stands."""
        return self._contents

    @property
    def trials(self) -> tuple[Trial, ...]:
        return self._contents.trials

    @property
    def current(self) -> Trial | None:
        """The latest trial, or the one last restored."""
        return self._draft.current

    @property
    def searches(self) -> tuple[Search, ...]:
        """The latest formulas found for each trial, curve and engine, oldest first."""
        return self._contents.searches

    @property
    def revealed(self) -> frozenset[str]:
        """The mysteries whose truth has been shown."""
        return self._contents.revealed

    def add(self, trial: Trial) -> Trial:
        """Number a finished trial, and make it the current one."""
        with self._lock:
            trial = replace(trial, number=len(self.trials) + 1, study=self)
            self._change(trials=(*self.trials, trial), draft=replace(self._draft, current=trial))
        return trial

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Edits made inside are undone together. So are such edits of the skeleton alone, a moment apart."""
        with self._edits.step(joins_typing=True):
            yield

    @property
    def can_undo(self) -> bool:
        return bool(self._edits.past)

    @property
    def can_redo(self) -> bool:
        return bool(self._edits.future)

    def undo(self) -> None:
        """Take back the last edit of the skeleton, data or hypotheses. Trials are always kept."""
        self._go_to(self._edits.undo())

    def redo(self) -> None:
        self._go_to(self._edits.redo())

    @property
    def has_unsaved_work(self) -> bool:
        """Whether it has changed since it was made, loaded or saved."""
        return self._contents != self._saved

    def would_overwrite(self, path: str | os.PathLike[str]) -> bool:
        """Whether there is a file there, other than the one that this study last saved or came from."""
        from .saving.files import fingerprint

        found = fingerprint(target := permitted(path))
        return found is not None and (target, found) != (self.path, self._seen.get(target))

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the whole study to one file. If that fails, an earlier file of that name is left whole.

        It takes `overwrite` to replace a file that is no study, or has changed since this study last saw it.
        """
        from .saving.files import save

        contents, edition = self._contents, self.edition
        written, mark = save(contents, path, self._seen, overwrite=overwrite)
        if edition == self.edition:
            self.path, self._seen[written], self._saved = written, mark, contents
            self._change()
        return written

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes) -> Self:
        """A saved study, from its path or its bytes. Nothing is refitted, and nothing in it is executed."""
        from .saving.files import load

        study = cls()  # type: ignore[call-arg]
        study._contents, study._seen = load(source)
        study.path = next(iter(study._seen), None)
        study._own_trials()
        if isinstance(source, bytes) or study.path:  # otherwise it is an autosave, and still unsaved
            study._saved = study._contents
        return study

    def replace_with(self, other: Self) -> None:
        """Become another study, as Open does in the dashboard. This one's trials and edits are dropped."""
        with self._lock:
            self._edits.restart(self._like(other)._draft)
            self._contents, self._saved, self.path = other._contents, other._saved, other.path
            self._seen = dict(other._seen)
            self.edition += 1
            self._own_trials()
            self._change()

    def autosave(self) -> "Autosave":
        """From now on, keep a private copy of unsaved work up to date. A dashboard calls this."""
        from .saving.autosave import Autosave

        with self._lock:
            self._autosave = self._autosave or Autosave(self)
        self._autosave.wake()
        return self._autosave

    @staticmethod
    def autosaves() -> "list[Rescue]":
        """Unsaved work that ended kernels left behind for this folder, newest first."""
        from .saving.recovery import rescues

        return rescues()

    @property
    def _draft(self) -> Draft:
        return self._contents.draft

    @staticmethod
    def _like(other: object) -> "Keeping":
        if not isinstance(other, Keeping):
            raise PyccError(
                f"This takes a Study, not a {type(other).__name__}. To open a file: Study.load(path)."
            )
        return other

    def _own_trials(self) -> None:
        for trial in self.trials:  # in place, as a copy would forget what has been worked out about it
            object.__setattr__(trial, "study", self)

    def _change(self, **changes: Any) -> None:
        with self._lock:
            self._contents = replace(self._contents, **changes)
        if self._autosave:
            self._autosave.wake()

    def _edit(self, **changes: Any) -> None:
        with self._lock, self._edits.step(joins_typing=False):
            self._change(draft=replace(self._draft, **changes).in_common_units())

    def _adopt(self, draft: Draft) -> None:
        with self._lock, self._edits.step(joins_typing=False):
            self._go_to(draft)

    def _go_to(self, draft: Draft) -> None:
        with self._lock:
            self._change(draft=replace(draft, current=draft.current or self.current))

    def _keep(self, search: Search) -> None:
        key = (search.trial, search.curve, search.engine)
        with self._lock:
            if search.candidates and search.trial in self.trials:
                others = (old for old in self.searches if (old.trial, old.curve, old.engine) != key)
                self._change(searches=(*others, search))
