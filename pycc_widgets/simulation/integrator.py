"""The Python face of the compiled integrator."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model.backends import NUMPY
from ..model.expression import Call, evaluate
from ..model.model import Model
from . import stepping
from .compiling import Compiled, compile_model
from .signals import Signal
from .tableaux import STAGES


@dataclass(frozen=True, eq=False)
class Experiment:
    """`times` and the `inputs` (in the order of `System.inputs`) count from `origin`, to keep precision."""

    origin: float
    times: np.ndarray
    inputs: tuple[Signal, ...]

    @cached_property
    def packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        width = max((signal.pieces.shape[1] for signal in self.inputs), default=1)
        if len(self.inputs) == 1:
            return self.inputs[0].knots, self.inputs[0].pieces, np.array([0, len(self.inputs[0].knots)])
        pieces = [
            np.pad(signal.pieces, ((0, 0), (0, width - signal.pieces.shape[1]))) for signal in self.inputs
        ]
        knots = [signal.knots for signal in self.inputs]
        extents = np.cumsum([0, *map(len, knots)])
        return np.concatenate([np.zeros(0), *knots]), np.concatenate([np.zeros((0, width)), *pieces]), extents


@dataclass(frozen=True, eq=False)
class Accuracy:
    """`sizes` are those of the variables and highest derivatives.

    A step's error stays within `tolerance` of the state plus `floor` times its size, and `sign` ramps over
    `ramp` times the size.
    """

    sizes: np.ndarray
    tolerance: float
    floor: float = 1.0
    ramp: float = 1e-4


@dataclass(frozen=True, eq=False)
class Perturbations:
    """Extra columns of sensitivities, curve by curve in the order of `grids`.

    They are hat functions on a curve's grid, unless its sites have `tables` (times, functions).
    """

    grids: Mapping[str, Sized]
    times: np.ndarray = field(default_factory=lambda: np.zeros(0))
    tables: Mapping[Call, np.ndarray] = field(default_factory=dict)

    def packed(self, sites: Sequence[Call], first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`Work`'s grids, tables and probes, for columns from `first` on."""
        columns = dict(zip(self.grids, np.cumsum([first, *map(len, self.grids.values())]), strict=False))
        widest = max((table.shape[1] for table in self.tables.values()), default=0)
        grids, tables = [np.zeros(0)], np.zeros((len(self.tables) * len(self.times), widest))
        entries, row = [], 0
        for at, site in enumerate(sites):
            if site.name in self.grids:
                table = self.tables.get(site, np.zeros((0, 0)))
                grid = self.times if table.size else np.asarray(self.grids[site.name], float)
                entries.append((at, sum(map(len, grids)), len(grid), columns[site.name], row, table.shape[1]))
                tables[row : row + len(table), : table.shape[1]] = table
                grids.append(grid)
                row += len(table)
        return np.concatenate(grids), tables, np.array(entries, np.int64).reshape(-1, 6)


@dataclass(frozen=True)
class Trace:
    """`values` (rows, channels) and `jacobian` (rows, channels, columns) stop where the run did.

    `finals` (segments, variables, columns) holds the sensitivities of each segment's last state.
    """

    status: int
    values: np.ndarray
    jacobian: np.ndarray
    finals: np.ndarray
    reached: float
    steps: int


def delays(model: Model, weights: np.ndarray) -> np.ndarray:
    scalars = dict(zip(model.scalars, weights, strict=False))
    inputs = model.system.inputs
    return np.array(
        [evaluate(entry.delay, NUMPY, scalars) if entry.delay else 0.0 for entry in inputs], float
    )


def inputs_along(model: Model, weights: np.ndarray, experiment: Experiment) -> dict[str, np.ndarray]:
    """Each input, delayed as the model says, at the experiment's times."""
    parts = zip(model.system.inputs, experiment.inputs, delays(model, weights), strict=True)
    return {entry.key: signal(experiment.times - delay) for entry, signal, delay in parts}


def known_along(
    model: Model, weights: np.ndarray, experiment: Experiment, path: np.ndarray
) -> dict[str, np.ndarray]:
    """Time, the inputs and the signals of a `path` (times, signals), by name."""
    signals = dict(zip(model.system.signals, path.T, strict=True))
    return {"t": experiment.origin + experiment.times, **signals, **inputs_along(model, weights, experiment)}


def curve_arguments(
    model: Model, weights: np.ndarray, experiment: Experiment, path: np.ndarray
) -> dict[str, np.ndarray]:
    """Where each curve is used along a `path` (times, signals)."""
    return model.arguments(known_along(model, weights, experiment, path), weights)


class Integrator:
    """One model at one set of weights. With `perturbations`, even empty ones, it gives sensitivities."""

    def __init__(
        self,
        model: Model,
        weights: np.ndarray,
        experiment: Experiment,
        accuracy: Accuracy,
        compiled: Compiled | None = None,
        perturbations: Perturbations | None = None,
    ) -> None:
        self._compiled = compiled or compile_model(model, sensitivities=False)
        self._experiment, self._accuracy = experiment, accuracy
        code, system = self._compiled.layout, model.system
        n, stages = code.variables, int(STAGES.max())
        self.columns = (
            0 if perturbations is None else n + model.size + sum(map(len, perturbations.grids.values()))
        )
        grids, tables, entries = (perturbations or Perturbations({})).packed(
            self._compiled.sites, n + model.size
        )
        own = n + model.size + stages * len(entries) if len(entries) else self.columns
        arguments = np.zeros(self._compiled.argument_count)
        at = 1 + n + code.highest + 2 * code.inputs
        settings = np.concatenate([accuracy.ramp * accuracy.sizes, weights])
        arguments[at : at + len(settings)] = settings
        knots, pieces, extents = experiment.packed
        has_inputs = len(extents) == len(system.inputs) + 1 and (extents[1:] > extents[:-1]).all()
        if not (has_inputs and len(knots) == len(pieces) and len(accuracy.sizes) >= n):
            raise ValueError("The experiment does not suit the model.")  # compiled code checks no index
        self._work = stepping.Work(
            arguments=arguments,
            sources=np.array([system.signals.index(key + "'") for key in system.variables]),
            floor=accuracy.floor * accuracy.sizes[:n],
            knots=knots,
            pieces=pieces,
            extents=extents,
            cursors=extents[:-1].copy(),
            delays=delays(model, weights),
            is_shifted=np.array([entry.delay is not None for entry in system.inputs], bool),
            grids=grids,
            tables=tables,
            perturbations=entries,
            results=np.zeros((stages, self._compiled.result_count)),
            inverses=np.zeros((stages, n, 2 * n)),
            rates=np.zeros((stages, n)),
            states=np.zeros((4, n)),
            carried=np.zeros((2, n, self.columns)),
            tangent_rates=np.zeros((stages, n, own)),
            tangents=np.zeros((2, n, own)),
            inputs=np.zeros(code.inputs),
            guesses=np.zeros((2, code.highest)),
            is_current=np.zeros(1, bool),
        )

    def run(
        self,
        segments: np.ndarray,
        starts: np.ndarray,
        channels: Sequence[int],
        budget: int,
        times: np.ndarray | None = None,
        differentiated: int | None = None,
        feedback: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Trace:
        """`segments` (count, 2) holds first and last rows; `channels` index `System.signals`.

        The Jacobian is that of the first `differentiated` channels, by default all.
        `feedback` is an observer's gains (times, variables, the first channels) and targets.
        """
        times = self._experiment.times if times is None else times
        is_inside = ((segments >= 0) & (segments < len(times))).all() and (np.diff(segments) >= 0).all()
        if not is_inside or starts.shape != (len(segments), self._compiled.layout.variables):
            raise ValueError("A segment lies outside the run, or has no start.")
        rows = int(np.sum(segments[:, 1] - segments[:, 0] + 1))
        values, finals = np.empty((rows, len(channels))), np.zeros((*starts.shape, self.columns))
        jacobian = np.empty((rows, len(channels[:differentiated]), self.columns))
        status, filled, reached, left = stepping.integrate(
            self._compiled.layout,
            self._work,
            float(self._experiment.origin),
            np.require(times, float, ["C", "W"]),
            np.require(segments, np.int64, ["C", "W"]),
            np.require(starts, float, ["C", "W"]),
            np.array(channels, np.int64),
            *(
                np.require(part, float, ["C", "W"])
                for part in feedback or (np.zeros((0, 0, 0)), np.zeros((0, 0)))
            ),
            float(self._accuracy.tolerance),
            int(budget),
            values,
            jacobian,
            finals,
        )
        # An output such as 0/0 at the start must not spoil the sums over the rows that measure it.
        jacobian[~np.isfinite(values[:, : jacobian.shape[1]])] = 0.0
        return Trace(status, values[:filled], jacobian[:filled], finals, reached, budget - left)

    def signals(self, times: np.ndarray, states: np.ndarray, channels: Sequence[int]) -> np.ndarray:
        """The channels at given states (rows, variables), without stepping."""
        values = self.run(np.arange(len(times))[:, None].repeat(2, axis=1), states, channels, 0, times).values
        return np.vstack([values, np.full((len(times) - len(values), len(channels)), np.nan)])
