"""Networks that stand for a run's trajectory: time in, every state out, scaled to order one.

A network's weights lie flat in `Parameters.nodes`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.interpolate import BSpline

from ...lazy_torch import torch
from ...prepare.observations import Run
from ...prepare.setup import Setup

# Four units to 1/ω are 25 a cycle. Up to the usual number, there is also nearly one for each sample.
_UNITS_PER_TIME_SCALE, _FEWEST_UNITS, _USUAL_UNITS = 4, 30, 800
# Each jump of an input adds several units, so more than these get no knots of their own.
_MOST_JUMPS = 500


@dataclass(frozen=True, eq=False)
class Activations:
    """At each time the units from `first` on are active; `values` is (orders, times, active units)."""

    first: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalNetwork:
    """One hidden layer of bell-shaped B-spline units, with weights (units, states).

    Each unit acts over a short time, so the Jacobian is banded, and many cycles cost no more each than one.
    """

    knots: np.ndarray
    degree: int
    states: int

    @classmethod
    def over(cls, setup: Setup, run: Run, units: int | None, fineness: float = 1.0) -> LocalNetwork:
        """Knots for a run. They repeat where an input jumps, so that the highest derivatives may too."""
        orders, (begin, end) = [order for _, order in setup.system.states], run.times[[0, -1]]
        degree = max(orders) + 4
        wanted = max(
            _UNITS_PER_TIME_SCALE * (end - begin) / setup.time_scale, min(len(run.rows) / 1.3, _USUAL_UNITS)
        )
        count = (
            max(units - degree, 1)
            if units
            else int(fineness * np.clip(wanted, _FEWEST_UNITS, 8 * len(run.rows)))
        )
        # Half of the edges follow the samples, which crowd where the motion is fast.
        times = np.unique(run.times)
        progress = (times - begin) / (end - begin) + np.linspace(0, 1, len(times))
        edges = np.interp(np.linspace(0, 2, count + 1), progress, times)
        inputs = zip(setup.system.inputs, run.experiment.inputs, strict=True)
        jumps = np.unique(np.concatenate([[], *(s.jumps for entry, s in inputs if entry.delay is None)]))
        jumps = jumps[(jumps > begin) & (jumps < end)] if len(jumps) <= _MOST_JUMPS else jumps[:0]
        walls = np.concatenate([[-np.inf], jumps, [np.inf]])
        after = np.searchsorted(walls, edges[1:-1])
        apart = np.minimum(walls[after] - edges[1:-1], edges[1:-1] - walls[after - 1])
        inner = np.unique(edges[1:-1][apart > 0.3 * np.diff(edges)[1:]])
        inner = np.sort(np.append(inner, np.repeat(jumps, degree + 1 - min(orders))))
        return cls(np.concatenate([[begin] * (degree + 1), inner, [end] * (degree + 1)]), degree, len(orders))

    @property
    def units(self) -> int:
        return len(self.knots) - self.degree - 1

    @property
    def size(self) -> int:
        return self.units * self.states

    @cached_property
    def edges(self) -> np.ndarray:
        return np.unique(self.knots)

    def activations(self, times: np.ndarray, order: int) -> Activations:
        """The active units and their derivatives up to `order`.

        Units that are a multiple of their width apart never overlap, so one spline evaluates them all.
        """
        width = self.degree + 1
        first = np.clip(np.searchsorted(self.knots, times, side="right") - width, 0, self.units - width)
        splines = BSpline(self.knots, np.eye(width)[np.arange(self.units) % width], self.degree)
        which = (first[:, None] + np.arange(width)) % width
        values = [np.take_along_axis(splines(times, nu), which, axis=1) for nu in range(order + 1)]
        return Activations(first, np.array(values))

    def initial_weights(
        self, times: np.ndarray, states: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Weights that roughly follow `states` (times, states)."""
        centres = np.convolve(self.knots[1:-1], np.ones(self.degree) / self.degree, "valid")
        return np.column_stack([np.interp(centres, times, state) for state in states.T]).ravel()


def respond(weights: torch.Tensor, active: Activations) -> torch.Tensor:
    """(orders, times, states), for weights (units, states)."""
    units = torch.from_numpy(active.first[:, None] + np.arange(active.values.shape[2])).to(weights.device)
    return torch.einsum("otu,tus->ots", torch.from_numpy(active.values).to(weights.device), weights[units])


@dataclass(frozen=True, eq=False)
class DeepNetwork:
    """Layers of tanh units. `edges` cut the run into the stretches that collocation points fill."""

    layers: tuple[int, ...]
    states: int
    edges: np.ndarray
    time_scale: float

    @cached_property
    def _matrices(self) -> list[tuple[int, int]]:
        return [(inputs + 1, outputs) for inputs, outputs in pairwise((1, *self.layers, self.states))]

    @property
    def size(self) -> int:
        return sum(map(math.prod, self._matrices))

    def _layers(self, weights: torch.Tensor, times: np.ndarray, order: int) -> Iterator[torch.Tensor]:
        """Each layer's Taylor coefficients in time, (orders, times, units), before its tanh."""
        scale, series, at = 2 / np.ptp(self.edges), np.zeros((order + 1, len(times), 1)), 0
        series[0, :, 0], series[1:2] = scale * (times - self.edges[[0, -1]].mean()), scale
        values = torch.from_numpy(series).to(weights.device)
        for shape in self._matrices:
            values = _tanh(values) if at else values
            matrix = weights[at : (at := at + math.prod(shape))].reshape(shape)
            values = values @ matrix[:-1]
            values[0] += matrix[-1]
            yield values

    def __call__(self, weights: torch.Tensor, times: np.ndarray, order: int) -> torch.Tensor:
        """(orders, times, states)"""
        *_, series = self._layers(weights, times, order)
        return torch.stack([math.factorial(k) * term for k, term in enumerate(series)])

    def initial_weights(
        self, times: np.ndarray, states: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """First units as steep as the motion is fast, spread over the run; the last layer by regression."""
        matrices = [random.normal(size=shape) / np.sqrt(shape[0]) for shape in self._matrices]
        slope = max(np.ptp(self.edges) / self.time_scale / 3, 1.0) * random.uniform(0.5, 1.5, self.layers[0])
        matrices[0][:] = slope, slope * np.linspace(-1, 1, self.layers[0])
        weights = np.concatenate([matrix.ravel() for matrix in matrices])
        hidden = np.tanh(list(self._layers(torch.from_numpy(weights), times, 0))[-2][0].numpy())
        last = np.linalg.lstsq(np.column_stack([hidden, np.ones(len(times))]), states, rcond=1e-4)[0]
        return np.append(weights[: -last.size], last)


def _tanh(series: torch.Tensor) -> torch.Tensor:
    """The Taylor coefficients of y = tanh(z) from those of z, by y' = (1 - y²) z'."""
    inner, outer, slopes = list(series), [torch.tanh(series[0])], []
    for k in range(1, len(inner)):
        slopes.append(float(k == 1) - sum(outer[j] * outer[k - 1 - j] for j in range(k)))
        outer.append(torch.stack([j / k * inner[j] * slopes[k - j] for j in range(1, k + 1)]).sum(0))
    return torch.stack(outer)


Network = LocalNetwork | DeepNetwork


def network_over(setup: Setup, run: Run, layers: tuple[int, ...] | None, fineness: float) -> Network:
    if layers is None or len(layers) == 1:
        return LocalNetwork.over(setup, run, layers[0] if layers else None, fineness)
    return DeepNetwork(
        layers, len(setup.system.states), LocalNetwork.over(setup, run, None).edges, setup.time_scale
    )
