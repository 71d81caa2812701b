"""The `pycc-widgets` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import PyccError
from . import app, lab, lessons

_STUDY = ".pycc"


def main(arguments: Sequence[str] | None = None) -> None:
    options, passed_on = _parser().parse_known_args(arguments)
    if options.port is not None:
        passed_on.append(f"--port={options.port}")
    try:
        if options.lessons:
            sys.stdout.write(lessons.copy(options.lessons))
            return
        if options.file:
            _check(options.file)
        if options.app:
            app.serve(opening_code(options.file), app.folder_for(options.file), passed_on)
        else:
            lab.serve(opening_code(options.file), passed_on)
    except PyccError as error:
        sys.exit(f"pycc-widgets: {error}")


def opening_code(file: Path | None) -> str:
    study = "pw.Study()"
    if file:
        path = repr(str(file.expanduser().absolute()))
        study = f"pw.Study.load({path})" if file.suffix.lower() == _STUDY else f"pw.Study(data={path})"
    return f"import pycc_widgets as pw\n\nstudy = {study}\npw.Dashboard(study)"


def _check(file: Path) -> None:
    """A bad file is reported here, before anything starts."""
    from ..study import Study

    if file.suffix.lower() == _STUDY:
        Study.load(file)
        return
    try:
        Study(data=file)
    except PyccError as error:
        if not file.expanduser().is_file():
            raise
        raise PyccError(
            f"{error} To give options, start without FILE and open it in the Data step."
        ) from error


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pycc-widgets",
        description="Open JupyterLab on a running dashboard.",
        epilog="Other options go to JupyterLab or Voilà, such as --no-browser or --ip=::1 (with the =).",
        allow_abbrev=False,
    )
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a data file or a saved study to load"
    )
    parser.add_argument("--port", type=int, help="the port to listen on, on this computer only")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument(
        "--app", action="store_true", help="serve the dashboard alone with Voilà, confined to this folder"
    )
    instead.add_argument(
        "--lessons",
        nargs="?",
        const=Path("pycc-lessons"),
        type=Path,
        metavar="FOLDER",
        help="copy the lessons to a folder (by default pycc-lessons), and stop",
    )
    return parser
