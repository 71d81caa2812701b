"""What a trial's search found: a waterfall plot of its starts, and the scalars at each minimum."""

import numpy as np

from ....study import Trial
from ... import markup
from ...panel import Panel
from ...plots import pens
from ...plots.plot import Plot
from ...training import Training, wider

_MOST_LISTED, _MOST_SCALARS = 6, 12


class SearchView(Panel):
    def __init__(self, owner: Panel, training: Training) -> None:
        super().__init__(owner.session, owner.message)
        self._summary, self._list = self.html(styles="grow"), self.html()
        self._harder = self.button("Search harder", "", training.search_harder)
        self._plot = Plot(pens.FRONT, pens.STARTS, height=220, is_log=True)
        self._plot.label("starts, from best to worst", "misfit reached (%)")
        advice = self.help("Each dot is a start, and each colour a minimum. The lowest should recur.")
        self.box = self.column(self.row(self._summary, self._harder), self._plot.figure, advice, self._list)

    def show(self, trial: Trial) -> None:
        if not self.changed("minima", trial):
            return
        minima = trial.minima
        self._harder.tooltip = f"Train again from {wider(trial)} starts, the first of them at this trial"
        self._summary.value = markup.text(_summary(trial), "aside")
        levels = [max(100 * minimum.misfit, 1e-12) for minimum in minima]
        heights = np.repeat(levels, [minimum.count for minimum in minima])
        places = np.arange(1.0, len(heights) + 1)
        decades = np.log10(levels or [1.0])
        span = (10 ** np.floor(decades.min() - 0.1), 10 ** np.ceil(decades.max() + 0.1))
        self._plot.frame((0, len(heights) + 1), span, whole_x=True)
        self._plot.draw(pens.FRONT, (places, heights))
        steps = np.split(np.array([places, heights]), np.cumsum([m.count for m in minima])[:-1], axis=1)
        self._plot.draw(pens.STARTS, *((x, y) for x, y in steps))
        self._list.value = pens.legend(pens.STARTS.each(_described(trial)))


def _summary(trial: Trial) -> str:
    minima, starts = trial.minima, trial.fit.starts
    if not minima:
        return "This trial was saved without its search."
    if starts == 1:
        return "One start was made. Search harder to see whether there are other minima."
    found = "one minimum" if len(minima) == 1 else f"{len(minima)} minima"
    lost = starts - sum(minimum.count for minimum in minima)
    given_up = f" {lost} failed or were given up early." if lost else ""
    return f"{starts} starts found {found}; {minima[0].count} reached the best.{given_up}"


def _described(trial: Trial) -> list[str]:
    return [
        f"{100 * minimum.misfit:.3g}% × {minimum.count}{', as good as the best' * minimum.tied}"
        + ": " * bool(minimum.scalars)
        + ", ".join(f"{name} = {value:.3g}" for name, value in list(minimum.scalars.items())[:_MOST_SCALARS])
        + ", …" * (len(minimum.scalars) > _MOST_SCALARS)
        for minimum in trial.minima[:_MOST_LISTED]
    ]
