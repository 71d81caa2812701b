"""The rules and shapes of curves, to and from the file. Formulas go as text, through the one parser."""

from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from msgspec import structs

from ...model.curves import terms
from ...model.curves.families import Expansion, Network
from ...model.curves.record import CurveRecord
from ...model.curves.shape import Shape
from ...model.hypotheses.sentences import MAX_WEIGHTS, TABULATED, Form, PointValue
from ...model.hypotheses.tabulated import tabulated
from ...model.model import Model
from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import calls, to_text
from ...model.syntax.parsing import parse_expression
from ...model.system import System
from . import layout
from .members import require

_LAYOUTS = {getattr(terms, kind.__name__): kind for kind in get_args(layout.AnyTerm)}


def pack_rules(record: CurveRecord) -> layout.Rules:
    form = record.form
    return layout.Rules(
        curve=record.name,
        family=form.family,
        degree=form.degree,
        layers=form.layers,
        parameters=form.parameters,
        formula=None if form.body is None or form.table else to_text(form.body),
        guesses=dict(form.guesses),
        library=[to_text(term) for term in form.library],
        parity=record.parity,  # type: ignore[arg-type]
        trend=record.trend,  # type: ignore[arg-type]
        period=record.period,
        sign=record.sign,  # type: ignore[arg-type]
        values=[layout.Value(v.order, v.point, v.value, v.sentence) for v in record.values],
        sentence=form.sentence,
    )


def unpack_rules(stored: layout.Rules, system: System) -> CurveRecord:
    name, body = stored.curve, None if stored.formula is None else parse_expression(stored.formula)
    arguments = system.curves[name]
    require(body is None or (not calls(body) and len(stored.parameters) == len(arguments)), "a bad formula")
    require(all(len(value.point) == len(arguments) for value in stored.values), "a bad stated value")
    form = Form(
        name,
        stored.family,
        stored.degree,
        stored.layers,
        stored.parameters,
        body,
        tuple(stored.guesses.items()),
        tuple(map(parse_expression, stored.library)),
        sentence=stored.sentence,
    )
    values = tuple(PointValue(name, v.order, v.point, v.value, sentence=v.sentence) for v in stored.values)
    record = CurveRecord(
        name, arguments, form, stored.parity, stored.trend, stored.period, stored.sign, values
    )
    return tabulated(record, system, ()) if form.family == TABULATED else record


class ShapeList:
    """The distinct shapes of a document, each once, as most frames of a training share theirs."""

    def __init__(self) -> None:
        self.stored: list[layout.Shape] = []
        self._places: dict[object, int] = {}

    def places(self, shapes: Sequence[Shape]) -> list[int]:
        for shape in shapes:
            if self._places.setdefault((shape, shape.span), len(self.stored)) == len(self.stored):
                self.stored.append(_pack_shape(shape))
        return [self._places[shape, shape.span] for shape in shapes]

    def model(self, model: Model) -> layout.Model:
        return layout.Model(model.scalars, self.places(model.shapes))


def _pack_shape(shape: Shape) -> layout.Shape:
    family = shape.family
    return layout.Shape(
        rules=pack_rules(shape.record),
        centre=shape.centre,
        reach=shape.reach,
        size=shape.size,
        span=shape.span,
        limits=shape.limits,
        terms=[_pack_term(term) for term in family.terms] if isinstance(family, Expansion) else None,
        layers=family.layers if isinstance(family, Network) else None,
        is_logarithmic=shape.is_logarithmic,
    )


def _pack_term(term: Any) -> Any:
    """A term in the file's layout; or one of a term's fields, which may hold further terms."""
    if kind := _LAYOUTS.get(type(term)):
        return kind(*(_pack_term(getattr(term, field)) for field in kind.__struct_fields__))
    return tuple(map(_pack_term, term)) if isinstance(term, tuple) else term


def _unpack_term(stored: Any) -> Any:
    if isinstance(stored, layout.Term):
        fields = {name: _unpack_term(value) for name, value in structs.asdict(stored).items()}
        return getattr(terms, type(stored).__name__)(**fields)
    return tuple(map(_unpack_term, stored)) if isinstance(stored, tuple) else stored


def unpack_shape(stored: layout.Shape, system: System) -> Shape:
    record = unpack_rules(stored.rules, system)
    count = len(record.arguments)
    family: Expansion | Network | None = None
    if stored.terms is not None:
        family = Expansion(tuple(map(_unpack_term, stored.terms)))
    elif stored.layers is not None:
        family = Network(count, stored.layers, bool(record.period))
    shape = Shape(
        record,
        stored.centre,
        stored.reach,
        stored.size,
        family,
        stored.span,
        stored.limits,
        stored.is_logarithmic,
    )
    require(len(shape.centre) == len(shape.reach) == len(shape.span) == count, "a curve's scaling is wrong")
    require(shape.weight_count < 2 * MAX_WEIGHTS and not (family and record.is_formula), "a bad curve")
    if family or record.is_formula:  # whatever does not fit together fails here, and not in use
        with np.errstate(all="ignore"):
            shape(NUMPY, [np.ones(1)] * count, np.ones(shape.weight_count + len(record.form.scalars)))
    return shape


def unpack_model(stored: layout.Model, shapes: Sequence[Shape], system: System) -> Model:
    model = Model(system, stored.scalars, tuple(shapes[place] for place in stored.shapes))
    curves = sorted(shape.record.name for shape in model.shapes if shape.family or shape.record.is_formula)
    needed = {*system.scalars, *(name for shape in model.shapes for name in shape.record.form.scalars)}
    require(
        curves == sorted(system.curves) and needed <= set(model.scalars), "a model does not suit its skeleton"
    )
    return model
