"""A trial as a LaTeX article that needs only amsmath: its equations, and a table of constants."""

import re
import unicodedata
from collections.abc import Iterator

from ...model.syntax.latex import name_to_latex
from .protocols import TrialLike
from .tables import constants_of
from .typeset import equations_of, laws_of, scope_of

_SPECIAL = {letter: "\\" + letter for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",
    "*": "{*}",
}
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"
# Beside Greek, the letters and signs that pdfLaTeX sets without further packages.
_SETTABLE = re.compile("[ -~À-ÏÑ-ÝßÀ-ïñ-ýÿ°±²³·–—‘’“”…]")


def tex_of(trial: TrialLike) -> str:
    return "\n".join(_lines(trial)) + "\n"


def _lines(trial: TrialLike) -> Iterator[str]:
    yield from (r"\documentclass{article}", r"\usepackage{amsmath}", r"\begin{document}", r"\raggedright", "")
    yield r"\section*{Model}"
    yield _text(f"Trial {trial.number}, fitted to {', '.join(run.name for run in trial.data)}.")
    yield from (r"\begin{gather}", " \\\\\n".join(map(_math, equations_of(trial))), r"\end{gather}")
    for curve in trial.curves.values():
        yield from ("", r"\medskip", _text(scope_of(curve)))
        for law, run in laws_of(curve):
            # Set in line, so that a long sum breaks between its terms.
            yield from (
                r"\begin{quote}\raggedright",
                rf"$\displaystyle {_math(law)}$" + f" ({run})" * bool(run),
            )
            yield r"\end{quote}"
    if trial.scalars:
        yield from ("", r"\section*{Constants}", r"\begin{tabular}{lrrcl}", r"\hline")
        yield from (r"Constant & Value & Standard error & 95\% interval & \\", r"\hline")
        for constant in constants_of(trial):
            value, error, low, high = map(_number, constant.figures)
            name = f"${_math(name_to_latex(constant.name))}$" + f" ({_text(constant.run)})" * bool(
                constant.run
            )
            yield rf"{name} & {value} & {error} & {f'{low} to {high}' * bool(low)} & {constant.remark} \\"
        yield from (r"\hline", r"\end{tabular}")
    for title, items in (("Hypotheses", trial.hypotheses), ("Notes", trial.notes)):
        if items:
            yield from ("", rf"\section*{{{title}}}", r"\begin{itemize}")
            yield from (*(rf"\item {_text(item)}" for item in items), r"\end{itemize}")
    yield from ("", r"\end{document}")


def _number(figure: str) -> str:
    power = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", figure).replace("inf", r"\infty")
    return f"${power}$" if figure else ""


def _text(text: str) -> str:
    return "".join(_SPECIAL.get(letter) or _letter(letter) for letter in re.sub(r"\s+", " ", text))


def _math(latex: str) -> str:
    def spelled(letter: re.Match[str]) -> str:
        return f"{{{greek}}}" if (greek := _greek(letter[0])) else rf"\text{{{_letter(letter[0])}}}"

    return re.sub(r"[^\x00-\x7f]", spelled, latex)


def _letter(letter: str) -> str:
    """A letter in LaTeX. One that the fonts lack is given by its number, so that the file compiles."""
    if _SETTABLE.match(letter):
        return letter
    return f"${greek}$" if (greek := _greek(letter)) else f"{{[}}U+{ord(letter):04X}]"


def _greek(letter: str) -> str:
    letter = unicodedata.normalize("NFKC", letter)[0]
    name = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(letter, ""))
    if not name or not ("α" <= letter <= "ω" or letter in _GREEK_CAPITALS) or letter == "ο":
        return ""
    word = name[2].lower().replace("lamda", "lambda")
    return "\\" + (word.title() if name[1] == "CAPITAL" else word)
