"""How a recording was made. It is kept as plain data, so that a saved one can never hold code."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from keyword import iskeyword
from typing import Any

import numpy as np
import pandas as pd

from ..errors import DataError

_EXAMPLES = ("load", "mystery")
_METHODS = (
    "crop",
    "split",
    "runs",
    "side_by_side",
    "unwrap",
    "despike",
    "fill",
    "compute",
    "convert",
    "rename",
    "replace",
    "spread",
    "join",
    "mask",
    "unmask",
    "with_conditions",
)
_CLOCK = {"time", "rate"}
_RUNS_OF_AN_EXAMPLE = ("data[0]", "holdout[0]")


@dataclass(frozen=True)
class Step:
    """A call, and the indices that `pick` the recording from its result."""

    name: str
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    pick: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if (
            self.name not in ("table", "read", *_EXAMPLES, *_METHODS)
            or not all(key.isidentifier() and not iskeyword(key) for key in self.keywords)
            or not all(type(index) is int for index in self.pick)
        ):
            raise DataError(f"{str(self.name)[:40]!r}, as given, is no step in the making of a recording.")
        object.__setattr__(self, "arguments", tuple(_plain(self.arguments)))
        object.__setattr__(self, "keywords", _plain(self.keywords))
        object.__setattr__(self, "pick", tuple(self.pick))
        for stored in self.arguments if self.name == "join" else ():
            Recipe.from_json(stored)  # a damaged one fails here, and not in use

    @property
    def call(self) -> str:
        """The argument of a join is the other recording's recipe."""
        given = [Recipe.from_json(a).code() if self.name == "join" else repr(a) for a in self.arguments]
        return f"{self.name}({', '.join([*given, *self.settings])})"

    @property
    def picks(self) -> str:
        return "".join(f"[{at}]" for at in self.pick)

    @property
    def settings(self) -> list[str]:
        return [f"{key}={value!r}" for key, value in self.keywords.items()]


@dataclass(frozen=True)
class Recipe:
    """A `source` (a file, an example, or a `table` in memory), and the `steps` taken from there."""

    source: Step
    steps: tuple[Step, ...] = ()
    table: pd.DataFrame | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> "Recipe":
        """A table that is still as `read` gave it can be read again."""
        read = table.attrs.get("read")
        if isinstance(read, Mapping) and read.get("digest") == _digest(table, read.get("options", {})):
            return cls(Step("read", (read["path"],), read["options"]))
        return cls(Step("table", (name,)), table=table.copy())

    @property
    def is_complete(self) -> bool:
        """Whether its code needs no table to be supplied."""
        return self.source.name != "table"

    @property
    def origin(self) -> str:
        kind = {"table": "table", "read": "file", "load": "example"}.get(self.source.name, "mystery")
        return f"the {kind} {' '.join(map(repr, self.source.arguments))}"

    def then(self, step: Step) -> "Recipe":
        """Changes of settings that follow one another become one, unless a new clock restarts a crop."""
        steps, is_new_clock = self.steps, bool(step.keywords.keys() & _CLOCK)
        is_made_here = len(steps) == 1 and self.source.name not in _EXAMPLES
        if (
            step.name == "replace"
            and steps
            and steps[-1].name == "replace"
            and (is_made_here or not is_new_clock)
        ):
            earlier = {
                key: old for key, old in steps[-1].keywords.items() if not (is_new_clock and key in _CLOCK)
            }
            steps, step = steps[:-1], Step("replace", keywords=earlier | dict(step.keywords))
        return replace(self, steps=(*steps, step))

    def code(self, table: str = "table") -> str:
        """An expression that makes the recording again, where `pw` is this package."""
        source, steps = self.source, list(self.steps)
        if source.name in _EXAMPLES:
            start = f"pw.examples.{source.call}.{_RUNS_OF_AN_EXAMPLE[source.pick == (1,)]}"
        else:
            if source.name == "read":
                is_bare = len(source.arguments) == 1 and not source.keywords
                table = repr(source.arguments[0]) if is_bare else f"pw.{source.call}"
            if steps and steps[0].name == "spread":
                first = steps.pop(0)
                return (
                    f"pw.Recording.spread({', '.join([table, *first.settings])}){first.picks}{_chain(steps)}"
                )
            given = steps.pop(0).keywords if steps and steps[0].name == "replace" else {}
            settings = Step(
                "replace", keywords={key: value for key, value in given.items() if value}
            ).settings
            start = f"pw.Recording({', '.join([table, *settings])})"
        return start + _chain(steps)

    def to_json(self) -> list[dict[str, Any]]:
        return _plain([asdict(step) for step in (self.source, *self.steps)])

    @classmethod
    def from_json(cls, stored: list[dict[str, Any]]) -> "Recipe":
        source, *steps = (Step(**step) for step in stored)
        return cls(source, tuple(steps))


def _chain(steps: Sequence[Step]) -> str:
    return "".join(f".{step.call}{step.picks}" for step in steps)


def mark_as_read(table: pd.DataFrame, path: str, options: Mapping[str, Any]) -> None:
    """pandas hands `attrs` on to edited copies, so the digest tells whether a table is still the file's."""
    table.attrs["read"] = {"path": path, "options": _plain(options), "digest": _digest(table, options)}


def _digest(table: pd.DataFrame, options: Mapping[str, Any]) -> str:
    if not all(
        kind == np.float64 or label in options.get("text", ()) for label, kind in table.dtypes.items()
    ):
        return ""
    digest = hashlib.sha256(json.dumps([*map(str, table.columns), *map(str, table.index.names)]).encode())
    digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
    return digest.hexdigest()


def _plain(value: Any) -> Any:
    """Built-in values, whose repr is a literal. An infinite end of a range is an open one."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | np.integer):
        return int(value)
    return float(value) if math.isfinite(value) else None
