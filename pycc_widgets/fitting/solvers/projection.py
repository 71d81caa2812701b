"""The shortest step that meets linear equalities and inequalities."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

# Rows of unit length are dependent if a singular value is below this share of the largest. The second is for
# solving, where a nearly dependent row must still be met.
_NULL_TOLERANCE, _SOLVE_TOLERANCE = 1e-9, 1e-10
# An inequality this many times further off than the worst violation cannot become active.
_INACTIVE = 1e8
# The dual's residual is zero exactly when the inequalities are inconsistent.
_INCONSISTENT = 1e-14


def least_distance(rows: np.ndarray, slacks: np.ndarray) -> np.ndarray | None:
    """The shortest `step` with `rows @ step + slacks >= 0`, or None if there is none.

    This is Lawson and Hanson's least-distance programming, whose dual is non-negative least squares.
    """
    lengths = np.linalg.norm(rows, axis=1)
    rows, distances = (
        rows[lengths > 0] / lengths[lengths > 0, None],
        -slacks[lengths > 0] / lengths[lengths > 0],
    )
    unit = distances.max(initial=0)
    if unit <= 0:
        return np.zeros(rows.shape[1])
    near = distances > -_INACTIVE * unit
    table, target = np.vstack([rows[near].T, distances[near] / unit]), np.eye(rows.shape[1] + 1)[-1]
    try:
        left = table @ nnls(table, target, maxiter=50 * len(slacks))[0] - target
    except (RuntimeError, ValueError):
        return None
    return -unit * left[:-1] / left[-1] if left[-1] < -_INCONSISTENT else None


def null_basis(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the steps with `rows @ step = 0`. The scale of a row does not matter."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (
        null_space(rows / np.where(lengths > 0, lengths, 1), _NULL_TOLERANCE)
        if rows.any()
        else np.eye(rows.shape[1])
    )


def least_norm(rows: np.ndarray, violations: np.ndarray) -> np.ndarray:
    """The shortest `step` with `rows @ step + violations = 0`; in least squares, if rows disagree."""
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    return -np.linalg.lstsq(rows / lengths[:, None], violations / lengths, rcond=_SOLVE_TOLERANCE)[0]
