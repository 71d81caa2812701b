"""The controls for one curve or one scalar. Each writes a sentence, and shows the study's sentences."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import ipywidgets as w

from ....errors import PyccError
from ....model.curves.families import DEFAULT_FAMILY, FAMILIES
from ....model.hypotheses.sentences import TABULATED, Bounds, Form, Guess, Hypothesis, Prior, parse_sentence
from ....model.syntax.expression import to_text
from ....study.suggestions import Suggestion, multiplies_a_rate
from ... import markup
from ...panel import Panel, labelled, mark, offer, show
from ...session import Session
from .table import TableChooser

_SYMMETRIES = {"odd": "f(−z) = −f(z)", "even": "f(−z) = f(z)"}
_SHAPES = {
    "increasing": "It never falls",
    "decreasing": "It never rises",
    "positive": "It is never below zero",
    "dissipative": "It has its argument's sign, as friction has",
}
_FORMS = {
    "linear": "A slope and an intercept",
    "cubic": "Four coefficients",
    "constant": "One number",
    "zero": "This term is absent",
}
_RIVALS = ({"odd", "even"}, {"increasing", "decreasing"}, {"positive", "dissipative"})


class Card(Panel):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session)
        self.name = name
        self._toggles: dict[Hypothesis, w.Button] = {}
        self._by_run = self.toggle(
            "by run", f"{name} varies by run", f"{name} varies by run: each gets its own"
        )

    def toggle(self, label: str, sentence: str, meaning: str) -> w.Button:
        hypothesis = parse_sentence(sentence)
        self._toggles[hypothesis] = self.button(label, meaning, partial(self._flip, hypothesis), "toggle")
        return self._toggles[hypothesis]

    def _flip(self, hypothesis: Hypothesis) -> None:
        if hypothesis in map(parse_sentence, self.study.hypotheses):
            self.study.retract(hypothesis.sentence)
        else:
            word = getattr(hypothesis, "word", "")
            rivals = next((pair for pair in _RIVALS if word in pair), ())
            self.restate(lambda old: getattr(old, "word", "") in rivals, hypothesis.sentence)

    def restate(self, is_replaced: Callable[[Hypothesis], bool], *sentences: str) -> None:
        """If the new sentences are refused, the old ones stay."""
        stated = map(parse_sentence, self.study.hypotheses)
        old = [h.sentence for h in stated if h.subject == self.name and is_replaced(h)]
        self.study.retract(*old)
        try:
            self.study.assume(*sentences)
        except PyccError:
            self.study.assume(*old)
            raise

    def show(self, stated: Sequence[Hypothesis]) -> None:
        show(self._by_run, len(self.study.data) > 1)
        for hypothesis, button in self._toggles.items():
            mark(button, "on", hypothesis in stated)


class CurveCard(Card):
    def __init__(self, session: Session, name: str, arguments: tuple[str, ...]) -> None:
        super().__init__(session, name)
        words = _SYMMETRIES | (_SHAPES if len(arguments) == 1 else {"positive": _SHAPES["positive"]})
        shapes = [self.toggle(word, f"{name} is {word}", meaning) for word, meaning in words.items()]
        self._dissipative = shapes[-1] if len(arguments) == 1 else None
        origin = f"{name}({', '.join('0' * len(arguments))}) = 0"
        shapes.insert(2, self.toggle("through zero", origin, origin))
        forms = [self.toggle(f"{name} is {w}", f"{name} is {w}", meaning) for w, meaning in _FORMS.items()]
        about = "How the curve is represented. Symbolic and sparse curves are formulas from the start"
        self._family = self.dropdown("is", about, on=self._represent)
        self._detail = self.field("", "Leave it empty to let the fit choose", "", self._refine, "medium")
        title = self.html(markup.text(f"{name}({', '.join(arguments)})", "name"))
        self._suggestions = self.row(styles="tight")
        self._table = TableChooser(self, name, arguments[0])
        show(self._table.box, len(arguments) == 1)
        self.box = self.column(
            self.row(title, self._family, self._detail),
            self.row(*shapes, styles="tight"),
            self.row(*forms, self._by_run, styles="tight"),
            self._suggestions,
            self._table.box,
            self.message,
            styles="card",
        )

    def suggest(self, suggestions: Sequence[Suggestion]) -> None:
        if self.changed("suggestions", own := [s for s in suggestions if s.curve == self.name]):
            buttons = (
                self.button(
                    f"{s.label} +",
                    f"{s.reason} Assume it",
                    partial(self.study.assume, s),
                    "toggle suggestion",
                )
                for s in own
            )
            self.refill(self._suggestions, buttons)

    def _represent(self, family: str, detail: str = "") -> None:
        if family in FAMILIES:
            option = FAMILIES[family].option
            sentence = f"{self.name} is {family}" + (f" {option.words} {detail}" if option and detail else "")
            is_default = family == DEFAULT_FAMILY and not detail
            self.restate(lambda old: isinstance(old, Form), *([] if is_default else [sentence]))

    def _refine(self, detail: str) -> None:
        self._represent(self._family.value, detail.strip())

    def show(self, stated: Sequence[Hypothesis]) -> None:
        super().show(stated)
        if self._dissipative and (system := self.session.system):
            show(self._dissipative, not multiplies_a_rate(self.name, system))
        form = next((h for h in stated if isinstance(h, Form) and h.subject == self.name), Form(self.name))
        offer(self._family, labelled(dict.fromkeys((*FAMILIES, form.family))), form.family)
        self._table.show(form.family == TABULATED)
        option = form.representation.option
        show(self._detail, option is not None)
        if option and self.changed("detail", form):
            self._detail.description, self._detail.placeholder = option.words, option.hint
            self._detail.value = _detail_of(form)


def _detail_of(form: Form) -> str:
    """A family's layers, terms or degree, as typed in its field."""
    degree = "" if form.degree is None else str(form.degree)
    return " ".join(map(str, form.layers)) or ", ".join(map(to_text, form.library)) or degree


class ScalarCard(Card):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__(session, name)
        self._fixed = self.field("fixed at", f"Hold {name} at this value", on=self._fix, styles="tiny")
        about = f"A prior: {name} is known only to this standard deviation, such as 0.5 or 5%"
        self._deviation = self.field("±", about, "0", self._fix, "tiny")
        self._low = self.field("from", f"The least that {name} may be", "−∞", self._bound, "tiny")
        self._high = self.field("to", f"The most that {name} may be", "∞", self._bound, "tiny")
        self._guess = self.field(
            "guess", "Where the fit starts; rarely needed", on=self._start, styles="tiny"
        )
        title = self.html(markup.text(name, "name"))
        fields = (self._fixed, self._deviation, self._low, self._high, self._guess)
        self.box = self.column(self.row(title, *fields, self._by_run, styles="scalar"), self.message)

    def _fix(self, _: str) -> None:
        """Only an exact value takes the place of a range."""
        value, deviation = self._fixed.value.strip(), self._deviation.value.strip()
        sentence = f"{self.name} = {value}" + f" ± {deviation}" * (deviation not in ("", "0"))
        is_exact = bool(value) and not isinstance(parse_sentence(sentence), Prior)
        self.restate(
            lambda old: (
                isinstance(old, Prior) or (isinstance(old, Bounds) and (is_exact or old.low == old.high))
            ),
            *([sentence] if value else []),
        )

    def _bound(self, _: str) -> None:
        sides = {">": self._low.value.strip(), "<": self._high.value.strip()}
        sentences = (f"{self.name} {sign} {limit}" for sign, limit in sides.items() if limit)
        self.restate(lambda old: isinstance(old, Bounds), *sentences)

    def _start(self, value: str) -> None:
        self.restate(
            lambda old: isinstance(old, Guess), *([f"{self.name} ~ {value}"] if value.strip() else [])
        )

    def show(self, stated: Sequence[Hypothesis]) -> None:
        super().show(stated)
        own = [h for h in stated if h.subject == self.name]
        if not self.changed("fields", own):
            return
        low = max((h.low for h in own if isinstance(h, Bounds)), default=-math.inf)
        high = min((h.high for h in own if isinstance(h, Bounds)), default=math.inf)
        guess = next((h.value for h in own if isinstance(h, Guess)), math.nan)
        values = (low, math.nan, math.nan) if low == high else (math.nan, low, high)
        for field, value in zip(
            (self._fixed, self._low, self._high, self._guess), (*values, guess), strict=True
        ):
            field.value = f"{value:.12g}" if math.isfinite(value) else ""
        self._deviation.value = ""
        for prior in (h for h in own if isinstance(h, Prior)):
            self._fixed.value, self._deviation.value = f"{prior.mean:.12g}", f"{prior.deviation:.12g}"
