"""PyTorch, imported on first use: it takes seconds to load, and a dashboard opens without it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["torch"]


class _Deferred:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("torch"), name)


if TYPE_CHECKING:
    import torch
else:
    torch = _Deferred()
