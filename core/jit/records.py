"""Records and arrays as bare addresses, which cost nothing to pass and are quick to compile.

A kernel reads and writes a record's fields as attributes. Indexing an array with `Indices` gives eight records at
once, whose fields are lanes. With CAIRN_CHECK_BOUNDS=1 every index is checked.
"""

from __future__ import annotations

import operator
import typing
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    typeof_impl,
)

from .cache import CHECK_BOUNDS
from .layouts import VEC6_LAYOUT, Group, Layout, Number, load_raw, shifted, store_raw
from .primitive import BYTE, I32, I64, POINTER, call_external, declare, only_in_kernels, primitive
from .vectors import INT_LANES, LANES, Vec3, Vec6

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


def place_of(record: Record) -> int:
    """Its address, which a pool hands to a stage as the root."""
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


def _field(builder: Any, kind: ReferenceType, value: Any, name: str) -> tuple[Layout, list[Any]]:
    layout, offset = kind.layout.fields[name]
    addresses = [value] if kind.width == 1 else cgutils.unpack_tuple(builder, value, kind.width)
    return layout, shifted(builder, addresses, offset)


@infer_getattr
class _Fields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, kind: ReferenceType, name: str) -> Any:
        return kind.layout.fields[name][0].value_type(kind.width) if name in kind.layout.fields else None


@lower_getattr_generic(ReferenceType)
def _read_field(context: Any, builder: Any, kind: ReferenceType, value: Any, name: str) -> Any:
    layout, addresses = _field(builder, kind, value, name)
    return layout.load(context, builder, addresses)


@lower_setattr_generic(ReferenceType)
def _write_field(context: Any, builder: Any, sig: Any, args: Any, name: str) -> None:
    layout, addresses = _field(builder, sig.args[0], args[0], name)
    value = context.cast(builder, args[1], sig.args[1], layout.value_type(len(addresses)))
    layout.store(context, builder, addresses, value)


def _require(context: Any, builder: Any, index: Any, comparison: str, length: Any) -> None:
    if CHECK_BOUNDS:
        with builder.if_then(builder.not_(builder.icmp_unsigned(comparison, index, length)), likely=False):
            context.call_conv.return_user_exc(builder, IndexError, ("index out of bounds",))


def _items(context: Any, builder: Any, sig: Any, args: Any) -> list[Any]:
    kind = sig.args[0]
    *firsts, length = cgutils.unpack_tuple(builder, args[0], kind.width + 1)
    indices = [args[1]]
    if sig.args[1] == INT_LANES:
        indices = [builder.zext(builder.extract_element(args[1], I32(lane)), I64) for lane in range(LANES)]
    addresses = []
    for index in indices:
        _require(context, builder, index, "<", length)
        addresses += shifted(builder, firsts, builder.mul(index, I64(kind.item.dtype.itemsize)))
    return addresses


def _read_rule(array: Any, index: Any) -> Any:
    if not isinstance(array, ArrayType):
        return None
    if index == INT_LANES:
        return array.item.value_type(LANES)(array, index)
    return array.item.value_type(array.width)(array, types.int64) if isinstance(index, types.Integer) else None


def _write_rule(array: Any, index: Any, value: Any) -> Any:
    read = _read_rule(array, index)
    return read and types.none(*read.args, read.return_type)


declare(operator.getitem, _read_rule)
declare(operator.setitem, _write_rule)
declare(len, lambda array: types.int64 if isinstance(array, ArrayType) else None)
lower_builtin(len, ArrayType)(lambda _, builder, sig, args: builder.extract_value(args[0], sig.args[0].width))


@lower_builtin(operator.getitem, ArrayType, types.Any)
def _read_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return sig.args[0].item.load(context, builder, _items(context, builder, sig, args))


@lower_builtin(operator.setitem, ArrayType, types.Any, types.Any)
def _write_item(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    sig.args[0].item.store(context, builder, _items(context, builder, sig, args), args[2])
    return context.get_dummy_value()


def _emit_local(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    memory = cgutils.alloca_once(builder, BYTE, size=sig.return_type.layout.dtype.itemsize)
    memory.align = 32
    return memory


def _emit_view(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    array, start, count = args
    first, length = cgutils.unpack_tuple(builder, array, 2)
    _require(context, builder, start, "<=", length)
    _require(context, builder, count, "<=", builder.sub(length, start))
    offset = builder.mul(start, I64(sig.args[0].item.dtype.itemsize))
    return cgutils.make_anonymous_struct(builder, [*shifted(builder, [first], offset), count])


def _emit_prefetch(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    for offset in range(0, sig.args[0].layout.dtype.itemsize, 64):
        (line,) = shifted(builder, [args[0]], offset)
        call_external(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))
    return context.get_dummy_value()


def _lanes_rule(holder: ReferenceType, field: Any) -> Any:
    if not isinstance(field, types.StringLiteral):
        return None
    return ArrayType(Number(holder.layout.fields[field.literal_value][0].dtype.base.str[1:]), 1)


def _emit_lanes(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    layout, addresses = _field(builder, sig.args[0], args[0], sig.args[1].literal_value)
    return cgutils.make_anonymous_struct(builder, [*addresses, I64(int(np.prod(layout.dtype.shape)))])


primitive(local, lambda kind: ReferenceType(kind.layout, 1), _emit_local)
primitive(view, lambda array, *_: array(array, types.int64, types.int64), _emit_view)
primitive(lanes_of, _lanes_rule, _emit_lanes)
primitive(prefetch, lambda _: types.none, _emit_prefetch)
primitive(place_of, lambda _: types.int64, lambda _, builder, __, args: builder.ptrtoint(args[0], I64))
