"""Teaches Numba to read and write fields and items. With CAIRN_CHECK_BOUNDS=1 every index is checked."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic

from . import tables  # noqa: F401 (importing it registers `cairn_reserve`)
from .cache import CHECK_BOUNDS
from .layouts import Layout, Number, shifted
from .primitive import BYTE, I32, I64, POINTER, call_external, declare, primitive
from .records import ArrayType, ReferenceType, lanes_of, local, place_of, prefetch, record_at, reserve, view
from .vectors import INT_LANES, LANES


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


def _require(context: Any, builder: Any, array: ArrayType, index: Any, comparison: str, length: Any) -> None:
    if CHECK_BOUNDS:
        with builder.if_then(builder.not_(builder.icmp_unsigned(comparison, index, length)), likely=False):
            message = f"index out of bounds for {array}, in {builder.module.name}"
            context.call_conv.return_user_exc(builder, IndexError, (message,))


def _items(context: Any, builder: Any, sig: Any, args: Any) -> list[Any]:
    kind = sig.args[0]
    *firsts, length = cgutils.unpack_tuple(builder, args[0], kind.width + 1)
    indices = [args[1]]
    if sig.args[1] == INT_LANES:
        indices = [builder.zext(builder.extract_element(args[1], I32(lane)), I64) for lane in range(LANES)]
    addresses = []
    for index in indices:
        _require(context, builder, kind, index, "<", length)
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
    _require(context, builder, sig.args[0], start, "<=", length)
    _require(context, builder, sig.args[0], count, "<=", builder.sub(length, start))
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


def _reserve_rule(holder: ReferenceType, field: Any, count: Any) -> Any:
    return types.none(holder, field, types.int64) if isinstance(field, types.StringLiteral) else None


def _emit_reserve(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    layout, addresses = _field(builder, sig.args[0], args[0], sig.args[1].literal_value)

    def if_short() -> Any:
        length = builder.extract_value(layout.load(context, builder, addresses), 1)
        return builder.if_then(builder.icmp_signed("<", length, args[2]), likely=False)

    with if_short():
        call_external(builder, "cairn_reserve", ir.VoidType(), builder.ptrtoint(addresses[0], I64), args[2])
        with if_short():
            context.call_conv.return_user_exc(builder, MemoryError, ())
    return context.get_dummy_value()


primitive(reserve, _reserve_rule, _emit_reserve)
primitive(local, lambda kind: ReferenceType(kind.layout, 1), _emit_local)
primitive(
    record_at,
    lambda kind, _: ReferenceType(kind.layout, 1)(kind, types.int64),
    lambda _, builder, __, args: builder.inttoptr(args[1], POINTER),
)
primitive(view, lambda array, *_: array(array, types.int64, types.int64), _emit_view)
primitive(lanes_of, _lanes_rule, _emit_lanes)
primitive(prefetch, lambda _: types.none, _emit_prefetch)
primitive(place_of, lambda _: types.int64, lambda _, builder, __, args: builder.ptrtoint(args[0], I64))
