"""Documents and arrays, each named by a digest of its content: what trials share is stored once."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, finalize

import msgspec
import numpy as np

from ..results.truth import Truth

Content = bytes | np.ndarray
Opener = Callable[[str], IO[bytes]]
Document = TypeVar("Document", bound=msgspec.Struct)
Thing = TypeVar("Thing")


class Parcel(NamedTuple):
    """A document's name, with it and every member that it leads to."""

    name: str
    members: Mapping[str, Content]


# What is stored never changes, so each object is packed once, and one that was loaded not at all.
_PARCELS: WeakKeyDictionary[Any, Parcel] = WeakKeyDictionary()
# Trials on the same data share their largest arrays, so each living array's name is kept, by its id.
_ARRAY_NAMES: dict[int, str] = {}


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def encoded(document: msgspec.Struct) -> bytes:
    def strict(value: Any) -> Any:
        """The value with infinities and NaN as text, since JSON has none."""
        if isinstance(value, dict):
            return {key: strict(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [strict(each) for each in value]
        return str(value) if isinstance(value, float) and not math.isfinite(value) else value

    plain = msgspec.to_builtins(document, enc_hook=_builtin)
    return json.dumps(strict(plain), separators=(",", ":")).encode()


def _builtin(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def decoded(content: bytes, layout: type[Document]) -> Document:
    return msgspec.convert(json.loads(content), layout, strict=False)


def write(content: Content, stream: IO[bytes]) -> None:
    if isinstance(content, bytes):
        stream.write(content)
    else:
        np.lib.format.write_array(stream, content, allow_pickle=False)


def read_array(stream: IO[bytes]) -> np.ndarray:
    values = np.lib.format.read_array(stream, allow_pickle=False)
    require(not stream.read(1), "an array is longer than it says")
    return values


def document_name(content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()[:32]}.json"


class Packer:
    def __init__(self) -> None:
        self.members: dict[str, Content] = {}

    def array(self, values: np.ndarray) -> str:
        values = np.ascontiguousarray(values)
        if id(values) not in _ARRAY_NAMES:
            digest = hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())
            digest.update(values.reshape(-1).data)
            _ARRAY_NAMES[id(values)] = f"{digest.hexdigest()[:32]}.npy"
            finalize(values, _ARRAY_NAMES.pop, id(values), None)
        self.members[name := _ARRAY_NAMES[id(values)]] = values
        return name

    def document(self, thing: Thing, pack: Callable[[Thing, "Packer"], msgspec.Struct]) -> str:
        parcel = _PARCELS.get(thing) if _is_hashable(thing) else None
        if parcel is None:
            content = encoded(pack(thing, inner := Packer()))
            name = document_name(content)
            _remember(thing, parcel := Parcel(name, inner.members | {name: content}))
        self.members |= parcel.members
        return parcel.name


class Unpacker:
    """Reads and checks members.

    Gives the same object for the same name, so what was shared when saved is shared again.
    """

    def __init__(self, opener: Opener) -> None:
        self._open = opener
        self._members: dict[str, Content] = {}
        self._arrays: dict[str, np.ndarray] = {}
        self._things: dict[tuple[object, ...], tuple[Any, Parcel]] = {}

    def any_array(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            with self._open(name) as stream:
                self._arrays[name] = read_array(stream)
        self._members[name] = self._arrays[name]
        return self._arrays[name]

    def array(self, name: str, *shape: int | None, kinds: str = "f") -> np.ndarray:
        """An array, checked to have this `shape` (None for any length), which compiled code trusts."""
        values = self.any_array(name)
        is_shaped = all(wanted in (None, size) for wanted, size in zip(shape, values.shape, strict=True))
        require(is_shaped and values.dtype.kind in kinds, "an array has the wrong shape or type")
        return np.ascontiguousarray(values, {"f": np.float64, "i": np.int64}.get(kinds))

    def document(
        self, name: str, layout: type[Document], unpack: Callable[..., Thing], *context: object
    ) -> Thing:
        """What `unpack` makes of a document, given it, this unpacker and the `context`."""
        key, outer = (name, layout, *context), self._members
        if key not in self._things:
            with self._open(name) as stream:
                self._members = {name: (content := stream.read())}
            thing = unpack(decoded(content, layout), self, *context)
            self._things[key] = thing, Parcel(name, self._members)
            _remember(*self._things[key])
        thing, parcel = self._things[key]
        outer |= parcel.members
        self._members = outer
        return thing


def _remember(thing: object, parcel: Parcel) -> None:
    if _is_hashable(thing):
        _PARCELS[thing] = parcel


def _is_hashable(thing: object) -> bool:
    """Whether it can be remembered. A truth cannot, and is quick to pack."""
    return not isinstance(thing, Truth)
