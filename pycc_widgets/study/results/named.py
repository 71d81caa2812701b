"""Results by name."""

from typing import NoReturn

from ...errors import UnknownName


class Named(dict):
    def __missing__(self, name: object) -> NoReturn:
        raise UnknownName(f"There is no {name!r} here. The names are: {', '.join(self) or 'none'}.")
