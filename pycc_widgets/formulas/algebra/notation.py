"""Between the normal form and expression trees, which give text, LaTeX and SymPy."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce

from ...model.syntax.backends import Backend
from ...model.syntax.expression import (
    Binary,
    Call,
    Name,
    Negative,
    Node,
    Number,
    children,
    evaluate,
    walk,
    whole_number,
)
from ...model.syntax.parsing import parse_expression
from ..settings import OPERATORS, UNARY, UNNESTED, SearchSettings
from .functions import apply
from .normal_form import Factor, Formula, Term, Unusable, number, power

# Writes a free number, given its place in the formula (equal for a repeated factor) and its value.
# A coefficient comes without its sign, which is written outside it.
Writer = Callable[[object, float], Node]


def from_node(node: Node, variables: Mapping[str, Formula], free: bool) -> Formula:
    """`free` says whether the numbers in the tree may be fitted. Whole exponents never are."""

    def call(name: str, *arguments: Formula) -> Formula:
        if name in ("max", "min"):
            sign = number(1 if name == "max" else -1, False)
            return arguments[1] + sign * apply("max", sign * (arguments[0] - arguments[1]))
        return apply("max" if name == "relu" else name, *arguments)

    def raised(base: Formula, exponent: Formula) -> Formula:
        if not exponent.is_constant:
            return apply("exp", exponent * apply("log", base))
        value, _, loose = exponent.terms[0] if exponent.terms else Term(0.0, (), False)
        return power(base, value, loose)

    def unsupported(*_: object) -> Formula:
        raise Unusable

    backend = Backend(
        function=lambda name: partial(call, name) if name != "atan2" else unsupported,
        number=partial(number, free=free),
        power=raised,
        where=unsupported,
        stack=unsupported,
    )
    return evaluate(node, backend, variables, lambda site, arguments: call(site.name, *arguments))


def from_engine(text: str, inputs: Sequence[Formula]) -> Formula:
    """An engine's formula, whose x0, x1, … stand for `inputs`."""
    variables = {f"x{index}": number(1) * value for index, value in enumerate(inputs)}
    return from_node(parse_expression(text), variables, free=True)


def to_node(formula: Formula, arguments: Sequence[Node], write: Writer | None = None) -> Node:
    """Without `write`, free numbers are written as their values."""

    def sum_of(part: Formula, owner: Factor | None) -> Node:
        nodes = [product(term, (owner, index)) for index, term in enumerate(part.terms)]
        if part.terms and not part.terms[0].factors and (owner is None or part.terms[0].free or nodes[0][0]):
            nodes.append(nodes.pop(0))  # k*x + c and exp(x) - 1, but 1 + a*x
        if not nodes:
            return Number(0)
        result = _negated(nodes[0][1]) if nodes[0][0] else nodes[0][1]
        for negative, node in nodes[1:]:
            result = Binary("-" if negative else "+", result, node)
        return result

    def product(term: Term, place: object) -> tuple[bool, Node]:
        above = [raised(factor, factor.power) for factor in term.factors if factor.power > 0 or factor.free]
        below = [
            raised(factor, -factor.power) for factor in term.factors if factor.power < 0 and not factor.free
        ]
        size = abs(term.coefficient)
        coefficient = write(place, size) if write and term.free else Number(float(f"{size:.15g}"))
        if coefficient != Number(1) or not above:
            above.insert(0, coefficient)
        node = reduce(partial(Binary, "*"), above)
        if below:
            node = Binary("/", node, reduce(partial(Binary, "*"), below))
        return term.coefficient < 0, node

    def raised(factor: Factor, exponent: float) -> Node:
        node = (
            arguments[int(factor.function[1:])]
            if factor.argument is None
            else sum_of(factor.argument, factor)
        )
        if factor.argument is not None and factor.function:
            node = Call(factor.function, (node, Number(0)) if factor.function == "max" else (node,))
        if write is not None and factor.free:
            return Binary("^", node, write(factor, exponent))
        if exponent == 0.5:
            return Call("sqrt", (node,))
        if not factor.free and exponent % 1 and (3 * exponent) % 1 == 0:
            return Binary("^", node, Binary("/", Number(3 * exponent), Number(3)))
        return node if exponent == 1 else Binary("^", node, Number(exponent))

    return sum_of(formula, None)


def skeleton_of(formula: Formula, count: int) -> Node:
    """The tree with a placeholder for each free number, so that its size does not depend on their values."""
    loose = Formula(tuple(term._replace(free=True) for term in formula.terms))
    return to_node(loose, [Name(f"x{index}") for index in range(count)], lambda *_: Name("c"))


def complexity(node: Node, settings: SearchSettings) -> int:
    """The number of nodes, with operators at their set cost."""
    leaves = sum(isinstance(part, Name | Number) for part in walk(node))
    return leaves + sum(settings.cost(name) for name in _operators(node))


def is_allowed(node: Node, settings: SearchSettings) -> bool:
    """Whether the settings permit the tree's operators and nesting."""
    allowed = set(settings.operators)
    if allowed & {"+", "-"}:  # a constant's sign turns one into the other
        allowed |= {"+", "-"}
    if "^" in allowed:
        allowed.add("sqrt")
    # A function that is on no list can only come from the user's own terms.
    return set(_operators(node)) & set(OPERATORS) <= allowed and nesting(node) <= settings.nesting


def nesting(node: Node) -> int:
    counts = isinstance(node, Call) and node.name in UNARY and node.name not in UNNESTED
    return counts + max(map(nesting, children(node)), default=0)


def _operators(node: Node) -> Iterator[str]:
    for part in walk(node):
        if isinstance(part, Call):
            yield part.name
        elif isinstance(part, Binary):
            yield "*" if part.operator == "^" and whole_number(part.right) is not None else part.operator


def _negated(node: Node) -> Node:
    if isinstance(node, Binary) and node.operator in "*/":
        return Binary(node.operator, _negated(node.left), node.right)
    return Negative(node)
