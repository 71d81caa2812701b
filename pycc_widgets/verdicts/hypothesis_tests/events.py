"""The verdict on a jump or on an input's past. Neither fit is a special case of the other."""

import threading
from collections import Counter

from ...model.system import Events
from ..assessment import Assessment
from ..verdict import Verdict, percent

# Scores that differ by this much make one model twenty times as likely as the other.
_DECISIVE = 6.0


def of_events(free: Assessment, held: Assessment, stop: threading.Event) -> Verdict | None:
    """By the two fits' scores. None for a hypothesis of any other kind."""
    without, with_it = (_claims(one.fit.setup.system.events) for one in (free, held))
    if not (names := tuple(name for name, _ in with_it - without)):
        return None
    gain, (before, after) = (
        free.score(stop) - held.score(stop),
        (percent(one.fit.misfit) for one in (free, held)),
    )
    cost = f"The residual goes from {before} to {after} of the signal, and the score by {-gain:+.1f}."
    if gain < -_DECISIVE:
        return Verdict("fail", f"The data rule it out. {cost}", "Leave it out.", names=names)
    if held.reference(stop).is_far_off:
        reason = f"Even with it the model misses the data. {cost}"
        return Verdict("undecided", reason, "Mend the skeleton first; see the fit check.", names=names)
    if gain > _DECISIVE:
        return Verdict("pass", f"The data call for it. {cost}", "You can assume it.", names=names)
    reason = f"The data cannot tell: the model fits them about as well either way. {cost}"
    return Verdict("undecided", reason, "Keep it if you know it to hold.", names=names)


def _claims(events: Events) -> Counter[tuple[str, object]]:
    """What is claimed about each name. A jump's size is left out, since fixing a scalar rewrites it."""
    return Counter([*((jump.key, jump.times) for jump in events.jumps), *events.before])
