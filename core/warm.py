"""Fills the compile cache ahead of the first simulation. Importing this does not import Numba."""

from __future__ import annotations

import hashlib
import importlib
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

from .jit import cache

# Parent packages are made empty, so that the child imports neither Blender nor the rest of the extension.
_CHILD = """
import importlib, sys, types
core, root, *sys.path[:] = sys.argv[1:]
package = sys.modules["cairn_core"] = types.ModuleType("cairn_core")
package.__path__ = [core]
importlib.import_module("cairn_core.jit.cache").set_root(root)
importlib.import_module("cairn_core.warm").compile_all(backwards=True)
"""

# These import every kernel.
_MODULES = ("simulation.py", "events.py", "query/__init__.py", "theory/__init__.py", "files/checkpoint.py")
_children: list[subprocess.Popen[bytes]] = []


def _mark() -> str:
    """The name of a cache entry that says that all kernels are there."""
    sources = [cache.source_digest(cache.CORE / module) for module in _MODULES]
    setting = (sources, sys.version, socket.gethostname(), cache.CHECK_BOUNDS)
    return f"ready-{hashlib.sha256(repr(setting).encode()).hexdigest()[:24]}"


def is_ready() -> bool:
    """If not, the next simulation begins by compiling, which takes a minute or so."""
    return cache.load(_mark()) is not None


def compile_all(*, backwards: bool = False) -> None:
    """Two processes that begin at opposite ends share the work, as each finds in the cache what the other has made."""
    for module in _MODULES:
        importlib.import_module(
            "." + module.removesuffix(".py").removesuffix("/__init__").replace("/", "."), __package__
        )
    kernels: list[Any] = importlib.import_module(".jit.kernels", __package__).Kernel.everything
    for kernel in kernels[::-1] if backwards else kernels:
        _ = kernel.address
    cache.save(_mark(), b"")
    cache.remove_unused()


def is_running() -> bool:
    return any(child.poll() is None for child in _children)


def start() -> None:
    """Compiles in a child process, since a thread would hold up Blender's interface.

    Where no process may start, the first simulation compiles instead.
    """
    if is_ready() or is_running() or not sys.executable:
        return
    command = [sys.executable, "-I", "-c", _CHILD, str(cache.CORE), str(cache.root()), *sys.path]
    quiet = subprocess.DEVNULL
    flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    with suppress(OSError):
        _children.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, creationflags=flags))


def stop() -> None:
    while _children:
        child = _children.pop()
        child.kill()
        child.wait()
