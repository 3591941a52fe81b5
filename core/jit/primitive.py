"""Teaches Numba a function by giving its type rule and its LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate, Signature, infer_global, signature

BYTE, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = BYTE.as_pointer()

Emit = Callable[[Any, Any, Any, Any], Any]  # (context, builder, signature, values) -> value


def declare(function: Any, result_type: Callable[..., Any]) -> None:
    """`result_type` maps argument types to a result type, a whole signature, or None if it does not apply."""

    class Rule(AbstractTemplate):
        key = function

        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            result = result_type(*args)
            return result if result is None or isinstance(result, Signature) else signature(result, *args)

    infer_global(function, types.Function(Rule))


def primitive(function: Any, result_type: Callable[..., Any], emit: Emit) -> None:
    declare(function, result_type)
    lower_builtin(function, types.VarArg(types.Any))(emit)


def only_in_kernels() -> Any:
    raise TypeError("this function exists only inside compiled kernels")


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(list(picks)))


def call_external(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), args)
