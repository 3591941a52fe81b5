"""Linked data that Blender could not find, for which it puts in empty placeholders."""

from __future__ import annotations

from typing import Any

import bpy

from ...core import SceneError
from ..common.messages import Message, listed

KINDS = ("objects", "meshes", "collections", "actions", "node_groups", "armatures", "curves", "textures")
REMEDY = "Put the library there, or relocate it in the Outliner's Blender File view"


def check_libraries(scene: Any) -> list[Message]:
    """Refuses a scene whose bodies or joints are missing. Anything else may only be scenery, and gets a warning."""
    if not bpy.data.libraries:
        return []
    world = scene.rigidbody_world
    groups = [each for top in (world.collection, world.constraints) if top for each in (top, *top.children_recursive)]
    objects = [obj for group in groups for obj in group.objects]
    needed = [block for block in (*groups, *objects, *(obj.data for obj in objects)) if block and block.is_missing]
    if needed:
        raise SceneError(f"{_described(needed)} {REMEDY}, or take that out of the rigid body world.")
    missing = [block for kind in KINDS for block in getattr(bpy.data, kind) if block.is_missing]
    messages = [f"{_described(missing)} It takes no part in the simulation. {REMEDY}."] if missing else []
    named = {block.library for block in missing}
    others = [library.filepath for library in bpy.data.libraries if library.is_missing and library not in named]
    messages += [f"The library {path} is missing. {REMEDY}." for path in others]
    return [Message("WARNING", text) for text in messages]


def _described(blocks: list[Any]) -> str:
    paths = sorted({block.library.filepath for block in blocks if block.library})
    return f"{listed(sorted({block.name for block in blocks}))}: cannot be loaded from the library {', '.join(paths)}."
