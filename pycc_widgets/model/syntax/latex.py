"""Typesetting. Names hold only letters, digits and underscores, so no user text becomes a LaTeX command."""

import re

from .backends import FUNCTIONS
from .expression import Binary, Call, Name, Negative, Node, Number, needs_brackets, precedence

_GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda"),
    *("mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"),
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
}


def _word(word: str) -> str:
    if word in _GREEK:
        return f"\\{word}"
    return word if len(word) == 1 and word != "_" else r"\mathrm{" + word.replace("_", r"\_") + "}"


def name_to_latex(name: str, order: int = 0) -> str:
    parts = re.fullmatch(r"([^_]+)_(.+)|(\D+)(\d+)", name)
    stem, index = (parts[1] or parts[3], parts[2] or parts[4]) if parts else (name, "")
    body = _word(stem)
    if order in (1, 2):
        body = f"\\{'d' * order}ot{{{body}}}"
    return "{" + body + "}" + (f"_{{{_word(index)}}}" if index else "") + (f"^{{({order})}}" * (order > 2))


def _bracketed(node: Node, needed: bool = True) -> str:
    return rf"\left({to_latex(node)}\right)" if needed else to_latex(node)


def to_latex(node: Node) -> str:
    match node:
        case Number(value):
            mantissa, _, exponent = f"{value:.6g}".partition("e")
            return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa
        case Name(name, order):
            return name_to_latex(name, order)
        case Negative(operand):
            return "-" + _bracketed(operand, precedence(operand) in (1, 3))
        case Call("sqrt", (argument,)):
            return rf"\sqrt{{{to_latex(argument)}}}"
        case Call("abs", (argument,)):
            return rf"\left|{to_latex(argument)}\right|"
        case Call(name, arguments, order):
            head = rf"\operatorname{{{name}}}" if name in FUNCTIONS else name_to_latex(name) + "'" * order
            return rf"{head}\!\left({', '.join(map(to_latex, arguments))}\right)"
        case Binary("/", left, right):
            return rf"\frac{{{to_latex(left)}}}{{{to_latex(right)}}}"
        case Binary("^", base, exponent):
            return f"{{{_bracketed(base, needs_brackets(node)[0])}}}^{{{to_latex(exponent)}}}"
    first, second = map(_bracketed, (node.left, node.right), needs_brackets(node))
    if node.operator == "*":
        return first + (r" \cdot " if second.lstrip("{")[0].isdigit() else r"\,") + second
    return f"{first} {node.operator} {second}"
