"""The operators. Each works with and without a window."""

from __future__ import annotations

from typing import Any

from bpy.types import Operator

from ...core import SceneError
from .. import warming
from ..bake import bake, free
from ..properties import settings_of
from ..read.world import last_scene_frame

COMPILING = "Cairn is compiling its solver. This happens once, and takes a minute or two."


def missing_packages_text() -> str:
    if missing := warming.missing_packages():
        return f"Cairn cannot find {' and '.join(missing)}. Install the Cairn zip made for this platform and Blender."
    return ""


class CAIRN_OT_bake(Operator):
    """Simulate the rigid bodies with Cairn and key their motion, replacing any earlier bake"""

    bl_idname = "cairn.bake"
    bl_label = "Bake"
    bl_options = {"UNDO"}

    def execute(self, context: Any) -> Any:
        if problem := missing_packages_text():
            self.report({"ERROR"}, problem)
            return {"CANCELLED"}
        if not warming.is_ready():
            print(COMPILING, flush=True)
        manager = context.window_manager
        manager.progress_begin(0, 1)
        try:
            messages = bake(context.scene, lambda done, total: manager.progress_update(done / total))
        except SceneError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            manager.progress_end()
        self.report({"INFO"}, f"Baked {settings_of(context.scene).summary}")
        for message in messages:
            self.report({message.level}, message.text)
        return {"FINISHED"}


class CAIRN_OT_free_bake(Operator):
    """Remove Cairn's keys and give the bodies back to Blender's own simulation"""

    bl_idname = "cairn.free_bake"
    bl_label = "Free Bake"
    bl_options = {"UNDO"}

    def execute(self, context: Any) -> Any:
        try:
            free(context.scene)
        except SceneError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class CAIRN_OT_extend_range(Operator):
    """Make the simulation last until the scene's last frame"""

    bl_idname = "cairn.extend_range"
    bl_label = "Extend Range"
    bl_options = {"UNDO"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.rigidbody_world is not None

    def execute(self, context: Any) -> Any:
        cache = context.scene.rigidbody_world.point_cache
        cache.frame_end = max(cache.frame_end, last_scene_frame(context.scene))
        return {"FINISHED"}


CLASSES = (CAIRN_OT_bake, CAIRN_OT_free_bake, CAIRN_OT_extend_range)
