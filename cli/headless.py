"""Blender as a module, for the length of one command."""

from __future__ import annotations

import os
import shutil
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from typing import Any, NoReturn

from ..core.files.disk import replacing
from .terminal import CommandError, say


def start_blender() -> None:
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


def leave(status: int) -> NoReturn:
    """Ends the process. Blender 4.5 hangs in Python's shutdown if a file had a driver, so that is skipped."""
    app = getattr(sys.modules.get("bpy"), "app", None)
    if app is None:
        sys.exit(status)
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        if Path(app.tempdir).name.startswith("blender_"):
            os.rmdir(app.tempdir)
    os._exit(status)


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
    with explained(f"Blender {bpy.app.version_string} cannot open {path}", "Check that Blender itself opens it"):
        bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=allow_scripts, load_ui=True)
    data: Any = bpy.data
    if tuple(data.version[:2]) > tuple(bpy.app.version[:2]):
        say("warning", f"{path} is from a newer Blender than {bpy.app.version_string}, which may drop some of it.")


def save_blend(path: Path) -> None:
    """The target ends up whole or untouched."""
    import bpy

    with replacing(path) as draft, explained(f"Cannot write {path}", "Check its folder and free space"):
        folder = _as_seen_from(Path(bpy.data.filepath).parent, path.parent) if bpy.data.filepath else draft.parent
        saved = folder / draft.name
        bpy.ops.wm.save_as_mainfile(filepath=str(saved), copy=True, compress=True)
        if not folder.samefile(draft.parent):  # the target is a link to a file elsewhere
            shutil.move(saved, draft)
        if not _is_whole(draft):  # Blender 4.5 reports success when the disk fills up
            raise RuntimeError("The file came out short")


def _as_seen_from(start: Path, folder: Path) -> Path:
    """Blender rebases relative paths by their text alone, so both folders must be named through the same links."""
    with suppress(OSError, ValueError):  # on another drive
        nearby = Path(os.path.normpath(start / os.path.relpath(folder.resolve(), start.resolve())))
        if nearby.samefile(folder):
            return nearby
    return folder.resolve() if ".." in folder.parts else folder.absolute()


def _is_whole(path: Path) -> bool:
    """A compressed .blend ends in Zstandard's seek table, which lists the size of every block before it."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - 9, 0))
        blocks, _, magic = struct.unpack("<IBI", file.read().rjust(9))
        table = 8 + 8 * blocks + 9
        if magic != 0x8F92EAB1 or table > size:
            return False
        file.seek(size - table + 8)
        return sum(packed for packed, _ in struct.iter_unpack("<II", file.read(8 * blocks))) + table == size


@contextmanager
def explained(failure: str, remedy: str) -> Iterator[None]:
    """Words an operator's error for the user, and drops the reports that it prints through Python."""
    try:
        with redirect_stdout(StringIO()):
            yield
    except RuntimeError as error:
        reason = str(error).strip().partition("\n")[0].removeprefix("Error: ").rstrip(".")
        raise CommandError(f"{failure}. {reason}. {remedy}.") from error
