"""A trial, and what was asked of it, to and from the file."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from ...fitting import FitSettings, Parameters, Step
from ...model.syntax.table import Table
from ...model.system import System
from ..contents import Draft
from ..request import Outcome, Request
from ..results.progress import Moment
from ..trial import Trial
from . import layout
from .fits import pack_fit, unpack_fit
from .members import Packer, Unpacker, require
from .models import ShapeList, unpack_model, unpack_shape
from .recordings import pack_recordings, unpack_recordings
from .truths import pack_truth, unpack_truth


def pack_setting(source: Draft | Request, packer: Packer) -> layout.Setting:
    return layout.Setting(
        source.skeleton,
        tuple(hypothesis.sentence for hypothesis in source.stated),
        pack_recordings(source.data, packer),
        pack_recordings(source.holdout, packer),
        packer.document(source.truth, pack_truth) if source.truth else None,
        {name: packer.document(table, _pack_table) for name, table in source.tables},
    )


def unpack_setting(stored: layout.Setting, unpacker: Unpacker, settings: FitSettings) -> Request:
    data, holdout = (unpack_recordings(names, unpacker) for names in (stored.data, stored.holdout))
    truth = unpacker.document(stored.truth, layout.Truth, unpack_truth) if stored.truth else None
    tables = (
        (name, unpacker.document(each, layout.Table, _unpack_table)) for name, each in stored.tables.items()
    )
    return Request(stored.skeleton, stored.hypotheses, data, holdout, truth, settings, tables=tuple(tables))


def _pack_table(table: Table, packer: Packer) -> layout.Table:
    rows = packer.array(np.array([table.points, table.values]))
    return layout.Table(rows, table.title, table.path, table.columns)


def _unpack_table(stored: layout.Table, unpacker: Unpacker) -> Table:
    points, values = unpacker.array(stored.rows, 2, None)
    return replace(Table.of(points, values, stored.title), path=stored.path, columns=stored.columns)


def pack_trial(trial: Trial, packer: Packer) -> layout.Trial:
    shapes, frames = ShapeList(), trial.outcome.frames
    return layout.Trial(
        setting=pack_setting(trial.request, packer),
        settings=layout.Settings(*(getattr(trial.settings, f) for f in layout.Settings.__struct_fields__)),
        reason=trial.reason,
        seconds=trial.seconds,
        fit=packer.document(trial.fit, pack_fit),
        moments=[layout.Moment(m.stage, m.misfit, dict(m.parts), dict(m.scalars)) for m in trial.moments],
        shapes=shapes.stored,
        frames=[
            layout.Frame(
                f.stage, f.misfit, dict(f.parts), shapes.model(f.parameters.model), len(f.parameters.weights)
            )
            for f in frames
        ],
        frame_weights=packer.array(np.concatenate([[], *(f.parameters.weights.ravel() for f in frames)])),
        start_from=trial.request.start_from,
    )


def unpack_trial(stored: layout.Trial, unpacker: Unpacker, number: int) -> Trial:
    request = unpack_setting(stored.setting, unpacker, FitSettings(**structs.asdict(stored.settings)))
    require((stored.start_from or 0) < number, "a trial starts from a later one")
    request = replace(request, start_from=stored.start_from)
    fit = unpacker.document(stored.fit, layout.Fit, unpack_fit, request)
    moments = tuple(Moment(*structs.astuple(moment)) for moment in stored.moments)
    frames = _frames(stored, unpacker.array(stored.frame_weights, None), fit.setup.system)
    return Trial(request, Outcome(fit, moments, frames, stored.seconds), number, stored.reason)


def _frames(stored: layout.Trial, weights: np.ndarray, system: System) -> tuple[Step, ...]:
    shapes, steps = [unpack_shape(shape, system) for shape in stored.shapes], []
    for frame in stored.frames:
        model = unpack_model(frame.model, shapes, system)
        own, weights = np.split(weights, [frame.variants * model.size])
        require(0 < frame.variants <= len(stored.setting.data), "a frame has no weights")
        parameters = Parameters(model, own.reshape(frame.variants, model.size))
        steps.append(Step(frame.stage, parameters, frame.misfit, frame.parts))
    return tuple(steps)
