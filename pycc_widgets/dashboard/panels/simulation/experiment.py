"""The fields of a new experiment: a start, a formula for each input, the events' columns and a duration."""

from collections.abc import Callable

import numpy as np

from ....errors import PyccError
from ....model.syntax.expression import to_text
from ....study import Simulation, Trial
from ....study.exploring import Proposal
from ...entries import number
from ...panel import Panel, show

_SAMPLES = 2000


class ExperimentForm(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._duration = self.field("Duration", "From t = 0, in the data's unit of time")
        self._starts, self._inputs = self.row(), self.row()
        self._columns = self.row()
        first = self.row(self._starts, self._duration, styles="merged")
        self.box = self.column(first, self._inputs, self._columns)

    def prepare(self, trial: Trial, *, is_new: bool) -> None:
        """For a recording, there are only the starts, and a blank one is as stated or estimated."""
        system, events = trial.fit.setup.system, trial.fit.setup.system.events
        self._variables, self._names = system.variables, system.drivers
        assumed = trial.fit.setup.assumed
        self._stated = {
            key: 0.0 if assumed.stated_times.get(key) else assumed.starts.get(key, 0.0)
            for key in self._variables
            if key not in assumed.computed_starts
        }
        self._read = [name for name in events.columns if name not in self._names]
        if self.changed("columns", self._read):
            about = "A number, or for jumps on marked rows, an amount and its times"
            fields = (
                self.field(n, about, "0, or such as 50 at 0, 12, 24", styles="grow") for n in self._read
            )
            self.refill(self._columns, fields)
        if self.changed("fields", self._variables, self._names):
            starts = (
                self.field(f"{key}(0)", f"Where {key} starts", styles="tiny") for key in self._variables
            )
            about = "A formula of t, such as 0.8*cos(1.3*t)"
            self.refill(self._starts, starts)
            self.refill(
                self._inputs,
                (
                    self.field(f"{n}(t)", about, "0, or such as 0.8*cos(1.3*t)", styles="grow")
                    for n in self._names
                ),
            )
        if self.changed("kind", is_new) and not is_new:  # an experiment's start is not a recording's
            for field in self._starts.children:
                field.value = ""
        blanks = dict.fromkeys(events.steady, "steady") | {k: to_text(node) for k, node in events.starts}
        blanks |= {key: f"{value:g}" if is_new else "auto" for key, value in self._stated.items()}
        for key, field in zip(self._variables, self._starts.children, strict=True):
            field.placeholder = blanks[key]
        show(self._duration, is_new)
        show(self._inputs, is_new and self._names)
        show(self._columns, is_new and self._read)
        run = trial.data[0]
        self._usual = float(f"{np.ptp(run.times):.3g}") if run.has_time else 1.0
        self._duration.placeholder = f"{self._usual:g}"

    def fill(self, proposal: Proposal) -> None:
        for key, field in zip(self._variables, self._starts.children, strict=True):
            field.value = f"{proposal.initial[key]:.6g}"
        for name, field in zip(self._names, self._inputs.children, strict=True):
            field.value = str(proposal.inputs[name])
        self._duration.value = f"{np.ptp(proposal.t):.6g}"

    def initial(self) -> dict[str, float]:
        """The starts that were typed."""
        pairs = zip(self._variables, map(number, self._starts.children), strict=True)
        return {key: value for key, value in pairs if value is not None}

    def read(self, solver: str) -> Callable[[Trial], Simulation]:
        typed = number(self._duration)
        if (duration := self._usual if typed is None else typed) <= 0:
            raise PyccError("The duration must be above zero.")
        initial, fields = self._stated | self.initial(), (*self._inputs.children, *self._columns.children)
        pairs = zip((*self._names, *self._read), fields, strict=True)
        inputs = {name: field.value.strip() or "0" for name, field in pairs}
        times = np.linspace(0, duration, _SAMPLES)
        return lambda trial: trial.simulate(t=times, initial=initial, inputs=inputs, solver=solver)
