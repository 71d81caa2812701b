"""The fields of a new experiment: a start, a formula for each input, and a duration."""

from collections.abc import Callable

import numpy as np

from ....errors import PyccError
from ....study import Simulation, Trial
from ....study.exploring import Proposal
from ...entries import number
from ...panel import Panel

_SAMPLES = 2000


class ExperimentForm(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._duration = self.field("Duration", "From t = 0, in the data's unit of time")
        self._starts, self._inputs = self.row(), self.row()
        self.box = self.column(self.row(self._starts, self._duration, styles="merged"), self._inputs)

    def prepare(self, trial: Trial) -> None:
        system = trial.fit.setup.system
        self._variables, self._names = system.variables, system.drivers
        assumed = trial.fit.setup.assumed
        self._stated = {
            key: 0.0 if assumed.stated_times.get(key) else assumed.starts.get(key, 0.0)
            for key in self._variables
        }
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
        for value, field in zip(self._stated.values(), self._starts.children, strict=True):
            field.placeholder = f"{value:g}"
        run = trial.data[0]
        self._usual = float(f"{np.ptp(run.times):.3g}") if run.has_time else 1.0
        self._duration.placeholder = f"{self._usual:g}"

    def fill(self, proposal: Proposal) -> None:
        for key, field in zip(self._variables, self._starts.children, strict=True):
            field.value = f"{proposal.initial[key]:.6g}"
        for name, field in zip(self._names, self._inputs.children, strict=True):
            field.value = str(proposal.inputs[name])
        self._duration.value = f"{np.ptp(proposal.t):.6g}"

    def read(self, solver: str) -> Callable[[Trial], Simulation]:
        typed = number(self._duration)
        if (duration := self._usual if typed is None else typed) <= 0:
            raise PyccError("The duration must be above zero.")
        initial = {
            key: self._stated[key] if (value := number(field)) is None else value
            for key, field in zip(self._variables, self._starts.children, strict=True)
        }
        inputs = {
            name: field.value.strip() or "0"
            for name, field in zip(self._names, self._inputs.children, strict=True)
        }
        times = np.linspace(0, duration, _SAMPLES)
        return lambda trial: trial.simulate(t=times, initial=initial, inputs=inputs, solver=solver)
