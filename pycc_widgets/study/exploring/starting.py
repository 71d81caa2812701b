"""Where an exploration starts, and how it hands the study back."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from ...errors import DataError, HypothesisError
from ..job import Job
from ..request import Request
from ..templates import TEMPLATES
from ..trial import Trial
from .exploration import Exploration, ExploreProgress, Exploring

if TYPE_CHECKING:
    from ..study import Study


def start_explore(study: "Study", seed: int) -> Job[ExploreProgress, Trial]:
    requests = [study.request(seed=seed)] if study.equations or not study.data else _templates(study, seed)
    before, edition = _set_up(study), study.edition

    def keep(trial: Trial) -> Trial:
        return study.add(trial) if edition == study.edition else trial

    def work(stop: threading.Event) -> Exploring[Trial]:
        best = yield from Exploration(requests, keep, stop).run()
        if _set_up(study) == before and best in study.trials:  # edits made meanwhile are the user's to keep
            study.restore(best)
        return best

    return Job(work)


def _set_up(study: "Study") -> tuple[object, ...]:
    return study.skeleton, study.hypotheses, study.data, study.holdout


def _templates(study: "Study", seed: int) -> list[Request]:
    """The commonest first, since a tie goes to it."""
    skeletons = [skeleton for skeleton, _ in reversed(TEMPLATES.values())]
    first = study.data[0]
    known = {first.time_column, *(first.column(key) for key in ("t", "x", "x'", "x''"))}
    is_unforced = set(first.labels) <= known
    if first.column("x") is None or not (is_unforced or first.column("F")):
        raise DataError(
            f"The templates need a position x and its force F, and {first.name} has the columns "
            f"{', '.join(first.labels)}. Write a skeleton in those names, or bind them: "
            "Recording(data, columns={'x': ..., 'F': ...})."
        )
    requests = []
    for skeleton in skeletons:
        if is_unforced:  # with no force to set the scale, only the ratio of a first order's curves is left
            skeleton = skeleton.replace("f2(x)*x'", "x'").replace("= F", "= 0")
        rival = type(study)(skeleton, study.data, study.holdout, truth=study.truth)
        for sentence in study.hypotheses:
            with suppress(HypothesisError):
                rival.assume(sentence)
        requests.append(rival.request(seed=seed))
    return requests
