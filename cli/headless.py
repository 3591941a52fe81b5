"""Blender as a module, for the length of one command."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .terminal import CommandError, say


@contextmanager
def started_blender() -> Iterator[None]:
    _hide_blenders_output()
    try:
        import bpy
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError):
            raise
        raise CommandError(f"Blender's module does not load: {error}. Install that system library.") from error
    if not hasattr(bpy, "app"):
        raise ModuleNotFoundError("only the type stubs of bpy are installed", name="bpy")
    from ..addon import registration

    registration.register()
    try:
        yield
    finally:
        registration.unregister()  # or Blender 4.5 hangs at exit


def _hide_blenders_output() -> None:
    """Blender prints a line for each file and render tile. Python keeps the real standard output."""
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w", 1, encoding=sys.stdout.encoding, errors="backslashreplace")
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)


def open_blend(path: Path, *, allow_scripts: bool) -> None:
    import bpy

    if not path.is_file():
        raise CommandError(f"There is no file {path}. Check the path.")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=allow_scripts, load_ui=True)
    except RuntimeError as error:
        raise CommandError(f"Blender {bpy.app.version_string} cannot open {path}. {_reason(error)}") from error
    data: Any = bpy.data
    if tuple(data.version[:2]) > tuple(bpy.app.version[:2]):
        say("warning", f"{path} is from a newer Blender than {bpy.app.version_string}, which may drop some of it.")


def save_blend(path: Path) -> None:
    """Blender writes beside the target and renames, so the target is whole or untouched."""
    import bpy

    context: Any = bpy.context
    context.preferences.filepaths.save_version = 0
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()), copy=True, compress=True)
    except RuntimeError as error:
        raise CommandError(f"Cannot write {path}. {_reason(error)} Check its folder and free space.") from error


def _reason(error: RuntimeError) -> str:
    return str(error).strip().removeprefix("Error: ").rstrip(".") + "."
