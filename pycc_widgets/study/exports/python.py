"""A trial as a module that needs only NumPy and SciPy.

Each curve is written down by running its one definition, `Shape`, on traced values.
"""

import textwrap
from collections.abc import Iterator
from typing import Any

from ...model.curves.families import Network
from ...model.curves.places import ranges_text
from ...model.syntax.backends import Backend
from ...model.syntax.expression import Binary, Call, Name, names
from ...model.syntax.skeleton import parse_skeleton
from ...model.system import Events
from ..results.curve import Curve
from . import events
from .dynamics import Dynamics
from .protocols import TrialLike
from .source import RESERVED, WIDTH, Block, Identifiers, comment, dictionary, function
from .tracing import TRACING, Traced, node_of

_OWN = "t min state rhs outputs simulate mass force residuals scaled float callable _signal _tabulated"
_TABLES = "STATES STARTS INPUTS CURVES SCALARS BY_RUN _SIZES _DEGREES"
_SIMULATE = '''

def simulate(t, initial=None, inputs=None):
    """A free run over the times `t`. `initial` gives STATES at t[0]; those left out begin as in STARTS.

    Each input is a function of time, or its samples at `t`. Returns an array for each state and output.
    """
    t = np.asarray(t, float)
%s    starts = STARTS | {name: (None, initial[name]) for name in STATES if name in (initial or ())}
    begins = {t[0] if starts[name][0] is None else starts[name][0] for name in STATES}
    begin = min(begins)
    if len(begins) > 1 or begin > t[0]:
        raise ValueError("Begin t at the time in STARTS, or give all of STATES in initial.")
    signals = [_signal(t, inputs[name], _DEGREES[name], begin) for name in INPUTS]
%s    found = {"t": t, **{name: values for name, values in zip(STATES, path)}}
%s    return found


def _signal(t, source, degree, begin):
    """An input as a function of time, level before the start."""
    if not callable(source):
        if begin < t[0] and np.ndim(source):
            raise ValueError("An input is unknown before t[0]. Give it as a function, or give initial.")
        source = scipy.interpolate.make_interp_spline(t, source + 0 * t, k=min(degree, len(t) - 1))
    return lambda time: source(max(time, begin))'''
_INTEGRATING = """\
    run = scipy.integrate.solve_ivp(
        rhs,
        (begin, t[-1]),
        [starts[name][1] for name in STATES],
        method="LSODA",
        t_eval=t,
        args=signals,
        rtol=1e-11,
        atol=1e-14 * np.array(_SIZES),
        max_step=np.diff(t).max() if INPUTS else np.inf,  # so that no pulse is stepped over
    )
    if not run.success:
        raise RuntimeError(run.message)
    path = run.y
"""
_DERIVING = """\
    inputs = dict(inputs)
    for name in set(INPUTS) - set(inputs):  # a derivative that is not given is that of a spline
        source, times = inputs[name.rstrip("'")], t
        if callable(source):
            times = np.linspace(t[0], t[-1], 10 * len(t))
            source = np.array([source(time) for time in times])
        spline = scipy.interpolate.make_interp_spline(times, source + 0 * times, k=min(5, len(t) - 1))
        inputs[name] = spline.derivative(name.count("'"))
"""
_WITH_OUTPUTS = """\
    rows = [outputs(time, state, *signals) for time, state in zip(t, path.T)]
    found |= {name: np.array([row[name] for row in rows]) for name in rows[0]}
"""
_TABULATED = '''

def _tabulated(points, values):
    """The shape-preserving cubic through a table, which goes on along its tangent beyond each end."""
    cubic = scipy.interpolate.PchipInterpolator(points, values)

    def curve(argument):
        inside = np.clip(argument, points[0], points[-1])
        return cubic(inside) + cubic(inside, 1) * (argument - inside)

    return curve'''


def module_of(trial: TrialLike) -> str:
    return "\n".join(_Module(trial).lines()) + "\n"


def _wrapped(numbers: str) -> list[str]:
    return textwrap.wrap(numbers, WIDTH - 4, break_on_hyphens=False)


class _Module:
    def __init__(self, trial: TrialLike) -> None:
        self._trial, self._system = trial, trial.fit.parameters.model.system
        self._has_events = self._system.events != Events()
        self._ids = ids = Identifiers(
            (
                *RESERVED,
                *_OWN.split(),
                *_TABLES.split(),
                *events.NAMES.split() * self._has_events,
                "zip",
                "len",
                "set",
                "dict",
                "RuntimeError",
                "ValueError",
            )
        )
        self._inputs = self._system.input_names
        for name in (*trial.curves, *trial.scalars, *self._system.signals, *self._inputs):
            ids[name]  # the user's names have first choice
        self._scalars = {name: Traced(Name(ids[name])) for name in trial.fit.parameters.model.scalars}
        self._by_run = {name: repr(list(s.by_run)) for name, s in trial.scalars.items() if s.by_run}

    def lines(self) -> Iterator[str]:
        trial, ids = self._trial, self._ids
        yield from self._heading()
        for name, scalar in trial.scalars.items():
            remark = "  # fixed; the equations have it written in" * scalar.fixed
            yield f"{ids[name]} = {scalar.value!r}{remark}" + "  # the mean over runs" * bool(scalar.by_run)
        tables = {name: own for name, curve in trial.curves.items() if (own := curve.record.form.table)}
        yield from [_TABULATED] if tables else ()
        for name, curve in trial.curves.items():
            if name in tables:
                yield from ("", "", *comment(f"{name} is {curve.description}."), f"{ids[name]} = _tabulated(")
                for column in (tables[name].points, tables[name].values):
                    yield from (f"    {line}" for line in _wrapped(f"{column.tolist()!r},"))
                yield ")"
                continue
            yield from self._function(ids[name], curve, is_one_run=False)
            runs = {ids.fresh(f"{name}_run{number}"): each for number, each in enumerate(curve.by_run, 1)}
            for identifier, each in runs.items():
                yield from self._function(identifier, each, is_one_run=True)
            self._by_run |= {name: f"[{', '.join(runs)}]"} if runs else {}
        yield from self._equations()
        yield from ("", "", f"CURVES = {dictionary({name: ids[name] for name in trial.curves})}")
        yield f"SCALARS = {dictionary({name: ids[name] for name in trial.scalars})}"
        yield from [f"BY_RUN = {dictionary(self._by_run)}"] if self._by_run else ()
        yield from (f"STATES = {self._system.variables!r}", f"INPUTS = {self._inputs!r}")
        if count := len(self._system.variables):
            assumed = trial.fit.setup.assumed
            values = dict(zip(self._system.variables, trial.fit.paths[0][0].tolist(), strict=False))
            values |= assumed.starts
            starts = {key: (time, values[key]) for key, time in assumed.start_times.items()}
            yield f"STARTS = {starts!r}  # as stated: (time, value), where None is the first time"
            yield f"_SIZES = {trial.fit.setup.state_sizes[:count].tolist()}"
            yield f"_DEGREES = {self._degrees()!r}  # how each input ran between its samples in the fit"
        for table, name in ids.tables.items():
            numbers = _wrapped(repr(table.values.tolist()))
            yield from (f"{name} = np.array(", *(f"    {line}" for line in numbers), ")")

    def _heading(self) -> Iterator[str]:
        trial = self._trial
        yield from ('"""A model found by pycc-widgets. It needs only NumPy and SciPy."""', "")
        yield from comment(f"Trial {trial.number}, fitted to {', '.join(run.name for run in trial.data)}:")
        for line in (
            *map(str, parse_skeleton(trial.skeleton)),
            *trial.hypotheses,
            *map(str, trial.fit.setup.conventions),
        ):
            yield from comment(f"  {line}")
        yield from ("", "import numpy as np", "import scipy", *[""] * bool(trial.scalars))

    def _value(self, name: str, backend: Backend, arguments: list[Any]) -> Any:
        """A curve's traced value, in which a formula's constants go by name."""
        curve = self._trial.curves[name]
        named = [self._scalars[scalar] for scalar in curve.record.form.scalars]
        return curve.shape(backend, arguments, named or curve.weights.mean(axis=0))

    def _function(self, identifier: str, curve: Curve, *, is_one_run: bool) -> list[str]:
        record = curve.record
        own = record.form.parameters or record.parameters
        parameters = ["t" if name == "t" else self._ids[name] for name in own]
        if len(set(parameters)) < len(parameters):
            parameters = [self._ids.fresh(f"z{place + 1}") for place in range(len(own))]
        listed, first = ", ".join(parameters), Name(parameters[0])
        arguments = [Traced(Name(name)) for name in parameters]
        is_network = isinstance(curve.shape.family, Network)
        arguments = [each.reshape(-1) for each in arguments] if is_network else arguments
        if is_one_run:
            value = node_of(curve.shape(TRACING, arguments, curve.weights[0]))
        else:
            value = node_of(self._value(curve.name, TRACING, arguments))
        if first not in names(value):
            value = Binary("+", value, Call("zeros_like", (first,)))
        block = Block(self._ids, [value])
        if is_network:
            block.lines.append(f"return np.reshape({block.text(value)}, {first.name}.shape)")
        else:
            block.statement("return", value)
        floats = ", ".join(f"np.asarray({name}, float)" for name in parameters)
        opening = f"{listed} = " + (floats if len(parameters) == 1 else f"np.broadcast_arrays({floats})")
        spans = ranges_text(parameters, curve.ranges)
        about = f"{'The mean over runs. ' * bool(curve.by_run)}The data cover {spans}."
        return function(f"{identifier}({listed})", about, [opening, *block.lines])

    def _equations(self) -> Iterator[str]:
        system, ids = self._system, self._ids
        dynamics = Dynamics(self._trial.fit, ids, self._scalars, self._value)
        signature = ", ".join(["t", *["state"] * bool(system.states), *(ids[name] for name in self._inputs)])
        unpacking = [f"[{', '.join(ids[key] for key in system.variables)}] = state"] * bool(system.states)
        as_functions = " Each input is a function of time." * bool(self._inputs)
        if system.states:
            rates = ", ".join(ids[key + "'"] for key in system.variables)
            about = f"The rates of STATES, for solve_ivp.{as_functions}" + " Pass them as args." * bool(
                self._inputs
            )
            yield from function(
                f"rhs({signature})", about, [*unpacking, *dynamics.solving(), f"return np.array([{rates}])"]
            )
        if system.outputs:
            values = {name: dynamics.traced(node) for name, node in system.outputs}
            needs_rates = any(
                name.key in system.highest for _, node in system.outputs for name in names(node)
            )
            solving = dynamics.solving() if needs_rates else []
            block = Block(ids, values.values())
            listed = dictionary({name: block.text(value) for name, value in values.items()})
            body = [*unpacking, *solving, *block.lines, f"return {listed}"]
            if system.uses_time:
                yield from function(f"outputs({signature})", f"Each output by name.{as_functions}", body)
            else:
                plain = ", ".join(ids[name] for name in self._inputs)
                yield from function(f"outputs({plain})", "Each output by name.", body)
        if system.states:
            integrating = events.INTEGRATING if self._has_events else _INTEGRATING
            yield _SIMULATE % (
                _DERIVING * bool(system.derived_inputs),
                integrating,
                _WITH_OUTPUTS * bool(system.outputs),
            )
        if self._has_events:
            yield from events.event_lines(self._trial.fit, ids, self._scalars)

    def _degrees(self) -> dict[str, int]:
        holds = self._trial.fit.setup.observations.input_records[0].holds
        pairs = zip(self._system.inputs, self._trial.fit.runs[0].experiment.inputs, strict=True)
        return {
            e.name: 0 if holds[e.name] == "previous" else signal.pieces.shape[1] - 1 for e, signal in pairs
        }
