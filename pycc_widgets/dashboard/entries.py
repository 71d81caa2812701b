"""Numbers typed into fields. They are read by the skeleton's parser, so `2*pi` and `1e7/2^14` are numbers."""

from typing import Any

from ipywidgets import Text

from ..errors import PyccError
from ..model.syntax.parsing import parse_number


def number(field: Text) -> float | None:
    """None if the field is empty."""
    return parse_number(field.value) if field.value.strip() else None


def numbers(field: Text) -> tuple[Any, ...] | None:
    """Several, apart by spaces or commas. Whole ones are ints."""
    values = map(parse_number, field.value.replace(",", " ").split())
    return tuple(int(value) if value.is_integer() else value for value in values) or None


def whole(field: Text) -> int | None:
    value = number(field)
    if value is not None and value != int(value):
        raise PyccError(f"“{field.description}” takes a whole number, not {field.value}.")
    return None if value is None else int(value)
