"""The two decorators for compiled code. Python runs a stage through a `Pool`, and anything else through `call`."""

from __future__ import annotations

import hashlib
import marshal
import sys
import threading
import typing
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import binding
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from . import access, cache  # noqa: F401 (importing `access` registers it)
from .primitive import I64, only_in_kernels, primitive
from .records import layout_of

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
_loading = threading.RLock()


def inline(function: F) -> F:
    """Compiled into each caller, for whatever types it is given."""
    return typing.cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


def kernel(function: F) -> F:
    """Compiled once, for the types of its annotations, and cached on disk.

    A kernel `(root, start, stop)` is a stage: a thread pool can run it over any split of a range.
    """
    return typing.cast(F, Kernel(function))


def address_of(stage: Callable[..., None]) -> int:
    return only_in_kernels()


class Kernel:
    everything: typing.ClassVar[list[Kernel]] = []

    def __init__(self, function: Any) -> None:
        self.function = function
        self.__name__ = function.__name__
        self.topic = function.__module__.rpartition(".")[2]
        self._digest = cache.source_digest(Path(function.__code__.co_filename).resolve())
        # Without the package's import name, so that an extension and a pip install can share a cache.
        self.symbol = f"cairn_{function.__name__}_{self._digest[:16]}"
        self._library: Any = None
        primitive(self, lambda *_: self.signature, self._emit_call)
        Kernel.everything.append(self)

    def __call__(self, *args: Any) -> Any:
        return only_in_kernels()

    @cached_property
    def signature(self) -> Any:
        hints = typing.get_type_hints(self.function, include_extras=True)
        result, *arguments = (
            types.none if hint is type(None) else layout_of(hint).value_type(1)
            for hint in (hints.pop("return"), *hints.values())
        )
        return result(*arguments)

    @cached_property
    def address(self) -> int:
        """Loads the machine code, compiling it first if the cache lacks it."""
        with _loading, global_compiler_lock:
            if self._library is None:
                self._load()
        return int(binding.address_of_symbol(self.symbol))

    def _load(self) -> None:
        load_callees(self.function)
        codegen = cpu_target.target_context.codegen()
        machine = (self._digest, sys.version_info[:2], numba.__version__, codegen.magic_tuple(), cache.CHECK_BOUNDS)
        name = f"{self.topic}.{self.__name__}-{hashlib.sha256(repr(machine).encode()).hexdigest()[:24]}"
        if stored := cache.load(name):
            entry, code = marshal.loads(stored)
            library = codegen.unserialize_library(code)
        else:
            entry, library = self._compile()
            if not cache.save(name, marshal.dumps((entry, library.serialize_using_object_code()))):
                warnings.warn(
                    f"Cairn cannot write to {cache.root()}, so it must compile at every start. "
                    "Set CAIRN_CACHE_DIR to a folder that it can write to.",
                    stacklevel=1,
                )
        binding.add_symbol(self.symbol, library.get_pointer_to_function(entry))
        self._library = library

    def _compile(self) -> tuple[str, Any]:
        return compile_function(self.function, self.signature)

    def declaration(self, context: Any, builder: Any) -> Any:
        kind = context.call_conv.get_function_type(self.signature.return_type, self.signature.args)
        return cgutils.get_or_insert_function(builder.module, kind, self.symbol)

    def _emit_call(self, context: Any, builder: Any, sig: Any, args: Any) -> Any:
        callee = self.declaration(context, builder)
        status, result = context.call_conv.call_function(builder, callee, sig.return_type, sig.args, args)
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        return result


def compile_function(function: Any, signature: Any) -> tuple[str, Any]:
    """The name of its entry point, and the library that holds it."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher.compile(signature)
    (result,) = dispatcher.overloads.values()
    return result.fndesc.llvm_func_name, result.library


def load_callees(function: Any) -> None:
    for callee in _kernels_called(function, set()):
        _ = callee.address


def _kernels_called(function: Any, seen: set[Any]) -> Iterator[Kernel]:
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, Kernel):
            yield value
        elif (inlined := getattr(value, "py_func", None)) and inlined not in seen:
            seen.add(inlined)
            yield from _kernels_called(inlined, seen)


primitive(
    address_of,
    lambda _: types.int64,
    lambda context, builder, sig, _: builder.ptrtoint(sig.args[0].typing_key.declaration(context, builder), I64),
)
