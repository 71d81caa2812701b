"""The one mutable object. A job works on a snapshot of it, so edits during training are harmless."""

import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from ..data import Recording, as_recordings
from ..data.recording import Source
from ..display import listing, table
from ..errors import DataError, HypothesisError, PyccError
from ..fitting import FitSettings
from ..model.assumptions import applicable, reduce_hypotheses
from ..model.conservation import with_laws
from ..model.limits import MAX_HYPOTHESES, check_count
from ..model.narrowing import without_argument
from ..model.sentences import Hypothesis, Trait, parse_sentence
from ..model.skeleton import Equation, skeleton_text
from ..model.slips import typed_sentence, typed_skeleton
from ..model.system import System
from .contents import Draft, Search
from .exploring import Advising
from .job import Job
from .keeping import Keeping
from .request import Request
from .results.progress import Progress
from .results.truth import Truth, shown
from .roles import Role, check_near_misses, check_slips, roles_of
from .trial import Trial

if TYPE_CHECKING:
    from ..formulas import Candidate, SearchSettings
    from ..verdicts import Verdict
    from .exploring.formula_search import SearchProgress


class Study(Keeping, Advising):
    """A skeleton, data and hypotheses, and every trial made from them."""

    def __init__(
        self,
        skeleton: str | Sequence[str] = "",
        data: "Source | Iterable[Source]" = (),
        holdout: "Source | Iterable[Source]" = (),
        *,
        truth: Truth | None = None,
    ) -> None:
        super().__init__(Draft(_checked(skeleton), as_recordings(data), _held_out(holdout), truth=truth))

    @property
    def skeleton(self) -> str:
        return self._draft.skeleton

    @skeleton.setter
    def skeleton(self, skeleton: str | Sequence[str]) -> None:
        self._edit(skeleton=_checked(skeleton))

    @property
    def equations(self) -> tuple[Equation, ...]:
        return self._draft.equations

    @property
    def data(self) -> tuple[Recording, ...]:
        return self._draft.data

    @data.setter
    def data(self, data: "Source | Iterable[Source]") -> None:
        self._edit(data=as_recordings(data))

    @property
    def holdout(self) -> tuple[Recording, ...]:
        return self._draft.holdout

    @holdout.setter
    def holdout(self, holdout: "Source | Iterable[Source] | None") -> None:
        self._edit(holdout=_held_out(holdout))

    @property
    def truth(self) -> Truth | None:
        return self._draft.truth

    @truth.setter
    def truth(self, truth: Truth | None) -> None:
        self._edit(truth=truth)

    @property
    def _stated(self) -> tuple[Hypothesis, ...]:
        return self._draft.stated

    @property
    def system(self) -> System:
        """The skeleton with its names' roles, given the data."""
        return self._draft.system

    @property
    def roles(self) -> tuple[Role, ...]:
        return roles_of(self.system, self.data)

    @property
    def hypotheses(self) -> tuple[str, ...]:
        """Those that apply. One about a name that has left the skeleton waits, and returns with the name."""
        return tuple(hypothesis.sentence for hypothesis in self._applying(self._stated))

    def _applying(self, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
        try:
            system = with_laws(self.system, hypotheses)
        except PyccError:
            return list(hypotheses)
        return applicable(system, hypotheses)

    def assume(self, *sentences: str) -> None:
        """All or none are added. A new form, guess, prior or kind of variance replaces the old one."""
        given = _flat(sentences)
        check_count(given, MAX_HYPOTHESES, "A study", "hypotheses")
        added = list(dict.fromkeys(map(typed_sentence, given)))
        kept = [h for h in self._stated if h not in added and not any(new.replaces(h) for new in added)]
        applying = self._applying([*kept, *added])
        reduce_hypotheses(
            with_laws(self.system, [*kept, *added]), [*(h for h in kept if h in applying), *added]
        )
        self._edit(stated=(*kept, *added))

    def retract(self, *sentences: str) -> None:
        removed = [parse_sentence(sentence) for sentence in _flat(sentences)]
        for hypothesis in removed:
            if hypothesis not in self._stated:
                listed = ", ".join(map(repr, self.hypotheses)) or "none"
                raise HypothesisError(
                    f"{hypothesis.sentence!r} is not assumed. The hypotheses are: {listed}."
                )
        self._edit(stated=tuple(hypothesis for hypothesis in self._stated if hypothesis not in removed))

    def drop_argument(self, curve: str, argument: str) -> None:
        """Rewrite the skeleton so that a curve no longer takes an argument."""
        equations, stated = without_argument(
            self.system, self.equations, self._stated, str(curve), str(argument)
        )
        self._edit(skeleton="\n".join(map(str, equations)), stated=tuple(stated))

    def restore(self, trial: Trial | int) -> None:
        """Go back to a trial's skeleton, data and hypotheses. Later trials are kept."""
        if (trial := self._trial(trial)) not in self.trials:
            raise PyccError("That is not one of this study's trials. Choose one from study.trials.")
        self._adopt(
            Draft(trial.skeleton, trial.data, trial.holdout, trial.request.stated, trial.truth, trial)
        )

    def take_over(self, other: "Study") -> None:
        """Take another study's skeleton, data, hypotheses and truth, as from an example. Trials stay."""
        self._adopt(replace(self._like(other)._draft, current=None))

    @property
    def shown_truth(self) -> Truth | None:
        """The truth, unless it is a mystery's and has not been revealed."""
        return shown(self.truth, self.revealed)

    def reveal(self) -> str:
        """Stop hiding a mystery's truth, and return it in words."""
        if self.truth is None:
            raise PyccError("Nobody knows the truth behind these data. Only examples and mysteries have one.")
        self._change(revealed=self.revealed | {self.truth.name})
        return self.truth.answer

    def check(self) -> None:
        """Raise what would keep a fit from starting, as far as the names and hypotheses show it."""
        if not self.data:
            raise DataError("There are no data yet. Give the study a file, a DataFrame or an example.")
        system, hypotheses = self.system, self._applying(self._stated)
        check_near_misses(system, self.data, {h.subject for h in hypotheses if not isinstance(h, Trait)})
        reduce_hypotheses(system, hypotheses)
        self._draft.in_common_units(strict=True)
        check_slips(self.skeleton, system, hypotheses, self.data)

    def request(self, method: str = "auto", seed: int = 0, device: str = "cpu", **expert: Any) -> Request:
        """A checked snapshot of the study. `expert` takes the other fields of `FitSettings`."""
        known = [field.name for field in fields(FitSettings)]
        for name in expert.keys() - known:
            raise PyccError(f"A fit has no setting {name!r}, and needs none. It takes: {', '.join(known)}.")
        settings = FitSettings(method, seed, device, **expert)
        self.check()
        draft = self._draft.in_common_units()  # a saved study opens with its runs as they were
        return Request(self.skeleton, self.hypotheses, draft.data, draft.holdout, self.truth, settings)

    def start(
        self, method: str = "auto", seed: int = 0, device: str = "cpu", **expert: Any
    ) -> Job[Progress, Trial]:
        """Train in the background. The trial joins `trials` when it ends, stopped or not."""
        request, edition = self.request(method, seed, device, **expert), self.edition

        def work(stop: threading.Event) -> Generator[Progress, None, Trial]:
            trial = Trial(request, (yield from request.train(stop)))
            return self.add(trial) if edition == self.edition else trial

        return Job(work)

    def fit(self, method: str = "auto", seed: int = 0, device: str = "cpu", **expert: Any) -> Trial:
        """`start`, and wait for the trial."""
        return self.start(method, seed, device, **expert).result()

    def start_test(self, sentence: str, seed: int = 0) -> "Job[Progress, Verdict]":
        """Test in the background whether the data allow a hypothesis. The study stays as it was."""
        from .exploring.hypothesis_test import start_test

        return start_test(self, sentence, seed)

    def test(self, sentence: str, seed: int = 0) -> "Verdict":
        """`start_test`, and wait for the verdict."""
        return self.start_test(sentence, seed).result()

    @property
    def warnings(self) -> tuple[str, ...]:
        """What no data could determine, as far as the skeleton and the hypotheses show it."""
        from .exploring.hypothesis_test import warnings_of

        return warnings_of(self)

    def start_search(
        self,
        curve: str,
        engine: str = "operon",
        settings: "SearchSettings | None" = None,
        trial: Trial | int | None = None,
    ) -> "Job[SearchProgress, list[Candidate]]":
        """Search in the background for formulas for a curve of `trial`, by default the current one."""
        from .exploring.formula_search import start_search

        trial = self.current if trial is None else self._trial(trial)
        if trial is None:
            raise PyccError("There is no trained curve to find a formula for yet. Train first.")

        def keep(candidates: "list[Candidate]") -> None:
            self._keep(Search(trial, curve, engine, tuple(candidates)))

        return start_search(trial, curve, engine, settings, keep)

    def find_formulas(
        self,
        curve: str,
        engine: str = "operon",
        settings: "SearchSettings | None" = None,
        trial: Trial | int | None = None,
    ) -> "list[Candidate]":
        """`start_search`, and wait for the candidates, best first."""
        return self.start_search(curve, engine, settings, trial).result()

    def _rows(self) -> list[tuple[str, str]]:
        runs = {"data": self.data, "held out": self.holdout}
        return [
            ("skeleton", self.skeleton or "none"),
            *(
                (name, ", ".join(f"{r.name} ({len(r):,} rows)" for r in group) or "none")
                for name, group in runs.items()
            ),
            ("hypotheses", "\n".join(self.hypotheses) or "none"),
            ("trials", str(len(self.trials))),
        ]

    def __repr__(self) -> str:
        return listing("Study", self._rows())

    def _repr_html_(self) -> str:
        return table("Study", self._rows())


def _checked(skeleton: str | Sequence[str]) -> str:
    typed_skeleton(skeleton)
    return skeleton_text(skeleton)


def _held_out(holdout: "Source | Iterable[Source] | None") -> tuple[Recording, ...]:
    return as_recordings(() if holdout is None else holdout)


def _flat(sentences: Iterable[Any]) -> list[Any]:
    """Lists are opened, and so are PyCC.id's `{"constraint": ...}` entries."""
    items = [item for entry in sentences for item in (entry if isinstance(entry, list | tuple) else [entry])]
    return [item.get("constraint", item) if isinstance(item, Mapping) else item for item in items]
