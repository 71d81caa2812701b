"""Fits a formula's constants to the surrogate: coefficients exactly, and the rest by variable projection."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import leastsq

from ...model.curves.record import Condition
from ..algebra.normal_form import Formula, Unusable
from ..algebra.template import Array, Template
from ..surrogate.quadratic import Surrogate

# A stated value counts this many times more than all the data together.
_CONSTRAINT_WEIGHT = 1e3
# Iterations for each fit: hundreds of formulas are screened, and the best are refitted later.
_STEPS = 12


class LeastSquares:
    """The surrogate, with a heavy row for each condition: |matrix @ formula(points) - target|² + rest.

    `parts` holds a matrix and target for each run that has coefficients of its own. Formulas get their mean.
    """

    def __init__(self, surrogate: Surrogate, conditions: Sequence[Condition]) -> None:
        weight, runs = _CONSTRAINT_WEIGHT * np.linalg.norm(surrogate.matrix), surrogate.runs or (surrogate,)
        rows = [weight * condition.factors for condition in conditions]
        values = [weight * condition.target for condition in conditions]
        self.points = np.vstack([surrogate.scaled, *(condition.points for condition in conditions)])
        self.parts = [(block_diag(run.matrix, *rows), np.append(run.target, values)) for run in runs]
        self.rest = sum(run.rest for run in runs)

    def fit(self, formula: Formula) -> tuple[Formula, float]:
        """The formula with its best constants near those it has, and its sum of squared residuals."""
        template = Template(formula)
        if template.count > len(self.parts[0][1]):
            raise Unusable
        with np.errstate(all="ignore"):
            terms, inner = template.terms_at(self.points), template.start

            def solve(numbers: Array) -> list[tuple[Array, Array]]:
                floats = numbers.tolist()
                table = np.array([term(floats) for term in terms]).reshape(-1, len(self.points))
                return [_solve(*part, table) for part in self.parts]

            if len(inner):
                inner, *_ = leastsq(
                    lambda numbers: np.concatenate([residuals for _, residuals in solve(numbers)]),
                    inner,
                    maxfev=_STEPS * (len(inner) + 1),
                    ftol=1e-5,
                    factor=1,
                    full_output=True,  # or it warns when the steps run out
                )
            every, misses = zip(*solve(inner), strict=True)
            coefficients = np.mean(every, axis=0)
        if not (np.isfinite(coefficients).all() and np.isfinite(inner).all() and inner.all()):
            raise Unusable
        misfit = sum(float(residuals @ residuals) for residuals in misses) + self.rest
        return template.filled(inner.tolist(), coefficients.tolist()), misfit

    def linearised(self, formula: Formula) -> list[tuple[Array, Array]]:
        """For each part, the residuals (r,) and their Jacobian (r, constants)."""
        template = Template(formula)
        steps = 1e-6 * np.where(template.start == 0, 1.0, np.abs(template.start))
        trials = template.start + np.vstack([np.zeros_like(steps), np.diag(steps)])
        with np.errstate(all="ignore"):
            terms = np.zeros((len(formula.terms), len(trials), len(self.points)))
            for row, term in zip(terms, template.terms_at(self.points), strict=True):
                row[:] = term(list(trials.T[:, :, None]))
            curves = np.tensordot(template.coefficients, terms, 1)
            slopes = np.nan_to_num((curves[1:] - curves[0]) / steps[:, None], posinf=0, neginf=0)
            columns = np.vstack([terms[:, 0], slopes]).T
            if len(self.parts) > 1:
                return [(_solve(*part, terms[:, 0])[1], part[0] @ columns) for part in self.parts]
        return [(matrix @ curves[0] - target, matrix @ columns) for matrix, target in self.parts]


def _solve(matrix: Array, target: Array, terms: Array) -> tuple[Array, Array]:
    """The coefficients of terms (k, m), and the residuals. Undefined terms fit worse than none."""
    columns = matrix @ terms.T
    norms = np.sqrt(np.einsum("ij,ij->j", columns, columns))
    if not np.isfinite(norms).all():
        return np.full(len(terms), np.nan), 2 * target
    norms[norms == 0] = 1.0
    coefficients = np.linalg.lstsq(columns / norms, target, rcond=1e-11)[0] / norms
    return coefficients, columns @ coefficients - target
