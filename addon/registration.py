"""Adds Cairn to Blender, and takes it out again."""

from __future__ import annotations

import bpy

from . import properties, warming
from .ui import operators, panels

CLASSES = (*properties.CLASSES, *operators.CLASSES, *panels.CLASSES)


def _is_registered() -> bool:
    return bool(getattr(properties.CairnSceneSettings, "is_registered", False))


def register() -> None:
    if _is_registered():
        return
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    properties.add_to_blender()
    warming.start()


def unregister() -> None:
    if not _is_registered():
        return
    warming.stop()
    properties.remove_from_blender()
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
