"""The changes of a free curve that its error bars allow for, beyond those of the terms that it has."""

import numpy as np

from ...fitting import Basis, Solution
from ...model.families import Expansion
from ...model.places import span_of
from .functionals import Functionals, curve_values, typical
from .omitted_terms import OmittedTerms, is_power, perturbation_values

# A term that the fit left out is expected to be about this many standard errors tall.
_PRIOR_SCALE = 2.0
# The width, as a share of the range, over which a chosen kink or step might really be rounded.
_SMOOTHING_WIDTH = 0.06
# So many of the ways in which candidates would change a curve are fitted outright, this freely.
_COMPONENTS, _COMPONENT_SCALE = 2, 10.0


def orthogonalised(root: np.ndarray, factor: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """With the weights moved to make room for each term."""
    return terms - factor @ ((root[:, :-1] @ factor).T @ (root[:, :-1] @ terms))


def principal_changes(
    functionals: Functionals, name: str, orthogonal: np.ndarray, terms: np.ndarray, odds: np.ndarray
) -> np.ndarray:
    """(width, a few): the main ways in which the candidates would change the curve."""
    places = functionals.arguments[name]
    (low, high), *others = span_of(places)
    places = typical(places) if others else np.linspace(low, high, 60)[:, None]
    changes = np.nan_to_num(functionals.curve(name, places)[1]) @ orthogonal * np.sqrt(odds)
    family = functionals.parameters.model.named[name].family
    # A curve that needed more than plain powers is probably none of the terms on offer.
    count = _COMPONENTS + (isinstance(family, Expansion) and not all(map(is_power, family.terms)))
    return (
        _COMPONENT_SCALE * (terms * np.sqrt(odds)) @ np.linalg.svd(changes, full_matrices=False)[2][:count].T
    )


def smoothing_change(
    solution: Solution, functionals: Functionals, name: str, omissions: OmittedTerms
) -> np.ndarray:
    """(width, 1): what would round off the curve's kinks and steps, which may be its terms' doing."""
    if isinstance(grid := omissions.perturbation, Basis):
        return np.zeros((functionals.width, 0))
    nudges = np.linspace(-2.5, 2.5, 21)
    shares = np.exp(-(nudges**2) / 2)
    places = grid[:, None] + _SMOOTHING_WIDTH * np.ptp(span_of(functionals.arguments[name])) * nudges
    values = curve_values(solution.parameters, name, places.reshape(-1, 1)).reshape(places.shape)
    change = np.nan_to_num(values @ shares / shares.sum() - values[:, len(nudges) // 2])
    return constrained_changes(solution, functionals, name, omissions, 2 * change[:, None])


def constrained_changes(
    solution: Solution, functionals: Functionals, name: str, omissions: OmittedTerms, changes: np.ndarray
) -> np.ndarray:
    """Changes of a curve (probe's functions, any) as (width, any), made to keep its stated values."""
    shape, columns = solution.parameters.model.named[name], functionals.columns[name]
    terms = np.zeros((functionals.width, changes.shape[1]))
    points, factors = solution.space.conditions.functionals(shape)
    if len(points):
        rows, plain = (
            factors @ perturbation_values(omissions.perturbation, points),
            omissions.terms[:, omissions.plain],
        )
        changes = changes - plain @ np.linalg.lstsq(rows @ plain, rows @ changes, rcond=1e-8)[0]
    terms[columns] = changes
    return terms


def averaged_terms(root: np.ndarray, chosen: np.ndarray, terms: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each term, with the chosen weights adapted to it, at its likely height times the root of its chance.

    So a term counts as far as the residuals hint at it, or the data could not have shown it.
    """
    terms, residual = orthogonalised(root, chosen, terms), root[:, -1]
    effects = root[:, :-1] @ terms
    precisions = np.sum(effects**2, axis=0) + 1
    shrink, z_squared = _PRIOR_SCALE**2 / (1 + _PRIOR_SCALE**2), (residual @ effects) ** 2 / precisions
    logs = np.log(odds * np.sqrt(1 - shrink)) + shrink * z_squared / 2
    probabilities = np.exp(logs - np.logaddexp.reduce(np.append(logs, 0)))
    return terms * np.sqrt(probabilities * shrink * (1 + shrink * z_squared) / precisions)
