"""Tables inside compiled code, at a cost that does not depend on their length.

The model's code knows only one cubic piece of each table, which it takes among its arguments, and it returns
where it looked the table up. A wrapper calls it, and if that place lies in another piece, finds the piece and
calls it again. The pieces stay in the caller's arguments, so the next call seldom needs a search.
"""

from functools import cache
from typing import Any

import numpy as np
import symengine as se
from llvmlite import ir
from numba import carray, cfunc, types
from numba.extending import intrinsic

from ..model.syntax.backends import Value
from ..model.syntax.table import Table, cubic_at

# A piece's numbers: the arguments from and up to which it serves, then its row of `Table.pieces`.
_WIDTH = 7
# The directory opens with the model's address and data, the number of lookups, and where theirs begin among
# the arguments and the results. Each lookup then has its table's address and number of pieces.
_HEAD = 5


class Lookups:
    """Each distinct place at which one model looks a table up."""

    def __init__(self) -> None:
        self._pieces: dict[tuple[Table, Value], list[Value]] = {}

    def value(self, name: str, table: Table, argument: Value) -> Value:
        symbols = [se.Symbol(f"p{len(self._pieces)}_{at}") for at in range(_WIDTH)]
        return cubic_at(argument, self._pieces.setdefault((table, argument), symbols)[2:])

    @property
    def parameters(self) -> list[Value]:
        return [symbol for piece in self._pieces.values() for symbol in piece]

    @property
    def results(self) -> list[Value]:
        return [argument for _, argument in self._pieces]

    def around(self, address: int, data: int, arguments: int, results: int) -> tuple[int, int, object]:
        """The address and data to call in place of the model's, and what must be kept for them to work."""
        if not (count := len(self._pieces)):
            return address, data, None
        packed = {table: _packed(table) for table, _ in self._pieces}
        entries = [n for table, _ in self._pieces for n in (packed[table].ctypes.data, len(packed[table]))]
        head = [address, data, count, arguments - count * _WIDTH, results - count]
        directory = np.array(head + entries, np.int64)
        return _wrapper().address, directory.ctypes.data, (directory, packed)


def _packed(table: Table) -> np.ndarray:
    edges = np.concatenate([[-np.inf], table.points, [np.inf]])
    return np.ascontiguousarray(np.column_stack([edges[:-1], edges[1:], table.pieces]))


def _typed_call(context: Any, address: Any, results: Any, arguments: Any, data: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values[1:]]).as_pointer()
        builder.call(builder.inttoptr(values[0], function), values[1:])

    return types.void(address, results, arguments, data), generate


def _typed_pointer(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.float64)(address), generate


_call: Any = intrinsic(_typed_call)
_pointer: Any = intrinsic(_typed_pointer)


def _with_pieces(results: Any, arguments: Any, directory: Any) -> None:
    count = directory[2]
    for _ in range(count + 1):  # one table's argument may depend on another's value
        _call(directory[0], results, arguments, _pointer(directory[1]))
        is_settled = True
        for lookup in range(count):
            place, at = results[directory[4] + lookup], directory[3] + lookup * _WIDTH
            if place < arguments[at] or place >= arguments[at + 1]:
                entry = _HEAD + 2 * lookup
                pieces = carray(_pointer(directory[entry]), (directory[entry + 1], _WIDTH))
                found = np.searchsorted(pieces[:, 0], place, side="right") - 1
                for column in range(_WIDTH):
                    arguments[at + column] = pieces[found, column]
                is_settled = False
        if is_settled:
            return


@cache
def _wrapper() -> Any:
    """Compiled on first use, since most models have no table."""
    numbers = types.CPointer(types.float64)
    signature = types.void(numbers, numbers, types.CPointer(types.int64))
    return cfunc(signature, cache=True, error_model="numpy")(_with_pieces)
