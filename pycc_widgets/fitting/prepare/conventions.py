"""Anchors for what no data can determine: a constant that moves between curves, or an overall factor."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ...model.curves.record import CurveRecord
from ...model.curves.shape import Span
from ...model.hypotheses.assumptions import Assumptions
from ...model.hypotheses.sentences import PointValue
from ...model.syntax.backends import FUNCTIONS, NUMPY, Value
from ...model.syntax.expression import (
    Binary,
    Call,
    Lookup,
    Name,
    Negative,
    Node,
    Number,
    calls,
    evaluate,
    names,
    substitute,
    summands,
    walk,
)
from ...model.system import System
from ..notes import Convention
from .scaling import written_out


def _anchor_point(span: Span) -> tuple[float, ...]:
    """Zero if the data come near it, otherwise a round number among them."""
    return tuple(
        0.0 if max(low, -high) <= (high - low) / 20 else _round_within(low, high) for low, high in span
    )


def _with_convention(assumed: Assumptions, convention: Convention) -> Assumptions:
    name, value = convention.name, convention.value
    if name not in assumed.curves:
        return replace(assumed, bounds={**assumed.bounds, name: (value, value)})
    record = assumed.curves[name]
    pinned = PointValue(name, 0, convention.point, value, sentence=convention.sentence)
    return replace(assumed, curves={**assumed.curves, name: replace(record, values=(*record.values, pinned))})


def _round_within(low: float, high: float) -> float:
    digits = 1 - int(np.floor(np.log10(high - low))) if high > low else 12
    return round((low + high) / 2, digits)


def anchor_factors(
    system: System, assumed: Assumptions, spans: Mapping[str, Span], idle: Collection[str]
) -> tuple[Assumptions, list[Convention]]:
    """Equations whose every term has an unknown factor are met by all zeros, so one factor is set to 1.

    `idle` inputs are zero throughout.
    """
    groups: list[tuple[set[str], list[Node]]] = []
    for node in system.dynamics:
        node = substitute(written_out(node, assumed.curves), {Name(key): Number(0) for key in idle})
        unknowns = {n.key for n in names(node) if n.key in assumed.bounds} | {c.name for c in calls(node)}
        linked = [group for group in groups if group[0] & unknowns]
        groups = [group for group in groups if group not in linked]
        groups.append((unknowns.union(*(g[0] for g in linked)), [n for g in linked for n in g[1]] + [node]))
    conventions = []
    for _, nodes in groups:
        if not all(_factors(node, assumed) for node in nodes):
            continue
        terms = [term for _, term in summands(nodes[0])]
        leading = next(term for term in terms if any(name.key in system.highest for name in names(term)))
        name = (_factors(leading, assumed) or _factors(nodes[0], assumed) or [""])[0]
        if name in assumed.curves:
            if assumed.curves[name].parity == -1:
                spans = {name: tuple((high / 2, high) for _, high in spans[name])}
            conventions.append(Convention("scale", name, _anchor_point(spans[name]), 1.0))
        else:
            low, high = assumed.bounds[name]
            middle = (low + high) / 2 if high - low < np.inf else 1.0
            value = float(
                np.clip(assumed.guesses.get(name) or (1.0 if low <= 1 <= high else middle), low, high)
            )
            conventions.append(Convention("scale", name, (), value or -1.0))
        assumed = _with_convention(assumed, conventions[-1])
    return assumed, conventions


def scale_invariant(node: Node, system: System, assumed: Assumptions, idle: Collection[str]) -> Node:
    """An equation's error, over the scalar whose prior fixes its scale and times that prior's mean.

    Otherwise the error falls without end as all factors shrink together, and outweighs any prior.
    """
    plain = substitute(written_out(node, assumed.curves), {Name(key): Number(0) for key in idle})
    unaided = replace(assumed, priors={})
    terms = [term for _, term in summands(plain)]
    terms.sort(key=lambda term: not any(name.key in system.highest for name in names(term)))
    factors = (name for term in terms for name in _factors(term, unaided) or ())
    name = next((name for name in factors if assumed.priors.get(name, (0,))[0]), None)
    if name is None or not _factors(plain, unaided):
        return node
    return Binary("*", node, Binary("/", Number(assumed.priors[name][0]), Name(name)))


def _factors(node: Node, assumed: Assumptions) -> list[str] | None:
    """Unknowns that, all set to zero, make the expression vanish; None if nothing can."""
    match node:
        case Number(0):
            return []
        case Name() if node.key in assumed.priors and assumed.priors[node.key][0]:
            return None
        case Name() if node.key in assumed.bounds:
            return [node.key] if node.key not in assumed.fixed else None if assumed.fixed[node.key] else []
        case Lookup():
            return None
        case Call(name) if name not in FUNCTIONS:
            return None if any(value.value for value in assumed.curves[name].values) else [name]
        case Negative(operand) | Binary("/" | "^", operand):
            return _factors(operand, assumed)
        case Binary(symbol, left, right):
            found = [part for side in (left, right) if (part := _factors(side, assumed)) is not None]
            return [name for part in found for name in part] if len(found) > (symbol != "*") else None
    return None


def anchor_constants(
    system: System, assumed: Assumptions, spans: Mapping[str, Span], sizes: Mapping[str, float]
) -> tuple[Assumptions, list[Convention]]:
    """Pin curves until no constant added to one can be taken back by other curves or by scalars."""
    system = replace(system, conserved=())  # a conserved quantity takes any constant
    acting = system.curves
    loose = [name for name, record in assumed.curves.items() if _has_free_constant(record)]
    loose.sort(
        key=lambda name: not assumed.curves[name].arguments[0].endswith(("'", "dot"))
    )  # friction first
    scalars = [name for name in assumed.bounds if name not in {*assumed.fixed, *assumed.priors}]
    draws = [_effects(system, assumed, sizes, loose + scalars, seed) for seed in range(4 if loose else 0)]
    conventions = []
    for name in list(loose):
        others = [other for other in (*loose, *scalars) if other != name]
        every = [_partners(effects, name, others) for effects in draws]
        if all(every) or name not in acting:
            loose.remove(name)
            partners = tuple(every[0]) if all(every) else ()
            conventions.append(Convention("constant", name, _anchor_point(spans[name]), 0.0, partners))
            assumed = _with_convention(assumed, conventions[-1])
    return assumed, conventions


def _partners(effects: Mapping[str, np.ndarray], name: str, others: list[str]) -> list[str]:
    """Those that together undo a constant added to this curve; none if they can't."""
    basis = np.array([effects[other] for other in others]).reshape(len(others), len(effects[name])).T
    shares = np.linalg.lstsq(basis, effects[name], rcond=1e-7)[0]
    is_undone = np.linalg.norm(basis @ shares - effects[name]) < 1e-5
    return [other for other, share in zip(others, shares, strict=True) if is_undone and abs(share) > 1e-3]


def _has_free_constant(record: CurveRecord) -> bool:
    is_pinned = any(value.order == 0 for value in record.values) or record.sign == "dissipative"
    return not (is_pinned or record.is_formula or record.parity == -1 or record.form.degree == -1)


def _effects(
    system: System, assumed: Assumptions, sizes: Mapping[str, float], unknowns: list[str], seed: int
) -> dict[str, np.ndarray]:
    """The direction in which a nudge to each unknown moves the equations, at arbitrary points."""
    random, count = np.random.default_rng(seed), 16 * len(unknowns) + 16
    signs = dict(
        zip(assumed.bounds, np.resize([[1], [1, -1], [-1, 1], [1]][seed], len(assumed.bounds)), strict=True)
    )
    scalars = {name: assumed.guesses.get(name) or sizes[name] * signs[name] for name in assumed.bounds}
    scalars = {name: value * random.uniform(0.7, 1) for name, value in scalars.items()} | assumed.fixed
    variables = {key: size * random.uniform(-2, 2, count) for key, size in sizes.items()} | scalars
    nodes = [written_out(node, assumed.curves) for node in (*system.expressions, *system.events.formulas)]

    def residual(node: Node, unknown: str, nudge: float) -> np.ndarray:
        def curve(call: Call, arguments: list[Value]) -> Value:
            wobble = np.sin(sum(np.log(np.abs(a)) for a in arguments) + list(assumed.curves).index(call.name))
            return sizes[call.name] * (1 + wobble / 3 + nudge * (call.name == unknown))

        moved = variables | ({unknown: scalars[unknown] * (1 + nudge)} if unknown in scalars else {})
        return evaluate(node, NUMPY, moved, curve) + np.zeros(count)

    def changes(node: Node) -> np.ndarray:
        """(rows, unknowns), turned to have few rows, which keeps every angle between the columns."""
        held = {part.name for part in walk(node) if isinstance(part, Name | Call)}
        own, table = [at for at, name in enumerate(unknowns) if name in held], np.zeros((count, 0))
        with np.errstate(all="ignore"):
            typical = np.nanmax(np.abs(residual(node, "", 0)), initial=1e-300)
            nudged = (residual(node, unknowns[at], 1e-4) - residual(node, unknowns[at], -1e-4) for at in own)
            table = np.column_stack([table, *nudged]) / typical
        turned = np.zeros((len(own), len(unknowns)))
        turned[:, own] = np.linalg.qr(np.where(np.isfinite(table), table, 0), mode="r")
        return turned

    columns = zip(unknowns, np.vstack([changes(node) for node in nodes]).T, strict=True)
    return {name: change / (np.linalg.norm(change) or 1.0) for name, change in columns}
