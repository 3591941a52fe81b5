"""The Cairn panel beside Rigid Body World, and the one on each body."""

from __future__ import annotations

import textwrap
from typing import Any

from bpy.types import Panel

from .. import warming
from ..keys.record import is_marked
from ..properties import settings_of
from ..read.world import last_scene_frame
from .operators import missing_packages_text

MESSAGES_SHOWN = 12
LETTER_WIDTH = 5.8  # pixels at an interface scale of 1
INDENT = 80  # pixels for margins and the icon


def _paragraph(layout: Any, context: Any, text: str, icon: str) -> None:
    """Labels do not wrap by themselves."""
    width = (context.region.width / context.preferences.system.ui_scale - INDENT) / LETTER_WIDTH
    column = layout.column(align=True)
    column.scale_y = 0.8
    for number, line in enumerate(textwrap.wrap(text, max(int(width), 12))):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)


def _property_layout(panel: Panel) -> Any:
    layout: Any = panel.layout
    layout.use_property_split, layout.use_property_decorate = True, False
    return layout


class CAIRN_PT_scene(Panel):
    bl_label = "Cairn"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "scene"

    def draw(self, context: Any) -> None:
        layout, scene = _property_layout(self), context.scene
        world, settings = scene.rigidbody_world, settings_of(scene)
        layout.row().prop(settings, "quality", expand=True)
        buttons = layout.row()
        buttons.scale_y = 1.4
        for operator, icon, is_on in (("cairn.bake", "PHYSICS", world), ("cairn.free_bake", "X", is_marked(scene))):
            button = buttons.row()
            button.enabled = bool(is_on)
            button.operator(operator, icon=icon)

        if problem := missing_packages_text():
            _paragraph(layout, context, problem, "ERROR")
        elif not warming.is_ready():
            _paragraph(layout, context, "The first bake waits a minute or two for the solver to compile.", "TIME")
        if world is None:
            _paragraph(layout, context, "Add bodies with Object > Rigid Body.", "INFO")
        elif world.point_cache.frame_end < last_scene_frame(scene):
            _paragraph(layout, context, f"The simulation ends at frame {world.point_cache.frame_end}.", "ERROR")
            layout.operator("cairn.extend_range")
        if is_marked(scene):
            self._draw_result(layout.box(), context)

    def _draw_result(self, box: Any, context: Any) -> None:
        world, settings = context.scene.rigidbody_world, settings_of(context.scene)
        _paragraph(box, context, f"Baked {settings.summary}", "CHECKMARK")
        if world and world.enabled:
            _paragraph(box, context, "Rigid Body World is on, and overrides the bake. Switch it off.", "ERROR")
        for message in settings.messages[:MESSAGES_SHOWN]:
            _paragraph(box, context, message.text, "ERROR" if message.level == "WARNING" else "INFO")
        if (hidden := len(settings.messages) - MESSAGES_SHOWN) > 0:
            box.label(text=f"{hidden} more in the Info editor", icon="BLANK1")


class CAIRN_PT_scene_options(Panel):
    bl_label = "Options"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_parent_id = "CAIRN_PT_scene"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout = _property_layout(self)
        layout.prop(settings_of(context.scene), "centre_of_mass")
        layout.prop(settings_of(context.scene), "threads")


class CAIRN_PT_body(Panel):
    bl_label = "Cairn"
    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "physics"

    @classmethod
    def poll(cls, context: Any) -> bool:
        obj = context.object
        return bool(obj and obj.rigid_body and obj.rigid_body.type == "ACTIVE")

    def draw(self, context: Any) -> None:
        _property_layout(self).prop(settings_of(context.object), "centre_of_mass")


CLASSES = (CAIRN_PT_scene, CAIRN_PT_scene_options, CAIRN_PT_body)
