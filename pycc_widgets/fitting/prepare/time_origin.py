"""The scalars that a new origin of time changes, as it does p in cos(w*t + p) and a in a + b*t.

Such a skeleton describes the same models on any clock, but far from zero its scalars are nearly collinear.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import (
    Binary,
    Call,
    Name,
    Node,
    Number,
    calls,
    degree,
    evaluate,
    names,
    substitute,
    walk,
)
from ...model.system import TIME, System
from .setup import Setup

# The time where a scalar multiplies or shifts it. No skeleton can hold this name.
_CLOCK = Name("local t")
# Two expressions are the same if they agree to this share of their size at so many arbitrary points.
_SAME, _POINTS = 1e-7, 48
# An arbitrary shift, small enough for exact arithmetic, that shows which scalars follow it.
_PROBE = 0.37
# The difference over so long a step is the slope in a linear scalar, however small that is beside the rest.
_LONG_STEP = 1e120
_NEWTON_STEPS = 3
# The relative step of central differences.
_NUDGE = 1e-5


@dataclass(frozen=True, eq=False)
class TimeShift:
    """Counting time from `origin` changes the scalars `moved`. The `instants` among them are times."""

    setup: Setup
    origin: float
    moved: frozenset[str]
    instants: frozenset[str]

    @property
    def distance(self) -> float:
        """From zero to the origin, in lengths of the record."""
        return abs(self.origin) / (float(np.ptp(self.setup.series["t"])) or self.setup.time_scale)

    def local_setup(self) -> Setup:
        """With time counted from the origin. What was said of a moved scalar is kept if it is an instant."""
        assumed, clock = self.setup.assumed, Binary("-", TIME, Number(self.origin))
        lost, by = self.moved - self.instants, dict.fromkeys(self.instants, self.origin)
        bounds = {n: (low - by.get(n, 0), high - by.get(n, 0)) for n, (low, high) in assumed.bounds.items()}
        assumed = replace(
            assumed,
            bounds=bounds | dict.fromkeys(lost, (-np.inf, np.inf)),
            guesses={n: guess - by.get(n, 0) for n, guess in assumed.guesses.items() if n not in lost},
            priors={n: (mean - by.get(n, 0), width) for n, (mean, width) in assumed.priors.items()},
        )
        local = replace(self.setup, system=_on_clock(self.setup.system, clock), assumed=assumed)
        return replace(local, sizes=local.sizes_given({}))

    def as_written(self, local: Mapping[str, float]) -> dict[str, float]:
        """The scalars on the data's clock. A phase is the one nearest to its guess, its bounds or zero."""
        assumed, start = self.setup.assumed, dict(local)
        for name in self.moved:
            low, high = assumed.bounds[name]
            usual = local[name] + self.origin if name in self.instants else np.clip(0, low + 3, high - 3)
            start[name] = assumed.guesses.get(name, (low + high) / 2 if high - low < np.inf else float(usual))
        return self._rebased(local, start, self.origin, 0.0, takes_turns=True)

    def as_local(self, written: Mapping[str, float]) -> dict[str, float]:
        return self._rebased(written, written, 0.0, self.origin, takes_turns=False)

    def slopes(self, written: Mapping[str, float]) -> np.ndarray | None:
        """The Jacobian of `as_local`, by central differences. None if it depends on their step."""
        local = self.as_local(written)

        def column(name: str, share: float) -> np.ndarray:
            step = share * max(abs(written[name]), abs(local[name]), self.setup.sizes[name])
            up, down = (self.as_local({**written, name: written[name] + by}) for by in (step, -step))
            return np.array([up[key] - down[key] for key in written]) / (2 * step)

        found, unit = np.eye(len(written)), np.array([self.setup.sizes[key] for key in written])
        for at, name in enumerate(written):
            found[:, at], coarse = column(name, _NUDGE), column(name, 3 * _NUDGE)
            if not np.linalg.norm((found[:, at] - coarse) / unit) < 0.01 * np.linalg.norm(coarse / unit):
                return None
        return found

    def _rebased(
        self,
        values: Mapping[str, float],
        start: Mapping[str, float],
        old: float,
        new: float,
        takes_turns: bool,
    ) -> dict[str, float]:
        """The scalars for time counted from `new`, given their `values` for time counted from `old`."""
        points = _points(self.setup, self.setup.sizes)
        before, after = ({**points, _CLOCK.key: points["t"] - zero} for zero in (old, new))
        nodes = _on_clock(self.setup.system, _CLOCK).expressions
        return _matched(nodes, {**before, **values}, after, start, self.moved, takes_turns=takes_turns)


def time_shift(setup: Setup) -> TimeShift | None:
    """None if the data begin near zero, or if the scalars cannot make up for another origin."""
    origin, assumed = float(setup.series["t"].min()), setup.assumed
    nodes = _on_clock(setup.system, _CLOCK).expressions
    if abs(origin) < setup.time_scale or _CLOCK not in names(*nodes):
        return None
    held = {
        name.key for name in names(*calls(*nodes), *setup.system.events.formulas)
    } | setup.system.delay_scalars
    held |= {name for record in assumed.curves.values() for name in record.form.scalars}
    random = np.random.default_rng(0)
    values = {name: random.uniform(0.5, 1.5) for name in setup.scalars}
    points = _points(setup, dict.fromkeys(setup.sizes, 1.0)) | {_CLOCK.key: random.uniform(0, 3, _POINTS)}
    later = points | {_CLOCK.key: points[_CLOCK.key] + _PROBE}
    found = _matched(nodes, points | values, later, values, set(values) - held, is_probe=True)
    if not _agree(_stacked(nodes, points | values), _stacked(nodes, later | found)):
        return None
    moved = frozenset(name for name in values if abs(found[name] - values[name]) > _SAME)
    instants = frozenset(name for name in moved if abs(found[name] - values[name] - _PROBE) < _SAME)
    is_tied = (moved - instants).intersection(assumed.priors)
    return TimeShift(setup, origin, moved, instants) if moved and not is_tied else None


def _on_clock(system: System, clock: Node) -> System:
    """With `clock` for t, except in curves and in what is known already, as t - 2020 and sin(t) are."""

    def is_known(part: Node) -> bool:
        is_closed = isinstance(part, Call) or (isinstance(part, Binary) and part.operator in "+-")
        return is_closed and not any(name.key in system.scalars for name in names(part))

    parts = (part for node in system.expressions for part in walk(node))
    changes: dict[Node, Node] = {part: part for part in (*system.sites, *filter(is_known, parts))}
    changes[TIME] = clock
    return replace(
        system,
        dynamics=tuple(substitute(node, changes) for node in system.dynamics),
        outputs=tuple((name, substitute(node, changes)) for name, node in system.outputs),
        conserved=tuple((law, substitute(node, changes)) for law, node in system.conserved),
    )


def _points(setup: Setup, sizes: Mapping[str, float]) -> dict:
    """Arbitrary values of about these sizes for the signals, inputs and curves, at times within the data."""
    random, times = np.random.default_rng(1), setup.series["t"]
    found = {key: size * random.uniform(0.5, 1.5, _POINTS) for key, size in sizes.items()}
    return found | {"t": random.uniform(times.min(), times.max(), _POINTS)}


def _stacked(nodes: Sequence[Node], values: Mapping) -> np.ndarray:
    with np.errstate(all="ignore"):
        each = [evaluate(node, NUMPY, values, lambda call, _: values[call.name]) for node in nodes]
    return np.concatenate([np.broadcast_to(one, _POINTS) for one in each])


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.isfinite(one).any() and np.allclose(one, other, _SAME, _SAME, equal_nan=True))


def _arguments(nodes: Sequence[Node]) -> Iterator[tuple[Node, bool]]:
    """Each part that holds the clock and acts nonlinearly, innermost first, and whether it is a phase."""
    for part in reversed([part for node in nodes for part in walk(node)]):
        match part:
            case Call(name, arguments):
                yield from ((one, name in ("sin", "cos")) for one in arguments if _CLOCK in names(one))
            case Binary("^", inner, _) | Binary("/", _, inner) if _CLOCK in names(inner):
                yield inner, False


def _matched(
    nodes: Sequence[Node],
    before: Mapping,
    after: Mapping,
    start: Mapping[str, float],
    free: Collection[str],
    *,
    takes_turns: bool = False,
    is_probe: bool = False,
) -> dict[str, float]:
    """Scalars with which the nodes come as near at the points `after` as they can to their values `before`.

    Each argument is matched by its own scalars if it can be, and then the equations by those that are left.
    Only a probe asks whether it can be: later, the `free` scalars are those that could.
    """
    found, free = dict(start), set(free)
    for group, is_phase in (*(([node], is_phase) for node, is_phase in _arguments(nodes)), (nodes, False)):
        inside = {name.key for name in names(*group)}
        linear = [name for name in sorted(free & inside) if all(degree(node, [name]) <= 1 for node in group)]
        target, free = _stacked(group, before), free - inside
        if is_phase and takes_turns and linear:
            target += (
                2 * np.pi * np.round(np.mean(_stacked(group, {**after, **found}) - target) / (2 * np.pi))
            )
        solved = _solved(group, target, {**after, **found}, linear)
        if not is_probe or _agree(target, _stacked(group, {**after, **found, **solved})):
            found |= solved
    return found


def _solved(nodes: Sequence[Node], target: np.ndarray, values: dict, linear: list[str]) -> dict[str, float]:
    """By Newton's method: the nodes are linear in each of these scalars, but perhaps not in all at once."""
    for _ in range(_NEWTON_STEPS if linear else 0):
        now = _stacked(nodes, values)
        with np.errstate(all="ignore"):
            slopes = np.column_stack([_stacked(nodes, values | {name: _LONG_STEP}) - now for name in linear])
            rows = np.isfinite(target - now) & np.isfinite(slopes).all(axis=1)
        lengths = np.abs(slopes[rows]).max(axis=0, initial=0) + 1e-100
        steps = np.linalg.lstsq(slopes[rows] / lengths, (target - now)[rows])[0] * (_LONG_STEP / lengths)
        values |= {name: float(values[name] + step) for name, step in zip(linear, steps, strict=True)}
    return {name: values[name] for name in linear}
