"""Whether the data allow a state to stay within a range."""

import threading

from scipy.stats import chi2

from ...fitting import NEGLIGIBLE_EXCESS, excesses
from ..assessment import Assessment
from ..verdict import Verdict, chance, listed, percent
from .f_test import DOUBTFUL, FAILS


def of_state_bounds(free: Assessment, held: Assessment, stop: threading.Event) -> Verdict:
    """By the rise of the score. A range binds at its worst place, which takes one degree of freedom."""
    before, after = (one.fit.setup.assumed.state_bounds for one in (free, held))
    names = tuple(key for key in after if after[key] != before.get(key))
    unheld, left = (
        max(excesses(held.fit.setup, one.fit.paths)[key] for key in names) for one in (free, held)
    )
    if unheld <= NEGLIGIBLE_EXCESS:
        reason = f"The data allow it. Left free, {listed(names)} stays in that range already."
        return Verdict("pass", reason, "You can assume it.", 0.0, 1.0, names)
    if left > 0:
        return Verdict(
            "fail", "No fit was found that stays in that range.", "Leave it out.", left, names=names
        )
    p = float(chi2.sf(max(held.score(stop) - free.score(stop), 0), 1))
    cost = f"Left free, {listed(names)} leaves that range by {percent(unheld)} of its size ({chance(p)})."
    if p < FAILS:
        return Verdict("fail", f"The data rule it out. {cost}", "Leave it out.", unheld, p, names)
    if p < DOUBTFUL:
        return Verdict("undecided", f"The data lean against it. {cost}", "Record more.", unheld, p, names)
    return Verdict("pass", f"The data allow it. {cost}", "You can assume it.", unheld, p, names)
