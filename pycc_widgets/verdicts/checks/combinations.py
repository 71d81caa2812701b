"""The identifiable combinations of scalars that are not identifiable one by one."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.linalg import null_space

from ..verdict import listed

# A combination is tried at values that differ by up to this share.
_FAR = 0.5


def determined(
    names: Sequence[str],
    nulls: Sequence[np.ndarray],
    values: Sequence[np.ndarray],
    tolerance: float = 1e-3,
    fits_as_well: Callable[[np.ndarray], bool] | None = None,
) -> list[str]:
    """Products such as c/m, or else sums such as a + b; none if they are neither.

    `nulls[i]` (scalars, changes) spans the relative changes that show nowhere, at the scalars' `values[i]`.
    A tangent at one point may match a product by chance, so `fits_as_well` is asked about distant values.
    """
    for write, scales in ((_product, [np.ones(len(names))] * len(nulls)), (_sum, values)):
        found = [
            _whole_rows(null * scale[:, None], tolerance) for null, scale in zip(nulls, scales, strict=True)
        ]
        if found[0] is not None and all(
            rows is not None and np.array_equal(rows, found[0]) for rows in found
        ):
            distant = _distant(found[0], values[0], is_product=write is _product)
            if fits_as_well is None or all(map(fits_as_well, distant)):
                return [write(names, row) for row in found[0]]
    return []


def _distant(rows: np.ndarray, values: np.ndarray, *, is_product: bool) -> Iterator[np.ndarray]:
    """Other values with the same combinations, each way along each direction that those leave open."""
    for direction in null_space(rows if is_product else rows * values).T if len(rows) else ():
        for step in np.outer([_FAR, -_FAR], direction / np.abs(direction).max()):
            yield values * (np.exp(step) if is_product else 1 + step)


def only(combined: Sequence[str], names: Sequence[str], opening: str = "Only") -> str:
    verb = "are" if len(combined) > 1 else "is"
    return f"{opening} {listed(combined)} {verb} determined, not {listed(names)} alone."


def _whole_rows(null: np.ndarray, tolerance: float) -> np.ndarray | None:
    """The reduced row echelon form of `null`'s orthogonal complement, if its entries are small halves."""
    rows, at = null_space(null.T, 1e-6).T[:, ::-1].copy(), 0
    for column in range(rows.shape[1]):
        if at < len(rows) and np.abs(rows[at:, column]).max() > 0.02:
            best = at + int(np.abs(rows[at:, column]).argmax())
            rows[[at, best]] = rows[[best, at]]
            rows[at] /= rows[at, column]
            rows -= np.outer(rows[:, column] * (np.arange(len(rows)) != at), rows[at])
            at += 1
    rows = rows[::-1, ::-1]
    rounded = np.round(2 * rows) / 2
    if np.any(np.count_nonzero(rounded, axis=1) < 2):  # a lone scalar is no combination
        return None
    return (
        rounded
        if np.abs(rows - rounded).max(initial=0) < tolerance and np.abs(rounded).max(initial=0) < 5
        else None
    )


def _product(names: Sequence[str], powers: np.ndarray) -> str:
    def side(sign: int) -> list[str]:
        pairs = zip(names, sign * powers, strict=True)
        return [name if power == 1 else f"{name}^{power:g}" for name, power in pairs if power > 0]

    above, below = side(1), side(-1)
    divisor = f"/({'*'.join(below)})" if len(below) > 1 else "".join(f"/{name}" for name in below)
    return "*".join(above) + divisor


def _sum(names: Sequence[str], factors: np.ndarray) -> str:
    factors = factors * np.sign(factors[np.flatnonzero(factors)[0]])
    terms = [
        f"{'+' if factor > 0 else '-'} {name if abs(factor) == 1 else f'{abs(factor):g}*{name}'}"
        for name, factor in zip(names, factors, strict=True)
        if factor
    ]
    return " ".join(terms).removeprefix("+ ")
