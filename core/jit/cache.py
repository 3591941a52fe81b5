"""Compiled kernels on disk. A file is named by all the source that went into it, so it is never stale."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path

CORE = Path(__file__).resolve().parent.parent
CHECK_BOUNDS = os.environ.get("CAIRN_CHECK_BOUNDS", "0") not in ("", "0")
UNUSED_SECONDS = 30 * 24 * 3600  # after which a file is taken to belong to an old release

_OWN_IMPORT = re.compile(rb"^\s*from (\.+|cairn\.)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DIGEST_SIZE = hashlib.sha256().digest_size
_USER = os.getuid() if hasattr(os, "getuid") else None  # on Windows each user has their own temporary folder
_root: Path | None = None


def set_root(path: str | os.PathLike[str]) -> None:
    global _root
    _root = Path(path)


def root() -> Path:
    if _root is not None:
        return _root
    if chosen := os.environ.get("CAIRN_CACHE_DIR"):
        return Path(chosen)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual) / "cairn"


@cache
def _read_module(path: Path) -> tuple[bytes, frozenset[Path]]:
    """A module's digest, and the modules that it imports."""
    source = path.read_bytes().replace(b"\r\n", b"\n")  # as Git checks it out on Windows
    imported = set()
    for dots, module, names in _OWN_IMPORT.findall(source):
        top = Path(__file__).resolve().parents[2] if dots == b"cairn." else path.parents[len(dots) - 1]
        base = top.joinpath(*module.decode().split("."))
        imported |= {base.with_suffix(".py"), *(base / f"{name}.py" for name in re.findall(r"\w+", names.decode()))}
    # By the folder's listing, since `Field` must not find field.py where the disk ignores case.
    found = frozenset(file for file in imported if file.is_file() and file.name in os.listdir(file.parent))
    return hashlib.sha256(source).digest(), found


@cache
def source_digest(path: Path) -> str:
    """Covers a module and all that it imports, however indirectly."""
    seen, waiting = {path}, [path]
    while waiting:
        found = _read_module(waiting.pop())[1] - seen
        seen |= found
        waiting += found
    return hashlib.sha256(b"".join(sorted(_read_module(file)[0] for file in seen))).hexdigest()


def _spare_root() -> Path:
    """Stands in for a root that cannot be written."""
    try:
        temporary = Path(tempfile.gettempdir())
    except OSError:  # it found no folder to write to
        return root()
    return temporary / f"cairn-{hashlib.sha256(repr((root(), _USER)).encode()).hexdigest()[:16]}"


def _is_private(folder: Path) -> bool:
    """Its files are run as code, and anyone can make a folder among the temporary ones."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    is_mine = _USER is None or (status.st_uid == _USER and not status.st_mode & 0o077)
    return stat.S_ISDIR(status.st_mode) and is_mine


def _folders() -> Iterator[Path]:
    yield root()
    if _is_private(spare := _spare_root()):
        yield spare


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def load(name: str) -> bytes | None:
    """What was saved under the name, unless it is missing or damaged."""
    for path in (folder / f"{name}.kernel" for folder in _folders()):
        try:
            stored = path.read_bytes()
        except OSError:
            continue
        if _checksum(name, stored[_DIGEST_SIZE:]) == stored[:_DIGEST_SIZE]:
            with contextlib.suppress(OSError):
                path.touch()
            return stored[_DIGEST_SIZE:]
    return None


def save(name: str, content: bytes) -> bool:
    """Readers see the whole file or none of it. False if no folder can be written."""
    if _write(root(), name, content):
        return True
    with contextlib.suppress(OSError):
        _spare_root().mkdir(mode=0o700)
    return _is_private(_spare_root()) and _write(_spare_root(), name, content)


def _write(folder: Path, name: str, content: bytes) -> bool:
    draft = folder / f"{uuid.uuid4().hex}.kernel"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_checksum(name, content) + content)
        draft.replace(folder / f"{name}.kernel")
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        return False
    return True


def remove_unused() -> None:
    for path in (path for folder in _folders() for path in folder.glob("*.kernel")):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > UNUSED_SECONDS:
                path.unlink()
