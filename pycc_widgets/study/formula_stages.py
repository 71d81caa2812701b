"""Curves that are `symbolic` or `sparse`: each becomes a formula in turn, inside the skeleton."""

import sys
import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..data import Recording
from ..fitting import (
    Budget,
    Fit,
    FitSettings,
    Step,
    Steps,
    enforce_conservation,
    fit_of,
    relax_conservation,
    relayed,
    run_to_end,
    single_threaded,
    train,
    with_noise_afresh,
    without_layers,
)
from ..formulas.finder import find
from ..formulas.settings import SearchSettings
from ..model.hypotheses.assumptions import Assumptions
from ..model.system import System


def train_with_formulas(
    system: System,
    assumed: Assumptions,
    recordings: Sequence[Recording],
    settings: FitSettings,
    stop: threading.Event,
    earlier: Fit | None = None,
) -> Steps[Fit]:
    """Fit the model, then replace each symbolic or sparse curve by its best formula.

    The ordinary fit has free curves in their places. After a stop, those not yet searched stay so.
    """
    fit = yield from train(system, assumed, recordings, settings, stop, earlier)
    searches = {name: record.form.representation.search for name, record in fit.setup.assumed.curves.items()}
    curves = [name for name, source in searches.items() if source]
    search = SearchSettings(seed=settings.seed % 2**31, seconds=min(settings.seconds, SearchSettings.seconds))
    # Beside free curves a formula is pinned down loosely, so all but the last are searched again.
    for curve in curves + curves[:-1]:
        if stop.is_set():
            return replace(fit, status="stopped")
        fit = yield from continuable(fit, settings, stop)
        engine = settings.engine if searches[curve] == "engine" else None
        fit = yield from _with_best(fit, curve, engine, search, stop)
    return fit


def continuable(fit: Fit, settings: FitSettings, stop: threading.Event) -> Steps[Fit]:
    """The fit with a solution from which a search can continue.

    Large networks have no Jacobian to weigh the data with, so ordinary ones stand in for them.
    """
    if fit.solution is not None:
        return replace(fit, solution=relax_conservation(fit.solution))
    fit = yield from without_layers(fit.setup, FitSettings(fit.method, settings.seed), stop)
    return (yield from continuable(fit, settings, stop))


def _with_best(
    fit: Fit, curve: str, engine: str | None, search: SearchSettings, stop: threading.Event
) -> Steps[Fit]:
    waiting = Step(fit.method, fit.parameters, fit.misfit)
    with single_threaded():
        _, solution = run_to_end(relayed(find(fit, curve, engine, search, stop), lambda _: waiting))
        if solution is None:
            return replace(fit, status="stopped")
        yield solution.step.bare()
        budget = Budget(sys.maxsize, search.seconds, stop)
        solution = yield from with_noise_afresh(solution, budget)
        solution = yield from enforce_conservation(solution, budget, np.random.default_rng(search.seed))
        return replace(fit_of(solution, budget), steps=fit.steps, minima=fit.minima, starts=fit.starts)
