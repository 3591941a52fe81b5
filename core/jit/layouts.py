"""How each kind of value lies in memory: its NumPy dtype, and the instructions that load and store it.

A load or a store takes a list of addresses. One address gives a scalar; eight give one value in each lane.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

from .primitive import I32, I64, shuffle
from .vectors import FLOAT_LANES, INT_LANES, LANES, VEC3, VEC3_LANES, VEC6, Vec3, Vec3Type, WideType, pack_lanes

_QUAD = ir.VectorType(ir.FloatType(), 4)


def shifted(builder: Any, addresses: list[Any], offset: Any) -> list[Any]:
    return [builder.gep(at, [I64(offset) if isinstance(offset, int) else offset], inbounds=True) for at in addresses]


def load_raw(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


def store_raw(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


class Layout:
    name: str
    dtype: np.dtype[Any]
    alignment: int

    def value_type(self, width: int) -> Any:
        raise NotImplementedError

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        raise NotImplementedError

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        raise TypeError(f"a kernel cannot assign to a {self.name}")


class Number(Layout):
    """Kernels compute in 64 bits, however a number is stored."""

    def __init__(self, code: str) -> None:
        self.name, self.dtype = code, np.dtype(code)
        self.alignment = self.dtype.itemsize
        self.stored = types.uint8 if code == "?" else from_dtype(self.dtype)

    def value_type(self, width: int) -> Any:
        if width > 1:
            return FLOAT_LANES if self.dtype.kind == "f" else INT_LANES
        return {"f": types.float64, "i": types.int64, "b": types.boolean}[self.dtype.kind]

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        kind = self.value_type(len(addresses))
        wanted = kind.number if len(addresses) > 1 else kind
        stored = [load_raw(builder, at, context.get_value_type(self.stored)) for at in addresses]
        numbers = [context.cast(builder, number, self.stored, wanted) for number in stored]
        return pack_lanes(builder, numbers) if len(numbers) > 1 else numbers[0]

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        kind = self.value_type(len(addresses))
        for lane, at in enumerate(addresses):
            number, source = (
                (builder.extract_element(value, I32(lane)), kind.number) if addresses[1:] else (value, kind)
            )
            store_raw(builder, at, context.cast(builder, number, source, self.stored))


class Wide(Layout):
    def __init__(self, kind: WideType) -> None:
        self.name, self.kind, self.dtype = kind.name, kind, np.dtype((kind.number.name, (kind.width,)))
        self.alignment = 32 if kind.width == LANES else 16

    def value_type(self, width: int) -> Any:
        return self.kind

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        (address,) = addresses
        return load_raw(builder, address, context.get_value_type(self.kind))

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        (address,) = addresses
        store_raw(builder, address, value)


class Group(Layout):
    """A Vec3, or a NamedTuple whose members are alike."""

    def __init__(self, kind: Any, member: Layout, count: int) -> None:
        self.name, self.kind, self.member, self.count = f"{kind.__name__}({member.name})", kind, member, count
        self.dtype = np.dtype((member.dtype.base, (count, *member.dtype.shape)))
        self.alignment = member.alignment

    def value_type(self, width: int) -> Any:
        member = self.member.value_type(width)
        return Vec3Type(member) if self.kind is Vec3 else types.NamedUniTuple(member, self.count, self.kind)

    def _places(self, builder: Any, addresses: list[Any]) -> list[list[Any]]:
        return [shifted(builder, addresses, k * self.member.dtype.itemsize) for k in range(self.count)]

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        members = [self.member.load(context, builder, place) for place in self._places(builder, addresses)]
        return cgutils.pack_array(builder, members)

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        for k, place in enumerate(self._places(builder, addresses)):
            self.member.store(context, builder, place, builder.extract_value(value, k))


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Transposes the two 4×4 matrices that four vectors of eight hold side by side."""

    def mix(x: Any, y: Any, *picks: int) -> Any:
        return shuffle(builder, x, y, [half + (k if k < 4 else k + 4) for half in (0, 4) for k in picks])

    low, high = ([mix(rows[i], rows[i + 1], k, k + 4, k + 1, k + 5) for i in (0, 2)] for k in (0, 2))
    return [mix(pair[0], pair[1], k, k + 1, k + 4, k + 5) for pair in (low, high) for k in (0, 2)]


class Quad(Group):
    """A float32 Vec3 padded to four, which lanes move with a transposition."""

    def __init__(self) -> None:
        super().__init__(Vec3, Number("f4"), 3)
        self.dtype, self.alignment = np.dtype(("f4", (4,))), 16

    def value_type(self, width: int) -> Any:
        return VEC3_LANES if width > 1 else VEC3

    def load(self, context: Any, builder: Any, addresses: list[Any]) -> Any:
        if len(addresses) == 1:
            return super().load(context, builder, addresses)
        quads = [load_raw(builder, at, _QUAD) for at in addresses]
        rows = [shuffle(builder, quads[k], quads[k + 4], range(LANES)) for k in range(4)]
        return cgutils.pack_array(builder, _transpose(builder, rows)[:3])

    def store(self, context: Any, builder: Any, addresses: list[Any], value: Any) -> None:
        if len(addresses) == 1:
            return super().store(context, builder, addresses, value)
        x, y, z = cgutils.unpack_tuple(builder, value, 3)
        rows = _transpose(builder, [x, y, z, z])
        for lane, at in enumerate(addresses):
            store_raw(builder, at, shuffle(builder, rows[lane % 4], rows[lane % 4], range(lane & 4, (lane & 4) + 4)))
        return None


# Plain `float`, `int`, `bool` and `Vec3` are stored as float64, int32, a byte and three float64.
Single = Annotated[float, Number("f4")]
Long = Annotated[int, Number("i8")]
Single3 = Annotated[Vec3, Quad()]
Lanes = Annotated[float, Wide(FLOAT_LANES)]
Lanes3 = Annotated[Vec3, Group(Vec3, Wide(FLOAT_LANES), 3)]
Indices = Annotated[int, Wide(INT_LANES)]
VEC6_LAYOUT = Wide(VEC6)
