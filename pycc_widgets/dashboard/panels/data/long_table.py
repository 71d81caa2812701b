"""Choosing the columns by which a long table is spread into runs and signals."""

from collections.abc import Callable, Sequence

from ....data.labels import time_labels
from ....errors import DataError
from ...panel import Panel, labelled, offer, show

_COLUMNS = {
    "signal": ("Signal names", "The column that says which signal each row holds"),
    "value": ("Values", "The column of measured values"),
    "run": ("Run names", "The column that says which run each row belongs to"),
    "time": ("Times", "The column that holds time"),
    "sigma": ("Errors", "The column of each value's standard deviation"),
}


class LongTable(Panel):
    """`spread` gets the keywords of `Recording.spread`."""

    def __init__(self, owner: Panel, spread: Callable[[dict[str, str]], object]) -> None:
        super().__init__(owner.session, owner.message)
        self._spread = spread
        self._choosers = {key: self.dropdown(*words) for key, words in _COLUMNS.items()}
        button = self.button("Spread", "Make a column of each signal, and a run of each run", self._go)
        self.box = self.fold(
            "A long table, with a row for each value", self.row(*self._choosers.values(), button)
        )

    def _go(self) -> None:
        chosen = {key: chooser.value for key, chooser in self._choosers.items() if chooser.value}
        if not {"signal", "value"} <= chosen.keys():
            raise DataError("Choose the column that names the signals, and the one that holds their values.")
        self._spread(chosen)

    def show(self, labels: Sequence[str]) -> None:
        show(self.box, len(labels) > 2)
        if self.changed("labels", set(labels)):
            for key, chooser in self._choosers.items():
                usual = time_labels(labels) if key == "time" else ()
                offer(chooser, [("no column", ""), *labelled(labels)], chooser.value or None, *usual)
