"""What an exploration tries, for how long, and what it keeps."""

from collections.abc import Sequence
from dataclasses import replace

from ...formulas import Candidate
from ...formulas.surrogate.evidence import RESOLUTION
from ...verdicts import Verdict
from ..request import Request
from ..trial import Trial
from .comparing import DECISIVE

# Residuals with less correlation than this are noise.
_WHITE = 0.1
_LOOSER = 1.2
_LEAST_SECONDS, _PATIENCE = 4.0, 4.0


def hurried(request: Request, best: Trial | None) -> Request:
    """Once a skeleton leaves only noise, its rivals' time is limited: a hopeless one can crawl for long."""
    if best is None or best.fit.solution is None or best.fit.solution.normal.correlation > _WHITE:
        return request
    seconds = max(_LEAST_SECONDS, round(_PATIENCE * best.seconds))
    return replace(request, settings=replace(request.settings, seconds=seconds))


def worth_trying(candidates: Sequence[Candidate]) -> list[tuple[int, Candidate]]:
    """The first, and the one that fits closest; each with its rank."""
    ranked = list(enumerate(candidates, 1))
    closest = min(ranked, key=lambda pair: pair[1].loss, default=None)
    return ranked[:1] + ([closest] if closest and closest[0] > 1 else [])


def decision(trial: Trial, best: Trial, verdict: Verdict, *, must_pass: bool) -> tuple[bool, str]:
    """Whether a simpler trial takes the place of the best so far, and why."""
    rise = trial.score - best.score
    # A smooth miss can pass for correlated noise, so without a pass the plain residual must agree.
    is_doubtful = must_pass or trial.misfit > _LOOSER * best.misfit + RESOLUTION
    if verdict.outcome != "pass" and (is_doubtful or (verdict.outcome == "fail" and rise > 0)):
        return False, f"it does not pass, and is set aside. {verdict.reason}"
    if verdict.outcome == "fail":
        return True, "it scores better, and is kept."
    if rise > DECISIVE:
        return False, f"it scores worse by {rise:.1f}, and is set aside."
    grounds = "allow it" if verdict.outcome == "pass" else "cannot rule it out"
    return True, f"the data {grounds}, and it is kept."
