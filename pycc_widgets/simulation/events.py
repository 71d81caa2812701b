"""When an experiment's states are set or jump, and the state at which a model is at rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

# A state is at rest once Newton's method moves it by less than this share of its size.
_AT_REST = 1e-9
_NEWTON_STEPS, _RELAXING_STEPS = 25, 200
# Relaxation begins with steps of this share of the fastest time constant, which grow by this factor.
_FIRST_STEP, _LENGTHENING = 0.3, 1.5

# The rates of some variables at their values, and the rates' Jacobian. None where there are none.
Rates = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray] | None]


@dataclass(frozen=True, eq=False)
class Schedule:
    """A system's `Events` in one experiment, on that experiment's clock.

    A row of `jumps` holds a time, whether each of `Events.jumps` happens then, and the values of
    `Events.columns`. The times increase. A jump follows any sample at its time.
    The computed starts hold at the time `start`, if any, with the columns at `constants`, except for the
    variables that are `given`. `before` has the inputs whose level before the record is known.
    """

    jumps: np.ndarray = field(default_factory=lambda: np.zeros((0, 1)))
    start: float | None = None
    constants: tuple[float, ...] = ()
    given: tuple[str, ...] = ()
    before: tuple[tuple[str, float], ...] = ()

    @property
    def times(self) -> np.ndarray:
        return self.jumps[:, 0]

    def shifted(self, by: float) -> "Schedule":
        jumps = np.column_stack([self.times + by, self.jumps[:, 1:]])
        return replace(self, jumps=jumps, start=None if self.start is None else self.start + by)


def equilibrium(rates: Rates, guess: np.ndarray, sizes: np.ndarray) -> np.ndarray | None:
    """Values near `guess` at which the rates vanish, by Newton's method. None if none are found.

    If that fails or finds an unstable state, the variables relax from the guess by implicit Euler steps that
    grow longer (pseudo-transient continuation), which leads to a stable one.
    """
    if _newton_step(rates, guess, sizes) is None:  # noise may have put a sample outside the domain
        guess = sizes
    found, is_stable = _relaxed(rates, guess, sizes, np.inf, _NEWTON_STEPS)
    if not is_stable:
        other, is_stable = _relaxed(rates, guess, sizes, _FIRST_STEP, _RELAXING_STEPS)
        found = other if is_stable or found is None else found
    return found


def _relaxed(
    rates: Rates, values: np.ndarray, sizes: np.ndarray, length: float, steps: int
) -> tuple[np.ndarray | None, bool]:
    """Where steps that begin at this `length` end, and whether that state is stable."""
    move = np.zeros(len(values))
    for _ in range(steps):
        if (found := _newton_step(rates, values, sizes)) is None:  # it has left the equations' domain
            if not move.any():
                break
            move = move / 2
            values = values - move * sizes
            continue
        speeds, jacobian, move = found
        if np.all(np.abs(move) <= _AT_REST * (1 + np.abs(values / sizes))):
            return values + move * sizes, bool(np.linalg.eigvals(jacobian).real.max() <= 0)
        if length < np.inf:
            roots = np.linalg.eigvals(jacobian)
            # A step as long as the time in which a mode grows would run that mode backwards.
            damping = max(np.abs(roots).max() / length, 2 * roots.real.max())
            move = np.linalg.lstsq(damping * np.eye(len(values)) - jacobian, speeds)[0]
        values, length = values + move * sizes, length * _LENGTHENING
    return None, False


def _newton_step(rates: Rates, values: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, ...] | None:
    """The rates, their Jacobian and Newton's step, all in units of the sizes. None if there is no step."""
    if (found := rates(values)) is not None:
        speeds, jacobian = found[0] / sizes, found[1] * sizes / sizes[:, None]
        with suppress(np.linalg.LinAlgError):
            if np.isfinite(move := np.linalg.solve(jacobian, -speeds)).all() and np.isfinite(jacobian).all():
                return speeds, jacobian, move
    return None
