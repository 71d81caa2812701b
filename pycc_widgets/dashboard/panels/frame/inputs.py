"""How much each input of a curve matters, with a button to drop one that does not."""

from collections.abc import Mapping
from functools import partial

from ....study import Curve
from ... import markup
from ...panel import Panel, show
from ...reviews import Urgency
from ...training import Training

_NEGLIGIBLE = 0.02
_ONE_PATH = "One path is all that fixes it; other starts would fix more."


class InputsView(Panel):
    def __init__(self, owner: Panel, training: Training) -> None:
        super().__init__(owner.session, owner.message)
        self._training, self._shares, self._remark = training, self.html(), self.html()
        self._drops = self.row(styles="tight")
        self.box = self.column(self.row(self._shares, self._drops), self._remark, styles="tight inputs")

    def show(self, curve: Curve | None) -> None:
        found = None
        if curve and len(curve.arguments) > 1:
            measure = partial(_measures, curve)
            found = self._training.reviews.compute(("inputs", curve), measure, Urgency.CURVES, self.message)
        show(self.box, found)
        if curve and found and self.changed("curve", curve):
            shares, is_path = found
            self._shares.value = markup.shares("Depends on", shares)
            self._remark.value = markup.text(_ONE_PATH * (is_path and not curve.record.is_formula), "aside")
            idle = [name for name, share in shares.items() if share < _NEGLIGIBLE][: len(shares) - 1]
            about = "{} hardly depends on {}. Take it out of the skeleton, and train again"
            buttons = (
                self.button(
                    f"Drop {name}", about.format(curve.name, name), partial(self._drop, curve, name), "toggle"
                )
                for name in idle
            )
            self.refill(self._drops, buttons)

    def _drop(self, curve: Curve, argument: str) -> None:
        self.study.drop_argument(curve.name, argument)
        self.session.read_system()
        self._training.train()


def _measures(curve: Curve) -> tuple[Mapping[str, float], bool]:
    return curve.importance, curve.is_path
