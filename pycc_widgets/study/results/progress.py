"""A frame of a training in progress."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...fitting import Step
from ...model.hypotheses.assumptions import Assumptions
from .curve import Curve, curves_of
from .frozen import freeze_fields
from .scalar import Scalar, scalars_of
from .trajectories import Courses, by_recording, parity


@dataclass(frozen=True)
class Moment:
    """One step's loss, that loss's components, and each free scalar (its mean over runs)."""

    stage: str
    misfit: float
    parts: Mapping[str, float]
    scalars: Mapping[str, float]

    def __post_init__(self) -> None:
        freeze_fields(self, "parts", "scalars")

    @classmethod
    def of(cls, step: Step) -> "Moment":
        names = step.parameters.model.scalars
        values = step.parameters.weights[:, : len(names)].mean(axis=0).tolist()
        return cls(step.stage, step.misfit, step.parts, dict(zip(names, values, strict=True)))


@dataclass(frozen=True, eq=False)
class Progress:
    """A training at one of its steps.

    `moments` lists every step so far. Misfits are comparable within a stage.
    """

    step: Step
    assumed: Assumptions
    moments: tuple[Moment, ...]
    seconds: float

    @property
    def losses(self) -> tuple[tuple[str, float], ...]:
        return tuple((moment.stage, moment.misfit) for moment in self.moments)

    @property
    def stage(self) -> str:
        return self.step.stage

    @property
    def misfit(self) -> float:
        return self.step.misfit

    @cached_property
    def curves(self) -> Mapping[str, Curve]:
        return curves_of(self.step.parameters, self.assumed.varying, {})

    @cached_property
    def scalars(self) -> Mapping[str, Scalar]:
        fitted = {
            name: bounds
            for name, bounds in self.assumed.bounds.items()
            if name in self.step.parameters.model.scalars
        }
        return scalars_of(self.step.parameters, replace(self.assumed, bounds=fitted))

    @cached_property
    def _courses(self) -> Courses:
        return self.step.problem.trajectories(self.step.parameters) if self.step.problem else []

    @cached_property
    def states(self) -> tuple[pd.DataFrame, ...]:
        """As a trial's, with NaN in the rows that this stage leaves out. Empty in a replay."""
        problem = self.step.problem
        return (
            by_recording(problem.setup, problem.setup.system.signals, self._courses, np.nan)
            if problem
            else ()
        )

    @cached_property
    def parity(self) -> Mapping[str, pd.DataFrame]:
        return (
            parity(self.step.problem.setup, self.step.parameters, self._courses) if self.step.problem else {}
        )

    def __repr__(self) -> str:
        return f"<Progress: {self.stage}, step {len(self.moments)}, misfit {self.misfit:.3g}>"
