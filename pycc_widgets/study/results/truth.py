"""The known answer of an example."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .frozen import freeze_fields


@dataclass(frozen=True)
class Truth:
    """The true curves and scalars behind generated data.

    `name` is the example's. A mystery's truth is `secret` until it is revealed; `answer` words it.
    """

    curves: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    scalars: Mapping[str, float] = field(default_factory=dict)
    arguments: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    name: str = ""
    answer: str = ""
    secret: bool = False

    def __post_init__(self) -> None:
        freeze_fields(self, "curves", "scalars", "arguments")


def shown(truth: Truth | None, revealed: Collection[str]) -> Truth | None:
    """The truth that may be shown: a mystery's only once it has been revealed."""
    return None if truth is None or (truth.secret and truth.name not in revealed) else truth
