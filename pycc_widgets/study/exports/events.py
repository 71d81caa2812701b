"""The part of an exported module that computes starts and makes states jump."""

from collections.abc import Iterator, Mapping

from ...fitting import Fit
from ...model.syntax.expression import Name, Node, evaluate, names
from .source import Block, Identifiers, dictionary, function
from .tracing import TRACING, Traced, node_of

NAMES = (
    "COLUMNS STEADY JUMPS BEFORE _TIME_SCALE start_formulas jump_sizes "
    "_started _marks _from_level _integrated"
)
INTEGRATING = """\
    signals = [_from_level(signal, BEFORE.get(name), begin) for name, signal in zip(INPUTS, signals)]
    columns = {name: np.nan_to_num(np.asarray(inputs[name], float) + 0 * t) for name in COLUMNS}
    state = _started({name: starts[name][1] for name in STATES}, initial or (), begin, signals, columns)
    path = _integrated(t, begin, state, signals, columns)
"""
_HELPERS = '''

def _from_level(signal, level, begin):
    return signal if level is None else lambda time: signal(time) if time >= begin else level


def _started(values, given, begin, signals, columns):
    """The first state: as given, as the formulas say, or at rest under the inputs' first levels."""
    formulas = start_formulas(*(column[np.argmax(column != 0)] for column in columns.values()))
    values |= {name: value for name, value in formulas.items() if name not in given}
    state = np.array([values[name] for name in STATES], float)
    resting = [STATES.index(name) for name in STEADY if name not in given]
    levels = [lambda time, signal=signal: signal(-np.inf) for signal in signals]

    def rates(values):
        state[resting] = values
        return rhs(begin, state, *levels)[resting]

    if resting:
        rest = scipy.optimize.root(rates, state[resting], method="lm", tol=1e-14)
        if np.abs(rest.fun / np.array(_SIZES)[resting]).max() * _TIME_SCALE > 1e-6:
            raise RuntimeError("No state of rest was found. Give the start in initial.")
        state[resting] = rest.x
    return state


def _marks(t, columns):
    """The times at which a column is not zero. One that never is marks none beside others."""
    is_set = np.array(columns) != 0
    is_full = is_set.all(axis=1)
    return t[is_set[~is_full | is_full.all()].any(axis=0)]


def _integrated(t, begin, state, signals, columns):
    """The states (STATES, times), from jump to jump. A jump follows any sample at its time."""
    nearest = lambda time: t[np.abs(t - time).argmin()]
    rounded = lambda time: nearest(time) if abs(nearest(time) - time) <= 1e-12 * np.ptp(t) else time
    whens = [
        [rounded(time) for time in times] or _marks(t, [columns[name] for name in used])
        for _, times, used in JUMPS
    ]
    stops = np.unique([begin, t[-1], *(time for times in whens for time in times if begin <= time < t[-1])])
    path = np.outer(state, np.ones(len(t)))
    for first, last in zip(stops, stops[1:]):
        row = np.abs(t - first).argmin()
        with np.errstate(all="ignore"):
            sizes = jump_sizes(first, state.copy(), *(column[row] for column in columns.values()))
        for (name, _, _), times, size in zip(JUMPS, whens, sizes):
            state[STATES.index(name)] += size if first in times else 0.0
        run = scipy.integrate.solve_ivp(
            rhs,
            (first, last),
            state,
            method="LSODA",
            dense_output=True,
            args=signals,
            rtol=1e-11,
            atol=1e-14 * np.array(_SIZES),
            max_step=np.diff(t).max() if INPUTS else np.inf,  # so that no pulse is stepped over
        )
        if not run.success:
            raise RuntimeError(run.message)
        rows, state = (t > first) & (t <= last), run.y[:, -1].copy()
        if rows.any():
            path[:, rows] = run.sol(t[rows])
    return path'''


def event_lines(fit: Fit, ids: Identifiers, scalars: Mapping[str, Traced]) -> Iterator[str]:
    """The formulas as functions, the tables that say when they apply, and the code that applies them."""
    system = fit.parameters.model.system
    events = system.events
    keys = (*system.variables, *events.columns)
    known = {"t": Traced(Name("t")), **{key: Traced(Name(ids[key])) for key in keys}, **scalars}
    columns = [ids[name] for name in events.columns]

    def written(nodes: list[Node]) -> tuple[list[str], list[str]]:
        traced = [node_of(evaluate(node, TRACING, known)) for node in nodes]
        block = Block(ids, traced)
        return [block.text(node) for node in traced], block.lines

    texts, lines = written([node for _, node in events.starts])
    listed = dictionary(dict(zip(dict(events.starts), texts, strict=True)))
    about = "The starts that are formulas, by state."
    yield from function(f"start_formulas({', '.join(columns)})", about, [*lines, f"return {listed}"])
    texts, lines = written([jump.size for jump in events.jumps])
    body = [
        f"[{', '.join(ids[key] for key in system.variables)}] = state",
        *lines,
        f"return [{', '.join(texts)}]",
    ]
    yield from function(
        f"jump_sizes({', '.join(['t', 'state', *columns])})", "The size of each of JUMPS.", body
    )
    jumps = [
        (j.key, j.times, tuple(n.key for n in names(j.size) if n.key in events.columns)) for j in events.jumps
    ]
    yield from (_HELPERS, "", "")
    yield f"COLUMNS = {events.columns!r}  # among the inputs of simulate: a number, or a value for each time"
    yield f"JUMPS = {jumps!r}  # (state, times, columns); without times, where the columns are not zero"
    yield f"STEADY = {events.steady!r}  # they start at rest, near their values in STARTS"
    yield f"BEFORE = {dict(events.before)!r}  # the inputs before the start"
    yield f"_TIME_SCALE = {fit.setup.time_scale!r}"
