"""The verdict on a hypothesis that changes the samples themselves, so that no F test can compare the fits."""

from ...fitting import CLEARLY_LESS, Change, Fit
from ..verdict import Verdict, percent


def of_treatment(free: Fit, constrained: Fit) -> Verdict | None:
    """For a hypothesis about an angle, or one that forbids a change to an input; None for any other."""
    mine, theirs = free.setup.assumed, constrained.setup.assumed
    angles = tuple(name for name, _ in mine.angles.items() ^ theirs.angles.items())
    differing = set(_changes(free)) ^ set(_changes(constrained))
    names = angles or tuple(dict.fromkeys(change.name for change in differing if mine.noise != theirs.noise))
    if not names:
        return None
    cost = f"The residual goes from {percent(free.misfit)} to {percent(constrained.misfit)} of the signal."
    if differing and free.misfit**2 < CLEARLY_LESS * constrained.misfit**2:
        return Verdict("fail", f"The data rule it out. {cost}", "Leave it out.", names=names)
    is_unwrapped = any(change.kind == "unwrapped" and change.name in angles for change in constrained.changes)
    if constrained.misfit**2 < CLEARLY_LESS * free.misfit**2 or (is_unwrapped and not differing):
        return Verdict("pass", f"The data allow it. {cost}", "You can assume it.", names=names)
    reason = f"The data cannot tell: the model fits them as well either way. {cost}"
    return Verdict("undecided", reason, "Keep it if you know it to hold.", names=names)


def _changes(fit: Fit) -> list[Change]:
    return [change for change in fit.changes if change.kind != "outlier"]
