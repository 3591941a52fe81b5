"""Records and arrays as bare addresses, which cost nothing to pass and are quick to compile.

A kernel reads and writes a record's fields as attributes. Indexing an array with `Indices` gives eight records at
once, whose fields are lanes. `access.py` has the instructions.
"""

from __future__ import annotations

import typing
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    models,
    register_model,
    typeof_impl,
)

from .layouts import VEC6_LAYOUT, Group, Layout, Number, load_raw, store_raw
from .primitive import I64, POINTER, only_in_kernels
from .vectors import Vec3, Vec6

T = TypeVar("T")


class _RecordClass(type):
    """Lets a kernel name a record's class, as in `local(Polygon)`."""


class Record(metaclass=_RecordClass):
    """Subclasses list their fields as annotations."""


class Array(Generic[T]):
    """`Array[T]` points to a table that Python owns. `Annotated[Array[T], n]` holds n items in place."""

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...
        def __setitem__(self, index: int, value: T) -> None: ...
        def __len__(self) -> int: ...


def local(kind: type[T]) -> T:
    """A record on the stack, not initialised, that lasts until the function returns."""
    return only_in_kernels()


def view(array: Array[T], start: int, count: int) -> Array[T]:
    return only_in_kernels()


def reserve(holder: Record, field: str, count: int) -> None:
    """Has Python make a table at least this long. That may move it, so read its items afresh afterwards."""
    only_in_kernels()


def place_of(record: Record) -> int:
    """Its address, which a pool hands to a stage as the root."""
    return only_in_kernels()


def record_at(kind: type[T], address: int) -> T:
    return only_in_kernels()


def prefetch(record: Record) -> None:
    """Asks the processor to fetch a record that will be read soon."""
    only_in_kernels()


def lanes_of(holder: Any, field: str) -> Array[Any]:
    """A field of lanes or a Vec6, as an array of its numbers."""
    return only_in_kernels()


class ReferenceType(types.Type):
    """The address of a record, or one address for each lane."""

    def __init__(self, layout: RecordLayout, width: int) -> None:
        self.layout, self.width = layout, width
        super().__init__(f"{layout.name}x{width}")


class ArrayType(types.Type):
    """The first item's addresses, and the length."""

    def __init__(self, item: Layout, width: int) -> None:
        self.item, self.width = item, width
        super().__init__(f"Array({item.name})x{width}")


class _ClassType(types.Dummy):
    def __init__(self, layout: RecordLayout) -> None:
        self.layout = layout
        super().__init__(f"class {layout.name}")


@register_model(ReferenceType)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: ReferenceType) -> None:
        super().__init__(manager, kind, POINTER if kind.width == 1 else ir.ArrayType(POINTER, kind.width))


@register_model(ArrayType)
class _ArrayModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: ArrayType) -> None:
        super().__init__(manager, kind, ir.LiteralStructType([*[POINTER] * kind.width, I64]))


register_model(_ClassType)(models.OpaqueModel)


class RecordLayout(Layout):
    def __init__(self, kind: type) -> None:
        self.name = f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}"
        self.fields: dict[str, tuple[Layout, int]] = {}
        size, self.alignment = 0, 1
        for name, hint in typing.get_type_hints(kind, include_extras=True).items():
            layout = layout_of(hint)
            size += -size % layout.alignment
            self.fields[name] = layout, size
            size, self.alignment = size + layout.dtype.itemsize, max(self.alignment, layout.alignment)
        formats, offsets = zip(*((layout.dtype, at) for layout, at in self.fields.values()), strict=True)
        size += -size % self.alignment
        self.dtype = np.dtype({"names": list(self.fields), "formats": formats, "offsets": offsets, "itemsize": size})

    def value_type(self, width: int) -> Any:
        return ReferenceType(self, width)

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        return cgutils.pack_array(builder, addresses) if addresses[1:] else addresses[0]

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        (address,) = addresses
        cgutils.raw_memmove(builder, address, value, I64(self.dtype.itemsize), 1)


class ArrayLayout(Layout):
    def __init__(self, item: Layout, length: int | None) -> None:
        self.name, self.item, self.length = f"Array({item.name},{length})", item, length
        if length is None:
            self.dtype, self.alignment = np.dtype(("u8", (2,))), 8  # address and length
        else:
            self.dtype, self.alignment = np.dtype((item.dtype.base, (length, *item.dtype.shape))), item.alignment

    def value_type(self, width: int) -> Any:
        return ArrayType(self.item, width)

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        if self.length is None:
            return load_raw(builder, addresses[0], ir.LiteralStructType([POINTER, I64]))
        return cgutils.make_anonymous_struct(builder, [*addresses, I64(self.length)])

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        if self.length is not None:
            super().store(context, builder, addresses, value)
        store_raw(builder, addresses[0], value)


@cache
def record_layout(kind: type) -> RecordLayout:
    return RecordLayout(kind)


typeof_impl.register(_RecordClass)(lambda kind, _: _ClassType(record_layout(kind)))

_PLAIN = {
    float: Number("f8"),
    int: Number("i4"),
    bool: Number("?"),
    Vec3: Group(Vec3, Number("f8"), 3),
    Vec6: VEC6_LAYOUT,
}


def layout_of(hint: Any) -> Layout:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        base, detail = arguments
        return detail if isinstance(detail, Layout) else ArrayLayout(layout_of(typing.get_args(base)[0]), detail)
    if origin is Array:
        return ArrayLayout(layout_of(arguments[0]), None)
    if hint in _PLAIN:
        return _PLAIN[hint]
    if issubclass(hint, tuple):
        members = list(typing.get_type_hints(hint).values())
        return Group(hint, layout_of(members[0]), len(members))
    return record_layout(hint)
