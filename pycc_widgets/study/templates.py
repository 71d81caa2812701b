"""The skeleton families that are known to be identifiable, each with a typical reading."""

from ..data import Recording
from ..errors import DataError

TEMPLATES = {
    "First order": ("f1(x) + f2(x)*x' = F", "a nonlinear resistor and inductor"),
    "Position-dependent friction": ("x'' + f1(x)*x' + f2(x) = F", "van der Pol's oscillator"),
    "Velocity-dependent friction": ("x'' + f1(x') + f2(x) = F", "Duffing's oscillator, or dry friction"),
}


def skeletons_for(recording: Recording) -> list[str]:
    """The templates as they apply to these data; the commonest first, since a tie goes to it."""
    known = {recording.time_column, *(recording.column(key) for key in ("t", "x", "x'", "x''"))}
    is_unforced = set(recording.labels) <= known
    if recording.column("x") is None or not (is_unforced or recording.column("F")):
        raise DataError(
            f"The templates need a position x and its force F, and {recording.name} has the columns "
            f"{', '.join(recording.labels)}. Write a skeleton in those names, or bind them: "
            "Recording(data, columns={'x': ..., 'F': ...})."
        )
    skeletons = [skeleton for skeleton, _ in reversed(TEMPLATES.values())]
    if is_unforced:  # with no force to set the scale, only the ratio of a first order's curves is left
        return [skeleton.replace("f2(x)*x'", "x'").replace("= F", "= 0") for skeleton in skeletons]
    return skeletons
