"""The methods by which a study says what to try next."""

from typing import TYPE_CHECKING, cast

from ...errors import PyccError
from ...model.sentences import Form, parse_sentence
from ..job import Job
from ..trial import Trial
from .comparison import Comparison, footing, ranking, side_by_side
from .design import Proposal, next_experiment
from .exploration import ExploreProgress
from .starting import start_explore
from .suggestions import Suggestion

if TYPE_CHECKING:
    from ..study import Study


class Advising:
    """A part of `Study`. Where a trial is wanted, its number will do."""

    @property
    def _study(self) -> "Study":
        return cast("Study", self)

    def suggest(self) -> list[Suggestion]:
        """What the current trial's curves invite, less what was assumed since.

        It trains first if that trial is not of this skeleton and these data.
        """
        study, trial = self._study, self._study.current
        if trial is None or (trial.skeleton, trial.data) != (study.skeleton, study.data):
            trial = study.fit()
        since = set(map(parse_sentence, study.hypotheses)) - set(trial.request.stated)
        formed = {hypothesis.subject for hypothesis in since if isinstance(hypothesis, Form)}
        return [
            s
            for s in trial.suggestions
            if not (parse_sentence(s) in since or (s.is_form and s.curve in formed))
        ]

    def start_explore(self, seed: int = 0) -> Job[ExploreProgress, Trial]:
        """Run the loop in the background. Trials join the study as they end; a stop gives the best so far."""
        return start_explore(self._study, seed)

    def explore(self, seed: int = 0) -> Trial:
        """`start_explore`, and wait for the simplest trial that the data allow."""
        return self.start_explore(seed).result()

    def ranking(self) -> tuple[Trial, ...]:
        """The trials by score, best first. Those on other data than the current one's follow."""
        return ranking(self._study.trials, self._study.current)

    def compare(self, a: Trial | int, b: Trial | int) -> Comparison:
        return side_by_side(*self._two(a, b))

    def start_next_experiment(
        self, a: Trial | int | None = None, b: Trial | int | None = None
    ) -> Job[str, Proposal]:
        """By default for the best trial, and the next best whose curves or skeleton differ in earnest."""
        study = self._study
        if len(study.trials) < 2:
            raise PyccError("An experiment separates two rival trials. Train another, with other hypotheses.")
        if a is None:
            a, b = b, None
        first = self.ranking()[0] if a is None else self._trial(a)
        if b is None:
            others = [trial for trial in self.ranking() if trial is not first]
            b = next((trial for trial in others if _is_rival(trial, first)), others[0])
        first, second = self._two(first, b)
        if not (first.request.system.states and second.request.system.states):
            raise PyccError(
                "A plain curve fit has no start or force to choose. Measure where the curves differ most."
            )
        return Job(lambda stop: next_experiment(first, second, stop))

    def next_experiment(self, a: Trial | int | None = None, b: Trial | int | None = None) -> Proposal:
        """`start_next_experiment`, and wait for the start and inputs."""
        return self.start_next_experiment(a, b).result()

    def _two(self, a: Trial | int, b: Trial | int) -> tuple[Trial, Trial]:
        if (first := self._trial(a)) is (second := self._trial(b)):
            raise PyccError(f"That is trial {first.number} twice. Choose two different trials.")
        return first, second

    def _trial(self, given: Trial | int) -> Trial:
        trials = self._study.trials
        if isinstance(given, Trial):
            return given
        if isinstance(given, int) and 1 <= given <= len(trials):
            return trials[given - 1]
        raise PyccError(
            f"There is no trial {given!r}. Give one of study.trials, or its number; there are {len(trials)}."
        )


def _is_rival(trial: Trial, best: Trial) -> bool:
    """Trials that reach one model by different hypotheses predict the same, and fit equally well."""
    return footing(trial) == footing(best) and abs(trial.misfit - best.misfit) > 2e-4 * best.misfit
