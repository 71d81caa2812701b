"""Refusing, before any work, a model too large to train."""

from collections.abc import Mapping, Sized

import numpy as np

from ..errors import PyccError
from .curves.extent import Extent, check_extent, extent
from .curves.record import CurveRecord
from .curves.terms import monomial_count
from .syntax.expression import names, summands, unknowns
from .system import System

MAX_HYPOTHESES = 1000
MAX_SCALARS = 500
MAX_CURVES = 100
MAX_ARGUMENTS = 50
MAX_VALUES = 50
MAX_POLYNOMIAL_TERMS = 1000
# The equations are solved for their highest derivatives symbolically, which costs about a fourth power.
MAX_MASSES, MAX_COUPLED = 150, 10


def check_count(items: Sized | int, most: int, owner: str, what: str) -> None:
    if (count := items if isinstance(items, int) else len(items)) > most:
        raise PyccError(f"{owner} can have {most:,} {what} at most, not {count:,}. Use fewer.")


def check_model(system: System, curves: Mapping[str, CurveRecord], scalars: Sized) -> None:
    check_count(scalars, MAX_SCALARS, "A model", "scalars")
    check_count(curves, MAX_CURVES, "A model", "curves")
    for name, record in curves.items():
        check_count(record.arguments, MAX_ARGUMENTS, name, "arguments")
        check_count(record.values, MAX_VALUES, name, "stated values")
        terms = monomial_count(len(record.arguments), record.form.degree or 0)
        check_count(terms, MAX_POLYNOMIAL_TERMS, f"The polynomial {name}", "terms")
    _check_extents(system, curves)
    _check_masses(system)


def _check_extents(system: System, curves: Mapping[str, CurveRecord]) -> None:
    plain = (*system.dynamics, *(node for _, node in system.outputs))
    found = [extent(node, {}, curves, "The skeleton") for node in plain]
    # A law's rate of change holds a state's equation three times wherever the law holds that state.
    speeds = {
        name + "'" * (order - 1): Extent(3 * own.parts, own.levels)
        for (name, order), own in zip(system.states, found, strict=False)
    }
    found += [extent(node, speeds, curves, "A conserved quantity") for _, node in system.conserved]
    check_extent(Extent(sum(each.parts for each in found)), "The model")


def _check_masses(system: System) -> None:
    """The mass matrix holds each highest derivative's factor in each equation. Plain numbers are cheap."""
    count = len(system.states)
    held, varying = np.zeros((2, count, count), bool)
    for row, node in enumerate(system.dynamics):
        for _, term in summands(node):
            columns = [system.highest.index(name.key) for name in names(term) if name.key in system.highest]
            held[row, columns] = True
            varying[row, columns] |= len(unknowns(term)) > 1
    factors = "an unknown or varying factor"
    check_count(int(varying.sum()), MAX_MASSES, "A model", f"highest derivatives with {factors}")
    needs = np.linalg.matrix_power(held, 64)
    together = (needs & needs.T)[varying.any(axis=1)].sum(axis=1).max(initial=0)
    check_count(int(together), MAX_COUPLED, f"A mass matrix with {factors}", "equations to solve together")
