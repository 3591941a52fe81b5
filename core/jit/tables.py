"""Python's side of a root record: it owns the tables that the record points to, and grows them."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from llvmlite import binding
from numpy.typing import NDArray

from .layouts import Layout, Number
from .records import ArrayLayout, RecordLayout, layout_of, record_layout

_CACHE_LINE = 64


def new_table(item: Any, count: int) -> NDArray[Any]:
    """Zeroed items of an annotated type."""
    return _aligned_zeros(layout_of(item).dtype, count)


def _aligned_zeros(dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    raw = np.zeros(count * dtype.itemsize + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + count * dtype.itemsize].view(dtype.base).reshape(count, *dtype.shape)


class Table:
    """An array that grows at a constant cost for each item. Growing may move `items`."""

    def __init__(self, item: Any, field_address: int = 0) -> None:
        self.item = np.dtype(item)
        self._field = (ctypes.c_uint64 * 2).from_address(field_address) if field_address else None
        self.is_borrowed = False
        self._use(_aligned_zeros(self.item, 0))

    def __deepcopy__(self, memo: Any) -> Table:
        copy = Table(self.item)
        copy.assign(self.items)
        return copy

    def _use(self, room: NDArray[Any], count: int | None = None) -> None:
        self._room, self.items = room, room[:count]
        if self._field is not None:
            self._field[:] = [room.ctypes.data, len(self.items)]

    def borrow(self, items: NDArray[Any]) -> None:
        self.is_borrowed = True
        self._use(items)

    def allocate(self, count: int) -> NDArray[Any]:
        self._use(_aligned_zeros(self.item, count))
        return self.items

    def assign(self, items: NDArray[Any]) -> None:
        self.allocate(len(items)).view(np.uint8)[...] = items.view(np.uint8)  # far quicker than field by field

    def extend(self, count: int) -> NDArray[Any]:
        """Appends zeroed items, and returns them."""
        old, room = self.items, self._room
        if len(old) + count > len(room):
            room = _aligned_zeros(self.item, max(len(old) + count, len(room) * 3 // 2))
            room[: len(old)].view(np.uint8)[...] = old.view(np.uint8)
        self._use(room, len(old) + count)
        return self.items[len(old) :]


_tables: WeakValueDictionary[int, Table] = WeakValueDictionary()  # by the address of their field


@ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_int64)
def _reserve(field_address: int, count: int) -> None:
    """Kernels call this. One that finds its table as short as before raises MemoryError."""
    table = _tables[field_address]
    with suppress(MemoryError):
        table.extend(count * 3 // 2 + 16 - len(table.items))


binding.add_symbol("cairn_reserve", ctypes.cast(_reserve, ctypes.c_void_p).value)


def _fields(layout: RecordLayout, prefix: str = "", start: int = 0) -> Iterator[tuple[str, Layout, int]]:
    for name, (field, offset) in layout.fields.items():
        if isinstance(field, RecordLayout):
            yield from _fields(field, f"{prefix}{name}.", start + offset)
        else:
            yield prefix + name, field, start + offset


class TableOwner:
    """`owner[name]` is a field's value, or the NumPy array behind an `Array` field. Assigning an array copies it.

    A field of a record within the root is named `"outer.inner"`.
    """

    def __init__(self, root: type) -> None:
        self._kind, layout = root, record_layout(root)
        self.root = _aligned_zeros(layout.dtype, 1)
        self.address = self.root.ctypes.data
        self._values = self.root[0]
        self._tables: dict[str, Table] = {}
        self._numbers: dict[str, Any] = {}  # ctypes reads these several times faster than NumPy
        for name, field, offset in _fields(layout):
            if isinstance(field, Number):
                self._numbers[name] = np.ctypeslib.as_ctypes_type(field.dtype).from_address(self.address + offset)
            elif isinstance(field, ArrayLayout) and field.length is None:
                self._tables[name] = _tables[self.address + offset] = Table(field.item.dtype, self.address + offset)

    def __deepcopy__(self, memo: Any) -> TableOwner:
        """Attached tables are shared with the copy."""
        copy = TableOwner(self._kind)
        copy.root.view(np.uint8)[...] = self.root.view(np.uint8)
        for name, table in self._tables.items():
            (copy._tables[name].borrow if table.is_borrowed else copy._tables[name].assign)(table.items)
        return copy

    def __getitem__(self, name: str) -> Any:
        if name in self._numbers:
            return self._numbers[name].value
        return self._tables[name].items if name in self._tables else self._values[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._numbers:
            self._numbers[name].value = value
        elif name in self._tables:
            self.allocate(name, len(value))[...] = value
        else:
            self._values[name] = value

    def attach(self, name: str, table: NDArray[Any]) -> None:
        """Points a field at a table without copying it."""
        item = self._tables[name].item
        if table.dtype != item.base or table.shape[1:] != item.shape:
            raise TypeError(f"the table for {name} has the wrong type")
        if not table.flags.c_contiguous:
            raise TypeError(f"the table for {name} is not contiguous")
        self._tables[name].borrow(table)

    def allocate(self, name: str, count: int) -> NDArray[Any]:
        return self._tables[name].allocate(count)

    def extend(self, name: str, count: int) -> NDArray[Any]:
        """Appends zeroed items, and returns them."""
        return self._tables[name].extend(int(count))
