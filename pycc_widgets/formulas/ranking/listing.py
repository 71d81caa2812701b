"""The list of formulas that the user sees."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...model.syntax.expression import Name, substitute
from ..algebra.naming import without_ones
from ..algebra.normal_form import Formula, Unusable
from ..candidate import Candidate
from ..search.pool import Pool
from ..search.shortlist import recurrence, same, shortlist
from ..surrogate.linearisation import signal
from .refitted import HOPELESS, Finding, Findings, floored
from .rounding import round_constants


def candidates(findings: Findings, seeds: Sequence[Sequence[Formula]]) -> list[Candidate]:
    """Best first. `seeds` holds the formulas that each seed led to."""
    surrogate, kept, listed = findings.pool.surrogate, list[Finding](), []
    for finding in findings.ranked:
        if any(same(finding.formula, better.formula, surrogate) for better in kept):
            continue
        kept.append(finding)
        candidate = Candidate(
            findings.naming.head,
            finding.written.body,
            finding.fit.constants,
            findings.pool.size(finding.formula).complexity,
            finding.fit.solution.misfit,
            (findings.cost(kept[0]) - findings.cost(finding)) / 2,
            recurrence(finding.formula, seeds, surrogate),
        )
        listed.append(replace(candidate, rounded=_rounded(findings, candidate, finding)))
    return listed


def provisional(findings: Findings, pool: Pool) -> list[Candidate]:
    """A pool's shortlist as it stands, with the constants of the linearised fit."""
    entries, listed = shortlist(pool), []
    for entry in entries:
        with suppress(Unusable):
            written = findings.naming.write(entry.formula)
            loss = (entry.misfit / pool.surrogate.signal) ** 0.5
            figures = entry.complexity, loss, (entries[0].cost - entry.cost) / 2
            listed.append(Candidate(findings.naming.head, written.body, written.constants, *figures))
    return listed


def _rounded(findings: Findings, candidate: Candidate, finding: Finding) -> Candidate | None:
    # A poor formula's errors are misfit, within which anything is round; and a number cannot vary by run.
    if candidate.score < -HOPELESS / 2 or findings.runs > 1:
        return None
    variance = floored(finding.fit.solution) / findings.count
    rounding = round_constants(candidate.constants, variance * finding.fit.covariance)
    if not (
        rounding.fixed
        and findings.pool.constraints.admit(findings.naming.read(finding.written, rounding.values))
    ):
        return None
    added = rounding.rise * variance / signal(finding.fit.solution)
    return replace(
        candidate,
        body=without_ones(substitute(candidate.body, {Name(n): node for n, node in rounding.fixed.items()})),
        constants={name: value for name, value in rounding.values.items() if name not in rounding.fixed},
        loss=(candidate.loss**2 + added) ** 0.5,
        score=candidate.score - rounding.rise / 2,
    )
