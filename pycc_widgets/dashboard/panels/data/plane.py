"""A phase plane: a recording's samples, and any models' paths over them."""

from collections.abc import Sequence

import numpy as np

from ....data import Recording
from ....fitting import smooth
from ....study.results.labels import axis_label
from ....study.results.thinning import MOST_POINTS, Trace
from ... import markup
from ...panel import Panel, show
from ...plots import pens
from ...plots.plot import Plot
from ...plots.ticks import extent_about
from .bindings import column_of

# With more turning points than this, a path hides the samples under it.
_MOST_TURNS = 50


class PlaneView(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._plot, self._caption = Plot(pens.SAMPLES, pens.MODEL, height=240), self.html()
        self.box = self.column(self._caption, self._plot.figure)

    def label(self, names: tuple[str, str], runs: Sequence[Recording], *, is_static: bool) -> None:
        self._names, self._is_static = names, is_static
        self._plot.label(*(axis_label(name, runs) for name in names))

    def show(self, run: Recording | None, within: slice, paths: Sequence[Trace]) -> None:
        """Only the first rows are drawn, because thinning would cut a path's corners."""
        rows = slice(within.start, min(within.stop, within.start + MOST_POINTS))
        if paths and not self._is_static:
            turns = np.flatnonzero(np.diff(np.diff(paths[0][0][rows]) > 0))
            rows = slice(rows.start, rows.start + turns[_MOST_TURNS]) if len(turns) > _MOST_TURNS else rows
        x, y = (_samples(run, name, rows) if run else None for name in self._names)
        samples = (np.zeros(0), np.zeros(0)) if x is None or y is None else (x, y)
        paths = [(x[rows], y[rows]) for x, y in paths]
        if self._is_static:
            paths = [(x[x.argsort()], y[x.argsort()]) for x, y in paths]
        show(self.box, len(samples[0]) or paths)
        self._plot.frame(*(extent_about(samples[axis], [path[axis] for path in paths]) for axis in (0, 1)))
        self._plot.draw(pens.SAMPLES, samples)
        self._plot.draw(pens.MODEL, *paths)
        slopes = [name for name in self._names if run and len(samples[0]) and not column_of(run, name)]
        remarks = [f"the samples' {name} is a smoothed slope" for name in slopes]
        remarks += [f"first {rows.stop - rows.start:,} rows"] * (rows != within)
        title = "Output against input" if self._is_static else "Phase plane"
        self._caption.value = markup.text(title, "heading") + markup.text("; ".join(remarks), "aside")


def _samples(run: Recording, name: str, rows: slice) -> np.ndarray | None:
    """A column's values, or the slope of one."""
    if column_of(run, name):
        return run.values(name)[rows]
    if not (name.endswith("'") and run.has_time and column_of(run, name[:-1])):
        return None
    values = run.values(name[:-1])[rows]
    known = np.isfinite(values)
    return smooth(run.times[rows], values, known.astype(float), 1).derivatives[1] if known.any() else None
