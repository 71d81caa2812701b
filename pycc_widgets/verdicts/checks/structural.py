"""What no data could determine, in words, from the skeleton and the hypotheses alone."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import orth
from scipy.sparse.csgraph import connected_components

from ...model.hypotheses.assumptions import Assumptions
from ...model.system import System
from ..verdict import listed
from .combinations import determined, only
from .symmetries import Equations, Unknown

_MOST_UNKNOWNS = 200


@dataclass(frozen=True)
class Ambiguity:
    """`is_constant` marks a constant that moves between curves, which a convention settles harmlessly.

    `states` are the hidden ones whose scale or zero is involved.
    """

    names: tuple[str, ...]
    words: str
    advice: str
    is_constant: bool = False
    states: tuple[str, ...] = ()


def ambiguities(system: System, assumed: Assumptions, seen: Collection[str]) -> list[Ambiguity]:
    """`seen` are the measured signals."""
    draws = [Equations(system, assumed, seen, seed) for seed in range(2)]
    if not 0 < len(draws[0].unknowns) <= _MOST_UNKNOWNS:
        return []
    changes = [draw.null_directions() for draw in draws]
    if not changes[0].size or changes[0].shape != changes[1].shape:
        return []
    unknowns, found = draws[0].unknowns, list[Ambiguity]()
    bases = [orth(change) for change in changes]
    for group in _groups(np.abs(bases[0] @ bases[0].T) > 1e-5):
        members = [unknowns[at] for at in group]
        scalars = [at for at in group if unknowns[at].kind == "scalar"]
        nulls = [basis[scalars] for basis in bases]
        sizes = [np.array([draw.values[unknowns[at]] for at in scalars]) for draw in draws]
        found += _described(members, nulls, sizes, assumed)
    return _merged(found)


def _groups(links: np.ndarray) -> list[list[int]]:
    labels = connected_components(links, directed=False)[1]
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels[np.diag(links)])]


def _described(
    members: list[Unknown], nulls: list[np.ndarray], sizes: list[np.ndarray], assumed: Assumptions
) -> Iterator[Ambiguity]:
    scalars, curves, hidden = (
        list(dict.fromkeys(u.name for u in members if u.kind in kinds))
        for kinds in (("scalar",), ("term",), ("unit", "zero"))
    )
    every, kinds = (*curves, *scalars), {u.kind for u in members}
    degrees = {sum(u.powers) for u in members if u.kind == "term"}
    fix = f"Fix {scalars[0]} at its known value, as in '{scalars[0]} = 1'" if scalars else ""
    if not every:
        return
    if hidden:
        what = "scale" if "zero" not in kinds else "zero" if "unit" not in kinds else "scale and zero"
        words = f"Nothing measures {listed(hidden)}, so its {what} trades off against {listed(every)}."
        start = f"state a start, as in '{hidden[0]}(start) = 1'"
        yield Ambiguity(
            every, words, f"{fix}, or {start}." if fix else f"Measure it, or {start}.", states=tuple(hidden)
        )
    elif not curves:
        combined = determined(scalars, nulls, sizes)
        words = only(combined, every)
        words = (
            words if combined else f"{listed(every)} trade off, so the data cannot determine each of them."
        )
        if len(every) == 1:
            words = f"{every[0]} changes nothing that is measured."
        force = ", or drive the system with a known force" * ("factor" in kinds)
        yield Ambiguity(every, words, f"{fix}{force}.")
    elif degrees == {0} and "factor" not in kinds and len(every) > 1:
        zero = f"'{curves[0]}({', '.join('0' * len(assumed.curves[curves[0]].arguments))}) = 0'"
        words = f"A constant can move between {listed(every)}."
        yield Ambiguity(
            every, words, f"A convention will anchor it, unless you state a value such as {zero}.", True
        )
    else:
        what = (
            "Only the ratios of {} are determined."
            if "factor" in kinds
            else "Parts of {} can stand in for one another."
        )
        what = what if len(every) > 1 else "The data cannot determine all of {}."
        other = f"state a value or a form of {curves[0]}"
        yield Ambiguity(
            every, what.format(listed(every)), f"{fix}, or {other}." if fix else f"To settle it, {other}."
        )


def _merged(found: list[Ambiguity]) -> list[Ambiguity]:
    """Each power of two like curves trades off by itself; one sentence does for them all."""
    for first, second in combinations(found, 2):
        if set(first.names) == set(second.names):
            kept = second if first.is_constant else first
            return _merged([kept, *(other for other in found if other not in (first, second))])
    return found
