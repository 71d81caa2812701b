"""The shortest step that meets linear equalities and inequalities."""

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls


def least_distance(rows: np.ndarray, slacks: np.ndarray) -> np.ndarray | None:
    """The shortest `step` with `rows @ step + slacks >= 0`, if any, by Lawson and Hanson's dual."""
    lengths = np.linalg.norm(rows, axis=1)
    rows, distances = (
        rows[lengths > 0] / lengths[lengths > 0, None],
        -slacks[lengths > 0] / lengths[lengths > 0],
    )
    unit = distances.max(initial=0)
    if unit <= 0:
        return np.zeros(rows.shape[1])
    near = distances > -1e8 * unit
    table, target = np.vstack([rows[near].T, distances[near] / unit]), np.eye(rows.shape[1] + 1)[-1]
    try:
        left = table @ nnls(table, target, maxiter=50 * len(slacks))[0] - target
    except (RuntimeError, ValueError):
        return None
    return -unit * left[:-1] / left[-1] if left[-1] < -1e-14 else None


def null_basis(rows: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the steps that leave these equalities as they are."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return null_space(rows / np.where(lengths > 0, lengths, 1), 1e-9) if rows.any() else np.eye(rows.shape[1])


def least_norm(rows: np.ndarray, violations: np.ndarray) -> np.ndarray:
    """The shortest step that cancels these misses of equalities, as far as any can."""
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    return -np.linalg.lstsq(rows / lengths[:, None], violations / lengths, rcond=1e-10)[0]
