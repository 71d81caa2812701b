"""Frozen dataclasses as JSON values and arrays, and back. Only the classes that the caller lists are built.

A value is null, a boolean, a finite number or text as it is, and anything else a list that starts with a tag.
Dataclasses lie in a table and are referred to by their place, so what was shared is shared again.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

_COLLECTIONS = {"tuple": tuple, "list": list, "frozenset": frozenset}


class Unserialisable(ValueError):
    """A value is of no listed class, or a stored class is not what it was."""


def signature(kind: type) -> list[str]:
    """The names and types of a dataclass's fields."""
    return [f"{field.name}: {field.type}" for field in fields(kind) if field.init]


def encoded(
    value: object, classes: Mapping[str, type], given: Sequence[object]
) -> tuple[dict[str, Any], list[np.ndarray]]:
    """The document, and the arrays that it refers to. What equals one of `given` is only referred to."""
    names = {kind: name for name, kind in classes.items()}
    table: list[Any] = []
    arrays: list[np.ndarray] = []
    signatures: dict[str, list[str]] = {}
    seen: dict[int, Any] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return ["float", str(value)]
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, Mapping):
            return ["dict", *([plain(key), plain(each)] for key, each in value.items())]
        if type(value) in _COLLECTIONS.values():
            items = sorted(value, key=repr) if isinstance(value, frozenset) else value
            return [type(value).__name__, *map(plain, items)]
        if id(value) not in seen:
            seen[id(value)] = reference(value)
        return seen[id(value)]

    def reference(value: Any) -> list[Any]:
        if isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "bif":
            arrays.append(value)
            return ["array", len(arrays) - 1]
        kind = _dataclass_of(value)
        if kind not in names:
            for place, known in enumerate(given):
                if type(known) is type(value) and known == value:
                    return ["given", place]
            raise Unserialisable(f"{type(value).__qualname__} is not among the classes that are stored.")
        signatures[names[kind]] = signature(kind)
        table.append([names[kind], *(plain(getattr(value, f.name)) for f in fields(kind) if f.init)])
        return ["object", len(table) - 1]

    root = plain(value)
    return {"classes": signatures, "objects": table, "value": root}, arrays


def _dataclass_of(value: object) -> type:
    """Its class, or the dataclass that its class extends with behaviour alone."""
    kinds = type(value).__mro__
    return next(k for k in kinds if "__dataclass_fields__" in vars(k)) if is_dataclass(value) else kinds[0]


def decoded(
    document: Mapping[str, Any],
    arrays: Sequence[np.ndarray],
    classes: Mapping[str, type],
    given: Sequence[object],
) -> Any:
    """The value that was `encoded`, provided that each of its classes still has the same signature."""
    for name, stored in document["classes"].items():
        if name not in classes or signature(classes[name]) != stored:
            raise Unserialisable(f"{name} has changed.")
    table: list[Any] = []
    references: dict[str, Sequence[Any]] = {"array": arrays, "given": given, "object": table}

    def built(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        tag, *items = value
        if tag in references:
            return references[tag][items[0]]
        if tag == "dict":
            return {built(key): built(each) for key, each in items}
        return float(items[0]) if tag == "float" else _COLLECTIONS[tag](map(built, items))

    for name, *values in document["objects"]:
        keys = [field.name for field in fields(classes[name]) if field.init]
        table.append(classes[name](**dict(zip(keys, map(built, values), strict=True))))
    return built(document["value"])
