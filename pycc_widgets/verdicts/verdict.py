"""The answer to a question about a model, in words and numbers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..display import labelled

Outcome = Literal["pass", "fail", "undecided"]


class Stopped(Exception):
    """The user stopped the work. Nothing half done is kept."""


@dataclass(frozen=True, eq=False, repr=False)
class Verdict:
    """`reason` says why, with numbers, and `advice` what to try next.

    `effect` is the size of what was found, as a share of the curve, scalar or signal that it concerns, and
    `p` the chance of so much evidence if there were nothing to find. `names` are the curves, scalars or
    variables that the reason blames. `parts` holds each run's or half's own curves, by label.
    """

    outcome: Outcome
    reason: str
    advice: str = ""
    effect: float | None = None
    p: float | None = None
    names: tuple[str, ...] = ()
    parts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def words(self) -> str:
        return f"{self.reason} {self.advice}".strip()

    def __repr__(self) -> str:
        return f"{self.outcome}: {self.words}"

    def _repr_html_(self) -> str:
        return labelled(self.outcome, self.words)


def unconverged(fit: str = "The fit") -> Verdict:
    advice = "Train for longer, or give starting guesses such as 'k ~ 3'."
    return Verdict("undecided", f"{fit} did not converge, so nothing firm can be said.", advice)


def judged(keys: Iterable[str]) -> list[str]:
    """Columns of derivatives are often worked out from the others, so they count only when alone."""
    keys = list(keys)
    return [key for key in keys if not key.endswith("'")] or keys


def percent(share: float) -> str:
    if share < 1e-5:
        return "under 0.001%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{100 * share:.0f}%" if share < 10 else "over 1000%"


def chance(p: float) -> str:
    return "p < 1e-9" if p < 1e-9 else f"p = {p:.2g}"


def listed(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)
