"""A pointwise fit whose rows are whitened in their order, as those of a trajectory fit are."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..fitting.estimators.equation_error import DerivativeProblem
from ..fitting.noise.autoregression import whiten
from ..fitting.solvers.parameters import State
from ..fitting.solvers.perturbations import Grids
from ..fitting.solvers.problem import Normal
from ..fitting.solvers.space import Space


@dataclass(frozen=True, eq=False)
class FilteredProblem(DerivativeProblem):
    """`colours` holds each relation's whitening filter."""

    colours: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def over(cls, problem: DerivativeProblem, colours: tuple[tuple[float, ...], ...]) -> "FilteredProblem":
        return cls(**{f.name: getattr(problem, f.name) for f in fields(DerivativeProblem)}, colours=colours)

    def _filter(self, table: np.ndarray, relation: int, is_used: np.ndarray) -> None:
        whiten(table.T, is_used, self.colours[relation] if relation < len(self.colours) else ())

    def linearise(self, state: State, space: Space, grids: Grids | None = None) -> Normal | None:
        normal = super().linearise(state, space, grids)
        return normal and replace(normal, is_whitened=True)
