"""A pointwise fit whose rows are whitened in their order, as those of a trajectory fit are."""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..fitting import EquationErrorProblem, Grids, NormalEquations, Parameters, ParameterSpace, whiten


@dataclass(frozen=True, eq=False)
class FilteredProblem(EquationErrorProblem):
    """`colours` holds each relation's whitening filter."""

    colours: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def over(cls, problem: EquationErrorProblem, colours: tuple[tuple[float, ...], ...]) -> "FilteredProblem":
        return cls(
            **{f.name: getattr(problem, f.name) for f in fields(EquationErrorProblem)}, colours=colours
        )

    def _filter(self, table: np.ndarray, relation: int, is_used: np.ndarray) -> None:
        whiten(table.T, is_used, self.colours[relation] if relation < len(self.colours) else ())

    def linearise(
        self, parameters: Parameters, space: ParameterSpace, grids: Grids | None = None
    ) -> NormalEquations | None:
        normal = super().linearise(parameters, space, grids)
        return normal and replace(normal, is_whitened=True)
