"""A beam search over formulas, which keeps each one that it has fitted to the surrogate."""

import copy
import itertools
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..algebra import neighbours as moves
from ..algebra.functions import rebuild
from ..algebra.normal_form import Formula, Unusable
from ..algebra.template import Template
from ..settings import SearchSettings
from ..surrogate.quadratic import Surrogate
from .constants import LeastSquares
from .constraints import FormulaConstraints
from .library import factors
from .prior import Size, constants_penalty, size_of
from .screening import Screen, ScreenedTerm

# So many formulas are expanded at each number of constants.
_BEAM = 3
# So many of the screened terms, and of the screened factors, are fitted in each expansion.
_ADDITIONS, _FACTORS = 6, 3


@dataclass(frozen=True)
class Entry:
    """A fitted formula in scaled arguments. A lower `cost`, its deviance plus its penalty, is better."""

    formula: Formula
    misfit: float
    complexity: int
    constants: int
    cost: float


class Pool:
    """The fitted formulas by form. With `fixed_terms`, formulas only gain and lose library terms."""

    def __init__(
        self,
        constraints: FormulaConstraints,
        settings: SearchSettings,
        terms: Sequence[Formula],
        stop: threading.Event,
        *,
        fixed_terms: bool,
    ) -> None:
        self.constraints, self.settings, self.stop, self.fixed_terms = (
            constraints,
            settings,
            stop,
            fixed_terms,
        )
        self.surrogate: Surrogate = constraints.surrogate
        self.problem = LeastSquares(self.surrogate, constraints.conditions)
        self.entries: dict[str, Entry] = {}
        self._terms = terms
        self._arguments = self.surrogate.points.shape[1]
        self._starts: dict[str, list[np.ndarray]] = {}
        self._sizes: dict[str, Size] = {}
        self._admitted: dict[Formula, bool] = {}
        self._expanded: dict[str, float] = {}
        self.fits = 0

    def consider(self, formula: Formula) -> Entry | None:
        """Fit the formula, unless its form was already fitted from nearby numbers; the form's best entry."""
        formula = self.constraints.simplified(formula)
        if self.size(formula).complexity > 2 * self.settings.max_size:
            return None
        start, tried = Template(formula).start, self._starts.setdefault(formula.shape, [])
        if any(len(old) == len(start) and np.all(np.abs(old - start) <= _near(old)) for old in tried):
            return self.entries.get(formula.shape)
        tried.append(start)
        self.fits += 1
        try:
            entry = self._entry(*self.problem.fit(formula))
        except Unusable:
            return None
        tried.append(Template(entry.formula).start)
        if entry.cost < self.entries.setdefault(formula.shape, entry).cost:
            self.entries[formula.shape] = entry
        return self.entries[formula.shape]

    def moved_to(self, surrogate: Surrogate, first: Formula) -> "Pool":
        """A pool on another surrogate, begun with the best here overall and at each number of constants."""
        constraints = FormulaConstraints(self.constraints.record, surrogate)
        other = Pool(constraints, self.settings, self._terms, self.stop, fixed_terms=self.fixed_terms)
        other._sizes = self._sizes
        entries = self._by_cost()
        by_count = ([entry for entry in entries if entry.constants == count][:4] for count in range(1, 9))
        other._best([first, *(entry.formula for entry in itertools.chain(entries[:20], *by_count))])
        return other

    def cost_as_it_stands(self, formula: Formula) -> float:
        misfit = sum(float(residuals @ residuals) for residuals, _ in self.problem.linearised(formula))
        return self._entry(formula, misfit + self.problem.rest).cost

    def copy(self) -> "Pool":
        other = copy.copy(self)
        other.entries, other._starts = dict(self.entries), copy.deepcopy(self._starts)
        return other

    def _entry(self, formula: Formula, misfit: float) -> Entry:
        size, cost = (
            self.size(formula),
            self._cost(formula, misfit) + constants_penalty(formula, self.surrogate.scaled),
        )
        return Entry(formula, misfit, size.complexity, size.constants, cost)

    def admits(self, entry: Entry) -> bool:
        """Whether it may be shown. The others still serve as stepping stones."""
        if entry.formula not in self._admitted:
            allowed = self.fixed_terms or self.size(entry.formula).allowed
            self._admitted[entry.formula] = allowed and self.constraints.admit(entry.formula)
        return self._admitted[entry.formula]

    def ranked(self) -> Iterator[Entry]:
        return filter(self.admits, self._by_cost())

    def _by_cost(self) -> list[Entry]:
        return sorted(self.entries.values(), key=lambda entry: entry.cost)

    def simplify(self, entry: Entry) -> Entry:
        """Take parts away while that lowers the cost."""
        while (best := self._best(moves.simpler(entry.formula))) and best.cost < entry.cost:
            entry = best
        return entry

    def walk(self, fits: int) -> Iterator[None]:
        """Expand the best few entries at each number of constants, until none is new or `fits` are spent."""
        limit = self.fits + fits
        self.consider(Formula())
        while self.fits < limit and not self.stop.is_set() and (entry := self._next()):
            self._expanded[entry.formula.shape] = entry.cost
            self._best(self._neighbours(entry.formula))
            yield

    def _next(self) -> Entry | None:
        best = next(self.ranked(), None)
        most = best.constants + 1 if best else math.inf
        seen: dict[tuple[int, bool], int] = {}
        waiting = []
        for entry in self._by_cost():
            # Formulas without inner numbers have places of their own, being the commonest parts of a law.
            kind = entry.constants, entry.constants == len(entry.formula.terms)
            rank = seen.get(kind, 0)
            if rank >= _BEAM or entry.constants > most or (rank and not self.admits(entry)):
                continue
            seen[kind] = rank + 1
            if entry.cost < self._expanded.get(entry.formula.shape, math.inf) - 1:
                waiting.append((rank, entry.constants, entry))
        return min(waiting, key=lambda item: item[:2])[2] if waiting else None

    def _neighbours(self, formula: Formula) -> Iterator[Formula]:
        if self.fixed_terms:
            yield from moves.without_terms(formula)
        else:
            yield from moves.simpler(formula)
            yield from moves.richer(formula, self._arguments)
        for term in self._best_terms(self._screen.additions(formula), _ADDITIONS):
            with suppress(Unusable):
                yield formula + rebuild(term)
        if self._arguments > 1 and not self.fixed_terms:
            for own, others in zip(formula.terms, moves.without_terms(formula), strict=True):
                part = Formula((own,))
                for factor in self._best_terms(self._factors.additions(others, part), _FACTORS):
                    with suppress(Unusable):
                        yield others + part * rebuild(factor)

    def _best_terms(self, screened: Iterable[ScreenedTerm], count: int) -> Iterator[Formula]:
        """Terms without inner numbers are ranked apart: they cost little to fit, and often need company."""
        ranked = sorted(screened, key=lambda one: self._cost(one.template.formula, one.misfit))
        for linear in (True, False):
            for template, inner, _ in [one for one in ranked if (not len(one.inner)) == linear][:count]:
                yield template.filled(inner.tolist(), [1.0])

    @cached_property
    def _screen(self) -> Screen:
        terms = [term for term in self._terms if self.fixed_terms or self.size(term).allowed]
        return Screen(terms, self.problem, self.constraints)

    @cached_property
    def _factors(self) -> Screen:
        allowed = [factor for factor in factors(self._arguments) if self.size(factor).allowed]
        return Screen(allowed, self.problem, None)

    def _best(self, formulas: Iterable[Formula]) -> Entry | None:
        formulas = itertools.takewhile(lambda _: not self.stop.is_set(), formulas)
        return min(filter(None, map(self.consider, formulas)), key=lambda entry: entry.cost, default=None)

    def size(self, formula: Formula) -> Size:
        if formula.shape not in self._sizes:
            self._sizes[formula.shape] = size_of(formula, self._arguments, self.settings)
        return self._sizes[formula.shape]

    def _cost(self, formula: Formula, misfit: float) -> float:
        floored = max(misfit, 0.0) + self.surrogate.floor
        return self.size(formula).cost(floored, self.surrogate.count, len(self.problem.parts))


def _near(numbers: np.ndarray) -> np.ndarray:
    """How far inner numbers may differ and still lead to the same minimum."""
    return np.minimum(0.4 * np.abs(numbers), 2 + 0.02 * np.abs(numbers))
