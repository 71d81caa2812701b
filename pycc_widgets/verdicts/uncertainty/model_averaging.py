"""The uncertainty of a free curve that comes from the choice of its terms, by Bayesian model averaging.

Each function returns columns (width, any) of a covariance's factor. `root` is a square root of [J r]ᵀ[J r].
"""

import numpy as np

from ...fitting import Basis, Solution
from ...model.curves.families import Expansion
from ...model.curves.places import span_of
from .functionals import Functionals, curve_values, typical
from .omitted_terms import OmittedTerms, is_power, perturbation_values

# A term that the fit left out is expected to be about this many standard errors tall.
_PRIOR_SCALE = 2.0
# The width, as a share of the range, over which a chosen kink or step might really be rounded.
_SMOOTHING_WIDTH = 0.06
# So many of the ways in which candidates would change a curve are fitted outright, this freely.
_COMPONENTS, _COMPONENT_SCALE = 2, 10.0


def orthogonalised(root: np.ndarray, factor: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The terms less their regression on the fitted directions, whose covariance is `factor @ factor.T`."""
    return terms - factor @ ((root[:, :-1] @ factor).T @ (root[:, :-1] @ terms))


def principal_changes(
    functionals: Functionals, name: str, orthogonal: np.ndarray, terms: np.ndarray, odds: np.ndarray
) -> np.ndarray:
    """(width, a few): the principal components of the candidates' changes to the curve."""
    places = functionals.arguments[name]
    (low, high), *others = span_of(places)
    places = typical(places) if others else np.linspace(low, high, 60)[:, None]
    changes = np.nan_to_num(functionals.curve(name, places)[1]) @ orthogonal * np.sqrt(odds)
    family = functionals.parameters.model.named[name].family
    # A curve that needed more than plain powers is probably none of the candidates.
    count = _COMPONENTS + (isinstance(family, Expansion) and not all(map(is_power, family.terms)))
    return (
        _COMPONENT_SCALE * (terms * np.sqrt(odds)) @ np.linalg.svd(changes, full_matrices=False)[2][:count].T
    )


def smoothing_change(
    solution: Solution, functionals: Functionals, name: str, omissions: OmittedTerms
) -> np.ndarray:
    """(width, 1): the change that a Gaussian blur makes to the curve's kinks and steps."""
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
    """Changes (basis functions, any) as (width, any), less the low powers that keep stated values."""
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
    """Each orthogonalised term, times the root of its posterior probability and mean square amplitude.

    The amplitude has Zellner's g-prior with g = `_PRIOR_SCALE`², and at most one term is present. So a term
    counts as far as the residuals hint at it, or the data could not have shown it.
    """
    terms, residual = orthogonalised(root, chosen, terms), root[:, -1]
    effects = root[:, :-1] @ terms
    precisions = np.sum(effects**2, axis=0) + 1
    shrink, z_squared = _PRIOR_SCALE**2 / (1 + _PRIOR_SCALE**2), (residual @ effects) ** 2 / precisions
    logs = np.log(odds * np.sqrt(1 - shrink)) + shrink * z_squared / 2
    probabilities = np.exp(logs - np.logaddexp.reduce(np.append(logs, 0)))
    return terms * np.sqrt(probabilities * shrink * (1 + shrink * z_squared) / precisions)
