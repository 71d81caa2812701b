"""Telling an earlier export, which a new one may replace, from the user's own data, code and documents."""

import csv
import hashlib
import re
from pathlib import Path

from .tables import is_exported_header

_COMMENTS = {".py": "# {}", ".tex": r"\iffalse {} \fi", ".html": "<!-- {} -->"}
# No export comes near this size, so a larger file is not read to find out.
_MOST_BYTES = 2**28


def signed(text: str, suffix: str) -> str:
    """With a second line that holds a checksum of the rest, if files of this suffix have comments."""
    if suffix not in _COMMENTS:
        return text
    digest = hashlib.sha256(re.sub(r"\r+\n", "\n", text).encode(errors="replace")).hexdigest()[:16]
    first, _, rest = text.partition("\n")
    return "\n".join([first, _COMMENTS[suffix].format(f"Exported by pycc-widgets; checksum {digest}"), rest])


def is_earlier_export(path: Path, suffix: str) -> bool:
    """Whether the file is empty, or is what an export of this suffix writes.

    Text must match its checksum, so an edited export counts as the user's own. A table has no place for one,
    and is known by its header; a figure is known by Matplotlib's mark.
    """
    try:
        if path.stat().st_size > _MOST_BYTES:
            return False
        if not (content := path.read_bytes()):
            return True
        if suffix != ".csv" and suffix not in _COMMENTS:
            return bool(re.search(rb"Matplotlib v(ersion)? ?\d", content))
        text = re.sub(r"\r+\n", "\n", content.decode())
        if suffix == ".csv":
            return is_exported_header(next(csv.reader(text.splitlines(keepends=True))))
    except (OSError, UnicodeDecodeError, csv.Error):
        return False
    return text == signed("\n".join(text.split("\n", 2)[::2]), suffix)
