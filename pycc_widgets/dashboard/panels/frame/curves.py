"""The column that keeps the curves and scalars in sight, whatever the step."""

from collections.abc import Callable, Mapping, Sequence

from ....study import Curve, Progress, Trial
from ....study.results.labels import curve_unit
from ... import markup
from ...panel import Panel, show
from ...plots import pens
from ...plots.curve_plot import Function, Scene, truth_over
from ...plots.cuts import MAP, PATH
from ...session import Session
from ...training import Training
from ..data.runs import has_same_columns
from .curve_view import CurveView
from .scalars import ScalarTable

# For up to two curves, and for more. They follow the window's size.
_HEIGHTS = ("clamp(140px, 50vh - 180px, max(180px, 20cqw))", "max(140px, 14cqw)")
_INTRODUCTION = (
    "You write an equation and leave its unknown parts as curves, such as a spring's force against its "
    "stretch. Training finds their shapes from the data, and they are drawn here."
)


class CurvesPanel(Panel):
    """`overlay` gives the formulas to draw over a curve."""

    def __init__(
        self, session: Session, training: Training, overlay: Callable[[str], Sequence[Function]]
    ) -> None:
        super().__init__(session)
        self._training, self._overlay = training, overlay
        self._views: list[CurveView] = []
        self._curves: Mapping[str, tuple[str, ...]] = {}
        self._caption, self._legend, self._answer = self.html(styles="grow"), self.html(), self.html()
        self._figures, self._scalars = self.column(), ScalarTable(self, training.reviews)
        about = "Show the equation that made these data, and draw its curves"
        self._reveal = self.button("Reveal the truth", about, self.study.reveal, "link")
        parts = (self._answer, self._legend, self._figures, self._scalars.box, self.message)
        self.box = self.column(self.row(self._caption, self._reveal), *parts, styles="side")

    def render(self) -> None:
        truth = self.study.shown_truth
        show(self._reveal, self.study.truth and not truth)
        self._answer.value = markup.text(truth.answer if truth and truth.secret else "", "help")
        self._is_stale, trial = self._training.is_stale, self.study.current
        earlier = self.study.trials[trial.number - 2] if trial and trial.number > 1 else None
        self._current, self._earlier = self._related(trial), self._related(earlier)
        if self.session.system or not self.study.equations:  # half-typed equations leave the curves in place
            self._arrange(self.session.system.curves if self.session.system else {})
        self.tick()

    def _arrange(self, curves: Mapping[str, tuple[str, ...]]) -> None:
        self._curves = curves
        self._views += [CurveView(self, self._training) for _ in range(len(self._curves) - len(self._views))]
        self._figures.children = [view.box for view in self._views]
        for index, view in enumerate(self._views):
            show(view.box, index < len(self._curves))
        for view, (name, arguments) in zip(self._views, self._curves.items(), strict=False):
            view.name(name, arguments, _HEIGHTS[len(self._curves) > 2])

    def tick(self) -> None:
        live = self._training.progress or self._training.rewound
        current = self._current
        shown, ghost = (live, current) if live else (current, self._earlier)
        if shown and self._training.task.running and not self.study.equations:  # Explore tries the templates
            self._arrange({name: curve.arguments for name, curve in shown.curves.items()})
        source = self._training.asked if self._training.progress else current
        self._run_names = [run.name for run in source.data] if source else []
        scenes = [
            self._scene(name, view, shown, ghost)
            for view, name in zip(self._views, self._curves, strict=False)
        ]
        laws = self._training.laws(current) if current and not live else {}
        is_assessed = bool(current and not live and self._training.reviews.is_assessed(current))
        for view, name, scene in zip(self._views, self._curves, scenes, strict=False):
            view.show(scene, laws.get(name), self._run_names, is_assessed)
        self._caption.value = self._heading(live is not None, current)
        has_band = any(view.has_band for view in self._views[: len(scenes)])
        self._legend.value = _legend([s for s in scenes if s and s.view != MAP], ghost, has_band)
        self._scalars.show(shown, self._run_names)

    def _related(self, trial: Trial | None) -> Trial | None:
        """A trial of another example, or of another kind of table, says nothing about these data."""
        if trial is None or not self.study.data:
            return None
        is_alike = trial.data[0] in self.study.data or has_same_columns(trial.data[0], self.study.data[0])
        return trial if is_alike and trial.truth is self.study.truth else None

    def _scene(
        self, name: str, view: CurveView, shown: Progress | Trial | None, ghost: Trial | None
    ) -> Scene | None:
        def curve_in(source: Progress | Trial | None) -> Curve | None:
            found = source.curves.get(name) if source else None
            return found if found and found.arguments == self._curves[name] else None

        if (curve := curve_in(shown)) is None:
            return None
        known = self.study.shown_truth
        truth = truth_over(known, curve) if known else None
        is_live = isinstance(shown, Progress)
        before = curve_in(ghost)
        if ghost and before and not self._has_same_unit(name, ghost):
            before = None
        return Scene(curve, view.view, before, truth, tuple(self._overlay(name)), is_live)

    def _has_same_unit(self, name: str, trial: Trial) -> bool:
        """Under another skeleton, a force's name may have passed to a damping coefficient."""
        if trial.skeleton == self.study.skeleton or self.session.system is None:
            return True
        systems = (trial.fit.setup.system, self.session.system)
        return len({curve_unit(name, system, trial.data) for system in systems} - {""}) < 2

    def _heading(self, is_live: bool, trial: Trial | None) -> str:
        title = markup.text("Curves" if self._curves or not self.session.system else "Scalars", "heading")
        if is_live:
            return title + markup.text("replaying" if self._training.rewound else "", "aside")
        if not (self.study.equations or self._curves):
            return title + markup.text(_INTRODUCTION, "help")
        if trial is None:
            return title + markup.text("appear here when you train", "aside")
        remark = ", before your changes" if self._is_stale else ""
        return title + markup.text(f"trial {trial.number}{remark}", "aside")


def _legend(scenes: Sequence[Scene], ghost: Trial | None, has_band: bool) -> str:
    entries = {
        ("fit", pens.FIT): scenes,
        ("95% band", pens.BAND): has_band,
        (f"trial {ghost.number if ghost else ''}", pens.GHOST): any(scene.ghost for scene in scenes),
        ("truth", pens.TRUTH): any(scene.truth for scene in scenes),
        ("formula", pens.FORMULA): any(scene.formulas for scene in scenes),
        ("data", pens.DENSITY): any(s.placed.samples is not None and s.view != PATH for s in scenes),
    }
    return pens.legend(entry for entry, is_drawn in entries.items() if is_drawn)
