"""Examples with known truth, and mysteries, at a chosen noise and sampling."""

import math

from .... import examples
from ....study import Truth
from ... import markup
from ...entries import whole
from ...panel import Panel, mark, offer

# A dropdown takes the value None for no choice at all, and goes blank.
_NOISE = (("none", math.inf), *((f"{level} dB", level) for level in (60, 40, 30, 20, 10)))
_EVERY_FIELD, _MYSTERIES = "all", "Mysteries"
_LISTED_MYSTERIES, _FIRST_MYSTERIES = 60, 3


class Gallery(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._known = [examples.describe(name) for name in examples.names()]
        topics = [_EVERY_FIELD, *dict.fromkeys(example.topic for example in self._known), _MYSTERIES]
        self._topic = self.dropdown("Field", "Narrows the list of systems", topics, lambda _: None)
        self._example = self.dropdown("System", "A system whose true curves are known", on=lambda _: None)
        self._noise = self.dropdown("Noise", "Signal-to-noise ratio: 20 dB is noise of a tenth", _NOISE)
        self._samples = self.field("Samples", "How many rows cover the same span of time", styles="count")
        self._seed = self.field("Noise seed", "Each number gives other noise", "0", styles="tiny")
        self._loader = self.button(
            "Load", "Its data, skeleton and hypotheses; your trials are kept", self._load
        )
        self._truth: Truth | None = None
        self._about = self.html()
        self.box = self.column(
            self.row(self._topic, self._example),
            self._about,
            self.row(self._noise, self._samples, self._seed, self._loader),
        )

    def _load(self) -> None:
        seed, samples = whole(self._seed) or 0, whole(self._samples)
        level = None if self._noise.value == math.inf else self._noise.value
        self.study.take_over(examples.load(self._example.value, level, seed, samples))
        self.session.draft = None

    def _listed(self, topic: str, loaded: str) -> list[tuple[str, str]]:
        count = {_EVERY_FIELD: _FIRST_MYSTERIES, _MYSTERIES: _LISTED_MYSTERIES}.get(topic, 0)
        mysteries = [f"mystery {number}" for number in range(1, count + 1)]
        mysteries += [loaded] * (count > 0 and loaded.startswith("mystery") and loaded not in mysteries)
        known = [
            (example.title, example.name) for example in self._known if topic in (_EVERY_FIELD, example.topic)
        ]
        return known + [(name.capitalize(), name) for name in mysteries]

    def _follow_the_study(self) -> None:
        """An example that a script loaded shows its settings, so that Load differs only where asked."""
        made = self.study.data[0].recipe.source.keywords if self.study.data else {}
        level = math.inf if made.get("noise_db") is None else made["noise_db"]
        others = [(f"{level:g} dB", level)] if level not in dict(_NOISE).values() else []
        offer(self._noise, [*_NOISE, *others], level)
        self._samples.value, self._seed.value = (str(made.get(key, "")) for key in ("samples", "seed"))

    def render(self) -> None:
        truth, wanted = self.study.truth, self._example.value
        loaded = truth.name if truth else ""
        if truth is not self._truth and examples.truth_of(loaded):
            wanted = loaded
            if self._topic.value != examples.describe(loaded).topic:
                self._topic.value = _EVERY_FIELD
            self._follow_the_study()
        self._truth = truth
        offer(self._example, self._listed(self._topic.value, loaded), wanted)
        example = examples.describe(self._example.value)
        self._about.value = markup.text(example.description, "help")
        self._samples.placeholder = str(example.training.samples)
        mark(self._loader, "primary", not self.study.data)
