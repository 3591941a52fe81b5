"""Values held in registers. The same kernel source serves one float64 or eight float32 lanes.

Lanes count as `float` in annotations. No fast maths is used, so results do not depend on the instruction set.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_cast, lower_constant
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from .primitive import I32, I64, call_external, declare, only_in_kernels, primitive, shuffle

LANES = 8


class WideType(types.Type):
    """Several numbers in one LLVM vector."""

    def __init__(self, number: Any, width: int) -> None:
        self.number, self.width = number, width
        super().__init__(f"{number}x{width}")


class Vec3Type(types.Type):
    def __init__(self, component: Any) -> None:
        self.component = component
        super().__init__(f"Vec3({component})")


FLOAT_LANES, INT_LANES = WideType(types.float32, LANES), WideType(types.int32, LANES)
VEC6 = WideType(types.float64, 6)
VEC3, VEC3_LANES = Vec3Type(types.float64), Vec3Type(FLOAT_LANES)


class Vec3:
    """Arithmetic, `min`, `max` and `abs` act on each component."""

    _numba_type_ = property(lambda self: VEC3)

    def __init__(self, x: float, y: float, z: float) -> None:
        self.x, self.y, self.z = x, y, z

    if TYPE_CHECKING:

        def __add__(self, other: Vec3 | float) -> Vec3: ...
        def __sub__(self, other: Vec3 | float) -> Vec3: ...
        def __mul__(self, other: Vec3 | float) -> Vec3: ...
        def __truediv__(self, other: Vec3 | float) -> Vec3: ...
        def __rtruediv__(self, other: float) -> Vec3: ...
        def __lt__(self, other: Vec3) -> bool: ...
        def __neg__(self) -> Vec3: ...
        def __abs__(self) -> Vec3: ...
        def __getitem__(self, axis: int) -> float: ...


class Vec6:
    """The linear and the angular half of one body's velocity or Jacobian."""

    def __init__(self, linear: Vec3, angular: Vec3) -> None:
        only_in_kernels()

    if TYPE_CHECKING:

        def __add__(self, other: Vec6) -> Vec6: ...
        def __sub__(self, other: Vec6) -> Vec6: ...
        def __mul__(self, other: Vec6 | float) -> Vec6: ...
        def __neg__(self) -> Vec6: ...
        def __getitem__(self, index: int) -> float: ...


def dot(a: Vec3, b: Vec3) -> float:
    return only_in_kernels()


def cross(a: Vec3, b: Vec3) -> Vec3:
    return only_in_kernels()


def total(values: Vec6 | float) -> float:
    """The sum over lanes, in a fixed order."""
    return only_in_kernels()


def greatest(values: float) -> float:
    """Of the lanes."""
    return only_in_kernels()


def if_positive(test: float, then: float, otherwise: float) -> float:
    """Chooses lane by lane."""
    return only_in_kernels()


def as_floats(indices: int) -> float:
    return only_in_kernels()


def negative_lanes(values: float) -> int:
    """A bit for each lane that is below zero."""
    return only_in_kernels()


def lowest_bit(bits: int) -> int:
    return only_in_kernels()


@register_model(WideType)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, wide: WideType) -> None:
        super().__init__(manager, wide, ir.VectorType(manager.lookup(wide.number).get_value_type(), wide.width))


@register_model(Vec3Type)
class _Vec3Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vec3Type) -> None:
        super().__init__(manager, vector, ir.ArrayType(manager.lookup(vector.component).get_value_type(), 3))


@infer_getattr
class _Components(AttributeTemplate):
    key = Vec3Type

    def generic_resolve(self, vector: Vec3Type, name: str) -> Any:
        return vector.component if name in ("x", "y", "z") else None


lower_getattr_generic(Vec3Type)(lambda _, builder, __, value, name: builder.extract_value(value, "xyz".index(name)))
lower_constant(Vec3Type)(lambda _, __, ___, v: ir.ArrayType(ir.DoubleType(), 3)([float(v.x), float(v.y), float(v.z)]))


@lower_cast(types.Number, WideType)
def _broadcast(context: Any, builder: Any, source: Any, wide: WideType, value: Any) -> Any:
    number = context.cast(builder, value, source, wide.number)
    first = builder.insert_element(context.get_value_type(wide)(None), number, I32(0))
    return shuffle(builder, first, first, [0] * wide.width)


def _component_type(*kinds: Any) -> Any:
    parts = [kind.component if isinstance(kind, Vec3Type) else kind for kind in kinds]
    return next((part for part in parts if isinstance(part, WideType)), types.float64)


def components(context: Any, builder: Any, kind: Any, value: Any, wanted: Any) -> list[Any]:
    """The three components of a vector, or one number three times, as the wanted type."""
    if isinstance(kind, Vec3Type):
        return [context.cast(builder, builder.extract_value(value, k), kind.component, wanted) for k in range(3)]
    return [context.cast(builder, value, kind, wanted)] * 3


def _all_components(context: Any, builder: Any, sig: Any, args: Any) -> list[list[Any]]:
    wanted = _component_type(*sig.args)
    return [components(context, builder, kind, value, wanted) for kind, value in zip(sig.args, args, strict=True)]


def _elementwise(function: Any, arity: int, build: Callable[..., Any]) -> None:
    def result_type(*kinds: Any) -> Any:
        if any(isinstance(kind, Vec3Type) for kind in kinds):
            return Vec3Type(_component_type(*kinds))
        return next((kind for kind in kinds if isinstance(kind, WideType)), None)

    def emit(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        operands = _all_components(context, builder, sig, args)
        if isinstance(sig.return_type, Vec3Type):
            return cgutils.pack_array(builder, [build(builder, *parts) for parts in zip(*operands, strict=True)])
        return build(builder, *(parts[0] for parts in operands))

    declare(function, result_type)
    for kinds in list(product((WideType, Vec3Type, types.Number), repeat=arity))[:-1]:
        lower_builtin(function, *kinds)(emit)


def _llvm_function(name: str) -> Callable[[Any, Any], Any]:
    def build(builder: Any, x: Any) -> Any:
        wide = isinstance(x.type, ir.VectorType)
        suffix = f"v{x.type.count}{x.type.element.intrinsic_name}" if wide else x.type.intrinsic_name
        return call_external(builder, f"llvm.{name}.{suffix}", x.type, x)

    return build


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _elementwise(getattr(operator, _name), 2, getattr(ir.IRBuilder, _instruction))
    _elementwise(getattr(operator, f"i{_name}"), 2, getattr(ir.IRBuilder, _instruction))
_elementwise(operator.neg, 1, ir.IRBuilder.fneg)
_elementwise(abs, 1, _llvm_function("fabs"))
_elementwise(math.sqrt, 1, _llvm_function("sqrt"))
_elementwise(max, 2, lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
_elementwise(min, 2, lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))


def _emit_dot(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    x, y, z = map(builder.fmul, *_all_components(context, builder, sig, args))
    return builder.fadd(builder.fadd(x, y), z)


def _emit_cross(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    a, b = _all_components(context, builder, sig, args)
    parts = [builder.fsub(builder.fmul(a[i], b[j]), builder.fmul(a[j], b[i])) for i, j in ((1, 2), (2, 0), (0, 1))]
    return cgutils.pack_array(builder, parts)


def _emit_vec3(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.pack_array(builder, [parts[0] for parts in _all_components(context, builder, sig, args)])


def _emit_vec6(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return pack_lanes(builder, [part for half in _all_components(context, builder, sig, args) for part in half])


def pack_lanes(builder: Any, numbers: list[Any]) -> Any:
    wide = ir.VectorType(numbers[0].type, len(numbers))(None)
    for lane, number in enumerate(numbers):
        wide = builder.insert_element(wide, number, I32(lane))
    return wide


def _emit_total(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    wide, values = sig.args[0], args[0]
    while (half := values.type.count // 2) * 2 == values.type.count:
        values = builder.fadd(*(shuffle(builder, values, values, range(k, k + half)) for k in (0, half)))
    result = builder.extract_element(values, I32(0))
    for lane in range(1, values.type.count):
        result = builder.fadd(result, builder.extract_element(values, I32(lane)))
    return context.cast(builder, result, wide.number, types.float64)


def _emit_greatest(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    values = args[0]
    while half := values.type.count // 2:
        x, y = (shuffle(builder, values, values, range(k, k + half)) for k in (0, half))
        values = builder.select(builder.fcmp_ordered(">", x, y), x, y)
    return builder.fpext(builder.extract_element(values, I32(0)), ir.DoubleType())


def _emit_if_positive(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    test, then, otherwise = (parts[0] for parts in _all_components(context, builder, sig, args))
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), then, otherwise)


def _emit_negative_lanes(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    below = builder.fcmp_ordered("<", args[0], args[0].type(None))
    return builder.zext(builder.bitcast(below, ir.IntType(LANES)), I64)


primitive(Vec3, lambda *kinds: Vec3Type(_component_type(*kinds)), _emit_vec3)
primitive(Vec6, lambda *_: VEC6, _emit_vec6)
primitive(dot, _component_type, _emit_dot)
primitive(cross, lambda *kinds: Vec3Type(_component_type(*kinds)), _emit_cross)
primitive(total, lambda _: types.float64, _emit_total)
primitive(greatest, lambda _: types.float64, _emit_greatest)
primitive(if_positive, _component_type, _emit_if_positive)
primitive(as_floats, lambda _: FLOAT_LANES, lambda c, b, _, args: b.sitofp(args[0], c.get_value_type(FLOAT_LANES)))
primitive(negative_lanes, lambda _: types.int64, _emit_negative_lanes)
primitive(lowest_bit, lambda _: types.int64(types.int64), lambda _, b, __, args: b.cttz(args[0], cgutils.false_bit))


def _component_rule(kind: Any, index: Any) -> Any:
    if isinstance(kind, Vec3Type):
        return kind.component(kind, types.int64)
    return types.float64(kind, types.int64) if kind in (VEC6, FLOAT_LANES) else None


declare(operator.getitem, _component_rule)


@lower_builtin(operator.getitem, WideType, types.Integer)
def _emit_lane(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return context.cast(builder, builder.extract_element(*args), sig.args[0].number, types.float64)


@lower_builtin(operator.getitem, Vec3Type, types.Integer)
def _emit_component(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    x, y, z = cgutils.unpack_tuple(builder, args[0], 3)
    is_x, is_y = (builder.icmp_signed("==", args[1], I64(axis)) for axis in (0, 1))
    return builder.select(is_x, x, builder.select(is_y, y, z))
