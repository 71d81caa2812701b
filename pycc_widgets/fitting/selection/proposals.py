"""Changes to free curves that the linearised cost recommends: terms added, exchanged, dropped or centred."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...model.curves.families import Expansion
from ...model.curves.places import span_of
from ...model.curves.shape import Shape
from ...model.curves.terms import Power, Ridge, Term, Unit
from ..solvers.parameters import Parameters
from ..solvers.problem import Solution
from .regression import Choice, Quadratic, Regression
from .sensitivities import FINE_NODES, NODES, TermSensitivities, term_sensitivities
from .terms import Terms, edited, term_penalty, terms_of

_NONE = np.zeros(0, int)
# The most terms of a curve of one argument, which bounds the time of a fit.
MOST_TERMS = 14
# With more free curves than this, one round may add a term to each.
FEW_CURVES = 3
# So many of the best choices get their inner weights optimised; so many recent terms may be exchanged.
_REFINED, _EXCHANGED = 4, 8
# A term that is predicted to leave less than this share of the cost needs no rivals.
_DECISIVE = 0.1
# A merit below this is a clear gain, even allowing for the linearisation.
_CLEAR_MERIT = 0.97
# The ridge on a new amplitude, as a share of the noise variance: it only keeps invisible terms finite.
_RIDGE = 1e-3
# The linearisation does not hold for larger steps of a log-steepness or a scaled centre.
_TRUST_RADIUS = 0.5


@dataclass(frozen=True)
class Proposal:
    """A changed model, built on demand, with its predicted cost and how many more weights it has.

    One that only adds terms to `curve` can be `repeated` on parameters in which other curves have changed.
    """

    build: Callable[[], Parameters]
    cost: float
    added: float
    kind: str
    curve: str = ""
    repeated: Callable[[Parameters], Parameters] | None = None


def _changed(
    solution: Solution, name: str, step: np.ndarray | float, edit: Callable[[Terms], Terms]
) -> Parameters:
    weights = (solution.space.vector(solution.parameters) + step)[solution.space.index]
    return edited(replace(solution.parameters, weights=weights), name, edit)


def _exchanged(dropped: tuple[int, ...], added: Terms, terms: Terms) -> Terms:
    return [term for at, term in enumerate(terms) if at not in dropped] + added


def _centred(at: int, terms: Terms) -> Terms:
    unit, weights = terms[at]
    assert isinstance(unit, Unit)
    return [*terms[:at], (replace(unit, centred=True, mirrored=False), weights[:2]), *terms[at + 1 :]]


def _places(solution: Solution, shape: Shape) -> list[tuple[Term, np.ndarray, np.ndarray]]:
    """Each term with where its amplitudes (one a run, if they vary) and its own weights lie in the vector."""
    assert isinstance(shape.family, Expansion)
    places = solution.space.index[:, solution.parameters.model.slots[shape.record.name]]
    pairs = zip(shape.family.terms, shape.family.amplitudes, strict=True)
    return [(term, np.unique(places[:, at]), places[0, at + 1 : at + 1 + term.size]) for term, at in pairs]


def _room(shape: Shape) -> int:
    return MOST_TERMS if len(shape.span) == 1 else MOST_TERMS + 4 * len(shape.span)


def _is_constant(term: Term) -> bool:
    return isinstance(term, Power) and not any(term.exponents)


def _is_linear(term: Term) -> bool:
    return isinstance(term, Power) and sum(term.exponents) == 1 and not term.signed


@dataclass(frozen=True, eq=False)
class _Option:
    """A choice of terms for a curve, in place of those `dropped`."""

    regression: Regression
    shape: Shape
    dropped: tuple[int, ...]
    choice: Choice
    copies: int
    freed: float

    @property
    def added(self) -> float:
        return term_penalty(self.choice.terms, self.copies) - self.freed

    def proposal(self, solution: Solution) -> Proposal:
        choice, name = self.choice, self.shape.record.name
        # An added term starts at zero, where the model is as good as before. An exchange must jump.
        terms = choice.terms if self.dropped else [(term, [0.0, *own[1:]]) for term, own in choice.terms]
        step = self.regression.step(choice) if self.dropped else 0.0
        edit = partial(_exchanged, self.dropped, terms)
        repeated = None if self.dropped else partial(edited, name=name, edit=edit)
        places = _places(solution, self.shape)
        kind = f"{name} {[places[at][0] for at in self.dropped]} {sorted(str(term) for term, _ in terms)}"
        # Ridges point in many directions, and one's failure says nothing of the others.
        kind += "".join(str(np.round(own[1:])) for term, own in terms if isinstance(term, Ridge))
        return Proposal(
            partial(_changed, solution, name, step, edit), choice.cost, self.added, kind, name, repeated
        )


class _Exchange:
    """What could replace the terms `dropped` from a curve, or join it if there are none."""

    def __init__(
        self, solution: Solution, dictionary: TermSensitivities, dropped: tuple[int, ...] = ()
    ) -> None:
        places, zeroed, held = _places(solution, dictionary.shape), _NONE, _NONE
        if dropped:  # large moves are predictable only in the amplitudes
            zeroed = np.concatenate([places[at][1] for at in dropped])
            held = np.concatenate([own for _, _, own in places])
        base = Quadratic(solution, dictionary.gram, solution.equalities, zeroed, held)
        present, copies = (
            terms_of(dictionary.shape, solution.parameters.of(dictionary.shape.record.name)[0]),
            len(places[0][1]),
        )
        self.regression = Regression(
            dictionary, base, _RIDGE * solution.normal.cost / solution.normal.effective_count
        )
        self._kept = {term for at, (term, _) in enumerate(present) if at not in dropped and not term.size}
        self._has_room = base.is_feasible and len(places) - len(dropped) < _room(dictionary.shape)
        self._option = partial(
            _Option,
            self.regression,
            dictionary.shape,
            dropped,
            copies=copies,
            freed=term_penalty([present[at] for at in dropped], copies),
        )

    def options(self, *makers: Callable[[Regression], Iterator[Choice]]) -> list[_Option]:
        choices = (choice for make in makers if self._has_room for choice in make(self.regression))
        return [self._option(c) for c in choices if not any(term in self._kept for term, _ in c.terms)]


# From a predicted cost and the number of added weights to a rank; below 1 the change is worth making.
Merit = Callable[[float, float], float]


def _best(options: list[_Option], merit: Merit, count: int | None = None) -> list[_Option]:
    return sorted(options, key=lambda option: merit(option.choice.cost, option.added))[:count]


def _tuned(solution: Solution, options: Iterable[_Option], merit: Merit) -> list[Proposal]:
    tuned = [replace(option, choice=option.regression.refined(option.choice)) for option in options]
    return [option.proposal(solution) for option in _best(tuned, merit)]


def _with_sensitivities(
    solution: Solution, random: np.random.Generator, nodes: int
) -> tuple[Solution, list[TermSensitivities]]:
    """The solution with its curves' spans brought up to date, and each curve's sensitivities."""
    samples, model = solution.problem.arguments(solution.parameters), solution.parameters.model
    shapes = tuple(replace(shape, span=span_of(samples[name])) for name, shape in model.named.items())
    solution = replace(solution, parameters=replace(solution.parameters, model=replace(model, shapes=shapes)))
    return solution, list(term_sensitivities(solution, samples, random, nodes))


def improvements(solution: Solution, random: np.random.Generator, merit: Merit) -> list[Proposal]:
    """The few best changes by `merit(cost, added)`, which is lower for better ones.

    Unless a single new term explains nearly all that is left, pairs and exchanges are weighed too.
    """
    solution, dictionaries = _with_sensitivities(solution, random, NODES)
    additions = [_Exchange(solution, dictionary) for dictionary in dictionaries]
    singles = [addition.options(Regression.singles) for addition in additions]
    found = [option for options in singles for option in options]
    if any(option.choice.cost < _DECISIVE * solution.normal.cost for option in found):
        return [option.proposal(solution) for option in _best(found, merit, _REFINED)]
    if len(dictionaries) > FEW_CURVES:  # while several can plainly gain a term, finer searches can wait
        each = [option for options in singles for option in _best(options, merit, 1)]
        if sum(merit(option.choice.cost, option.added) < _CLEAR_MERIT for option in each) > 1:
            return _tuned(solution, each, merit)
    groups = [found, [option for addition in additions for option in addition.options(Regression.pairs)]]
    for dictionary in dictionaries:
        terms = [term for term, _, _ in _places(solution, dictionary.shape)]
        varying = tuple(at for at, term in enumerate(terms) if not _is_constant(term))
        bending = tuple(at for at in varying if not _is_linear(terms[at]))
        for dropped in dict.fromkeys(
            [*((at,) for at in bending[-_EXCHANGED:]), bending, varying] if bending else ()
        ):
            makers = (Regression.singles, Regression.pairs)[
                : 2 if len(dropped) > 1 or terms[dropped[0]].size else 1
            ]
            groups.append(_Exchange(solution, dictionary, dropped).options(*makers))
    # Coarse settings undersell an exchange most, so the best of every group is tuned, whatever its merit.
    leaders = _best([option for group in groups for option in group], merit, _REFINED)
    return _tuned(
        solution, dict.fromkeys([*leaders, *(o for g in groups for o in _best(g, merit, 1))]), merit
    )


def fine_improvements(solution: Solution, random: np.random.Generator, merit: Merit) -> list[Proposal]:
    """Fast waves and rows of steps, which the usual grid is too coarse to see."""
    solution, dictionaries = _with_sensitivities(solution, random, FINE_NODES)
    additions = [_Exchange(solution, dictionary) for dictionary in dictionaries]
    singles = _best([o for addition in additions for o in addition.options(Regression.singles)], merit, 2)
    rows = [
        option.proposal(solution)
        for addition in additions
        for option in addition.options(Regression.step_grids)
    ]
    return _tuned(solution, singles, merit) + rows


def simplifications(solution: Solution) -> Iterator[Proposal]:
    """Each term dropped, and each unit centred on zero, with the other weights making up for it."""
    gram = solution.normal.reduced()[0]
    rows = solution.equalities
    for name, shape in solution.parameters.model.named.items():
        places = _places(solution, shape) if shape.record.grows else []
        places = places if len(places) <= _room(shape) else []  # a row of steps stays whole
        present = terms_of(shape, solution.parameters.of(name)[0]) if places else []
        for at, (term, amplitudes, own) in enumerate(places):
            changes = []
            if len(places) > 1 and not _is_constant(term):
                changes.append((amplitudes, own, partial(_exchanged, (at,), [])))
            if isinstance(term, Unit) and not (
                term.centred
                or shape.centre[0]
                or term.activation == "sine"
                or (term.mirrored and "kink" in term.activation)
            ):
                changes.append((own[1:], _NONE, partial(_centred, at)))
            for zeroed, held, edit in changes:
                quadratic, inner = (
                    Quadratic(solution, gram, rows, zeroed, held),
                    np.concatenate([p[2] for p in places]),
                )
                # Where the prediction moves units too far to be believed, only amplitudes follow it.
                is_far = np.abs(quadratic.step[inner]).max(initial=0) > _TRUST_RADIUS
                step = (Quadratic(solution, gram, rows, zeroed, inner) if is_far else quadratic).step
                build, fewer = (
                    partial(_changed, solution, name, step, edit),
                    term_penalty(present, len(amplitudes)) - term_penalty(edit(present), len(amplitudes)),
                )
                if quadratic.is_feasible:
                    yield Proposal(build, quadratic.cost, -fewer, f"{name} {at} {term} {len(held)}")
