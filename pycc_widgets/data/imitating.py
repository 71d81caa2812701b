"""A table set up as an earlier one was: another from the same instrument, or the same one read again."""

from collections.abc import Iterable
from contextlib import suppress

from ..errors import DataError, PyccError
from .recording import Recording


def like_earlier(recording: Recording, earlier: Iterable[Recording], *, with_formulas: bool) -> Recording:
    """With the clock and bindings of the first that has the same columns, and perhaps its computed ones."""
    for model in earlier:
        with suppress(PyccError):
            alike = _with_formulas(recording, model) if with_formulas else recording
            if set(alike.labels) == set(model.labels):
                return alike.replace(time=model.time_column, rate=model.rate, columns=model.columns)
    return recording


def remade(run: Recording, table: Recording) -> Recording:
    """What the steps that made `run` make of another reading of its table."""
    for step in run.recipe.steps:
        if step.name in ("spread", "join"):
            raise DataError(f"{run.name} was not made from {table.name} alone.")
        made = getattr(table, step.name)(*step.arguments, **step.keywords)  # `Step` admits only our methods
        for index in step.pick:
            if index >= len(made):
                raise DataError(f"{table.name} no longer splits as it did.")
            made = made[index]
        table = made
    return table


def _with_formulas(recording: Recording, model: Recording) -> Recording:
    """A formula may rely on the clock and bindings of its moment, so those are repeated in turn."""
    for step in model.recipe.steps:
        if step.name == "compute":
            recording = recording.compute(*step.arguments)
        elif step.name == "mask" and "keep" in step.keywords:
            recording = recording.mask(**step.keywords)
        elif step.name == "rename":
            recording = recording.rename(*step.arguments)
        elif step.name == "replace":
            recording = recording.replace(
                **{key: value for key, value in step.keywords.items() if key not in ("name", "stamps")}
            )
    return recording
