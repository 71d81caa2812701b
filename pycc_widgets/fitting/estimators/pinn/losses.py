"""The three losses of the physics-informed fit, and their normal equations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ....model.syntax.backends import NUMPY
from ....model.syntax.expression import Name, Node
from ...lazy_torch import torch
from ...prepare.observations import Run
from ...solvers.autodiff import torch_backend
from ...solvers.parameters import Parameters
from ...solvers.perturbations import Grids
from ...solvers.problem import Gradient, MotionProblem, NormalEquations, Step
from ...solvers.space import ParameterSpace
from ..equation_error import equation_errors, law_relations
from ..pointwise import Points
from .banded import BandedSum, PenalisedEquations
from .collocation import Batch, Layout

# A stated start weighs like this many samples, squared.
_STATED = 300.0
PARTS = ("data", "equations", "start")


@dataclass(frozen=True, eq=False)
class _Loss:
    """The sum of squares of `factors * (nodes - targets)`, both (nodes, points), over one sheet."""

    part: str
    run: int
    batch: Batch
    nodes: tuple[Node, ...]
    factors: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True, eq=False)
class PinnProblem(MotionProblem):
    """`layouts[i]` holds the network and the points of `runs[i]`.

    `horizon` weighs the equations: a residual that would move a state by its noise within this many paces
    costs as much as that noise. `start_weight` multiplies the first sample's weight and the stated starts'.
    `sizes` (dynamics,) is how large a residual moves its state by its spread in one pace.
    The networks have `fineness` times their usual number of units.
    """

    method, stage = "pinn", "physics-informed fit"
    can_whiten = False
    layouts: tuple[Layout, ...]
    sizes: np.ndarray
    horizon: float
    start_weight: float = 1.0
    fineness: float = 1.0
    device: str = "cpu"

    @property
    def trains_nodes(self) -> bool:
        return True

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.cumsum([0, *(layout.network.size for layout in self.layouts)])

    @cached_property
    def _shares(self) -> np.ndarray:
        """Each state's noise as a share of its spread."""
        measured = dict(zip(self.setup.channels, self.noise / self.spread, strict=True))
        return np.array([measured.get(name, self.noise_share) for name, _ in self.setup.system.states])

    @cached_property
    def equation_weights(self) -> np.ndarray:
        return self.horizon / (self.sizes * self._shares)

    def _nodes_of(self, keys: Sequence[str]) -> tuple[Node, ...]:
        outputs = dict(self.setup.system.outputs)
        return tuple(outputs.get(key) or Name.of(key) for key in keys)

    @cached_property
    def _equations(self) -> tuple[Node, ...]:
        return (*equation_errors(self.setup, self.setup.system), *law_relations(self.setup))

    def _losses(self, parameters: Parameters) -> Iterator[tuple[_Loss, Points]]:
        setup, starts = self.setup, self.setup.assumed.starts
        equations = self._equations
        weights = np.append(self.equation_weights, self.law_weights)[:, None]
        spreads = dict(zip(setup.system.variables, setup.state_spreads, strict=True))
        for at, (run, layout) in enumerate(zip(self.runs, self.layouts, strict=True)):
            sample_weights, losses = (run.sample_weights / self.noise).T, []
            sample_weights[:, 0] *= self.start_weight
            for batch in layout.samples:
                targets = np.nan_to_num(run.measured[batch.rows].T)
                nodes = self._nodes_of(setup.channels)
                losses.append(_Loss("data", at, batch, nodes, sample_weights[:, batch.rows], targets))
            for batch in layout.collocation:
                known = self._points(run, batch).are_known(parameters)
                factors = weights * known * layout.shares[batch.rows]
                losses.append(_Loss("equations", at, batch, equations, factors, 0 * factors))
            if starts and run.has_stated_start:
                factors = [[_STATED * self.start_weight / self.noise_share / spreads[key]] for key in starts]
                stated = self._nodes_of(list(starts)), np.array(factors), np.c_[list(starts.values())]
                losses.append(_Loss("start", at, layout.start, *stated))
            yield from ((loss, self._points(run, loss.batch)) for loss in losses)

    def _points(self, run: Run, batch: Batch) -> Points:
        return Points(run.recording, ((run, batch.times),), self.setup.time_scale)

    def _series(self, nodes: torch.Tensor, at: int, batch: Batch) -> dict[str, torch.Tensor]:
        """Time, the inputs, and every derivative of every state, at a sheet's points."""
        system, experiment = self.setup.system, self.runs[at].experiment
        known = {"t": experiment.origin + batch.times}
        known |= {e.key: s(batch.times) for e, s in zip(system.inputs, experiment.inputs, strict=True)}
        found = self.layouts[at].signals(nodes[self._firsts[at] : self._firsts[at + 1]], batch)
        return {key: torch.from_numpy(values).to(nodes.device) for key, values in known.items()} | found

    def _parts(self, squares: dict[str, float], residuals: Sequence[np.ndarray]) -> dict[str, float]:
        """Each loss as a root-mean-square share of its signals' size."""
        rows, shares = sum(len(run.rows) for run in self.runs), self.noise / self.spread
        every, first = np.concatenate(residuals) * shares, np.array([r[0] for r in residuals]) * shares
        data, start = (np.nansum(r**2) / max(np.isfinite(r).sum(), 1) for r in (every, first))
        stated = squares["start"] * (self.noise_share / _STATED) ** 2
        equations = squares["equations"] * (self.noise_share / self.horizon) ** 2 / (rows * len(self.sizes))
        means = data, equations, (stated or start) / self.start_weight**2
        return dict(zip(PARTS, np.sqrt(means).tolist(), strict=True))

    def _linearise(
        self, parameters: Parameters, space: ParameterSpace, grids: Grids
    ) -> NormalEquations | None:
        nodes = torch.from_numpy(parameters.nodes.ravel())
        keys, width = self.layouts[0].keys, space.size + sum(map(len, grids.values())) + 1
        total, squares = BandedSum(len(nodes), self.layouts[0].reach, width), dict.fromkeys(PARTS, 0.0)
        residuals = [np.full(run.measured.shape, np.nan) for run in self.runs]
        for loss, points in self._losses(parameters):
            series = self._series(nodes, loss.run, loss.batch)
            tables, slopes = map(
                np.array, zip(*points.tables(series, parameters, loss.nodes, grids, keys), strict=True)
            )
            with np.errstate(all="ignore"):
                tables[:, -1] -= loss.targets
                tables *= loss.factors[:, None]
                first, local = self.layouts[loss.run].chained(slopes * loss.factors[:, None], loss.batch)
                total.add(
                    self._firsts[loss.run] + first, local, tables, space.columns(points.recording, width)
                )
                squares[loss.part] += float(np.sum(tables[:, -1] ** 2))
            if loss.part == "data":
                residuals[loss.run][loss.batch.rows] = np.where(loss.factors > 0, tables[:, -1], np.nan).T
        if not (np.isfinite(total.gram).all() and np.isfinite(total.bands).all()):
            return None
        parts = self._parts(squares, residuals)
        return PenalisedEquations(
            total.gram, residuals, total.bands, total.coupling, np.ones(len(nodes)), parts=parts
        )

    def _gradient(self, parameters: Parameters, space: ParameterSpace) -> Gradient | None:
        backend, squares = torch_backend(self.device), dict.fromkeys(PARTS, 0.0)
        point = backend.number(np.append(space.vector(parameters), parameters.nodes)).requires_grad_()
        residuals = [np.full(run.measured.shape, np.nan) for run in self.runs]
        for loss, points in self._losses(parameters):
            weights = point[space.columns(points.recording, 0)]
            series = self._series(point[space.size :], loss.run, loss.batch)
            value_of = points.evaluator(backend, series, parameters, weights)
            values = torch.stack([value_of(node).expand(len(points)) for node in loss.nodes])
            misses = (values - backend.number(loss.targets)) * backend.number(loss.factors)
            (cost := misses.square().sum()).backward()
            squares[loss.part] += cost.item()
            if loss.part == "data":
                found = np.where(loss.factors > 0, misses.detach().cpu().numpy(), np.nan)
                residuals[loss.run][loss.batch.rows] = found.T
        assert point.grad is not None
        total, parts = sum(squares.values()), self._parts(squares, residuals)
        gradient = point.grad.cpu().numpy() / max(total, 1e-300)
        step = Step(self.stage, parameters, parts["data"], parts, self)
        return Gradient(step, total, gradient) if np.isfinite(total + gradient.sum()) else None

    def paths(self, parameters: Parameters) -> list[np.ndarray]:
        nodes, signals, paths = torch.from_numpy(parameters.nodes.ravel()), self.setup.system.signals, []
        for at, (run, layout) in enumerate(zip(self.runs, self.layouts, strict=True)):
            parts = []
            for batch in layout.samples:
                series = {key: values.numpy() for key, values in self._series(nodes, at, batch).items()}
                value_of = self._points(run, batch).evaluator(
                    NUMPY, series, parameters, parameters.for_recording(run.recording)
                )
                with np.errstate(all="ignore"):
                    parts.append(
                        np.column_stack([value_of(n) + 0 * batch.times for n in self._nodes_of(signals)])
                    )
            paths.append(np.concatenate(parts))
        return paths

    def weighs_like(self, other: Self) -> bool:
        return super().weighs_like(other) and self.horizon == other.horizon
