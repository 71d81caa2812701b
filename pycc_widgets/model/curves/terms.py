"""The terms of free curves. Arguments arrive scaled to about [-1, 1], or as an angle if periodic."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product

from ..syntax.backends import Backend, Value


def monomials(count: int, degree: int) -> list[tuple[int, ...]]:
    """Exponents of every product of `count` arguments up to a total degree, lowest first."""
    choices = (c for total in range(degree + 1) for c in combinations_with_replacement(range(count), total))
    return sorted((tuple(map(c.count, range(count))) for c in choices), key=lambda p: (sum(p), p))


def monomial_count(count: int, degree: int) -> int:
    return math.comb(count + degree, count)


def affordable_degree(count: int, degree: int, most: int) -> int:
    """The highest up to `degree` with at most so many monomials; a line is always afforded."""
    return max((d for d in range(2, degree + 1) if monomial_count(count, d) <= most), default=min(degree, 1))


def _ramp(backend: Backend, distance: Value, steepness: Value) -> Value:
    """A hyperbola that approaches max(distance, 0)."""
    return (distance + backend("sqrt", distance**2 + steepness**-2)) / 2


def _cubic_step(backend: Backend, distance: Value, steepness: Value) -> Value:
    """The integral of a quadratic B-spline: piecewise cubic, twice differentiable, flat at both ends."""
    u = backend("min", backend("max", distance * steepness, backend.number(-1.5)), backend.number(1.5))
    right, left = (backend("max", side * u - 0.5, backend.number(0)) for side in (1, -1))
    return 1.5 * u - 2 * u**3 / 3 + right**3 - left**3


@dataclass(frozen=True)
class Activation:
    """`function(backend, distance, steepness)`, its parity in the distance, and whether it only rises."""

    function: Callable[[Backend, Value, Value], Value]
    parity: int
    rises: bool


ACTIVATIONS = {
    "step": Activation(lambda b, d, s: b("tanh", s * d), -1, True),
    "knot": Activation(_cubic_step, -1, True),
    "right kink": Activation(_ramp, 0, True),
    "left kink": Activation(lambda b, d, s: -_ramp(b, -d, s), 0, True),
    "corner": Activation(lambda b, d, s: b("sqrt", d**2 + s**-2), 1, False),
    "bump": Activation(lambda b, d, s: b("exp", -((s * d) ** 2)), 1, False),
    "sine": Activation(lambda b, d, s: b("sin", s * d), -1, False),
    "growth": Activation(lambda b, d, s: b("exp", s * d), 0, True),
    "decay": Activation(lambda b, d, s: -b("exp", -s * d), 0, True),
    "cosine": Activation(lambda b, d, s: b("cos", s * d), 1, False),
}


@dataclass(frozen=True)
class Power:
    """A monomial; `signed` turns one factor into its absolute value, as in quadratic drag."""

    exponents: tuple[int, ...]
    signed: bool = False
    size = 0

    @property
    def parity(self) -> int:
        return (-1) ** (sum(self.exponents) + self.signed)

    @property
    def rises(self) -> bool:
        return self.parity == -1

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        factors = [value**exponent for value, exponent in zip(z, self.exponents, strict=True) if exponent]
        if self.signed:
            factors = [backend("abs", z[0]), z[0] ** (self.exponents[0] - 1)]
        return math.prod(factors[1:], start=factors[0]) if factors else backend.number(1)


@dataclass(frozen=True)
class Harmonic:
    """sin(order·z) if its parity is -1, else cos(order·z)."""

    order: int
    parity: int
    size = 0
    rises = False

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        return backend("sin" if self.parity == -1 else "cos", self.order * z[0])


@dataclass(frozen=True)
class Unit:
    """A neuron with a log-steepness and, unless it is `centred` on zero, a centre.

    A `mirrored` one comes with its odd image, as the two edges of a backlash do.
    """

    activation: str
    centred: bool = False
    periodic: bool = False
    mirrored: bool = False

    @property
    def size(self) -> int:
        return 1 if self.centred else 2

    @property
    def parity(self) -> int:
        return ACTIVATIONS[self.activation].parity if self.centred else -self.mirrored

    @property
    def rises(self) -> bool:
        return ACTIVATIONS[self.activation].rises

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        if self.mirrored:
            single = replace(self, mirrored=False)
            return (single(backend, z, weights) - single(backend, [-z[0]], weights)) / 2
        distance = z[0] if self.centred else z[0] - weights[1]
        if self.periodic:
            distance = backend("sin", distance)
        return ACTIVATIONS[self.activation].function(backend, distance, backend("exp", weights[0]))


@dataclass(frozen=True)
class Ridge:
    """A neuron of several arguments: a weight for each, then a bias."""

    size: int
    activation: str = "step"
    parity = 0
    rises = False

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        distance = sum((weight * value for weight, value in zip(weights, z, strict=False)), weights[-1])
        return ACTIVATIONS[self.activation].function(backend, distance, backend.number(1))


@dataclass(frozen=True)
class Product:
    """A monomial times a unit of the argument `axis`, as in a rate that saturates or fades with time."""

    power: Power
    axis: int
    unit: Unit
    rises = False

    @property
    def size(self) -> int:
        return self.unit.size

    @property
    def parity(self) -> int:
        return self.power.parity * self.unit.parity

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        return self.power(backend, z, ()) * self.unit(backend, [z[self.axis]], weights)


@dataclass(frozen=True)
class Blob:
    """A bump in several arguments: a log-steepness for each, then a centre for each."""

    size: int
    parity = 0
    rises = False

    def __call__(self, backend: Backend, z: Sequence[Value], weights: Sequence[Value]) -> Value:
        triples = zip(z, weights[: len(z)], weights[len(z) :], strict=True)
        return backend(
            "exp", -sum((backend("exp", s) * (value - centre)) ** 2 for value, s, centre in triples)
        )


Term = Power | Harmonic | Unit | Ridge | Product | Blob


def fixed_terms(count: int, degree: int, periodic: bool) -> Iterator[Term]:
    """The terms of a polynomial; a periodic one is a polynomial in the sine and cosine."""
    if not periodic:
        yield from map(Power, monomials(count, degree))
    elif degree >= 0:
        yield Power((0,))
        yield from (Harmonic(order, parity) for order, parity in product(range(1, degree + 1), (-1, 1)))
