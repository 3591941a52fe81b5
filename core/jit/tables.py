"""Python's side of a root record: it owns the tables that the record points to, and grows them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layouts import Number
from .records import ArrayLayout, layout_of, record_layout

_CACHE_LINE = 64


def new_table(item: Any, count: int) -> NDArray[Any]:
    """Zeroed items of an annotated type."""
    return _aligned_zeros(layout_of(item).dtype, count)


def _aligned_zeros(dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    raw = np.zeros(count * dtype.itemsize + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + count * dtype.itemsize].view(dtype.base).reshape(count, *dtype.shape)


class TableOwner:
    """`memory[name]` is a field's value, or the NumPy array behind an `Array` field. Assigning an array copies it."""

    def __init__(self, root: type) -> None:
        layout = record_layout(root)
        self.root = _aligned_zeros(layout.dtype, 1)
        self.address = self.root.ctypes.data
        self._values = self.root[0]
        self._items = {
            name: field.item.dtype
            for name, (field, _) in layout.fields.items()
            if isinstance(field, ArrayLayout) and field.length is None
        }
        # A step reads dozens of these, and ctypes does that several times faster than NumPy.
        self._numbers: dict[str, Any] = {
            name: np.ctypeslib.as_ctypes_type(field.dtype).from_address(self.address + offset)
            for name, (field, offset) in layout.fields.items()
            if isinstance(field, Number)
        }
        self.tables: dict[str, NDArray[Any]] = {}
        for name in self._items:
            self.allocate(name, 0)

    def __getitem__(self, name: str) -> Any:
        if name in self._numbers:
            return self._numbers[name].value
        return self.tables[name] if name in self.tables else self._values[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._numbers:
            self._numbers[name].value = value
        elif name in self.tables:
            self.allocate(name, len(value))[...] = value
        else:
            self._values[name] = value

    def attach(self, name: str, table: NDArray[Any]) -> None:
        """Points a field at a table without copying it."""
        if table.dtype != self._items[name].base or table.shape[1:] != self._items[name].shape:
            raise TypeError(f"the table for {name} has the wrong type")
        if not table.flags.c_contiguous:
            raise TypeError(f"the table for {name} is not contiguous")
        self.tables[name] = table
        self._values[name] = table.ctypes.data, len(table)

    def allocate(self, name: str, count: int) -> NDArray[Any]:
        self.attach(name, _aligned_zeros(self._items[name], count))
        return self.tables[name]

    def reserve(self, name: str, count: int, *, keep: bool = False) -> None:
        """Makes a table at least this long."""
        old = self.tables[name]
        if count > len(old):
            new = self.allocate(name, int(count) * 3 // 2)
            if keep:
                new.view(np.uint8)[: old.nbytes] = old.view(np.uint8)

    def swap(self, first: str, second: str) -> None:
        tables = self.tables[first], self.tables[second]
        self.attach(first, tables[1])
        self.attach(second, tables[0])
