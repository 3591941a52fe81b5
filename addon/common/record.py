"""The custom property that marks what a bake made or changed. `docs/settings.md` gives the format."""

from __future__ import annotations

from typing import Any

from ...core import SceneError

LABEL = "Cairn Bake"  # the name of everything that a bake adds
RECORD = "cairn_bake"
VERSION = 1
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion")


def mark(owner: Any, **entries: Any) -> None:
    owner[RECORD] = {"version": VERSION, **entries}


def unmark(owner: Any) -> None:
    del owner[RECORD]
    # Blender 5 keeps a second, hidden copy of the custom properties in a file from Blender 4.
    if hasattr(owner, "bl_system_properties_get") and (hidden := owner.bl_system_properties_get()):
        hidden.pop(RECORD, None)


def is_marked(owner: Any) -> bool:
    return owner is not None and RECORD in owner


def check_version(owner: Any) -> None:
    record = owner[RECORD]
    version = record.get("version") if hasattr(record, "get") else None
    if not isinstance(version, int):
        raise SceneError(f'"{owner.name}" has a custom property "{RECORD}" that is not a bake. Rename or remove it.')
    if version > VERSION:
        raise SceneError(f'"{owner.name}" was baked by a newer Cairn. Update Cairn to free or replace that bake.')
