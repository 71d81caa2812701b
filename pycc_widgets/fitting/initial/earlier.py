"""Starting values from an earlier fit, whose skeleton and hypotheses may have been others."""

from dataclasses import replace

import numpy as np

from ...model.curves.families import Expansion
from ...model.curves.shape import Shape
from ...model.syntax.backends import NUMPY
from ..estimators.segments import PathEstimate
from ..prepare.setup import Setup
from ..result import Fit
from ..solvers.parameters import Parameters
from .curves import initial_curve

# A curve of a new kind copies the earlier one at about so many places.
_PLACES = 400


def from_earlier(setup: Setup, fit: Fit, fresh: Parameters) -> Parameters:
    """`fresh`, with the earlier values of the scalars and curves of the same names."""
    old, weights = fit.parameters, fresh.weights.copy()
    values = old.weights if len(old.weights) == len(weights) else old.weights.mean(axis=0, keepdims=True)
    values = np.broadcast_to(values, (len(weights), values.shape[1]))
    known = fit.setup.assumed.fixed | dict(zip(old.model.scalars, values.T, strict=False))
    for at, name in enumerate(fresh.model.scalars):
        weights[:, at] = known.get(name, weights[:, at])
    parameters = replace(fresh, weights=weights)
    for name, shape in fresh.model.named.items():
        before = old.model.named.get(name)
        if shape.family is None or before is None or len(before.span) != len(shape.span):
            continue
        own = values[:, old.model.slots[name]]
        if before.record == shape.record:
            parameters = parameters.with_curve(replace(before, limits=shape.limits), own)
        elif isinstance(shape.family, Expansion):
            parameters = parameters.with_curve(
                *_imitation(shape, before, own.mean(axis=0), fit.arguments[name])
            )
    return parameters


def _imitation(
    shape: Shape, old: Shape, old_weights: np.ndarray, places: np.ndarray
) -> tuple[Shape, np.ndarray]:
    """A cubic, or the stated polynomial, through the old curve by least squares."""
    shape, weights = initial_curve(shape, 3)
    assert isinstance(shape.family, Expansion)
    places = places[np.isfinite(places).all(axis=1)]
    points, amplitudes = list(places[:: 1 + len(places) // _PLACES].T), shape.family.amplitudes
    if not len(amplitudes):
        return shape, weights
    weights[amplitudes], zeros = 0.0, np.zeros(len(points[0]))
    basis = [shape.core(NUMPY, points, weights + np.eye(len(weights))[at]) + zeros for at in amplitudes]
    with np.errstate(all="ignore"):
        heights = np.nan_to_num(old(NUMPY, points, old_weights) + zeros, posinf=0.0, neginf=0.0)
    weights[amplitudes] = np.linalg.lstsq(np.transpose(basis), heights)[0]
    return shape, weights


def earlier_paths(setup: Setup, fit: Fit) -> list[PathEstimate]:
    """Its estimates of this set-up's variables, if it was fitted to runs of the same lengths."""
    if list(map(len, setup.recordings)) != list(map(len, fit.setup.recordings)):
        return []
    signals, found = fit.parameters.model.system.signals, []
    for run, path in zip(fit.runs, fit.paths, strict=True):
        columns = dict(zip(signals, path.T, strict=True))
        blank = np.full(len(path), np.nan)
        found.append(
            (
                run,
                np.transpose(
                    [columns.get(k, blank) if k in setup.hidden else blank for k in setup.system.variables]
                ),
            )
        )
    return found
