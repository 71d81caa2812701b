"""How closely a model keeps its conservation laws."""

from collections.abc import Iterable

import numpy as np
from scipy.integrate import cumulative_trapezoid

from ...model.hypotheses.conservation import rates
from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import summands
from ...simulation.integrator import known_along
from ..prepare.observations import Run
from ..prepare.setup import Setup
from ..solvers.parameters import Parameters


def drifts(
    setup: Setup, parameters: Parameters, trajectories: Iterable[tuple[Run, np.ndarray]]
) -> dict[str, float]:
    """By law: how far the model's own rates move the quantity in a run, over the range of its widest term."""
    laws = setup.system.conserved
    moved, widest = np.zeros((2, len(laws)))
    for run, path in trajectories if laws else ():
        weights = parameters.for_recording(run.recording)
        value_of = parameters.model.evaluator(
            NUMPY, known_along(parameters.model, weights, run.experiment, path), weights
        )
        for at, rate in enumerate(rates(setup.system, 1e-3 * setup.time_scale, setup.sizes)):
            with np.errstate(all="ignore"):
                speeds = value_of(rate) + 0 * run.times
                terms = [value_of(term) + 0 * run.times for _, term in summands(laws[at][1])]
            known = np.isfinite(speeds + sum(terms))
            if known.sum() > 1:
                moved[at] = max(
                    moved[at], np.ptp(cumulative_trapezoid(speeds[known], run.times[known], initial=0))
                )
                widest[at] = max(widest[at], *(np.ptp(term[known]) for term in terms))
    return {law: float(a / b) if b else 0.0 for (law, _), a, b in zip(laws, moved, widest, strict=True)}
