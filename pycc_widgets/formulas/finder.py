"""From a fitted curve to ranked formulas, whichever engine proposes them.

The fit's cost is approximated by a quadratic in the curve's values (`surrogate`). A beam search on that, from
library terms and an engine's formulas, gives a shortlist (`search`). Each of those is refitted in the whole
model, and ranked by an information criterion (`ranking`).
"""

import math
import sys
import threading
import time
from collections.abc import Generator
from dataclasses import replace

from ..fitting import RESOLUTION, Budget, Fit, Solution, relayed
from ..model.hypotheses.sentences import Form
from .candidate import Candidate, SearchProgress
from .ranking.listing import candidates, provisional
from .ranking.losses import under_loss
from .ranking.refitted import Findings
from .search.constraints import FormulaConstraints
from .search.library import default_terms, user_terms
from .search.pool import Pool
from .search.proposals import FURTHER_FITS, Progress, propose, walk
from .search.shortlist import shortlist
from .settings import SearchError, SearchSettings
from .surrogate.linearisation import surrogate_for, with_runs

# Writing out the live list takes time, so it is renewed at most this often.
_FRAME_SECONDS = 0.4
# The surrogate is rebuilt at most so often, and while each time leaves less than this share of the misfit.
_ROUNDS, _PROGRESS = 4, 0.95
# A short time limit cuts the search, but not the refits, without which nothing is ranked.
_LEAST_REFIT_SECONDS = 10.0


def find(
    fit: Fit,
    curve: str,
    engine: str | None,
    settings: SearchSettings,
    stop: threading.Event,
    *,
    any_form: bool = False,
) -> Generator[SearchProgress, None, tuple[list[Candidate], Solution | None]]:
    """The candidates, best first, and the whole model refitted with the best (None if stopped before that).

    Without an engine, formulas are sums of library terms. With `any_form`, the curve's degree binds none.
    """
    assert fit.solution is not None
    shown, shown_at = tuple[Candidate, ...](), time.monotonic()

    def show(progress: Progress) -> SearchProgress:
        nonlocal shown, shown_at
        if time.monotonic() > shown_at + _FRAME_SECONDS:
            shown, shown_at = tuple(provisional(findings, progress[1])), time.monotonic()
        return SearchProgress(progress[0], shown)

    def refitting(_: object) -> SearchProgress:
        return SearchProgress("Refitting on the measurements", shown)

    def refit(count: int | None = None) -> Generator[SearchProgress, None, None]:
        return relayed(findings.refit(shortlist(findings.pool)[:count], budget), refitting)

    yield (weighing := SearchProgress("Weighing the data"))
    reweighting = under_loss(fit.solution, settings.loss, Budget(sys.maxsize, math.inf, stop))
    solution = yield from relayed(reweighting, lambda _: weighing)
    record = fit.parameters.model.named[curve].record
    constraints = FormulaConstraints(
        replace(record, form=Form(curve)) if any_form else record,
        with_runs(surrogate_for(solution, curve), solution, curve),
    )
    terms = user_terms(constraints)
    terms += default_terms(constraints) if engine or not terms else []
    findings = Findings(fit, solution, Pool(constraints, settings, terms, stop, fixed_terms=engine is None))
    seeds = yield from relayed(propose(findings.pool, engine), show)
    budget = Budget(sys.maxsize, max(settings.seconds, _LEAST_REFIT_SECONDS), stop)
    yield from refit(2 if len(constraints.record.arguments) == 1 else None)
    for _ in range(_ROUNDS):
        best = findings.closest
        if best is None or budget.spent or not findings.matches_trial(best):
            break
        # The fitted curve's own flaws bend the linearisation, so it is made again about the closest formula.
        surrogate = surrogate_for(best.fit.solution, curve, findings.pool.surrogate)
        surrogate = with_runs(surrogate, best.fit.solution, curve)
        findings.pool = findings.pool.moved_to(surrogate, best.formula)
        yield from relayed(walk(findings.pool, FURTHER_FITS // 2), show)
        yield from refit(2)
        if (findings.closest or best).fit.solution.misfit > _PROGRESS * best.fit.solution.misfit - RESOLUTION:
            break
    yield from refit()
    yield from relayed(findings.trim(budget), refitting)
    if findings.best:
        return candidates(findings, seeds), findings.best.fit.solution
    if budget.spent:
        return provisional(findings, findings.pool), None
    raise SearchError(
        f"No formula for {curve} obeys its hypotheses within these settings. Allow more operators, terms or "
        "size, or retract a hypothesis."
    )
