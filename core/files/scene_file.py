"""A whole `Scene` in one file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..model.keyable import check_scene_keys
from ..model.scene import Scene
from .archive import Arrays, read_archive, write_archive
from .decode import UnknownSetting, decode
from .disk import FileError, Location, check_version, replacing
from .encode import encode

FORMAT, VERSION = "cairn-scene", 2


def save_scene(scene: Scene, path: Location) -> None:
    """An existing file is replaced whole or not at all."""
    check_scene_keys(scene)
    columns = encode(scene)
    counts = {"version": np.array(VERSION, np.int64), "members": np.array(len(columns), np.int64)}
    with replacing(path) as draft:
        write_archive(draft, {"format": np.array(FORMAT), **counts, **columns}, compress=True)


def load_scene(path: Location) -> Scene:
    """Checks the file's structure. Its values are checked like those of any scene, when a simulation starts."""
    try:
        arrays = read_archive(Path(path))
        if arrays.pop("format", np.zeros(0)).tobytes() != np.array(FORMAT).tobytes():
            raise ValueError("it is another kind of archive")
        check_version(path, _pop_integer(arrays, "version"), VERSION)
        if _pop_integer(arrays, "members") != len(arrays):  # no CRC covers a zip's list of members
            raise ValueError("a part of it is missing")
        return decode(Scene, arrays)
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}. Give a file from `cairn export`.") from error
    except UnknownSetting as error:
        raise FileError(f"{path} holds {str(error)!r}, which this Cairn does not know. Update Cairn.") from error
    except ValueError as error:
        raise FileError(f"{path} is not a sound scene file: {error}. Export the scene again.") from error


def _pop_integer(arrays: Arrays, name: str) -> int | None:
    array = arrays.pop(name, np.zeros(0))
    return array.item() if array.shape == () and array.dtype.kind == "i" else None
