"""What a fit has to say, as values. Logic reads a note's type and fields; `str` gives its sentence.

A new kind is a frozen dataclass of `Note` with a `__str__`, yielded by `Fit.notes`.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

_HOLD_WORDS = {
    "previous": "held between samples",
    "linear": "linear between samples",
    "smooth": "smooth between samples",
}


@dataclass(frozen=True)
class Note:
    """A warning says that the result should not be used as it is."""

    is_warning: ClassVar[bool] = False


@dataclass(frozen=True)
class Remark(Note):
    """Text from elsewhere that is only passed on, such as what the reader of a file left out."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Caution(Remark):
    """A warning that is only passed on, as a saved trial's is."""

    is_warning: ClassVar[bool] = True


@dataclass(frozen=True)
class Unfinished(Note):
    is_warning: ClassVar[bool] = True
    was_stopped: bool

    def __str__(self) -> str:
        if self.was_stopped:
            return "Training was stopped early; this is the best model up to then."
        return (
            "The fit did not converge: it was still improving when it ran out of steps or time. "
            "Allow more steps, add hypotheses, or give starting guesses such as 'k ~ 3'."
        )


@dataclass(frozen=True)
class PoorFit(Note):
    misfit: float

    def __str__(self) -> str:
        return (
            f"The model misses the data by {self.misfit:.0%} of their spread. Unless that is noise, the "
            "skeleton lacks a term, a hypothesis is wrong, or a scalar needs a guess such as 'k ~ 3'."
        )


@dataclass(frozen=True)
class Convention(Note):
    """A value given to the scalar `name`, or to that curve at `point`, because no data could determine it.

    It fixes an overall "scale", or a "constant" that could move between the curve and its `partners`.
    """

    fixes: Literal["scale", "constant"]
    name: str
    point: tuple[float, ...]
    value: float
    partners: tuple[str, ...] = ()

    @property
    def sentence(self) -> str:
        """The hypothesis that says the same."""
        place = f"({', '.join(f'{x:.12g}' for x in self.point)})" if self.point else ""
        return f"{self.name}{place} = {self.value:g}"

    def __str__(self) -> str:
        if self.fixes == "scale":
            return (
                "Every term has an unknown factor, so only their ratios are determined. "
                f"By convention, {self.sentence}; fix {self.name} at its true value to set the scale."
            )
        partners = " and ".join(self.partners)
        freedom = f"move between {self.name} and {partners}" if partners else f"join {self.name}"
        return f"A constant can {freedom}. By convention, {self.sentence}."


@dataclass(frozen=True)
class LawDrift(Note):
    """`drift` is a share of the range of the conserved quantity's terms."""

    law: str
    drift: float

    def __str__(self) -> str:
        closeness = f"to {100 * self.drift:.2g}% of the range of its terms"
        return f"'{self.law}' holds {closeness if self.drift > 1e-9 else 'to rounding'}."


@dataclass(frozen=True)
class HiddenStates(Note):
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"No column holds {', '.join(self.names)}, so the model's own estimate stands in."


@dataclass(frozen=True)
class InputHold(Note):
    """How an input runs between its samples; recordings may differ."""

    name: str
    holds: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} was taken as {' or '.join(_HOLD_WORDS[hold] for hold in self.holds)}."


@dataclass(frozen=True)
class AtBound(Note):
    name: str

    def __str__(self) -> str:
        return f"{self.name} is at its bound; the data would take it further."


@dataclass(frozen=True)
class KnownAlongPath(Note):
    """A curve of several arguments, most combinations of which were never seen."""

    name: str
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"The data fix {self.name} only along their own path through ({', '.join(self.arguments)}). "
            "Runs from other starts would fix it elsewhere."
        )


@dataclass(frozen=True)
class SlackEquations(Note):
    """A physics-informed trajectory misses the equations by this share of their size."""

    share: float

    def __str__(self) -> str:
        return (
            f"The trajectory follows the data, but misses the equations by {self.share:.0%}, which the "
            "misfit leaves out. The skeleton may lack a term; method='trajectory' shows what that costs."
        )


@dataclass(frozen=True)
class BlankRows(Note):
    """Rows in which nothing was measured."""

    count: int
    total: int

    def __str__(self) -> str:
        return f"{self.count:,} of {self.total:,} rows hold no measurement."


@dataclass(frozen=True)
class InputGaps(Note):
    count: int

    def __str__(self) -> str:
        return (
            f"The inputs have {self.count} long gap(s) of blanks; the state was estimated afresh after each."
        )


ChangeKind = Literal[
    "unwrapped", "unknown turns", "input fault", "long step", "unknown history", "blank input", "outlier"
]
# For each kind: what happened, and the hypothesis that forbids it. Nothing can stand in for missing data.
_CHANGES: dict[ChangeKind, tuple[str, str]] = {
    "unwrapped": ("{name} was unwrapped as an angle, by whole turns of {size:.4g}", "{name} is not an angle"),
    "unknown turns": ("The turns of {name} in a gap are unknown, so the state was estimated afresh", ""),
    "input fault": ("Spikes in {name} were left out, as the system did not respond", "{name} is exact"),
    "long step": (
        "The model shows that {name} is unknown in a gap between rows, so the state was estimated afresh",
        "{name} is exact",
    ),
    "unknown history": (
        "The first {size:.3g} of the run is unused, as the delayed input is unknown there",
        "{name} is exact",
    ),
    "blank input": ("Measurements are unused where the input {name} is missing", ""),
    "outlier": ("Samples of {name} were distrusted as outliers and left out", "noise on {name} is gaussian"),
}
_MOST_RANGES = 5


@dataclass(frozen=True)
class Change(Note):
    """What a fit did to these `rows`, counted from 0, of `trial.data[recording]`, because of column `name`.

    `size` is that of a turn, or the time skipped. `title` names the recording, if there are several.
    """

    kind: ChangeKind
    recording: int
    name: str
    rows: tuple[int, ...]
    size: float = 0.0
    title: str = ""

    @property
    def off(self) -> str | None:
        """The hypothesis that turns it off, if one can."""
        return _CHANGES[self.kind][1].format(name=self.name) or None

    def __str__(self) -> str:
        rows = np.array(self.rows)
        ends = np.flatnonzero(np.diff(rows) > 1)
        ranges = zip(rows[np.append(0, ends + 1)], rows[np.append(ends, -1)][:_MOST_RANGES], strict=False)
        listed = ", ".join(f"{first}" if first == last else f"{first}–{last}" for first, last in ranges)
        more = ", …" * (len(ends) >= _MOST_RANGES)
        where = f"row {listed}" if len(rows) == 1 else f"{len(rows):,} rows ({listed}{more})"
        what = _CHANGES[self.kind][0].format(name=self.name, size=self.size)
        return f"{what}: {where}{f' of {self.title}' if self.title else ''}."
