"""The derivative fit: how well the equations hold at each sample, given its states and derivatives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...errors import FitError
from ...model.backends import NUMPY
from ...model.conservation import rates
from ...model.expression import Binary, Node, Number, names, summands
from ...model.model import joined
from ..lazy_torch import torch
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..solvers.autodiff import torch_backend
from ..solvers.parameters import Parameters
from ..solvers.perturbations import Grids
from ..solvers.problem import Gradient, NormalEquations, Problem, Step
from ..solvers.space import ParameterSpace
from .pointwise import Points

_BLOCK_ROWS = 20_000
# A smoother's derivatives are poor at the very ends.
_EDGE = 3


@dataclass(frozen=True, eq=False)
class _Block:
    """`sample_weights` is (points, relations)."""

    points: Points
    series: dict[str, np.ndarray]
    sample_weights: np.ndarray


def law_relations(setup: Setup) -> tuple[Node, ...]:
    """How much each conserved quantity drifts in a pace."""
    drifts = rates(setup.system, 1e-3 * setup.time_scale, setup.sizes)
    return tuple(Binary("*", Number(setup.time_scale), drift) for drift in drifts)


@dataclass(frozen=True, eq=False)
class EquationErrorProblem(Problem):
    method, stage = "derivative", "derivative fit"
    relations: tuple[Node, ...]
    blocks: tuple[_Block, ...]
    device: str = "cpu"
    most_rows: int | None = None

    @classmethod
    def of(cls, setup: Setup, start: Parameters, most_rows: int | None = None) -> EquationErrorProblem:
        """With `most_rows`, on an even sample of the rows that includes each series' extremes."""
        relations = setup.system.relations(setup.channels)
        blocks = tuple(_blocks(setup, relations, most_rows))
        if not blocks:
            raise FitError("No row of the data has a value for every name. Check the columns and the range.")
        problem = cls(setup, np.ones(len(relations)), np.ones(len(relations)), relations, blocks)
        sizes = np.zeros(len(relations))
        for block in blocks:
            weights = start.for_recording(block.points.recording)
            value_of = block.points.evaluator(NUMPY, block.series, start, weights)
            with np.errstate(all="ignore"):
                for at, relation in enumerate(relations):
                    for _, term in summands(relation):
                        values = value_of(term) + 0 * block.sample_weights[:, at]
                        sizes[at] = max(sizes[at], np.nan_to_num(np.std(values), posinf=0))
        sizes[sizes == 0] = 1.0
        return replace(problem, spread=sizes, noise=sizes, most_rows=most_rows)

    @cached_property
    def _tensors(self) -> list[dict[str, torch.Tensor]]:
        return [
            {key: torch.tensor(v, device=self.device) for key, v in b.series.items()} for b in self.blocks
        ]

    def _weighted(self, block: _Block, parameters: Parameters) -> tuple[tuple[Node, ...], np.ndarray]:
        """The relations and then the conservation laws, and their factors (relations + laws, points)."""
        laws = np.outer(self.law_weights, np.ones(len(block.sample_weights)))
        factors = np.vstack([block.sample_weights.T / self.noise[:, None], laws]) * block.points.are_known(
            parameters
        )
        return (*self.relations, *law_relations(self.setup)), factors

    def _filter(self, table: np.ndarray, relation: int, is_used: np.ndarray) -> None:
        """Where the residuals' colour is known, a subclass whitens the (columns, points) in place."""

    def linearise(
        self, parameters: Parameters, space: ParameterSpace, grids: Grids | None = None
    ) -> NormalEquations | None:
        grids = grids or {}
        gram, residuals = np.zeros((space.size + sum(map(len, grids.values())) + 1,) * 2), []
        for block, series in zip(self.blocks, self._tensors, strict=True):
            nodes, factors = self._weighted(block, parameters)
            places, found = space.columns(block.points.recording, len(gram)), []
            with np.errstate(all="ignore"):
                for at, (table, _) in enumerate(block.points.tables(series, parameters, nodes, grids)):
                    table *= factors[at]
                    found.append(table[-1].copy())
                    self._filter(table, at, factors[at] > 0)
                    used = np.flatnonzero(table.any(axis=1))  # an equation holds few of the curves
                    gram[np.ix_(places[used], places[used])] += (part := table[used]) @ part.T
            residuals.append(
                np.where(block.sample_weights > 0, np.transpose(found[: len(self.relations)]), np.nan)
            )
        return NormalEquations(gram, residuals) if np.isfinite(gram).all() else None

    def gradient(self, parameters: Parameters, space: ParameterSpace) -> Gradient | None:
        backend = torch_backend(self.device)
        vector, squares = backend.number(space.vector(parameters)).requires_grad_(), []
        for block, series in zip(self.blocks, self._tensors, strict=True):
            nodes, factors = self._weighted(block, parameters)
            weights = vector if self.setup.variants == 1 else vector[space.index[block.points.recording]]
            value_of = block.points.evaluator(backend, series, parameters, weights)
            pairs = zip(nodes, backend.number(factors), strict=True)
            sums = torch.stack([(value_of(node) * factor).square().sum() for node, factor in pairs])
            if sums.requires_grad:
                sums.sum().backward()
            squares.append(sums.detach().cpu().numpy())
        cost, rows = float(np.sum(squares)), sum(len(block.sample_weights) for block in self.blocks)
        gradient = np.zeros(space.size) if vector.grad is None else vector.grad.cpu().numpy()
        means = np.sum(squares, axis=0)[: len(self.relations)] / rows
        misfit = float(np.sqrt(np.mean(means * (self.noise / self.spread) ** 2)))
        slope = Gradient(Step(self.stage, parameters, misfit, {}, self), cost, gradient / max(cost, 1e-300))
        return slope if np.isfinite(cost + gradient.sum()) else None

    def arguments(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return joined(
            [
                parameters.model.arguments(b.series, parameters.for_recording(b.points.recording))
                for b in self.blocks
            ]
        )


def _blocks(setup: Setup, relations: tuple[Node, ...], most_rows: int | None) -> Iterator[_Block]:
    runs, channels = setup.runs, setup.channels
    used = names(*relations, *law_relations(setup))
    keys = tuple(dict.fromkeys(("t", *(name.key for name in used if name.key not in setup.scalars))))
    outputs = [channels.index(name) for name, _ in setup.system.outputs if name in channels]
    stride = -(-sum(len(run.rows) for run in runs) // most_rows) if most_rows else 1
    groups: dict[int, list[tuple[Run, np.ndarray, np.ndarray, np.ndarray]]] = {}
    for run, estimates in zip(runs, setup.estimates, strict=True):
        table = estimates.stack(keys)
        is_sampled = np.isfinite(run.input_values).all(axis=1)
        usable = (
            np.isfinite(table).all(axis=1)
            & (is_sampled | ~is_sampled.any())  # inputs that never share a row are interpolated
            & run.sample_weights.any(axis=1)
        )
        rows = np.flatnonzero(usable)
        rows = rows[_EDGE:-_EDGE] if estimates.differentiated and len(rows) > 20 * _EDGE else rows
        if stride > 1 and len(rows):
            extremes = rows[np.append(table[rows].argmin(axis=0), table[rows].argmax(axis=0))]
            rows = np.union1d(rows[::stride], extremes)
        sample_weights = np.column_stack(
            [np.ones((len(table), len(setup.system.dynamics))), run.sample_weights[:, outputs]]
        )
        for part in np.array_split(rows, -(-len(rows) // _BLOCK_ROWS)) if len(rows) else ():
            group = run.recording if setup.variants > 1 else 0
            groups.setdefault(group, []).append((run, run.times[part], table[part], sample_weights[part]))
    for recording, parts in groups.items():
        batches = np.cumsum([len(part[1]) for part in parts]) // (_BLOCK_ROWS + 1)
        for batch in np.unique(batches):
            sources, times, tables, trusts = zip(
                *(p for p, b in zip(parts, batches, strict=True) if b == batch), strict=True
            )
            series = dict(zip(keys, np.concatenate(tables).T.copy(), strict=True))
            points = Points(recording, tuple(zip(sources, times, strict=True)), setup.time_scale)
            yield _Block(points, series, np.concatenate(trusts))
