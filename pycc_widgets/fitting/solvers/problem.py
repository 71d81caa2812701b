"""What an estimator hands to the optimisers: residuals, and their normal equations."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self, TypeVar

import numpy as np
from scipy.linalg import solveh_banded

from ...model.model import joined
from ...simulation.integrator import curve_arguments
from ..noise.autoregression import autocovariance
from ..prepare.observations import Run
from ..prepare.setup import Setup
from .parameters import Parameters
from .perturbations import Grids
from .space import ParameterSpace


@dataclass(frozen=True, eq=False)
class Step:
    """`misfit` is the residual's size as a share of the signal's; it is comparable only within a `stage`.

    `parts` holds each component of the loss in the same way, where there are several.
    """

    stage: str
    parameters: Parameters
    misfit: float
    parts: Mapping[str, float] = field(default_factory=dict)
    problem: "Problem | None" = None

    def bare(self) -> "Step":
        """Without what grows with the data."""
        return replace(
            self, parameters=Parameters(self.parameters.model, self.parameters.weights), problem=None
        )


Result = TypeVar("Result")
Steps = Generator[Step, None, Result]


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """`gram` is [J r]ᵀ[J r], J's columns being the space's vector and then any probe grids' hat functions.

    Segment starts touch only their neighbours, so their block is kept apart, as lower `bands`, with their
    `coupling` to the same columns. `residuals` holds (rows, channels) a run, in units of the noise,
    with NaN for unused samples. `parts` are the loss's components, each as a share of its signals' size.
    """

    gram: np.ndarray
    residuals: list[np.ndarray]
    bands: np.ndarray | None = None
    coupling: np.ndarray | None = None
    node_scales: np.ndarray | None = None
    is_whitened: bool = False
    parts: Mapping[str, float] = field(default_factory=dict)

    @property
    def cost(self) -> float:
        return float(self.gram[-1, -1])

    @property
    def curvature(self) -> np.ndarray:
        """The curvature along each weight, by which its steps are damped."""
        return np.diag(self.gram)[:-1]

    @property
    def node_curvature(self) -> np.ndarray | float:
        assert self.bands is not None
        return self.bands[0]

    def reduced(self, damping: float = 1e-12) -> tuple[np.ndarray, np.ndarray]:
        """The gram with the starts solved for, and the matrix that turns [step, 1] into their step."""
        if self.bands is None or self.coupling is None or self.node_scales is None:
            return self.gram, np.zeros((0, len(self.gram)))
        bands = self.bands.copy()
        reluctance = self.node_curvature + MIN_CURVATURE * self.cost / self.node_scales**2
        bands[0] += damping * reluctance + 1e-13 * bands[0]
        solved = solveh_banded(bands[: bands.shape[1]], self.coupling, lower=True, check_finite=False)
        return self.gram - self.coupling.T @ solved, -solved

    @cached_property
    def stacked(self) -> np.ndarray:
        return np.concatenate(self.residuals)

    @cached_property
    def count(self) -> int:
        return int(np.isfinite(self.stacked).sum())

    @cached_property
    def correlation(self) -> float:
        """Between neighbouring residuals."""
        every = np.nan_to_num(self.stacked)
        return float(np.sum(every[1:] * every[:-1]) / max(np.sum(every**2), 1e-300))

    @cached_property
    def effective_count(self) -> float:
        """How many independent samples the residuals are worth.

        Correlated residuals are misfit, not noise: more of them neither hides nor proves a small effect.
        """
        covariances = autocovariance(self.stacked)
        # Correlations count for as long as they stay clear of chance.
        lasting = np.argmax(np.append(covariances[1:] < 1.5 * covariances[0] / np.sqrt(self.count), True))
        worth = self.count / (1 + 2 * covariances[1 : 1 + lasting].sum() / max(covariances[0], 1e-300))
        worth = min(worth, 3000) if self.correlation > 0.2 else worth
        return float(max(min(self.count, 400 if self.is_whitened else 100), worth))


# Moving a weight by its natural scale is damped at least as if it cost this many times the present cost.
MIN_CURVATURE = 30.0


@dataclass(frozen=True, eq=False)
class Problem:
    """`spread` is the size of what each channel explains, and `noise` what its residuals are divided by.

    A conserved quantity that drifts by some share of its size weighs like a misfit `strictness` times that.
    """

    method: ClassVar[str]
    stage: ClassVar[str]
    setup: Setup
    spread: np.ndarray
    noise: np.ndarray
    strictness: float = field(default=1.0, kw_only=True)

    @property
    def noise_share(self) -> float:
        return float(np.exp(np.mean(np.log(self.noise / self.spread))))

    @property
    def law_weights(self) -> np.ndarray:
        return self.strictness / (self.noise_share * self.setup.law_sizes)

    @property
    def trains_nodes(self) -> bool:
        """Whether `gradient` goes on with the state's nodes, for a first-order optimiser to move them too."""
        return False

    def trajectories(self, parameters: Parameters) -> list[tuple[Run, np.ndarray]]:
        """Each run, with the estimate of every signal along it, (rows, signals)."""
        pairs = zip(self.setup.runs, self.setup.estimates, strict=True)
        return [(run, estimates.stack(self.setup.system.signals)) for run, estimates in pairs]

    def linearise(
        self, parameters: Parameters, space: ParameterSpace, grids: Grids | None = None
    ) -> NormalEquations | None:
        """None if the model cannot be evaluated at this state."""
        raise NotImplementedError

    def gradient(self, parameters: Parameters, space: ParameterSpace) -> "Gradient | None":
        """Its state has better segment starts."""
        normal = self.linearise(parameters, space)
        if normal is None:
            return None
        gram, to_nodes = normal.reduced(1e-4)
        nodes = parameters.nodes + to_nodes[:, -1].reshape(parameters.nodes.shape)
        step = Step(self.stage, replace(parameters, nodes=nodes), self.misfit(normal), normal.parts, self)
        return Gradient(step, step.misfit**2, 2 * gram[:-1, -1] / max(gram[-1, -1], 1e-300))

    def arguments(self, parameters: Parameters) -> dict[str, np.ndarray]:
        """The (samples, arguments) at which each curve is used."""
        raise NotImplementedError

    def scatter(self, normal: NormalEquations) -> np.ndarray:
        """Each channel's root-mean-square residual."""
        counts = np.maximum(np.isfinite(normal.stacked).sum(axis=0), 1)
        return self.noise * np.sqrt(np.nansum(normal.stacked**2, axis=0) / counts)

    def misfit(self, normal: NormalEquations) -> float:
        return float(np.sqrt(np.mean((self.scatter(normal) / self.spread) ** 2)))

    def weighs_like(self, other: Self) -> bool:
        return bool(np.ptp(changes := np.log(self.noise / other.noise)) < 0.2 and abs(changes[0]) < 1)

    def reweighted(self, normal: NormalEquations) -> Self:
        """With each channel weighted by its own scatter, within reason of the others'."""
        shares = self.scatter(normal) / self.spread
        return replace(self, noise=self.spread * np.maximum(shares, max(1e-3 * shares.max(), 1e-10)))


@dataclass(frozen=True, eq=False)
class MotionProblem(Problem):
    """One that compares a motion of its own with the samples of `runs`."""

    runs: tuple[Run, ...]

    def paths(self, parameters: Parameters) -> list[np.ndarray]:
        """Every signal along each run, (rows, signals)."""
        raise NotImplementedError

    def trajectories(self, parameters: Parameters) -> list[tuple[Run, np.ndarray]]:
        return list(zip(self.runs, self.paths(parameters), strict=True))

    def arguments(self, parameters: Parameters) -> dict[str, np.ndarray]:
        return joined(
            [
                curve_arguments(
                    parameters.model, parameters.for_recording(run.recording), run.experiment, path
                )
                for run, path in self.trajectories(parameters)
            ]
        )


@dataclass(frozen=True, eq=False)
class Gradient:
    """`gradient` is that of the logarithm of `cost`."""

    step: Step
    cost: float
    gradient: np.ndarray


@dataclass(frozen=True, eq=False)
class Solution:
    problem: Problem
    parameters: Parameters
    space: ParameterSpace
    normal: NormalEquations
    converged: bool = False

    @cached_property
    def equalities(self) -> np.ndarray:
        return self.space.conditions.equalities(self.space.vector(self.parameters))

    @property
    def misfit(self) -> float:
        """What is left to explain. A trajectory network can follow the data and still miss the equations."""
        return max(self.problem.misfit(self.normal), self.normal.parts.get("equations", 0.0))

    @property
    def step(self) -> Step:
        problem = self.problem
        return Step(problem.stage, self.parameters, problem.misfit(self.normal), self.normal.parts, problem)


def motion_of(solution: Solution) -> MotionProblem:
    assert isinstance(solution.problem, MotionProblem)
    return solution.problem


def solution_at(
    problem: Problem, parameters: Parameters, space: ParameterSpace | None = None
) -> Solution | None:
    """The state made to meet its hypotheses, and evaluated; None if either fails."""
    space = space or ParameterSpace(problem.setup, parameters.model)
    admitted = space.admit(parameters)
    normal = None if admitted is None else problem.linearise(admitted, space)
    return None if admitted is None or normal is None else Solution(problem, admitted, space, normal)
