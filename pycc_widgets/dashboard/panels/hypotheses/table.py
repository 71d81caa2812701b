"""Making a curve known: from a table in a file, or as the current trial found it."""

import pandas as pd

from ....data import SUFFIXES, read, read_bytes
from ....errors import DataError
from ....study.tables import usual_columns
from ... import markup
from ...panel import Panel, labelled, offer, show
from ...upload import Files, Upload

_TITLE = "Known from a table"


class TableChooser(Panel):
    def __init__(self, owner: Panel, name: str, argument: str) -> None:
        super().__init__(owner.session, owner.message)
        self._name, self._argument = name, argument
        self._source: str | pd.DataFrame | None = None
        self._path = self.command(
            f"A file with a column for {argument} and one for {name}",
            f"Path of a table of {name}",
            self._open,
        )
        upload = self.make(Upload, accept=",".join(SUFFIXES), tooltip="A table on this computer")
        upload.on_files(lambda files: self.session.request(lambda: self._uploaded(files), self.message))
        self._columns = [
            self.dropdown(label, f"The column that holds {held}")
            for label, held in (("Argument", argument), ("Value", name))
        ]
        self._choice = self.row(*self._columns, self.button("Use columns", "Read these two", self._use))
        about = "Keep the curve as the current trial found it, so that later fits do not change it"
        self._freeze = self.button(f"Freeze {name}", about, self._frozen)
        self._summary = self.html()
        self.box = self.fold(
            _TITLE,
            self.row(self._path, self.button("Read table", "Make the curve follow it", self._open), upload),
            self._choice,
            self.row(self._freeze, self._summary),
        )

    def _open(self) -> None:
        if not (path := self._path.value.strip().strip('"')):
            raise DataError("Type the path of a table, or upload one.")
        self._take(path, read(path))

    def _uploaded(self, files: Files) -> None:
        name, content = files[0]
        self._take(frame := read_bytes(content, name), frame)

    def _take(self, source: str | pd.DataFrame, frame: pd.DataFrame) -> None:
        """Where the two columns are not plain, the user chooses them first."""
        self._source, labels = source, list(map(str, frame.columns))
        usual = usual_columns(labels, self._name, self._argument)
        for chooser, label in zip(self._columns, usual or (labels[0], labels[-1]), strict=True):
            offer(chooser, labelled(labels), label)
        if usual or len(labels) < 2:
            self.study.set_table(self._name, source)

    def _use(self) -> None:
        if self._source is not None:
            self.study.set_table(self._name, self._source, [chooser.value for chooser in self._columns])

    def _frozen(self) -> None:
        if (trial := self.study.current) and self._name in trial.curves:
            self.study.set_table(self._name, trial.curves[self._name])

    def show(self, is_followed: bool) -> None:
        trial, table = self.study.current, self.study.tables.get(self._name) if is_followed else None
        show(
            self._freeze,
            trial and self._name in trial.curves and not trial.curves[self._name].record.form.table,
        )
        show(self._choice, self._source is not None)
        self.box.retitle(f"Known from {table.title}" if table else _TITLE)
        about = (
            table
            and f"{len(table):,} points, {self._argument} from {table.span[0]:.4g} to {table.span[1]:.4g}"
        )
        self._summary.value = markup.text(about or "", "aside")
