"""What a formula search may use, and how long it may take."""

import re

import ipywidgets as w

from ....formulas import LOSSES, OPERATORS, SearchError, SearchSettings
from ...entries import number, whole
from ...panel import Panel

_DEFAULTS = SearchSettings()
_WHOLE_NUMBERS = {
    "nesting": ("Nesting", "How many functions deep a formula may go"),
    "max_size": ("Largest size", "The greatest complexity shown"),
    "iterations": ("Iterations", "Generations or iterations for each seed"),
    "seed": ("Search seed", "The same seed and settings give the same list"),
}


class SearchSettingsForm(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._operators = {
            name: self.make(
                w.ToggleButton,
                "toggle",
                description=name,
                value=name in _DEFAULTS.operators,
                tooltip=f"Allow {name}",
            )
            for name in OPERATORS
        }
        about = "What an operator adds to a formula's complexity, where that is not 1"
        self._costs = self.field("Complexities", about, "such as sin 3, exp 2", styles="medium")
        self._loss = self.dropdown("Loss", "absolute and huber care less about outliers", LOSSES)
        self._seconds = self.field(
            "Time limit (s)", "Not counting Julia's start", f"{_DEFAULTS.seconds:g}", styles="tiny"
        )
        self._numbers = {
            key: self.field(label, tooltip, str(getattr(_DEFAULTS, key)), styles="tiny")
            for key, (label, tooltip) in _WHOLE_NUMBERS.items()
        }
        self.box = self.fold(
            "Search settings",
            self.row(*self._operators.values(), styles="tight"),
            self.row(self._costs, self._loss, *self._numbers.values(), self._seconds),
        )

    def read(self) -> SearchSettings:
        counts = {key: value for key, field in self._numbers.items() if (value := whole(field)) is not None}
        seconds = number(self._seconds)
        return SearchSettings(
            tuple(name for name, box in self._operators.items() if box.value),
            dict(_cost(entry) for entry in self._costs.value.split(",") if entry.strip()),
            loss=self._loss.value,
            seconds=_DEFAULTS.seconds if seconds is None else seconds,
            **counts,
        )


def _cost(entry: str) -> tuple[str, int]:
    if not (found := re.fullmatch(r"\s*([^\s\d:=]+)[\s:=]*(\d{1,6})\s*", entry)):
        raise SearchError(
            f"Write complexities as an operator and a number, such as sin 3; not {entry.strip()!r}."
        )
    return found[1], int(found[2])
