"""Small figures side by side. They are made when first needed, since each costs the browser time."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from ... import markup
from ...panel import Panel, show
from ...plots import pens
from ...plots.plot import Plot

Kind = TypeVar("Kind", bound=Plot)
TILE_HEIGHT = 165


class Tile(Panel, Generic[Kind]):
    def __init__(self, owner: Panel, plot: Kind) -> None:
        super().__init__(owner.session, owner.message)
        self.plot, self._caption = plot, self.html(styles="caption")
        self.box = self.column(self._caption, plot.figure, styles="tile")

    def caption(self, title: str, entries: Iterable[tuple[str, pens.Pen]] = ()) -> None:
        self._caption.value = markup.text(title, "title") + pens.legend(entries)


class Tiles(Panel, Generic[Kind]):
    """Several of these in one box of the style `tiles` share its grid."""

    def __init__(self, owner: Panel, new_plot: Callable[[], Kind]) -> None:
        super().__init__(owner.session, owner.message)
        self._new_plot, self._tiles = new_plot, list[Tile[Kind]]()
        self.box = self.column(styles="tiles")

    def take(self, count: int) -> list[Tile[Kind]]:
        """Show this many, and hide the rest."""
        self._tiles += [Tile(self, self._new_plot()) for _ in range(count - len(self._tiles))]
        self.box.children = [tile.box for tile in self._tiles]
        for place, tile in enumerate(self._tiles):
            show(tile.box, place < count)
        return self._tiles[:count]
