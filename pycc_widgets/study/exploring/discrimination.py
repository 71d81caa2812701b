"""How far apart two fits' predictions of an experiment are, and how much of that a refit could not close."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...errors import PyccError
from ...fitting import Fit
from ...formulas.surrogate.quadratic import RESOLUTION
from ...simulation.compiling import compile_model
from ...simulation.integrator import Accuracy, Experiment, Integrator, Perturbations
from ...simulation.signals import Signal
from ...simulation.stepping import OK
from ...verdicts import Stopped, assess
from ..simulating.experiments import signal_of

# Past this growth of a nudge to the start, predictions differ by chaos and not by their models.
_HORIZON = 100.0


@dataclass(frozen=True)
class Gap:
    """How far two predictions differ over the first `rows` times; see `Proposal`."""

    separation: float
    difference: float
    rows: int


class _Rival:
    """One fit's predictions, with their sensitivities to its start and weights.

    `_covariance_root` (variables + weights, any) times its transpose is their covariance.
    """

    def __init__(self, fit: Fit, channels: list[str], stop: threading.Event) -> None:
        assessment = assess(fit)
        self.fit, errors = assessment.direct(stop), assessment.errors(stop)
        setup, model = self.fit.setup, self.fit.parameters.model
        self._channels = [setup.system.signals.index(key) for key in channels]
        self._compiled, self._starts = compile_model(model, sensitivities=True), len(setup.system.variables)
        posterior = errors.posterior if errors else None
        weights = (
            posterior.factor[posterior.functionals.space.index].mean(axis=0)
            if posterior
            else np.zeros((model.size, 0))
        )
        self._covariance_root = np.zeros((self._starts + model.size, self._starts + weights.shape[1]))
        self._covariance_root[: self._starts, : self._starts] = np.diag(setup.state_spreads)
        self._covariance_root[self._starts :, self._starts :] = weights
        spreads = dict(zip(setup.channels, setup.channel_spreads, strict=True))
        self.spread = np.array([spreads[key] for key in channels])
        scatter = [self.fit.noise.get(key, self.fit.misfit * spreads[key]) for key in channels]
        self.noise = np.maximum(scatter, RESOLUTION * self.spread)

    def predict(
        self, times: np.ndarray, initial: Mapping[str, float], signals: Mapping[str, Signal]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The channels (rows, channels) and a refit's moves (rows, channels, any), up to the horizon."""
        setup, state = self.fit.setup, self.fit.parameters
        run = Experiment(0.0, times, tuple(signals[entry.name] for entry in setup.system.inputs))
        accuracy, weights = Accuracy(setup.state_sizes, 1e-6), state.weights.mean(axis=0)
        integrator = Integrator(state.model, weights, run, accuracy, self._compiled, Perturbations({}))
        start = np.array([[initial[key] for key in setup.system.variables]])
        steps = int(50 * len(times) + 500 * times[-1] / setup.time_scale)
        trace = integrator.run(np.array([[0, len(times) - 1]]), start, self._channels, steps)
        if trace.status != OK or not (np.isfinite(trace.values).all() and np.isfinite(trace.jacobian).all()):
            return None
        moves = trace.jacobian @ self._covariance_root
        growth = np.abs(moves[:, :, : self._starts] / self.spread[:, None]).max(axis=(1, 2), initial=0)
        rows = max(int(np.argmax(np.append(growth > _HORIZON, True))), len(times) // 20, 2)
        return trace.values[:rows], moves[:rows]


class Discrimination:
    """The power of an experiment to discriminate between two fits."""

    def __init__(self, first: Fit, second: Fit, stop: threading.Event) -> None:
        measured = second.setup.channels
        channels = [key for key in first.setup.channels if key in measured]
        if not channels:
            raise PyccError("These trials predict no measured signal in common. Choose two that do.")
        try:
            self._rivals = [_Rival(fit, channels, stop) for fit in (first, second)]
        except Stopped:
            raise PyccError("The search for an experiment was stopped before it had one.") from None
        closer = min(self._rivals, key=lambda rival: np.sum(rival.noise / rival.spread))
        normal = closer.fit.solution.normal if closer.fit.solution else None
        self._noise = closer.noise
        self._effective_share = normal.effective_count / normal.count if normal else 1.0

    def gap(
        self, times: np.ndarray, initial: Mapping[str, float], inputs: Mapping[str, str], density: float
    ) -> Gap | None:
        """The difference between the two predictions of an experiment.

        `density` is the count of samples for each of the times. None if either diverges.
        """
        signals = {name: signal_of(name, formula, times) for name, formula in inputs.items()}
        one, other = (rival.predict(times, initial, signals) for rival in self._rivals)
        if one is None or other is None:
            return None
        rows, weight = min(len(one[0]), len(other[0])), (density * self._effective_share) ** 0.5
        apart = ((one[0][:rows] - other[0][:rows]) / self._noise).ravel()
        # Either may be the wrong one. If one can imitate the other, a run can only refute the other.
        left = max(
            _unexplained(
                weight * apart, weight * (moves[:rows] / self._noise[:, None]).reshape(len(apart), -1)
            )
            for _, moves in (one, other)
        )
        return Gap(left, float(np.sqrt(np.mean(apart**2))), rows)


def _unexplained(apart: np.ndarray, moves: np.ndarray) -> float:
    """min over m of sqrt(|moves m - apart|² + |m|²): the difference left after a linearised refit."""
    table, target = np.vstack([moves, np.eye(moves.shape[1])]), np.pad(apart, (0, moves.shape[1]))
    return float(np.linalg.norm(table @ np.linalg.lstsq(table, target)[0] - target))
