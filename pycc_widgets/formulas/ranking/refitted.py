"""The formulas that have been refitted on the measurements."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...fitting import RESOLUTION, Budget, Fit, Solution, Steps, complexity, parameter_penalty
from ..algebra.naming import Naming, Written
from ..algebra.neighbours import without_terms
from ..algebra.normal_form import Formula, Unusable
from ..search.pool import Entry, Pool
from ..search.prior import constants_penalty
from ..search.shortlist import main_terms
from ..surrogate.linearisation import signal
from .refit import Refit, continued, names_in_use, refit, regrown

# A formula this far behind the best, in deviance, is shown for the front's sake and needs no polish.
HOPELESS = 100.0
# A difference in deviance that chance can give.
_CHANCE = 15.0
_GROSS = 0.5
# On more samples than this, growing the other curves again takes too long.
_MOST_TO_REGROW = 10_000


@dataclass(frozen=True)
class Finding:
    """`formula` is in scaled arguments, at the refitted constants."""

    formula: Formula
    written: Written
    fit: Refit


class Findings:
    """`pool` sets the prices, and may be replaced by one in the same scaled arguments."""

    def __init__(self, fit: Fit, solution: Solution, pool: Pool) -> None:
        self._fit, self._trial, self.pool = continued(fit, solution), solution, pool
        self._curve = pool.constraints.record.name
        self.naming = Naming(pool.constraints.record, names_in_use(fit, self._curve), pool.surrogate.scale)
        self.runs = len(solution.parameters.weights) if self._curve in fit.setup.assumed.varying else 1
        self._found: dict[str, Finding] = {}
        self.count = solution.normal.effective_count

    @property
    def best(self) -> Finding | None:
        return min(self._found.values(), key=self.cost, default=None)

    @property
    def ranked(self) -> list[Finding]:
        return sorted(self._found.values(), key=self.cost)

    @property
    def closest(self) -> Finding | None:
        """The one that fits best, whatever its price."""
        return min(self._found.values(), key=lambda finding: finding.fit.solution.normal.cost, default=None)

    def matches_trial(self, finding: Finding) -> bool:
        """Whether the model fits about as well with this formula as it did before."""
        return finding.fit.solution.misfit < 2 * self._trial.misfit + RESOLUTION

    def refit(self, entries: Sequence[Entry], budget: Budget) -> Steps[None]:
        """A formula with which the model cannot be simulated, or that gains a pole, is left out."""
        for entry in entries:
            known = self._found.get(entry.formula.shape)
            if budget.spent or (known and entry.cost > self.pool.cost_as_it_stands(known.formula) - 4):
                continue
            with suppress(Unusable):
                steps = 20 if entry.cost < entries[0].cost + HOPELESS or self.runs > 1 else 6
                found = yield from self._refitted(entry.formula, budget, steps)
                # Signs are written into the formula, so one that has changed is written anew.
                for more in (2, 0) if self.runs == 1 else (steps,):
                    if found and self.naming.write(found.formula).body != found.written.body:
                        found = yield from self._refitted(found.formula, budget, more)
                if found and self.pool.constraints.admit(found.formula):
                    self._found[entry.formula.shape] = min(found, known or found, key=self.cost)
                    self.count = self._worth()

    def trim(self, budget: Budget) -> Steps[None]:
        """Refit the best without each small correction, which may only mend a flaw of the linearisation."""
        trimmed = None
        while (best := self.best) is not None and best is not trimmed:
            main, trimmed = main_terms(best.formula, self.pool.surrogate), best
            for term, rest in zip(best.formula.terms, without_terms(best.formula), strict=True):
                entry = None if term.shape in main or rest.shape in self._found else self.pool.consider(rest)
                if entry and self.pool.admits(entry):
                    yield from self.refit([entry], budget)
        if best is not None:
            with suppress(Unusable):
                yield from self._beside_fresh_curves(best, budget)

    def _beside_fresh_curves(self, best: Finding, budget: Budget) -> Steps[None]:
        """A correction may also only suit terms that another free curve chose beside this one's noise."""
        terms, trial = {term.shape for term in best.formula.terms}, self._trial
        near = (one for one in self.ranked if self.cost(one) <= self.cost(best) + HOPELESS)
        nested = (one for one in near if {term.shape for term in one.formula.terms} <= terms)
        plain = min(nested, key=lambda one: len(one.formula.terms), default=best)
        is_noise = 2 * self.count > trial.normal.count and trial.normal.count < _MOST_TO_REGROW
        are_free = any(shape.record.grows for shape in best.fit.solution.parameters.model.shapes)
        if plain is best or not (is_noise and are_free):
            return
        start = continued(self._fit, (yield from regrown(plain.fit.solution, budget)))
        for shape, known in list(self._found.items()):
            if self.cost(known) <= self.cost(plain) and not budget.spent:
                found = yield from self._refitted(known.formula, budget, 10, start)
                if found and self.pool.constraints.admit(found.formula):
                    self._found[shape] = min(found, known, key=self.cost)

    def _refitted(
        self, formula: Formula, budget: Budget, steps: int, start: Fit | None = None
    ) -> Steps[Finding | None]:
        written, best = self.naming.write(formula), self.closest
        if start is None and best and self.matches_trial(best):
            start = continued(self._fit, best.fit.solution)
        fit = yield from refit(
            start or self._fit, self._curve, written.body, written.constants, budget, steps
        )
        return Finding(self.naming.read(written, fit.constants), written, fit) if fit else None

    def _worth(self) -> float:
        """How many independent measurements the data are worth in choosing among the formulas.

        If even the closest plainly fits worse than the trial did, all are approximations. The data then count
        for so little that this gap is within chance, and a term that only patches it does not pay.
        """
        assert self.closest is not None
        closest = self.closest.fit.solution
        count, gap = closest.normal.effective_count, math.log(floored(closest) / floored(self._trial))
        spare = self.runs * len(self._trial.parameters.model.slots[self._curve])
        return count if count * gap < 2 * (spare + _CHANCE) else min(count, max(_CHANCE / gap, 2 * _CHANCE))

    def cost(self, finding: Finding) -> float:
        solution = finding.fit.solution
        cost = self.pool.size(finding.formula).cost(floored(solution), self.count, self.runs)
        cost += complexity(solution.problem.setup, solution.parameters) * parameter_penalty(self.count)
        # However little the data count for, a formula that misses the signal must not come first.
        misfit, least = (one.fit.solution.misfit for one in (finding, self.closest or finding))
        cost += HOPELESS * (misfit > max(_GROSS, 2 * least))
        return cost + constants_penalty(finding.formula, self.pool.surrogate.scaled)


def floored(solution: Solution) -> float:
    return solution.normal.cost + RESOLUTION**2 * signal(solution)
