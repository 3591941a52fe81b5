"""Writing that a crash, a full disk or a second writer cannot spoil."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

Location = str | os.PathLike[str]
DRAFT_PREFIX = ".cairn-draft-"


class FileError(Exception):
    """A file that cannot be read or written. The message names the file and the remedy."""


@contextmanager
def writing(path: Location) -> Iterator[None]:
    """Words the system's errors for the user."""
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}. Check its folder and free space.") from error


@contextmanager
def replacing(path: Location, *, overwrites_if_open: bool = False) -> Iterator[Path]:
    """Yields a path in the same folder, which takes the place and mode of `path` if the block ends well.

    Windows cannot replace a file that is open. `overwrites_if_open` then gives up the single step, and copies.
    """
    target = Path(path).resolve()
    draft = target.parent / f"{DRAFT_PREFIX}{uuid4().hex}{target.suffix}"
    with writing(path):
        if target.exists() and not target.is_file():
            raise FileError(f"Cannot write {path}, which is a folder or a device. Name a file.")
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            with suppress(OSError):  # a new file, or a disk without modes
                shutil.copymode(target, draft)
            try:
                draft.replace(target)
            except PermissionError:
                if not overwrites_if_open:
                    raise
                with target.open("r+b") as file:
                    file.write(draft.read_bytes())
                    file.truncate()
                    os.fsync(file.fileno())
        finally:
            with suppress(OSError):
                draft.unlink()


def claim(folder: Path) -> BinaryIO:
    """Keeps other writers out of a folder until the result is closed or this process ends, however it ends."""
    lock = (folder / "lock").open("ab")
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        lock.close()
        raise FileError(f"Another process is writing {folder}. Wait for it, or choose another folder.") from None
    except OSError:
        pass  # some network file systems have no locks, and a farm must still be able to use them
    return lock


def check_version(path: Location, found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise ValueError("its version is missing")
    if found > newest:
        raise FileError(f"{path} has format version {found}, but this Cairn reads up to {newest}. Update Cairn.")
