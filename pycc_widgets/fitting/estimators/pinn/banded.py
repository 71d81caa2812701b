"""Normal equations in which each residual touches only a few neighbouring weights of a trajectory network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...solvers.problem import NormalEquations


@dataclass(frozen=True, eq=False)
class PenalisedEquations(NormalEquations):
    """Normal equations that are damped by the curvature left after eliminating the trajectory.

    Heavily weighted equations make a weight's own curvature huge, though it moves freely if the trajectory
    follows.
    """

    @cached_property
    def curvature(self) -> np.ndarray:
        return np.abs(np.diag(self.reduced()[0]))[:-1]

    @property
    def node_curvature(self) -> float:
        return 0.0


class BandedSum:
    """The gram, bands and coupling, for `count` nodes of which a residual depends on `reach` in a row."""

    def __init__(self, count: int, reach: int, width: int) -> None:
        self.gram, self.bands = np.zeros((width, width)), np.zeros((reach, count))
        self.coupling = np.zeros((count, width))

    def add(self, first: np.ndarray, local: np.ndarray, tables: np.ndarray, columns: np.ndarray) -> None:
        """`local` (points, residuals, reach) are the slopes by the nodes from `first` (points,) on, rising.

        `tables` (residuals, columns, points) are the slopes by the other weights, then the residuals.
        """
        (points, residuals, reach), low = local.shape, first[0]
        span, flat = first[-1] + reach - low, tables.transpose(2, 0, 1).reshape(points * residuals, -1)
        used = np.flatnonzero(flat.any(axis=0))
        flat, columns = flat[:, used], columns[used]
        self.gram[np.ix_(columns, columns)] += flat.T @ flat
        nodes = np.repeat(first - low, residuals)[:, None] + np.arange(reach)
        rows = np.arange(len(flat) + 1) * reach
        jacobian = sparse.csc_array((local.ravel(), nodes.ravel(), rows), shape=(span, len(flat)))
        self.coupling[low : low + span, columns] += jacobian @ flat
        starts, at = np.unique(first, return_index=True)
        products = np.add.reduceat(local.transpose(0, 2, 1) @ local, at)
        for node in range(reach):
            self.bands[: reach - node, starts + node] += products[:, node:, node].T
