"""What drives the model and what it predicts, and the question where a skeleton can be read either way."""

from functools import partial

import ipywidgets as w

from ....errors import PyccError
from ....study.roles import OtherReading, other_readings, roles_line
from ... import markup
from ...panel import Panel, show
from ...session import Step


class RolesView(Panel):
    """`line` is always in view. `box` asks in every step; in the Skeleton step it offers the other way."""

    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self.line, self.box = self.html(styles="status"), self.column()
        self._readings: list[OtherReading] = []

    def render(self) -> None:
        study, system = self.study, self.session.system
        is_editing = self.session.step == Step.SKELETON
        if self.changed("readings", study.skeleton, study.data, stated := study.contents.draft.stated):
            try:
                self._readings = other_readings(study.equations, study.data, stated)
                self.line.value = markup.text(roles_line(system, study.data) if system and study.data else "")
            except PyccError:  # the Data step says which columns are in doubt
                self._readings, self.line.value = [], ""
        readings = [other for other in self._readings if other.is_likely or is_editing][:1]
        imposed = system.imposed if system and is_editing else ()
        if self.changed("box", readings, imposed):
            self.refill(self.box, [*map(self._offer, readings), *map(self._way_back, imposed)])
        show(self.box, self.box.children)

    def _offer(self, other: OtherReading) -> w.Box:
        state, force = other.state, other.force
        about = (
            f"Assume “{state} is an input”. Its derivatives come from its samples, and {force} is predicted"
        )
        impose = partial(self.study.assume, f"{state} is an input")
        if not other.is_likely:
            return self.row(self.button(f"Impose {state}, and predict {force}", about, impose, "link"))
        keep = partial(self.study.assume, f"{state} is a state")
        return self.row(
            self.html(markup.text(f"Which did the experiment impose, {state} or {force}?"), "grow"),
            self.button(f"{state} was imposed", about, impose),
            *(
                [self.button(f"{force} was imposed", f"Assume “{state} is a state”", keep)]
                * other.is_optional
            ),
            styles="notice",
        )

    def _way_back(self, name: str) -> w.Box:
        sentence = f"{name} is an input"
        retract = partial(self.study.retract, sentence)
        return self.row(self.button(f"Do not impose {name}", f"Retract “{sentence}”", retract, "link"))
