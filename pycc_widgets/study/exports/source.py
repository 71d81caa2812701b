"""Expressions as Python source. A user's name gets in only as an identifier, and their text as a comment."""

import ast
import keyword
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

from ...model.syntax.backends import FUNCTIONS
from ...model.syntax.expression import Binary, Name, Negative, Node, Number, children, summands
from .tracing import Table

WIDTH = 100
_OPERATORS = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "^": ast.Pow}
_FUNCTIONS = {name: f"np.{name}" for name in (*FUNCTIONS, "where", "ravel", "zeros_like")}
_FUNCTIONS |= {name: f"np.arc{name[1:]}" for name in FUNCTIONS if name[0] == "a" and name != "abs"}
_FUNCTIONS |= {f"arc{name[1:]}": spelled for name, spelled in _FUNCTIONS.items() if ".arc" in spelled}
_FUNCTIONS |= {"min": "np.minimum", "max": "np.maximum", "erf": "scipy.special.erf"}


def comment(text: str) -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.wrap(printable, WIDTH, initial_indent="# ", subsequent_indent="#   ")


class Identifiers:
    """A distinct identifier for each name: `x'` is `x_dot`, and `lambda` is `lambda_`."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken, self._known = set(reserved), dict[str, str]()
        self.tables: dict[Table, str] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._known:
            stem = name.rstrip("'")
            order = len(name) - len(stem)
            self._known[name] = self.fresh(stem + f"_{'d' * order}ot" * bool(order))
        return self._known[name]

    def fresh(self, wanted: str) -> str:
        """An identifier for the name that is not yet in use.

        Python reads identifiers in this normal form, in which µ and μ are one letter.
        """
        name = "".join(c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", wanted))
        name = name if name.isidentifier() and not name.startswith("__") else f"v{name}"
        while name in self._taken or keyword.iskeyword(name):
            name += "_"
        self._taken.add(name)
        return name

    def is_free(self, name: str) -> bool:
        return name not in self._taken


class Block:
    """Statements that work out expressions. What is used twice, or is long, gets a name of its own.

    Names and called curves in the expressions are identifiers already.
    """

    def __init__(self, identifiers: Identifiers, nodes: Iterable[Node]) -> None:
        self.lines: list[str] = []
        self._identifiers, self._uses, self._named = identifiers, Counter[Node](), dict[Node, str]()
        waiting = list(nodes)
        while waiting:
            self._uses[node := waiting.pop()] += 1
            waiting += children(node) if self._uses[node] == 1 else ()

    def text(self, node: Node) -> str:
        return ast.unparse(self._tree(node))

    def statement(self, start: str, node: Node) -> None:
        """`start` is such as "return" or "x =". A long sum has a line for each term."""
        terms = [(sign, self._tree(term, is_term=True)) for sign, term in summands(node)]
        plain = f"{start} {ast.unparse(self._sum(terms))}"
        if len(plain) <= WIDTH - 4 or len(terms) == 1:
            self.lines.append(plain)
            return
        rows = [f"    {'+' if sign > 0 else '-'} {ast.unparse(term)}" for sign, term in terms]
        self.lines += [f"{start} (", rows[0].replace("+ ", "", terms[0][0] > 0), *rows[1:], ")"]

    def _sum(self, terms: list[tuple[int, ast.expr]]) -> ast.expr:
        total = terms[0][1] if terms[0][0] > 0 else ast.UnaryOp(ast.USub(), terms[0][1])
        for sign, term in terms[1:]:
            total = ast.BinOp(total, ast.Add() if sign > 0 else ast.Sub(), term)
        return total

    def _tree(self, node: Node, *, is_term: bool = False) -> ast.expr:
        if node in self._named:
            return ast.Name(self._named[node])
        is_sum = len(summands(node)) > 1
        if is_sum and len(summands(node)) > 3:
            return self._name(node, None)
        tree = self._built(node)
        is_shared = self._uses[node] > 1 and len(ast.unparse(tree)) > 12 and children(node)
        if is_shared or (not is_term and len(ast.unparse(tree)) > 60 and children(node)):
            return self._name(node, None if is_sum else tree)
        return tree

    def _name(self, node: Node, tree: ast.expr | None) -> ast.expr:
        numbered = (f"a{number}" for number in range(1, 10**9))
        name = next(n for n in numbered if self._identifiers.is_free(n) and n not in self._named.values())
        self._named[Name(name)] = name  # held while the parts are named
        if tree is None:
            self.statement(f"{name} =", node)
        else:
            self.lines.append(f"{name} = {ast.unparse(tree)}")
        self._named[node] = name
        return ast.Name(name)

    def _built(self, node: Node) -> ast.expr:
        match node:
            case Number(value):
                size = ast.Constant(int(abs(value)) if value in range(-100, 101) else abs(value))
                return ast.UnaryOp(ast.USub(), size) if value < 0 else size
            case Table():
                tables = self._identifiers.tables
                if node not in tables:
                    tables[node] = self._identifiers.fresh(f"W{len(tables) + 1}")
                return ast.Name(tables[node])
            case Name(name):
                return ast.Name(name)
            case Negative(operand):
                return ast.UnaryOp(ast.USub(), self._tree(operand))
            case Binary(symbol, left, right):
                return ast.BinOp(self._tree(left), _OPERATORS[symbol](), self._tree(right))
        parts = [self._tree(argument) for argument in node.arguments]
        match node.name:
            case "matmul":
                return ast.BinOp(parts[0], ast.MatMult(), parts[1])
            case "greater":
                return ast.Compare(parts[0], [ast.Gt()], parts[1:])
            case "stack":
                return ast.Call(ast.Name("np.array"), [ast.List(parts)], [])
            case "heaviside":
                parts.append(ast.Constant(1))
        return ast.Call(ast.Name(_FUNCTIONS.get(node.name, node.name)), parts, [])


def function(head: str, about: str, body: Iterable[str]) -> list[str]:
    return ["", "", f"def {head}:", *(f"    {line}" for line in (f'"""{about}"""', *body))]


def dictionary(entries: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{key!r}: {value}" for key, value in entries.items()) + "}"


# A curve under one of these names would be taken for the function.
RESERVED = (*_FUNCTIONS, "matmul", "greater", "stack", "np", "scipy")
