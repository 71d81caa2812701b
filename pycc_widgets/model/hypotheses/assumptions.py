"""All the sentences, reduced to one record a curve and one range a scalar."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations, pairwise

from ...errors import HypothesisError
from ..curves.record import CurveRecord
from ..limits import MAX_HYPOTHESES, check_count, check_model
from ..syntax.expression import Name
from ..system import System
from .conservation import check_law
from .contradictions import check_curve
from .events import check_events, objection, resting
from .noise import StatedNoise, stated_noise
from .sentences import (
    TABULATED,
    Before,
    Bounds,
    Conserved,
    FirstValue,
    Form,
    Guess,
    Hypothesis,
    Imposed,
    OfVariable,
    PointValue,
    Prior,
    Property,
    StartFormula,
    Steady,
    Trait,
    VariesByRun,
)
from .tabulated import tabulated
from .traits import SENSOR_ASPECTS


@dataclass(frozen=True)
class Assumptions:
    """`bounds` has every scalar, the formulas' included; `starts` is keyed like `System.variables`.

    `computed_starts` are the variables that start at a formula or at rest instead.
    `stated_times` has the time of each start that names one; the others are at a run's first sample.
    `priors` are means and standard deviations. `angles` says of a signal or an input whether it is one.
    `state_bounds` has the variables that stay within a range.
    """

    curves: Mapping[str, CurveRecord]
    bounds: Mapping[str, tuple[float, float]]
    guesses: Mapping[str, float] = field(default_factory=dict)
    starts: Mapping[str, float] = field(default_factory=dict)
    varying: frozenset[str] = frozenset()
    angles: Mapping[str, bool] = field(default_factory=dict)
    priors: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    noise: StatedNoise = field(default_factory=StatedNoise)
    stated_times: Mapping[str, float] = field(default_factory=dict)
    state_bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    computed_starts: tuple[str, ...] = ()

    @property
    def start_times(self) -> dict[str, float | None]:
        """The time of each start, or None for the first sample."""
        return {key: self.stated_times.get(key) for key in (*self.starts, *self.computed_starts)}

    @property
    def fixed(self) -> dict[str, float]:
        return {name: low for name, (low, high) in self.bounds.items() if low == high}


def scalar_names(system: System, hypotheses: Sequence[Hypothesis]) -> tuple[str, ...]:
    forms = [h for h in hypotheses if isinstance(h, Form) and h.subject in system.curves]
    return tuple(dict.fromkeys((*system.scalars, *(name for form in forms for name in form.scalars))))


def subjects(hypothesis: Hypothesis, system: System, scalars: Sequence[str]) -> Sequence[str]:
    """The names that a hypothesis of this kind can be about."""
    match hypothesis:
        case Bounds() if hypothesis.low < hypothesis.high:
            return (*scalars, *system.variables)
        case Property(word="positive"):
            return (*system.curves, *system.variables)
        case Bounds() | Guess() | Prior():
            return scalars
        case Trait(aspect="plain"):
            return ("",)
        case Trait(aspect="angle"):
            return (*system.signals, *system.input_names)
        case Trait(aspect="noisy" | "jittered"):
            return system.input_names
        case Trait(aspect="disturbed"):
            return tuple(name for name, _ in system.states)
        case Trait():
            return system.signals
        case Imposed():
            return system.imposed if hypothesis.is_input else tuple(name for name, _ in system.states)
        case VariesByRun():
            return (*scalars, *system.curves)
        case Conserved():
            return [hypothesis.subject] * (hypothesis.sentence in dict(system.conserved))
        case OfVariable() | Before():
            return [hypothesis.subject] * (objection(hypothesis, system) is None)
        case FirstValue():
            return tuple(name for name, _ in system.states)
        case PointValue():
            return (*system.curves, *(name for name, _ in system.states))
    return tuple(system.curves)


def applicable(system: System, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Those whose subject the system, or a formula among them, has."""
    scalars = scalar_names(system, hypotheses)
    return [h for h in hypotheses if h.subject in subjects(h, system, scalars)]


def reduce_hypotheses(system: System, hypotheses: Sequence[Hypothesis]) -> Assumptions:
    check_count(hypotheses, MAX_HYPOTHESES, "A study", "hypotheses")
    check_events(system, hypotheses)
    scalars = scalar_names(system, hypotheses)
    for hypothesis in hypotheses:
        _check_subject(hypothesis, system, scalars)
    about = {name: [h for h in hypotheses if h.subject == name] for name in (*scalars, *system.curves)}
    curves = {name: _curve(name, system, about[name]) for name in system.curves}
    check_model(system, curves, scalars)
    bounds = {name: _range(about[name]) for name in scalars}
    for entry in system.inputs:  # nothing responds before it is driven
        if isinstance(entry.delay, Name) and bounds[entry.delay.key] == (-math.inf, math.inf):
            bounds[entry.delay.key] = (0.0, math.inf)
    guesses = dict(guess for record in curves.values() for guess in record.form.guesses)
    priors = _priors(hypotheses)
    guesses = {name: mean for name, (mean, _) in priors.items()} | guesses
    guesses |= {h.subject: h.value for h in hypotheses if isinstance(h, Guess)}
    varying = {h.subject for h in hypotheses if isinstance(h, VariesByRun)}
    for name, record in curves.items():
        check_curve(record, bounds, about[name])
        if name in varying:
            varying.update(record.form.scalars)
    starts, computed, times = _starts(system, [h for h in hypotheses if h.subject not in curves])
    traits = [h for h in hypotheses if isinstance(h, Trait)]
    _check_traits(traits)
    angles = {h.subject: bool(h.value) for h in traits if h.aspect == "angle"}
    return Assumptions(
        curves,
        bounds,
        guesses,
        starts,
        frozenset(varying),
        angles,
        priors,
        stated_noise(traits),
        times,
        _state_bounds(system, hypotheses),
        computed,
    )


def _check_subject(hypothesis: Hypothesis, system: System, scalars: Sequence[str]) -> None:
    name, allowed = hypothesis.subject, subjects(hypothesis, system, scalars)
    if isinstance(hypothesis, Conserved):
        check_law(hypothesis, system)
    if name in allowed:
        return
    if isinstance(hypothesis, Trait):
        advice = _trait_advice(hypothesis, system, allowed)
    elif isinstance(hypothesis, Imposed) and not hypothesis.is_input:
        advice = f"A state is a name whose derivative is in the skeleton, and that has no {name}'."
    elif name in system.variables:
        advice = f"{name} is a state. To set its start, write {name}(0) = … or {name}(start) = …"
    elif any(name == entry.name for entry in system.inputs):
        advice = f"{name} is an input, read from the data. Rename it in the skeleton to make it a scalar."
    elif name in system.curves:
        advice = f"{name} is a curve. Write, for example, '{name} is positive' or '{name}(0) = 0'."
    elif name in scalars:
        advice = f"{name} is a scalar. Write, for example, '{name} > 0' or '{name} = 1'."
    else:
        close = get_close_matches(name, allowed, 1) or get_close_matches(name.lower(), allowed, 1)
        choices = f" It can be about {', '.join(allowed)}." if allowed else ""
        advice = f"The skeleton has no {name}." + (f" Did you mean {close[0]}?" if close else choices)
    raise HypothesisError(f"'{hypothesis.sentence}' does not apply. {advice}")


def _trait_advice(trait: Trait, system: System, allowed: Sequence[str]) -> str:
    name = trait.subject
    if trait.aspect in (*SENSOR_ASPECTS, "disturbed") and name in system.input_names:
        return f"{name} is an input. Write '{name} is noisy' or '{name} is exact'."
    if trait.aspect == "noisy" and name in system.signals:
        return f"{name} is not an input. For its sensor, write, for example, 'noise on {name} is even'."
    kinds = {"noisy": "an input", "jittered": "an input", "disturbed": "a state"}
    kind = kinds.get(trait.aspect, "a signal that a column could measure")
    if not allowed:
        return f"It must be about {kind}, and there is none. An input is a name that has a column."
    return f"It must be about {kind}: {', '.join(allowed)}."


def _check_traits(traits: Sequence[Trait]) -> None:
    for first, second in combinations(traits, 2):
        if first.contradicts(second):
            raise _clash(first, second)


def _priors(hypotheses: Sequence[Hypothesis]) -> dict[str, tuple[float, float]]:
    chosen: dict[str, Prior] = {}
    for prior in hypotheses:
        if isinstance(prior, Prior) and chosen.setdefault(prior.subject, prior) != prior:
            raise _clash(chosen[prior.subject], prior)
    return {name: (prior.mean, prior.deviation) for name, prior in chosen.items()}


def _clash(first: Hypothesis, second: Hypothesis) -> HypothesisError:
    return HypothesisError(f"'{second.sentence}' contradicts '{first.sentence}'. Retract one of them.")


def _curve(name: str, system: System, hypotheses: Sequence[Hypothesis]) -> CurveRecord:
    record = CurveRecord(name, system.curves[name], Form(name))
    chosen: dict[str, Hypothesis] = {}
    for hypothesis in hypotheses:
        match hypothesis:
            case Form():
                slot, changed = "form", replace(record, form=hypothesis)
                _check_formula(hypothesis, record, system)
            case Property(word="odd" | "even" as word):
                slot, changed = "parity", replace(record, parity=1 if word == "even" else -1)
            case Property(word="increasing" | "decreasing" as word):
                slot, changed = "trend", replace(record, trend=1 if word == "increasing" else -1)
            case Property(word="periodic"):
                slot, changed = "period", replace(record, period=hypothesis.period)
            case Property():
                slot, changed = "sign", replace(record, sign=hypothesis.word)
            case PointValue(order=order, point=point):
                slot, changed = f"{order} {point}", replace(record, values=(*record.values, hypothesis))
            case _:
                continue
        if chosen.setdefault(slot, hypothesis) != hypothesis:
            raise _clash(chosen[slot], hypothesis)
        record = changed
    return tabulated(record, system, hypotheses) if record.form.family == TABULATED else record


def _check_formula(form: Form, record: CurveRecord, system: System) -> None:
    head = f"{record.name}({', '.join(record.parameters)})"
    if form.body is not None and len(form.parameters) != len(record.arguments):
        raise HypothesisError(f"'{form.sentence}' has the wrong number of arguments. Start it with {head} =.")
    variables = {"t", *system.signals, *system.curves, *system.input_names, *system.events.columns}
    for name in form.scalars:
        if name in variables or name.endswith("'"):
            raise HypothesisError(
                f"'{form.sentence}' uses {name}, which is not an argument of {record.name}. A formula may "
                f"hold its arguments, numbers and scalars; add {name} to the skeleton's {head}, or rename it."
            )


def _range(hypotheses: Sequence[Hypothesis]) -> tuple[float, float]:
    ranges = [h for h in hypotheses if isinstance(h, Bounds)]
    if not ranges:
        return -math.inf, math.inf
    lower, upper = max(ranges, key=lambda h: h.low), min(ranges, key=lambda h: h.high)
    if lower.low > upper.high:
        raise _clash(*sorted((lower, upper), key=ranges.index))
    for other in hypotheses:
        if isinstance(other, VariesByRun | Prior) and lower.low == upper.high:
            raise _clash(*sorted((lower, other), key=hypotheses.index))
    return lower.low, upper.high


def _state_bounds(system: System, hypotheses: Sequence[Hypothesis]) -> dict[str, tuple[float, float]]:
    """The range of each variable that has one, in which any stated start must lie."""
    stated: dict[str, list[Bounds]] = {}
    for one in (h for h in hypotheses if h.subject in system.variables and isinstance(h, Bounds | Property)):
        own = one if isinstance(one, Bounds) else Bounds(one.subject, 0.0, sentence=one.sentence)
        for other in stated.setdefault(one.subject, []):
            if max(own.low, other.low) >= min(own.high, other.high):
                raise _clash(other, own)
        stated[one.subject].append(own)
    for start in (h for h in hypotheses if isinstance(h, PointValue | FirstValue)):
        for own in stated.get(start.subject + "'" * start.order, ()):
            if not own.low <= start.value <= own.high:
                raise _clash(own, start)
    return {key: _range(own) for key, own in stated.items()}


def _starts(
    system: System, hypotheses: Sequence[Hypothesis]
) -> tuple[dict[str, float], tuple[str, ...], dict[str, float]]:
    """The starts that are numbers, the other stated variables, and the time of those that have one."""
    starts: dict[str, Hypothesis] = {}
    for said in (h for h in hypotheses if isinstance(h, PointValue | FirstValue | StartFormula | Steady)):
        own = said.subject + "'" * said.order
        if own not in system.variables or (isinstance(said, PointValue) and len(said.point) != 1):
            options = ", ".join(f"{variable}(0)" for variable in system.variables)
            raise HypothesisError(f"'{said.sentence}' is not a start. The starts you can set: {options}.")
        for key in resting(said, system) if isinstance(said, Steady) else [own]:
            if starts.setdefault(key, said) != said:
                raise HypothesisError(
                    f"'{said.sentence}' and '{starts[key].sentence}' both say where {key} starts. "
                    "Retract one."
                )
    times = {key: said.point[0] for key, said in starts.items() if isinstance(said, PointValue)}
    times |= {
        k: said.time for k, said in starts.items() if isinstance(said, StartFormula) and said.time is not None
    }
    for one, other in pairwise(times):
        if times[one] != times[other]:
            raise HypothesisError(
                f"'{starts[other].sentence}' and '{starts[one].sentence}' are at different times, but a run "
                "has one start. Retract one, or state both at one time."
            )
    # A state is steady whenever the others start.
    times |= {
        key: time for key, said in starts.items() if isinstance(said, Steady) for time in times.values()
    }
    numbers = {key: said.value for key, said in starts.items() if isinstance(said, PointValue | FirstValue)}
    return numbers, tuple(key for key in starts if key not in numbers), times
