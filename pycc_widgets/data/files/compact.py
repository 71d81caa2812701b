"""Dates and clock times written as bare digits, such as 20200131 or 235959."""

import re

import numpy as np
import pandas as pd

from ...errors import DataError
from ..labels import split_unit, time_labels
from .cells import TEXT, matches
from .serials import NUMBER, SERIAL

_DATE_NAME = r"(?i)(.*[\W_])?(date|date.?time|datum|fecha|month|monat|tag|y+m+d*)([\W_].*)?"
_BY_LENGTH = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_WIDTHS = {"Y": 4, "y": 2, "m": 2, "d": 2, "H": 2, "M": 2, "S": 2}
# Fewer rows than this, counted from zero, could be a schedule such as 0, 20, 40, 100.
_FEWEST_FROM_ZERO = 8


def is_compact(time_format: str | None) -> bool:
    return bool(re.fullmatch("(%[YymdHMS])+", time_format or ""))


def spelled_out(
    columns: dict[str, pd.Series], time_format: str | None
) -> tuple[dict[str, pd.Series], list[str]]:
    """The columns of such dates or times with their punctuation, and a note on each doubt."""
    spelled: dict[str, pd.Series] = {}
    notes: list[str] = []
    if time_format in (NUMBER, SERIAL):
        return spelled, notes
    named = [label for label in columns if time_labels([label]) or re.fullmatch(_DATE_NAME, label)]
    for label, cells in columns.items():
        is_clock = label in named or (not named and label == next(iter(columns)))
        has_unit = bool(split_unit(label)[1]) and not re.search("(?i)yy|hh", label)
        if cells.empty or not is_clock or not matches(cells, r"\d{1,14}").all():
            continue
        stated = _written(cells, time_format) if time_format and is_compact(time_format) else None
        if stated is not None:
            spelled[label] = stated
        elif has_unit:
            continue
        elif form := _date_format(cells, label):
            if label in named and (written := _written(cells, form)) is not None:
                spelled[label] = written
                notes.append(
                    f'{label!r} was read as dates. To keep its numbers, give time_format="{NUMBER}".'
                )
            else:
                notes.append(f'{label!r} was read as plain numbers. For dates, give time_format="{form}".')
        elif label in named:
            _refuse_clock_digits(cells, label)
    return spelled, notes


def _date_format(cells: pd.Series, label: str) -> str | None:
    """The format by which every cell is a date from 1900 to 2099, if there is one."""
    length = len(cells.iloc[0])
    if length not in _BY_LENGTH or not matches(cells, rf"(?:19|20)\d{{{length - 2}}}").all():
        return None
    if length == 6 and not re.fullmatch(_DATE_NAME, label):  # too short to tell from a count
        return None
    return _BY_LENGTH[length] if _written(cells, _BY_LENGTH[length]) is not None else None


def _written(cells: pd.Series, form: str) -> pd.Series | None:
    """In ISO 8601, or None unless every cell suits the format. Spreadsheets drop leading zeros."""
    padded = cells.str.zfill(sum(_WIDTHS[letter] for letter in form[1::2]))
    stamps = pd.to_datetime(padded, format=form, errors="coerce")
    if stamps.isna().any() or not (stamps.dt.strftime(form) == padded).all():
        return None
    parts = ["%Y-%m-%d"] * bool(set(form) & set("Yymd")) + ["%H:%M:%S"] * bool(set(form) & set("HMS"))
    return stamps.dt.strftime(" ".join(parts)).astype(TEXT)


def _refuse_clock_digits(cells: pd.Series, label: str) -> None:
    """1158, 1159, 1200 tick evenly as hours and minutes, and jump as numbers."""
    values = cells.astype("int64").to_numpy()
    digits = np.array([values // 10_000, values // 100 % 100, values % 100])
    if digits[0].max() > 23 or digits[1:].max() > 59 or (values[0] == 0 and len(values) < _FEWEST_FROM_ZERO):
        return
    steps, jumps = np.diff(np.array([3600, 60, 1]) @ digits), np.diff(values)
    if len(steps) > 1 and (even := steps == np.median(steps)).mean() > 0.9 and np.ptp(jumps[even]):
        row = int(np.argmax(jumps * even))
        form = "%H%M%S" if values.max() > 2359 else "%H%M"
        raise DataError(
            f"Column {label!r} goes from {values[row]} to {values[row + 1]} in line {cells.index[row + 1]}, "
            f'like a clock without its colons. Give time_format="{form}" or "%M%S" if it is one, '
            f'or else time_format="{NUMBER}".'
        )
