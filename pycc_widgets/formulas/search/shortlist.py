"""The few formulas of a pool that are worth refitting and showing."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..algebra.normal_form import Formula
from ..algebra.template import term_values, values
from ..surrogate.quadratic import RESOLUTION, Surrogate
from .pool import Entry, Pool

# Each listed formula costs a refit: so many of the best, and so many simpler ones from the Pareto front.
_RIVALS, _SIMPLER = 4, 6
# A formula joins that front if it leaves less than this share of the last cost.
_FRONT_STEP = 0.7
# A term below this share of the curve's size is a correction.
_MINOR = 0.05


def shortlist(pool: Pool) -> list[Entry]:
    """The best few that differ in earnest, then the front of simpler formulas; best first."""
    chosen: list[Entry] = []
    for entry in pool.ranked():
        if not any(
            _adds_to(entry, better, pool.surrogate) or same(entry.formula, better.formula, pool.surrogate)
            for better in chosen
        ):
            chosen.append(entry)
        if len(chosen) == _RIVALS:
            break
    front = _front(pool, chosen[0].complexity) if chosen else []
    front = [
        entry for entry in front if not any(same(entry.formula, c.formula, pool.surrogate) for c in chosen)
    ]
    spread = np.unique(np.linspace(0, len(front) - 1, min(len(front), _SIMPLER)).round().astype(int))
    return sorted([*chosen, *(front[at] for at in spread)], key=lambda entry: entry.cost)


def same(first: Formula, second: Formula, surrogate: Surrogate, tolerance: float = 3 * RESOLUTION) -> bool:
    """Whether two formulas are one function, however written: they agree in the range and well beyond it."""
    if first.shape == second.shape:
        return True
    points = np.vstack([surrogate.scaled, 2 * surrogate.scaled])
    one, other = values(first, points), values(second, points)
    with np.errstate(all="ignore"):
        return bool(np.allclose(one, other, rtol=tolerance, atol=tolerance * surrogate.size, equal_nan=True))


def recurrence(formula: Formula, seeds: Sequence[Iterable[Formula]], surrogate: Surrogate) -> float | None:
    """The share of seeds that led to this function."""
    count = sum(any(same(formula, found, surrogate) for found in seed) for seed in seeds)
    return count / len(seeds) if count else None


def _adds_to(entry: Entry, better: Entry, surrogate: Surrogate) -> bool:
    """Whether it is a better formula with a term that does not pay, or with a worse correction."""
    own, theirs = ({term.shape for term in one.formula.terms} for one in (entry, better))
    if theirs and theirs <= own:
        return True
    main = main_terms(better.formula, surrogate)
    return bool(main) and main < own and main == main_terms(entry.formula, surrogate)


def main_terms(formula: Formula, surrogate: Surrogate) -> set[str]:
    sizes = np.sqrt(np.mean(term_values(formula, surrogate.scaled) ** 2, axis=1))
    return {
        term.shape for term, size in zip(formula.terms, sizes, strict=True) if size > _MINOR * surrogate.size
    }


def _front(pool: Pool, below: int) -> list[Entry]:
    front: list[Entry] = []
    for entry in sorted(pool.entries.values(), key=lambda entry: (entry.complexity, entry.misfit)):
        is_better = not front or entry.misfit < _FRONT_STEP * front[-1].misfit
        if entry.complexity < below and not entry.formula.is_constant and is_better and pool.admits(entry):
            front.append(entry)
    return front
