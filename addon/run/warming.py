"""Where the solver's compiled code is kept, and compiling it ahead of the first bake. Nothing here loads Numba."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import bpy

from ...core import SceneError, warm
from ...core.jit import cache

PACKAGE = __name__.rsplit(".", 3)[0]
NEEDED = ("numba", "llvmlite", "scipy")
REMEDY = "Install the Cairn zip made for this platform and Blender, which holds them all."


def missing_packages() -> list[str]:
    return [name for name in NEEDED if find_spec(name) is None]


def missing_packages_text() -> str:
    missing = missing_packages()
    return f"Cairn cannot find {' and '.join(missing)}. {REMEDY}" if missing else ""


def require_packages() -> None:
    if problem := missing_packages_text():
        raise SceneError(problem)


def start() -> None:
    """A script that imports Cairn as a plain package compiles when it first bakes."""
    is_extension = PACKAGE.startswith("bl_ext.")
    if is_extension:
        cache.set_root(Path(bpy.utils.extension_path_user(PACKAGE)) / "kernels")
    if (is_extension or not bpy.app.background) and not missing_packages():
        warm.start()


def stop() -> None:
    warm.stop()


def is_ready() -> bool:
    return warm.is_ready()


def is_compiling() -> bool:
    return warm.is_running()
