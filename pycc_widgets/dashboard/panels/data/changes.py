"""What the current trial changed in the data or left out, each with a button that forbids it."""

from collections.abc import Sequence
from functools import partial

import ipywidgets as w

from ....fitting import Change
from ....model.hypotheses.sentences import Trait, parse_sentence
from ... import markup
from ...panel import Panel, show


class ChangeList(Panel):
    """The same change to several runs shares a line, as one sentence turns off them all."""

    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self.box = self.column()
        show(self.box, False)

    def show(self, changes: Sequence[Change]) -> None:
        if self.changed("lines", changes, self.study.hypotheses):
            alike: dict[tuple[str, str], list[Change]] = {}
            for change in changes:
                alike.setdefault((change.kind, change.name), []).append(change)
            self.refill(self.box, map(self._line, alike.values()))
            show(self.box, alike)

    def _line(self, changes: list[Change]) -> w.Box:
        first, *others = changes
        words = f"{first} Likewise in {markup.counted(len(others), 'other run')}." if others else str(first)
        parts: list[w.Widget] = [self.html(markup.text(words), "grow")]
        if first.off and parse_sentence(first.off) in map(parse_sentence, self.study.hypotheses):
            parts.append(self.html(markup.text("Off from the next training", "aside")))
        elif first.off:
            about = f"Assume '{first.off}'. Undo takes it back"
            parts.append(self.button("Turn off", about, partial(self._forbid, first.off)))
        return self.row(*parts, styles="notice")

    def _forbid(self, sentence: str) -> None:
        """It takes the place of a sentence that says the opposite."""
        new = parse_sentence(sentence)
        assert isinstance(new, Trait)
        for old in map(parse_sentence, self.study.hypotheses):
            if isinstance(old, Trait) and (old.subject, old.aspect) == (new.subject, new.aspect):
                self.study.retract(old.sentence)
        self.study.assume(sentence)
