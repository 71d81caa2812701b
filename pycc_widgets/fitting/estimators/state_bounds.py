"""Stated ranges of states: the residual by which a path pays for leaving them, and how far it still does.

At each row, a state's distance outside its range is one more residual. Its weight is raised until that
distance is negligible, which is the penalty method.
"""

from collections.abc import Sequence

import numpy as np

from ..prepare.setup import Setup

# At first, an excess weighs like a misfit of so many times its share of the state's size.
_WEIGHT = 10.0
# Shares of the state's size: the excess at which the weight stops rising, and the most that is only trimmed.
NEGLIGIBLE_EXCESS, _TRIMMED = 1e-5, 1e-3


def ranges(setup: Setup) -> np.ndarray:
    """(2, variables): the lowest and the highest value of each."""
    stated = setup.assumed.state_bounds
    return np.reshape([stated.get(key, (-np.inf, np.inf)) for key in setup.system.variables], (-1, 2)).T


def admissible(setup: Setup, start: np.ndarray) -> np.ndarray:
    """A guess of the variables, with those that are out of range moved well inside."""
    low, high = ranges(setup)
    depth = np.minimum(np.abs(start), (high - low) / 2)
    return np.where(start < low, low + depth, np.where(start > high, high - depth, start))


def penalised(setup: Setup, table: np.ndarray) -> np.ndarray:
    """From (rows, bounded states, sensitivities and then the value), the same for the weighted excess."""
    stated, values = setup.assumed.state_bounds, table[..., -1]
    excess = values - np.clip(values, *np.reshape(list(stated.values()), (-1, 2)).T)
    table = np.dstack([table[..., :-1] * (excess != 0)[..., None], excess])
    return table * np.array([_WEIGHT / _size(setup, key) for key in stated])[:, None]


def _size(setup: Setup, key: str) -> float:
    low, high = setup.assumed.state_bounds[key]
    return min(setup.sizes[key], high - low)


def excesses(setup: Setup, paths: Sequence[np.ndarray]) -> dict[str, float]:
    """How far each bounded state gets outside its range on `paths` (rows, signals), over its size."""
    found = {}
    for key, (low, high) in setup.assumed.state_bounds.items():
        values = np.concatenate([path[:, setup.system.signals.index(key)] for path in paths])
        found[key] = float(np.nanmax(np.abs(values - np.clip(values, low, high)), initial=0)) / _size(
            setup, key
        )
    return found


def trimmed(setup: Setup, paths: tuple[np.ndarray, ...]) -> tuple[np.ndarray, ...]:
    """Without the slight excess that a penalty leaves. A larger one stays, to be seen."""
    for key, excess in excesses(setup, paths).items():
        if 0 < excess < _TRIMMED:
            at, paths = setup.system.signals.index(key), tuple(path.copy() for path in paths)
            for path in paths:
                path[:, at] = np.clip(path[:, at], *setup.assumed.state_bounds[key])
    return paths
