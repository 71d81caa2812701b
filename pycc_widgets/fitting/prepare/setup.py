"""Everything that is settled before training: estimates, sizes, anchors and the simplest model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ...data import Recording
from ...model.curves.places import span_of
from ...model.curves.record import CurveRecord
from ...model.curves.shape import Shape, Span
from ...model.hypotheses.assumptions import Assumptions
from ...model.model import joined
from ...model.syntax.backends import NUMPY
from ...model.syntax.expression import Name, Node, Number, evaluate, substitute, summands
from ...model.system import System
from ..notes import Convention
from .conventions import anchor_constants, anchor_factors
from .derivatives import Estimates, estimate, time_scale
from .events import check_rest, event_columns
from .observations import Observations, Run, observe
from .roles import Roles, roles_of
from .scaling import magnitudes, written_out
from .starts import check_defined, with_starts
from .treatment import AS_GIVEN, Treatment
from .validation import check_roots, check_samples

# So many rows show the size of a term.
_SIZING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Setup:
    """`system` and `assumed` include the conventions, and have fixed scalars written in as numbers."""

    system: System
    assumed: Assumptions
    observations: Observations
    estimates: tuple[Estimates, ...]
    sizes: Mapping[str, float]
    time_scale: float
    shapes: tuple[Shape, ...]
    conventions: tuple[Convention, ...]

    @property
    def recordings(self) -> tuple[Recording, ...]:
        return self.observations.recordings

    @property
    def channels(self) -> tuple[str, ...]:
        """The signals that were measured."""
        return self.observations.channels

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.observations.runs

    @cached_property
    def channel_spreads(self) -> np.ndarray:
        return self.observations.spread()

    @cached_property
    def scalars(self) -> tuple[str, ...]:
        return tuple(name for name in self.assumed.bounds if name not in self.assumed.fixed)

    @cached_property
    def expressions(self) -> list[Node]:
        """The system's, with each formula curve written out."""
        return [written_out(node, self.assumed.curves) for node in self.system.expressions]

    @cached_property
    def roles(self) -> Roles:
        return roles_of(self.expressions, self.scalars, self.system.delay_scalars)

    @cached_property
    def series(self) -> Mapping[str, np.ndarray]:
        """The estimates of all runs end to end, thinned if they are long."""
        return _thinned(_joined(self.estimates))

    def sizes_given(self, scalars: Mapping[str, float]) -> dict[str, float]:
        """The likely sizes, if these scalars have these values."""
        assumed = replace(self.assumed, guesses={**self.assumed.guesses, **scalars})
        return _sizes(
            self.system,
            self.series,
            self.time_scale,
            {k: self.sizes[k] for k in self.system.events.columns},
            assumed,
        )

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """The variables of which some run gives no estimate, or only pieces between jumps."""
        jumping, estimates = {jump.key for jump in self.system.events.jumps}, self.estimates
        return tuple(
            k for k in self.system.variables if k in jumping or any(k not in e.series for e in estimates)
        )

    def start_guess(self, run: Run) -> np.ndarray:
        """(variables,): each stated start, a value near which to seek each computed one, and else NaN."""
        pairs = list(zip(self.runs, self.estimates, strict=False))
        first = next((own for other, own in pairs if other.recording == run.recording), pairs[0][1])
        starts = dict(self.assumed.starts)
        for key in self.assumed.computed_starts:
            seen = first.series[key][0] if key in first.series else np.nan
            starts[key] = (
                seen
                if np.isfinite(seen)
                else np.clip(self.sizes[key], *self.assumed.state_bounds.get(key, (0, np.inf)))
            )
        return np.array([starts.get(key, np.nan) for key in self.system.variables], float)

    @property
    def variants(self) -> int:
        """How many sets of weights there are: one a recording if anything varies by run."""
        return len(self.observations.recordings) if self.assumed.varying else 1

    @cached_property
    def state_sizes(self) -> np.ndarray:
        return np.array([self.sizes[key] for key in (*self.system.variables, *self.system.highest)])

    @cached_property
    def state_levels(self) -> np.ndarray:
        """The mean of each variable; zero if it is hidden."""
        series = np.concatenate([estimates.stack(self.system.variables) for estimates in self.estimates])
        return np.nansum(series, axis=0) / np.maximum(np.isfinite(series).sum(axis=0), 1)

    @cached_property
    def state_spreads(self) -> np.ndarray:
        """How much each variable varies, which an offset does not inflate."""
        series = _joined(self.estimates)
        spreads = [np.nanstd(series[key]) if key in series else 0.0 for key in self.system.variables]
        return np.array(
            [s if s > 0 else self.sizes[key] for s, key in zip(spreads, self.system.variables, strict=True)]
        )

    @cached_property
    def law_sizes(self) -> np.ndarray:
        """How much the terms of each conserved quantity vary."""
        value_of = _rough(self.assumed, _joined(self.estimates), self.sizes)
        laws = (summands(written_out(node, self.assumed.curves)) for _, node in self.system.conserved)
        return np.array([max(np.nanstd(value_of(term)) for _, term in terms) or 1.0 for terms in laws])


@lru_cache(maxsize=2)
def _observed(
    system: System,
    recordings: tuple[Recording, ...],
    hints: tuple[tuple[tuple[str, Any], ...], ...],
    treatment: Treatment,
) -> tuple[Observations, tuple[Estimates, ...]]:
    """Remembered, because most new hypotheses leave it as it was."""
    guesses, starts, times = map(dict, hints)
    seen = observe(system, treatment.unwrapped(recordings), treatment)
    check_samples(system, seen)
    seen = with_starts(system, times, seen)
    return seen, tuple(
        estimate(system, run, seen.channels, guesses, starts if run.has_stated_start else {})
        for run in seen.runs
    )


def set_up(
    system: System, assumed: Assumptions, recordings: Sequence[Recording], treatment: Treatment = AS_GIVEN
) -> Setup:
    guesses = tuple((name, value) for name, value in assumed.guesses.items() if name in system.scalars)
    hints = (guesses, tuple(assumed.starts.items()), tuple(assumed.start_times.items()))
    observations, estimates = _observed(
        replace(with_numbers(system, assumed.fixed), conserved=()), tuple(recordings), hints, treatment
    )
    check_defined(system, assumed, observations)
    check_rest(system, assumed)
    series = _joined(estimates)
    tempo = float(np.median([time_scale(system, e) for e in estimates]))

    sized = partial(_sizes, system, series, tempo, _column_sizes(system, observations))
    sizes = sized(assumed)
    idle = [entry.key for entry in system.inputs if not series[entry.key].any()]
    assumed, ratios = anchor_factors(system, assumed, _spans(system, assumed, series, sizes), idle)
    sizes = sized(assumed) if ratios else sizes
    spans = _spans(system, assumed, series, sizes)
    assumed, constants = anchor_constants(system, assumed, spans, sizes)
    assumed = replace(assumed, curves={n: with_fixed(r, assumed.fixed) for n, r in assumed.curves.items()})
    shapes = tuple(Shape.over(record, spans[name], sizes[name]) for name, record in assumed.curves.items())
    system = with_numbers(system, assumed.fixed)
    check_roots([written_out(node, assumed.curves) for node in system.expressions], series)
    return Setup(system, assumed, observations, estimates, sizes, tempo, shapes, (*ratios, *constants))


def _column_sizes(system: System, seen: Observations) -> dict[str, float]:
    """The mean size of each column that events read, where it is neither blank nor zero."""
    found = joined([event_columns(system, recording) for recording in seen.recordings])
    sizes = {name: np.abs(found[name][np.abs(found[name]) > 0]) for name in found}
    return {name: float(own.mean()) if len(own) else 1.0 for name, own in sizes.items()}


def _sizes(
    system: System,
    series: Mapping[str, np.ndarray],
    tempo: float,
    columns: Mapping[str, float],
    assumed: Assumptions,
) -> dict[str, float]:
    numbers = {name: value for name, value in assumed.guesses.items() if value} | assumed.fixed
    known = {key: float(np.sqrt(np.nanmean(values**2))) for key, values in series.items()}
    known |= {key: abs(value) for key, value in assumed.starts.items() if key not in known and value}
    known = {**columns, **known} | {name: abs(value) for name, value in numbers.items()}
    known |= {n: abs(v.value) for n, r in assumed.curves.items() for v in r.values if v.value and not v.order}
    return magnitudes(system, assumed.curves, known, _thinned(series) | numbers, tempo)


def _thinned(series: Mapping[str, np.ndarray]) -> dict[str, Any]:
    return {key: values[:: 1 + len(values) // _SIZING_ROWS] for key, values in series.items()}


def _joined(estimates: Iterable[Estimates]) -> dict[str, np.ndarray]:
    keys = tuple(dict.fromkeys(key for one in estimates for key in one.series))
    return dict(zip(keys, np.concatenate([one.stack(keys) for one in estimates]).T, strict=True))


def _numbers(fixed: Mapping[str, float]) -> dict[Node, Node]:
    return {Name(name): Number(value) for name, value in fixed.items()}


def with_numbers(system: System, fixed: Mapping[str, float]) -> System:
    numbers = _numbers(fixed)
    return replace(
        system,
        dynamics=tuple(substitute(node, numbers) for node in system.dynamics),
        outputs=tuple((name, substitute(node, numbers)) for name, node in system.outputs),
        conserved=tuple((law, substitute(node, numbers)) for law, node in system.conserved),
        inputs=tuple(replace(i, delay=i.delay and substitute(i.delay, numbers)) for i in system.inputs),
        events=system.events.substituted(numbers),
    )


def with_fixed(record: CurveRecord, fixed: Mapping[str, float]) -> CurveRecord:
    form = record.form
    if form.body is None:
        return record
    numbers = _numbers({name: value for name, value in fixed.items() if name in form.scalars})
    return replace(record, form=replace(form, body=substitute(form.body, numbers)))


def _rough(
    assumed: Assumptions, series: Mapping[str, np.ndarray], sizes: Mapping[str, float]
) -> Callable[[Node], np.ndarray]:
    """Evaluates along the data. What is not yet known swings through its likely size."""
    swing = np.cos(np.arange(len(series["t"])))
    variables: dict[str, Any] = {key: size * swing for key, size in sizes.items()} | dict(series)
    variables |= {name: assumed.guesses.get(name, sizes[name]) for name in assumed.bounds} | assumed.fixed

    def value_of(node: Node) -> np.ndarray:
        with np.errstate(all="ignore"):
            return evaluate(node, NUMPY, variables, lambda call, _: sizes[call.name] * swing) + 0 * swing

    return value_of


def _spans(
    system: System, assumed: Assumptions, series: Mapping[str, np.ndarray], sizes: Mapping[str, float]
) -> dict[str, Span]:
    """The range of each curve's arguments."""
    value_of = _rough(assumed, series, sizes)
    seen = joined([{s.name: np.column_stack(list(map(value_of, s.arguments)))} for s in system.sites])
    return {name: span_of(samples) for name, samples in seen.items()}
