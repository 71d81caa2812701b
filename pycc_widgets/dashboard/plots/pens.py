"""How each kind of line looks. Colours are the style sheet's, from Okabe and Ito's colour-blind-safe set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from html import escape

SERIES = tuple(f"var(--pycc-series-{number})" for number in range(1, 7))


@dataclass(frozen=True)
class Pen:
    """`style` is solid, dashed, dots, area or band. Several traces take the `colours` in turn."""

    colours: tuple[str, ...]
    width: float = 1.5
    style: str = "solid"
    opacity: float = 1.0

    def nth(self, index: int) -> "Pen":
        return replace(self, colours=(self.colours[index % len(self.colours)],))

    def each(self, labels: Iterable[str]) -> list[tuple[str, "Pen"]]:
        """The legend's entries for several traces."""
        return [(label, self.nth(index)) for index, label in enumerate(labels)]


_GREY = ("var(--pycc-data)",)
FIT = Pen(SERIES, 2.25)
MODEL = Pen(SERIES, 1.25)
# For lines that may coincide: the first is broad, and shows around the others.
UNDER = Pen(SERIES, 5, opacity=0.6)
OVER = Pen(SERIES[1:], 1.75)
UNSEEN = Pen(SERIES, 1, opacity=0.45)
GHOST = Pen(_GREY, 4.5, opacity=0.4)
TRUTH = Pen(("var(--pycc-truth)",), 1.25, "dashed")
FORMULA = Pen(("var(--pycc-formula)",), 1.75)
RIVALS = Pen(FORMULA.colours, 1, opacity=0.35)
FRONT = Pen(_GREY, 1.25)
DENSITY = Pen(_GREY, 0, "area", 0.25)
SAMPLES = Pen(_GREY, 3.5, "dots", 0.8)
DENSE_SAMPLES = Pen(_GREY, 1)
PARTS = Pen(SERIES[::-1], 1.25, "dashed")
POINTS = Pen(SERIES, 3.5, "dots", 0.8)
STARTS = Pen(SERIES, 8, "dots")
DIAGONAL = Pen(_GREY, 1)
CURSOR = Pen(TRUTH.colours, 1, opacity=0.6)
BAND = Pen(SERIES, 0, "band", 0.22)
VEIL = Pen(("var(--pycc-paper)",), 0, "band", 0.8)
UNWRAPPED = Pen(SERIES[2:3], 5, "dots")
MASKED = Pen(SERIES[1:2], 4, "dots")
MOVED = Pen(SERIES[4:5], 4, "dots")
FILLED = Pen(SERIES[5:6], 4, "dots")
RESTARTED = Pen(SERIES[3:4], 9, "dots")
DISTRUSTED = Pen(("var(--pycc-alert)",), 7, "dots")


def colour_bar(label: str, span: tuple[float, float], colours: Sequence[str]) -> str:
    bar = f'<b style="background:linear-gradient(90deg,{",".join(colours)})"></b>'
    scale = f"<span>{escape(label)}</span><span>{span[0]:.3g}{bar}{span[1]:.3g}</span>"
    return f'<div class="pycc-legend">{scale}<span>faded: no data</span></div>'


def legend(entries: Iterable[tuple[str, Pen]]) -> str:
    """HTML, because bqplot's own legend covers the data and clips long names."""
    items = "".join(
        f'<span><i class="pycc-key-{pen.style}" style="color:{pen.colours[0]};'
        f'opacity:{max(pen.opacity, 0.4)};--width:{max(pen.width, 2)}px"></i>{escape(label)}</span>'
        for label, pen in entries
    )
    return f'<div class="pycc-legend">{items}</div>' if items else ""
