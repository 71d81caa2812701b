"""Where a run's network is evaluated: at its samples, at collocation points, and at its start."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...lazy_torch import torch
from ...prepare.observations import Run
from ...prepare.setup import Setup
from .networks import Activations, LocalNetwork, Network, network_over, respond

# Products of slopes are held for this many numbers at a time.
_ROOM = 4_000_000
# A large curve's layers are held for every row too.
_BATCH_ROWS = (100, 5000)
_POINTS_PER_INTERVAL = 2


@dataclass(frozen=True, eq=False)
class Batch:
    """Some `rows` of a list of points, their times, and a local network's activations there."""

    rows: slice
    times: np.ndarray
    active: Activations | None


@dataclass(frozen=True, eq=False)
class Layout:
    """The network gives `(state - level) / spread` for each of `states`, a name and an order.

    A collocation point at `points[i]` stands for `shares[i]` squared of the samples at `times`.
    """

    network: Network
    states: tuple[tuple[str, int], ...]
    levels: np.ndarray
    spreads: np.ndarray
    times: np.ndarray
    points: np.ndarray
    shares: np.ndarray

    @classmethod
    def over(
        cls,
        setup: Setup,
        run: Run,
        layers: tuple[int, ...] | None,
        collocation: int | None,
        fineness: float = 1.0,
    ) -> Layout:
        """Gauss points in each stretch between the network's edges. Few points make for few stretches."""
        network, system = network_over(setup, run, layers, fineness), setup.system
        if collocation and collocation < len(network.edges) - 1 and len(layers or ()) != 1:
            fewer = LocalNetwork.over(setup, run, collocation // _POINTS_PER_INTERVAL + 6)
            network = fewer if isinstance(network, LocalNetwork) else replace(network, edges=fewer.edges)
        widths = np.diff(network.edges)[:, None]
        each = max(round(collocation / len(widths)), 1) if collocation else _POINTS_PER_INTERVAL
        if isinstance(network, LocalNetwork):  # a jump's extra units need points too
            each = max(each, -(-(network.units - network.degree) // len(widths)))
        repeats = -(-each // 8)
        places, weights = np.polynomial.legendre.leggauss(round(each / repeats))
        places = ((places + 1) / 2 + np.arange(repeats)[:, None]).ravel() / repeats
        shares = (widths * np.tile(weights, repeats)).ravel()
        at = [system.variables.index(name) for name, _ in system.states]
        points = (network.edges[:-1, None] + widths * places).ravel()
        shares = np.sqrt(shares * len(run.rows) / shares.sum())
        scaling = setup.state_levels[at], setup.state_spreads[at]
        return cls(network, system.states, *scaling, run.times, points, shares)

    @cached_property
    def _order(self) -> int:
        return max(order for _, order in self.states)

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        return [(at, k) for at, (_, order) in enumerate(self.states) for k in range(order + 1)]

    @cached_property
    def keys(self) -> list[str]:
        return [self.states[at][0] + "'" * order for at, order in self._places]

    @property
    def reach(self) -> int:
        """How many weights of a local network act at one time."""
        return (self._order + 5) * len(self.states)

    def _batches(self, times: np.ndarray) -> list[Batch]:
        network = self.network
        each = self.reach**2 if isinstance(network, LocalNetwork) else (self._order + 1) * sum(network.layers)
        length = int(np.clip(_ROOM // each, *_BATCH_ROWS))
        return [
            Batch(
                rows,
                times[rows],
                network.activations(times[rows], self._order) if isinstance(network, LocalNetwork) else None,
            )
            for rows in (slice(first, first + length) for first in range(0, len(times), length))
        ]

    @cached_property
    def samples(self) -> list[Batch]:
        return self._batches(self.times)

    @cached_property
    def collocation(self) -> list[Batch]:
        return self._batches(self.points)

    @cached_property
    def start(self) -> Batch:
        return self._batches(self.times[:1])[0]

    def signals(self, weights: torch.Tensor, batch: Batch) -> dict[str, torch.Tensor]:
        if batch.active is None:
            assert not isinstance(self.network, LocalNetwork)
            found = self.network(weights, batch.times, self._order)
        else:
            found = respond(weights.reshape(-1, len(self.states)), batch.active)
        return {
            key: found[order, :, at] * self.spreads[at] + (0 if order else self.levels[at])
            for key, (at, order) in zip(self.keys, self._places, strict=True)
        }

    def chained(self, slopes: np.ndarray, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """From slopes by the signals (residuals, keys, points) to those by the weights that act there.

        Returns each point's first such weight, and the slopes (points, residuals, reach).
        """
        assert batch.active is not None
        values = batch.active.values
        by_order = np.zeros((values.shape[1], len(slopes), len(values), len(self.states)))
        for key, (at, order) in enumerate(self._places):
            by_order[:, :, order, at] = self.spreads[at] * slopes[:, key].T
        local = values.transpose(1, 2, 0)[:, None] @ by_order
        return batch.active.first * len(self.states), local.reshape(*local.shape[:2], -1)

    def initial_weights(self, states: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Weights that roughly follow `states` (times, states)."""
        return self.network.initial_weights(self.times, (states - self.levels) / self.spreads, random)
