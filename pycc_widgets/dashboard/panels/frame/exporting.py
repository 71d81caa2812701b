"""The file bar's pages for results: downloads of the current trial, and the script that makes it."""

from base64 import b64encode
from functools import partial
from html import escape

from ....errors import PyccError
from ....study import Job, Trial
from ....study.exports.formats import rendered
from ....study.exports.script import shortened
from ... import markup
from ...panel import Panel
from ...watcher import Task

MOST_DOWNLOAD = 50 * 10**6
_KINDS = {
    "Report": (".html", "One web page with the data, hypotheses tried, verdicts, curves and simulations"),
    "Python": (".py", "A module for NumPy and SciPy, with each curve and a right-hand side for solve_ivp"),
    "LaTeX": (".tex", "The equations, and a table of constants with their errors"),
    "CSV": (".csv", "The curves with their bands"),
    "SVG": (".svg", "The figure, for editing"),
    "PDF": (".pdf", "The figure, for a paper"),
    "PNG": (".png", "The figure, for slides"),
}
_NO_TRIAL = "There is no trial yet. Press Train first."


def download_link(name: str, content: bytes) -> str:
    """The file travels inside the link, which needs no server route, and so works under Voilà too."""
    if len(content) > MOST_DOWNLOAD:
        raise PyccError(
            f"{name} takes {len(content) / 1e6:,.0f} MB, and a download is limited to "
            f"{MOST_DOWNLOAD / 1e6:.0f} MB. Save it where Jupyter runs, and fetch it from there."
        )
    address = f"data:application/octet-stream;base64,{b64encode(content).decode()}"
    words = escape(
        f"Download {name} ({len(content) / 1000:,.0f} kB)" if len(content) > 999 else f"Download {name}"
    )
    return f'<a class="pycc-download" download="{escape(name)}" href="{address}">{words}</a>'


class ExportPage(Panel):
    def __init__(self, owner: Panel, task: Task) -> None:
        super().__init__(owner.session, owner.message)
        self._task, self._link, self._ready = task, self.html(), ""
        self._trial: Trial | None = None
        buttons = (
            self.button(title, tip, partial(self._prepare, suffix)) for title, (suffix, tip) in _KINDS.items()
        )
        self.box = self.row(*buttons, self._link)

    def _prepare(self, suffix: str) -> None:
        if (trial := self.study.current) is None:
            raise PyccError(_NO_TRIAL)
        self._trial, self._ready = trial, ""
        job = Job.of(lambda: download_link(f"trial-{trial.number}{suffix}", rendered(trial, suffix)))
        self._task.start(job, partial(setattr, self, "_ready"))

    def render(self) -> None:
        if self._task.running:
            self._link.value = markup.text("Preparing…", "help")
        else:
            self._link.value = self._ready if self._trial is self.study.current else ""


class CodePage(Panel):
    def __init__(self, owner: Panel) -> None:
        super().__init__(owner.session, owner.message)
        self._code, self._link = self.html(), self.html()
        self.box = self.column(self._code, self._link)

    def draw(self) -> None:
        if not self.changed("script", trial := self.study.current, self.study.path):
            return
        if trial is None:
            self._code.value, self._link.value = markup.text(_NO_TRIAL, "help"), ""
            return
        shown = shortened(script := trial.script())
        remark = markup.text(
            "The data are cut short here; the download has them whole." * (shown != script), "aside"
        )
        self._code.value = f'<pre class="pycc-script">{escape(shown)}</pre>'
        self._link.value = f"{download_link(f'make_trial_{trial.number}.py', script.encode())} {remark}"
