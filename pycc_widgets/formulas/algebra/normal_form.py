"""Formulas in one normal form, a sum of products, in which no constant can stand in for another.

Arithmetic on formulas simplifies as it goes. A number is `free` if a fit may change it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

MAX_TERMS = 16


class Unusable(ArithmeticError):
    """A formula that is undefined or too large to be worth having."""


class Factor(NamedTuple):
    """function(argument)^power, where "" is a plain bracket; with no argument, the variable of that name."""

    function: str
    argument: Formula | None = None
    power: float = 1.0
    free: bool = False

    @property
    def shape(self) -> str:
        inside = "" if self.argument is None else f"({self.argument.inner_shape})"
        return f"{self.function}{inside}^{'?' if self.free else f'{self.power:g}'}"

    @property
    def whole(self) -> bool:
        return not self.free and float(self.power).is_integer()


class Term(NamedTuple):
    coefficient: float
    factors: tuple[Factor, ...] = ()
    free: bool = True

    @property
    def shape(self) -> str:
        return "*".join(factor.shape for factor in self.factors)


_Part = TypeVar("_Part", Factor, Term)


@dataclass(frozen=True)
class Formula:
    terms: tuple[Term, ...] = ()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.terms)

    @cached_property
    def shape(self) -> str:
        """Equal for formulas that differ only in the numbers that a fit would set."""
        return f"{'+'.join(term.shape or '1' for term in self.terms)} of {len(set(self.factors()))} factors"

    @cached_property
    def inner_shape(self) -> str:
        return "+".join(f"{'?' if t.free else f'{t.coefficient:.9g}'}*{t.shape}" for t in self.terms)

    @property
    def is_constant(self) -> bool:
        return not any(term.factors for term in self.terms)

    @property
    def is_variable(self) -> bool:
        factors = list(self.factors())
        return len(self.terms) == len(factors) == 1 and factors[0].power == 1

    def factors(self) -> Iterator[Factor]:
        """Every factor at every depth."""
        for term in self.terms:
            for factor in term.factors:
                yield factor
                if factor.argument is not None:
                    yield from factor.argument.factors()

    def __add__(self, other: Formula) -> Formula:
        return total((*self.terms, *other.terms))

    def __neg__(self) -> Formula:
        return Formula(tuple(term._replace(coefficient=-term.coefficient) for term in self.terms))

    def __sub__(self, other: Formula) -> Formula:
        return self + -other

    def __mul__(self, other: Formula) -> Formula:
        return total(
            Term(a.coefficient * b.coefficient, _product((*a.factors, *b.factors)), a.free or b.free)
            for a in self.terms
            for b in other.terms
        )

    def __truediv__(self, other: Formula) -> Formula:
        return self * other**-1

    def __pow__(self, exponent: float) -> Formula:
        return power(self, exponent)


def number(value: float, free: bool = True) -> Formula:
    return total([Term(float(value), (), free)])


def single(factor: Factor) -> Formula:
    return Formula((Term(1.0, _product((factor,)), False),))


def variable(index: int) -> Formula:
    return single(Factor(f"x{index}"))


def variables(count: int) -> list[Formula]:
    return [variable(index) for index in range(count)]


def total(terms: Iterable[Term]) -> Formula:
    merged: dict[tuple[Factor, ...], Term] = {}
    for term in terms:
        if same := merged.get(term.factors):
            term = Term(same.coefficient + term.coefficient, term.factors, same.free or term.free)
        merged[term.factors] = term
    kept = [term for term in merged.values() if term.coefficient != 0]
    if len(kept) > MAX_TERMS or not all(math.isfinite(term.coefficient) for term in kept):
        raise Unusable
    return Formula(_in_order(kept))


def power(base: Formula, exponent: float, free: bool = False) -> Formula:
    if base.is_constant:
        return of_constant(lambda value: np.power(value, exponent), base, free)
    if exponent == 1 and not free:
        return base
    whole = not free and float(exponent).is_integer()
    scale, unit = factor_out_scale(base, signed=whole)
    (sign, factors, _), *others = unit.terms
    if others or sign < 0 or (not whole and len(factors) > 1):
        factors = (Factor("", unit),)
    result = power(scale, exponent, free)
    for factor in factors:
        if factor.function == "exp" and factor.argument:
            scaled = factor.argument * number(exponent, free)
            result *= single(Factor("exp", scaled)) if scaled.terms else number(1, False)
            continue
        if not whole and factor.whole and factor.power % 2 == 0:
            factor = Factor("abs", single(factor._replace(power=1.0)), factor.power)
        result *= single(factor._replace(power=factor.power * exponent, free=free or factor.free))
    return result


def _in_order(parts: list[_Part]) -> tuple[_Part, ...]:
    """Short shapes first."""
    if len(parts) > 1:
        parts.sort(key=lambda part: (len(shape := part.shape), shape))
    return tuple(parts)


def of_constant(function: Callable, constant: Formula, free: bool = False) -> Formula:
    with np.errstate(all="ignore"):
        value = function(np.float64(sum(term.coefficient for term in constant.terms)))
    return number(value, free or any(term.free for term in constant.terms))


def factor_out_scale(formula: Formula, signed: bool) -> tuple[Formula, Formula]:
    """A number, and what remains when the first term's coefficient is ±1."""
    first, *others = formula.terms
    scale = first.coefficient if signed else abs(first.coefficient)
    rest = (Term(term.coefficient / scale, term.factors, term.free or first.free) for term in others)
    return number(scale, first.free), Formula((Term(first.coefficient / scale, first.factors, False), *rest))


def _product(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
    if not factors or (len(factors) == 1 and factors[0].power == 1):
        return factors
    merged: dict[tuple[str, Formula | None], Factor] = {}
    exponents = [f.argument for f in factors if f.function == "exp" and f.argument and f.power == 1]
    if len(exponents) > 1:
        joined = total(term for exponent in exponents for term in exponent.terms)
        factors = tuple(f for f in factors if f.function != "exp" or f.power != 1)
        factors += (Factor("exp", joined),) if joined.terms else ()
    for factor in factors:
        if same := merged.get(factor[:2]):
            factor = factor._replace(power=factor.power + same.power, free=factor.free or same.free)
        merged[factor[:2]] = factor
    for function, argument in list(merged):
        if function in ("abs", "sign") and argument and argument.is_variable:
            _merge_signs(merged, argument)
    kept = [factor for factor in merged.values() if factor.power != 0]
    return _in_order(kept)


def _merge_signs(merged: dict[tuple[str, Formula | None], Factor], x: Formula) -> None:
    """Write a product of powers of x, abs(x) and sign(x) in its one shortest way."""
    name = x.terms[0].factors[0].function
    keys = (name, None), ("abs", x), ("sign", x)
    plain, size, sign = (merged.get(key, Factor(key[0], key[1], 0.0)) for key in keys)
    if not (plain.whole and sign.whole):
        return
    size = size._replace(power=size.power + plain.power)
    odd = (plain.power + sign.power) % 2
    if size.whole and size.power % 2 == odd:
        powers = size.power, 0.0, 0.0
    elif size.whole and odd and size.power > 0:
        powers = size.power - 1, 1.0, 0.0
    else:
        powers = 0.0, size.power, odd
    for key, factor, exponent in zip(keys, (plain, size, sign), powers, strict=True):
        merged[key] = factor._replace(power=exponent)
