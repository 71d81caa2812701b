"""The prior on formulas, as a penalty in units of deviance (-2 log probability)."""

import math
from dataclasses import dataclass

import numpy as np

from ...fitting import deviance, parameter_penalty
from ..algebra.functions import EVEN, ODD
from ..algebra.normal_form import Factor, Formula, Term
from ..algebra.notation import complexity, is_allowed, nesting, skeleton_of
from ..algebra.template import Array, Template, term_values, values
from ..settings import UNNESTED, SearchSettings

# Each node of the tree about halves the prior probability.
_NODE = 1.5
# A number inside a function reshapes it, so it can imitate far more than a coefficient can.
_INNER_NUMBER = 3.0
# Where the data cannot choose, the form that is commoner in physical laws should come first.
_RARE_FUNCTION, _NESTING = 2.0, 4.0
_RARE = ("atan", "sinh", "cosh", "tan")
_COMMON_POWERS = (-2, -1, -0.5, 0.5, 1, 1.5, 2, 3, 4, 5)
# A power such as 5/3 was picked among so many that it is all but a fitted one.
_PICKED_POWER = 5.0
_BENDING = (*ODD, *EVEN, "exp")


@dataclass(frozen=True)
class Size:
    """`allowed` is whether the settings permit the formula."""

    complexity: int
    constants: int
    allowed: bool
    structure: float

    def cost(self, misfit: float, count: float, runs: int) -> float:
        """The Bayesian criterion for `count` measurements of unknown noise, plus the structure's price.

        Each of the `runs` has constants of its own, and its share of the measurements.
        """
        constants, each = self.constants * runs, count / runs
        penalty = parameter_penalty(each, (self.constants + 1) / max(each, min(count, 30)))
        return deviance(misfit, count) + constants * penalty + self.structure


def size_of(formula: Formula, arguments: int, settings: SearchSettings) -> Size:
    node, template = skeleton_of(formula, arguments), Template(formula)
    nodes = complexity(node, settings)
    structure = (
        _NODE * nodes
        + 2 * math.log(arguments) * sum(factor.argument is None for factor in formula.factors())  # which one
        + _INNER_NUMBER * len(template.start)
        + _RARE_FUNCTION * sum(map(_is_rare, formula.factors()))
        + _RARE_FUNCTION * sum(map(_odd_powers, formula.terms))
        + _PICKED_POWER * sum(not (f.free or f.whole or f.power in _COMMON_POWERS) for f in formula.factors())
        + _NESTING * (max(nesting(node) - 1, 0) + 2 * sum(map(_is_double_fraction, formula.factors())))
    )
    return Size(nodes, template.count, nodes <= settings.max_size and is_allowed(node, settings), structure)


def constants_penalty(formula: Formula, points: Array) -> float:
    """The penalty on improbable numbers, with which a formula only imitates a polynomial or patches a spot.

    These are terms that nearly cancel or are a lone spike, functions used so close to zero that they hardly
    bend, and waves, powers or exponentials so fast that some rate would fit anything.
    """
    terms = term_values(formula, points)
    with np.errstate(all="ignore"):
        excesses = list(np.abs(terms).max(axis=1) / (3 * np.abs(terms.sum(axis=0)).max()))
        excesses += list(np.max(terms**2, axis=1) / (20 * np.mean(terms**2, axis=1)))
        for function, argument, power, _ in dict.fromkeys(formula.factors()):
            excesses.append(abs(power) / 7)
            if argument and function in _BENDING:
                at = values(argument, points)
                reach = at.max() if function == "exp" else np.abs(at).max()
                excesses += [np.abs(at).max() ** -2, 0.0 if function in ("tanh", "atan") else reach / 6]
        return float(3 * np.log(np.fmax(excesses, 1.0)).sum())


def _odd_powers(term: Term) -> float:
    """A product of several arguments seldom divides by one, or passes the third degree."""
    powers = [factor.power for factor in term.factors if factor.argument is None]
    return sum(power < 0 for power in powers) + max(sum(map(abs, powers)) - 3, 0) if len(powers) > 1 else 0


def _is_double_fraction(factor: Factor) -> bool:
    """Such as y/(1 + a/x), which is shorter than x*y/(x + a) but undefined at zero."""
    inside = factor.argument.factors() if factor.argument and not factor.function else ()
    return factor.power < 0 and any(inner.power < 0 for inner in inside)


def _is_rare(factor: Factor) -> bool:
    is_function = factor.argument is not None and factor.function not in ("", *UNNESTED)
    powers = (1, 2) if is_function else _COMMON_POWERS
    return factor.function in _RARE or not (factor.power in powers or (factor.free and not is_function))
