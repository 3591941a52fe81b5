"""Export and Apply: the two ends of a simulation that runs elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import bpy
from bpy.props import BoolProperty, StringProperty

from ...core import SceneError
from ...core.files import FileError, load_cache, save_scene
from ...core.files.kinds import check_scene_output
from ..common.messages import Message, counted
from ..run.bake import apply_motion
from ..run.reading import read_shot
from ..settings.properties import settings_of
from .common import Tool
from .panels import SubPanel

SUFFIX = ".npz"
PATH_OPTIONS: Any = {"SKIP_SAVE", "PATH_SUPPORTS_BLEND_RELATIVE"}


@contextmanager
def _located(text: str, name: str) -> Iterator[Path]:
    """Yields the path, and makes a file's faults those that a `Tool` reports."""
    if not text:
        raise SceneError(f"No {name} was given. Choose one.")
    if text.startswith("//") and not bpy.data.filepath:
        raise SceneError(f"{text} is relative to a .blend file that is not saved yet. Save it, or give a full path.")
    try:
        yield Path(bpy.path.abspath(text))
    except FileError as error:
        raise SceneError(str(error)) from error


class CAIRN_OT_export_scene(Tool):
    """Write a scene file that `cairn simulate` and `cairn wedge` run without Blender"""

    bl_idname = "cairn.export_scene"
    bl_label = "Export Scene"
    bl_options: Any = set()

    filepath: StringProperty(name="File", subtype="FILE_PATH", options=PATH_OPTIONS)
    filter_glob: StringProperty(default=f"*{SUFFIX}", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        if self.filepath:
            return self.execute(context)
        self.filepath = str(Path(bpy.data.filepath or "untitled").with_suffix(SUFFIX))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        """Keeps the suffix on the name in the file browser."""
        typed = self.filepath
        if bpy.path.basename(typed):
            self.filepath = bpy.path.ensure_ext(typed.removesuffix(".blend"), SUFFIX)
        return bool(self.filepath != typed)

    def run(self, context: Any) -> list[Message]:
        with _located(self.filepath, "file") as path:
            check_scene_output(path)
            shot = read_shot(context.scene)
            save_scene(shot.scene, path)
        bodies, frames = counted(len(shot.scene.bodies), "body", "bodies"), counted(shot.scene.frames, "frame")
        return [Message("INFO", f"Exported {bodies} for {frames}: {path}"), *shot.messages]


class CAIRN_OT_apply_cache(Tool):
    """Make a bake of a cache that was simulated from this scene's export, replacing any earlier bake"""

    bl_idname = "cairn.apply_cache"
    bl_label = "Apply Cache"

    directory: StringProperty(name="Cache", subtype="DIR_PATH", options=PATH_OPTIONS)

    def invoke(self, context: Any, event: Any) -> Any:
        if self.directory:
            return self.execute(context)
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def run(self, context: Any) -> list[Message]:
        start, scene = perf_counter(), context.scene
        with _located(self.directory, "cache folder") as path:
            shot = read_shot(scene)
            motion = load_cache(path, shot.scene)
        messages = apply_motion(scene, shot, motion, start)
        return [Message("INFO", f"Applied {settings_of(scene).summary}"), *messages]


class CAIRN_PT_files(SubPanel):
    bl_label = "Simulate Elsewhere"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        row = layout.row()
        row.operator("cairn.export_scene", icon="EXPORT")
        row.operator("cairn.apply_cache", icon="IMPORT")


CLASSES = (CAIRN_OT_export_scene, CAIRN_OT_apply_cache, CAIRN_PT_files)
