"""Error bars, checks and tests of hypotheses. Held-out data are used by the simulation check alone."""

import threading

from ..fitting import Fit, single_threaded
from .assessment import NEVER, Assessment, NoiseSummary, assess
from .hypothesis_tests.comparison import compared
from .uncertainty.intervals import UNKNOWN, Bar
from .uncertainty.quantities import Quantity
from .verdict import Stopped, Verdict

__all__ = [
    "NEVER",
    "UNKNOWN",
    "Assessment",
    "Bar",
    "NoiseSummary",
    "Quantity",
    "Stopped",
    "Verdict",
    "assess",
    "compare",
]


def compare(free: Fit, constrained: Fit, stop: threading.Event = NEVER) -> Verdict:
    """Whether the data allow what `constrained` assumes and `free` does not. Both have the same skeleton."""
    try:
        with single_threaded():
            return compared(assess(free), assess(constrained), stop)
    except Stopped:
        return Verdict("undecided", "The test was stopped before it had an answer.", "Run it again.")
