"""Continuing a fit with one curve replaced by a formula."""

import math
from dataclasses import replace

import numpy as np

from ...model.model import Model
from ...model.places import span_of
from ...model.sentences import Form
from ...model.shape import Shape
from ..estimators.equation_error import EquationErrorProblem
from ..result import Fit
from ..solvers.parameters import Parameters
from ..solvers.problem import Problem, Solution, solution_at


def with_formula(fit: Fit, form: Form) -> Solution | None:
    """The fit's own problem and state, but with this formula at its guesses. None if that fails.

    The formula keeps the curve's other hypotheses and its anchor. Its scalars follow the model's others.
    """
    setup, old, name, guesses = fit.setup, fit.parameters, form.subject, dict(form.guesses)
    record = replace(setup.assumed.curves[name], form=form)
    curves = {**setup.assumed.curves, name: record}
    elsewhere = {*setup.system.scalars, *(s for other in curves.values() for s in other.form.scalars)}
    gone = set(setup.assumed.curves[name].form.scalars) - elsewhere
    bounds = {scalar: limits for scalar, limits in setup.assumed.bounds.items() if scalar not in gone}
    bounds |= {scalar: (-math.inf, math.inf) for scalar in form.scalars if scalar not in setup.scalars}
    varying = setup.assumed.varying | set(form.scalars if name in setup.assumed.varying else ())
    assumed = replace(setup.assumed, curves=curves, bounds=bounds, varying=varying)
    sizes = {**setup.sizes, **{scalar: abs(guesses.get(scalar, 0)) or 1.0 for scalar in form.scalars}}
    shape = Shape.over(record, span_of(fit.arguments[name]), old.model.named[name].size)
    shapes = tuple(shape if other.record.name == name else other for other in setup.shapes)
    setup = replace(setup, assumed=assumed, sizes=sizes, shapes=shapes)
    model = Model(setup.system, setup.scalars, old.model.with_shape(shape).shapes)
    values = dict(zip(old.model.scalars, old.weights.T, strict=False)) | guesses
    weights = np.empty((len(old.weights), model.size))
    for at, scalar in enumerate(model.scalars):
        weights[:, at] = values.get(scalar, 1.0)
    for other in model.shapes:
        if other.family is not None:
            weights[:, model.slots[other.record.name]] = old.of(other.record.name)
    parameters = Parameters(model, weights, (fit.solution or fit).parameters.nodes)
    if model.is_large:
        return None
    problem: Problem = fit.solution.problem if fit.solution else EquationErrorProblem.of(setup, parameters)
    return solution_at(replace(problem, setup=setup), parameters)
