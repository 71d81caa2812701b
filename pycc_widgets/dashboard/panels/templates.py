"""Choosing a field's template, and the column for each of its meanings."""

import ipywidgets as w

from ... import examples
from ...errors import DataError
from ...model.syntax.skeleton import parse_skeleton
from ...study.templates import usual_column
from .. import markup
from ..panel import Panel, labelled, offer, show

# Enough noise to give the error bars a meaning.
_EXAMPLE_NOISE_DB = 40


class TemplateChooser(Panel):
    """`box` asks for the columns of the template in `chooser`, and closes once it is used."""

    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._templates = self.study.templates()
        options = [("choose…", ""), *labelled(self._templates)]
        self.chooser = self.dropdown("Template for", "The usual model of a field", options, lambda _: None)
        self._columns: dict[str, w.Dropdown] = {}
        self._about, self._typeset, self._questions = self.html(), self.make(w.HTMLMath), self.row()
        self._use = self.button(
            "Use template", "Its skeleton and hypotheses replace yours; Undo returns", self._take, "primary"
        )
        example = self.button("Load its example", "Data with known truth, in place of yours", self._load)
        self.box = self.column(
            self._about, self._typeset, self._questions, self.row(self._use, example), styles="card"
        )

    def _take(self) -> None:
        columns = {meaning: chooser.value for meaning, chooser in self._columns.items()}
        if missing := [meaning for meaning, label in columns.items() if not label]:
            raise DataError(f"Choose the column that holds the {missing[0]}.")
        self.study.use_template(self.chooser.value, **columns)
        self._close()

    def _load(self) -> None:
        self.study.take_over(examples.load(self._templates[self.chooser.value].example, _EXAMPLE_NOISE_DB))
        self._close()

    def _close(self) -> None:
        self.session.draft, self.chooser.value = None, ""

    def render(self) -> None:
        template, runs = self._templates.get(self.chooser.value), self.study.data
        show(self.box, template)
        if not self.changed("questions", template, runs) or template is None:
            return
        self._about.value = markup.text(template.use, "help")
        self._typeset.value = "".join(markup.typeset(one.latex) for one in parse_skeleton(template.skeleton))
        self._columns = {
            meaning: self.dropdown(f"{meaning.capitalize()} {name}", f"The column that holds the {meaning}")
            for meaning, name in (template.columns.items() if runs else ())
        }
        for meaning, chooser in self._columns.items():
            labels = [label for label in runs[0].labels if label != runs[0].time_column]
            offer(chooser, [("choose…", ""), *labelled(labels)], usual_column(template, meaning, runs[0]))
        self.refill(self._questions, self._columns.values())
        show(self._use, runs)
