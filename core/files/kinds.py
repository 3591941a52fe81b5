"""Keeps an output from replacing a file of another kind."""

from __future__ import annotations

import re
from pathlib import Path

from .disk import FileError, writing

_BLEND_NAME = re.compile(r"\.blend\d*", re.IGNORECASE)  # with Blender's backups
_COMPRESSED = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"  # Zstandard, and the gzip of old files
_FIRST_MEMBER = slice(30, 40)  # where a zip archive has that name


def check_scene_output(path: Path) -> None:
    if _BLEND_NAME.fullmatch(path.suffix):
        raise FileError(f"A scene file must not replace a .blend file such as {path}. Name it *.npz.")
    if (head := _head(path)) and not (head.startswith(b"PK") and head[_FIRST_MEMBER] == b"format.npy"):
        raise _refusal(path, "a scene file")


def check_blend_output(path: Path) -> None:
    head = _head(path)
    is_compressed = head.startswith(_COMPRESSED) and _BLEND_NAME.fullmatch(path.suffix)
    if head and not (head.startswith(b"BLENDER") or is_compressed):
        raise _refusal(path, "a .blend file")


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with writing(path), path.open("rb") as file:
        return file.read(64)


def _refusal(path: Path, kind: str) -> FileError:
    return FileError(f"{path} is not {kind}, and Cairn must not replace it. Choose another name, or delete it first.")
