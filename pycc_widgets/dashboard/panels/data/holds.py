"""How each input runs between its samples, where the user knows better than the data show."""

from functools import partial

from ....data import HOLDS, Recording
from ...panel import Panel, labelled, offer, show

_ABOUT = "previous suits a stepped input, and smooth a band-limited one. The trial's notes say which was used"


class Holds(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._choosers = self.row()
        self.box = self.fold("Inputs between samples", self._choosers)

    def _set(self, name: str, kind: str) -> None:
        def held(run: Recording) -> Recording:
            return run.replace(hold={key: k for key, k in {**run.hold, name: kind}.items() if k})

        self.study.data, self.study.holdout = map(held, self.study.data), map(held, self.study.holdout)

    def render(self) -> None:
        system = self.session.system
        names = system.drivers if system and (system.states or system.derived_inputs) else ()
        show(self.box, names)
        if self.changed("choosers", names):
            choosers = (self.dropdown(f"{name} runs", _ABOUT, on=partial(self._set, name)) for name in names)
            self.refill(self._choosers, choosers)
        for name, chooser in zip(names, self._choosers.children, strict=True):
            offer(chooser, [("as the data suggest", ""), *labelled(HOLDS)], self.study.data[0].hold.get(name))
