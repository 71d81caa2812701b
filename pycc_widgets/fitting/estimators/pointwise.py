"""Expressions of a model at many points at once, with their exact Jacobians from PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...model.model import Tap
from ...model.syntax.backends import Backend, Value
from ...model.syntax.expression import Call, Node, evaluate
from ...simulation.integrator import delays
from ..lazy_torch import torch
from ..prepare.observations import Run
from ..solvers.autodiff import torch_backend, with_gradients
from ..solvers.parameters import Parameters
from ..solvers.perturbations import Grids, add_perturbation


@dataclass(frozen=True, eq=False)
class Points:
    """Times within runs that share one set of weights. `time_scale` is the system's."""

    recording: int
    sources: tuple[tuple[Run, np.ndarray], ...]
    time_scale: float

    def __len__(self) -> int:
        return sum(len(times) for _, times in self.sources)

    def input(self, at: int, delay: float) -> np.ndarray:
        return np.concatenate([run.experiment.inputs[at](times - delay) for run, times in self.sources])

    def are_known(self, parameters: Parameters) -> np.ndarray:
        """Which points do not depend on the unknown past of a delayed input."""
        lags, known = (
            delays(parameters.model, parameters.for_recording(self.recording)),
            np.ones(len(self), bool),
        )
        for at in np.flatnonzero(lags > 0):
            known &= np.concatenate(
                [(t >= lags[at]) | (not run.experiment.inputs[at].starts_moving) for run, t in self.sources]
            )
        return known

    def evaluator(
        self,
        backend: Backend,
        series: Mapping[str, Value],
        parameters: Parameters,
        weights: Value,
        tap: Tap | None = None,
    ) -> Callable[[Node], Value]:
        """`series` holds all but the delayed inputs."""
        model, shifted, nudge = parameters.model, {}, 0.1 * self.time_scale
        for at, delay in enumerate(delays(model, parameters.for_recording(self.recording))):
            if (entry := model.system.inputs[at]).delay is not None:
                # To first order about its present value, so that the delay has a gradient.
                before, now, after = (backend.number(self.input(at, delay - by)) for by in (-nudge, 0, nudge))
                scalars = dict(zip(model.scalars, weights, strict=False))
                change = evaluate(entry.delay, backend, scalars) - delay
                shifted[entry.key] = now - (after - before) / (2 * nudge) * change
        return model.evaluator(backend, {**series, **shifted}, weights, tap)

    @with_gradients
    def tables(
        self,
        series: Mapping[str, torch.Tensor],
        parameters: Parameters,
        nodes: Sequence[Node],
        grids: Grids,
        moving: Sequence[str] = (),
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each node, (weights + basis + 1, points) with its value last, and its slopes (moving, points).

        Each point has its own copy of the weights, so one backward pass gives a whole Jacobian.
        """
        size, count = parameters.model.size, len(self)
        firsts = dict(zip(grids, np.cumsum([size, *map(len, grids.values())]), strict=False))
        weights = torch.tensor(parameters.for_recording(self.recording))[:, None].expand(size, count)
        signals = {key: series[key].detach().requires_grad_() for key in moving}
        leaves, perturbed = [weights.requires_grad_(), *signals.values()], []

        def tap(site: Call, arguments: list[Value], value: Value) -> Value:
            if site.name not in grids:
                return value
            places = [np.broadcast_to(argument.detach().numpy(), count) for argument in arguments]
            perturbed.append((site.name, np.column_stack(places)))
            leaves.append(torch.zeros(count, dtype=torch.float64, requires_grad=True))
            return value + leaves[-1]

        value_of = self.evaluator(torch_backend(), {**series, **signals}, parameters, weights, tap)
        for node in nodes:
            value, slopes = value_of(node), np.zeros((len(moving), count))
            table = np.zeros((size + sum(map(len, grids.values())) + 1, count))
            table[-1] = value.detach().numpy()
            if value.requires_grad:
                found = torch.autograd.grad(
                    value.expand(count).sum(), leaves, retain_graph=True, allow_unused=True
                )
                for into, slope in zip([table[:size], *slopes], found, strict=False):
                    into[...] = 0 if slope is None else slope.numpy()
                for (name, places), effect in zip(perturbed, found[1 + len(moving) :], strict=True):
                    if effect is not None:
                        add_perturbation(table[firsts[name] :], grids[name], places, effect.numpy())
            yield table, slopes
