"""The folders where Jupyter runs. Choosing an entry only names it, so the arrow keys can pass over it."""

from collections.abc import Callable, Collection
from pathlib import Path

import ipywidgets as w

from ....data.files.listing import Entry, entries
from ....folder import home
from ...panel import Panel, offer

_MOST_LISTED = 500


class FolderBrowser(Panel):
    """`choose` gets the path of each entry that the user picks."""

    def __init__(self, owner: Panel, suffixes: Collection[str], choose: Callable[[str], object]) -> None:
        super().__init__(owner.session, owner.message)
        self._suffixes = suffixes
        tip = "Choose a file or a folder, then press Open"
        self.box = self.make(w.Select, "others", lambda path: path and choose(path), tooltip=tip, rows=2)
        self._folder: Path | None = None

    def enter(self, folder: Path | None = None) -> None:
        """List a folder, or the same one again."""
        folder = folder or (self._folder if self._folder and self._folder.is_dir() else home())
        found = entries(folder, self._suffixes)
        lines = [(_line(entry), _typed(entry.path)) for entry in found[:_MOST_LISTED]]
        if len(found) > _MOST_LISTED:
            lines.append(("… and more: type a name above", ""))
        self._folder = folder
        title = f"In {folder.name or folder}" + (
            "" if any(e.size is not None for e in found) else ": no data files"
        )
        offer(self.box, [(title, ""), *lines])
        self.box.rows = min(len(lines) + 1, 7) if lines else 2


def _line(entry: Entry) -> str:
    if entry.size is None:
        return "../ (up)" if entry.name == ".." else f"{entry.name}/"
    return (
        f"{entry.name} · {entry.size / 1e6:.1f} MB"
        if entry.size > 1e6
        else f"{entry.name} · {entry.size / 1e3:.1f} kB"
    )


def _typed(path: Path) -> str:
    """As the user would type it."""
    typed = str(path.relative_to(home()) if path.is_relative_to(home()) else path)
    return f"./{typed}" if typed.startswith("~") else typed
