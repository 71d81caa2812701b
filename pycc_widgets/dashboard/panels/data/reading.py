"""The options that settle an ambiguous file, and a workbook's sheets."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from ....data import Recording
from ....data.files.reading import SheetError
from ....errors import DataError
from ...panel import Panel, labelled, offer, show

Reader = Callable[..., pd.DataFrame]

_OPTIONS = {
    "separator": "The character between columns, such as ; or \\t for a tab",
    "decimal": "A point or a comma",
    "encoding": "Such as cp1251",
    "time_format": "How dates are written, such as %d/%m/%Y %H:%M",
    "lines": "The first and last line to read, such as 12, 900; or only the first",
    "missing": "Words or numbers that stand for a blank, such as OVER; -999",
    "labels": "A column of text that tells runs apart",
    "suffixes": "prefix if the m in 900m is a thousandth, or unit if it is metres",
}
_TITLE = "Reading options"


class Reading(Panel):
    """It remembers the last files, so that they can be read again without another upload."""

    def __init__(self, owner: Panel, take: Callable[[Sequence[Recording]], None]) -> None:
        super().__init__(owner.session, owner.message)
        self._take = take
        self._last: Sequence[Reader] = ()
        self._source: object = None
        self._used_lines = ""
        self._fields = {key: self.field(f"{key}=", tip, "automatic") for key, tip in _OPTIONS.items()}
        self._sheet = self.dropdown("Sheet", "The workbook's sheets", on=lambda _: self._read())
        self._again = self.button("Read again", "The same file or text, with these options", self._read)
        self._fold = self.fold(_TITLE, self.row(*self._fields.values(), self._again))
        self.box = self.column(self._sheet, self._fold)

    def open(self, source: object, readers: Sequence[Reader]) -> None:
        """Each reader takes the options. A sheet and a range of lines belong to one `source` only."""
        if source != self._source:
            offer(self._sheet, [])
            if self._fields["lines"].value == self._used_lines:
                self._fields["lines"].value = ""
        self._source, self._last = source, readers
        self._read()

    def _read(self) -> None:
        if not self._last:
            raise DataError("Open, upload or paste a table first.")
        options, self._used_lines = self._options(), self._fields["lines"].value
        try:
            tables = [reader(**options) for reader in self._last]
        except DataError as error:
            if isinstance(error, SheetError):
                offer(self._sheet, labelled(error.sheets), self._sheet.value)
            self._fold.unfold()
            raise
        offer(self._sheet, labelled(tables[0].attrs.get("sheets", ())), self._sheet.value)
        names = [
            f"{table.attrs['name']}, {options['sheet']}" if "sheet" in options else None for table in tables
        ]
        self._take([Recording(table, name=name) for table, name in zip(tables, names, strict=True)])

    def _options(self) -> dict[str, Any]:
        """Quotes and brackets are dropped, so that an option can be copied from a message."""
        typed = {key: field.value for key, field in self._fields.items() if field.value}
        options: dict[str, Any] = {key: _unquoted(text).replace("\\t", "\t") for key, text in typed.items()}
        if "lines" in typed:
            if not (
                ends := re.fullmatch(r"[ (]*([0-9]{1,9})[ ,;-]*(?:([0-9]{1,9})|None)?[ )]*", typed["lines"])
            ):
                raise DataError("lines= takes the first and last line to read, such as 12, 900.")
            options["lines"] = int(ends[1]), ends[2] and int(ends[2])
        if "missing" in typed:
            options["missing"] = [_mark(each) for each in re.split(";|, ", typed["missing"].strip("[] "))]
        return options | ({"sheet": self._sheet.value} if self._sheet.index else {})

    def render(self) -> None:
        show(self._sheet, len(self._sheet.options) > 1)
        self._again.disabled = not self._last
        given = ", ".join(f"{key}=" for key, field in self._fields.items() if field.value)
        self._fold.retitle(f"{_TITLE} in force: {given}" if given else _TITLE)


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(r"""\s*(["'])(.*)\1\s*""", text)
    return quoted[2] if quoted else text.strip(" ") or text


def _mark(text: str) -> str | float:
    """A number matches however the file spells it."""
    with suppress(ValueError):
        return float(text)
    return _unquoted(text)
