"""Bake, Free Bake and Keep Bake. From a script Bake blocks; from a button it runs beside the window."""

from __future__ import annotations

from functools import partial
from time import perf_counter
from typing import Any

import bpy
from bpy.types import Operator

from ..common.messages import Message
from ..run import background, warming
from ..run.bake import bake, free, keep
from ..settings.properties import redraw, settings_of
from .common import FAULTS, Tool, fault_text

TICK = 0.1  # seconds between redraws, at least
REST = 3  # a slow redraw is followed by a pause this many times as long, since it holds the solver up
WAITING = "Switch to Object Mode to finish the bake"


def is_baking() -> bool:
    return background.current() is not None


def draw_progress(layout: Any, context: Any) -> None:
    if thread := background.current():
        factor, text = thread.status()
        row = layout.row(align=True)
        row.progress(factor=factor, text=WAITING if not thread.is_alive() and _is_editing(context) else text)
        row.operator(CAIRN_OT_stop_bake.bl_idname, text="", icon="PANEL_CLOSE")


def _draw_status(header: Any, context: Any) -> None:
    layout = header.layout
    layout.label(text="  Stop, and keep the finished frames", icon="EVENT_ESC")  # the icon is a wide one
    layout.separator_spacer()
    row = layout.row()
    row.ui_units_x = 20
    draw_progress(row, context)
    layout.separator_spacer()


def _is_editing(context: Any) -> bool:
    """Other modes have undo steps of their own, which would not hold the keys."""
    return context.mode not in ("OBJECT", "POSE")


def _is_transforming(context: Any) -> bool:
    running = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    return any(operator and operator.bl_idname.startswith("TRANSFORM_OT") for operator in running)


def _tidy(timer: Any) -> None:
    manager: Any = bpy.context.window_manager
    manager.event_timer_remove(timer)
    for window in manager.windows:
        with bpy.context.temp_override(window=window):
            window.workspace.status_text_set(None)
    redraw(manager)


def _with_summary(scene: Any, messages: list[Message]) -> list[Message]:
    return [Message("INFO", f"Baked {settings_of(scene).summary}"), *messages]


class CAIRN_OT_bake(Tool):
    """Simulate the rigid bodies with Cairn and key their motion, replacing any earlier bake"""

    bl_idname = "cairn.bake"
    bl_label = "Bake"
    needs_solver = True

    def run(self, context: Any) -> list[Message]:
        manager = context.window_manager
        manager.progress_begin(0, 1)
        try:
            messages = bake(context.scene, lambda done, total: manager.progress_update(done / total))
        finally:
            manager.progress_end()
        return _with_summary(context.scene, messages)

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background or context.window is None:
            return self.execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        try:
            warming.require_packages()
            self._thread = background.start(context.scene)
        except FAULTS as error:
            return self._refuse(error)
        timer = context.window_manager.event_timer_add(TICK, window=context.window)
        self._thread.on_end, self._has_announced = partial(_tidy, timer), False
        self._drawn_at = self._next_draw = 0.0
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        thread = self._thread
        if thread is not background.current():
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type == "ESC" and event.value == "PRESS":
            thread.job.is_stopped = True
            return {"RUNNING_MODAL"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        if thread.scene() is None or (thread.job.is_stopped and not thread.job.solving.done):
            background.end()
            self.report({"INFO"}, "The bake was stopped, and changed nothing")
            return {"CANCELLED"}
        self._show(context, at_once=not thread.is_alive())
        if thread.is_alive() or (not thread.error and (_is_editing(context) or _is_transforming(context))):
            return {"PASS_THROUGH"}
        if not self._has_announced:  # the window gets one more turn, to say that keys are being written
            self._has_announced = True
            return {"PASS_THROUGH"}
        return self._finish(thread)

    def cancel(self, context: Any) -> None:
        if self._thread is background.current():
            background.end()

    def _show(self, context: Any, *, at_once: bool) -> None:
        now = perf_counter()
        if self._drawn_at:
            self._drawn_at, self._next_draw = 0.0, now + REST * (now - self._drawn_at - 1.5 * TICK)
        if at_once or now >= self._next_draw:
            context.workspace.status_text_set(_draw_status)
            redraw(context.window_manager)
            self._drawn_at = now

    def _finish(self, thread: background.BakeThread) -> Any:
        try:
            if thread.error:
                raise thread.error
            messages = thread.job.finish(thread.scene())
        except FAULTS as error:
            return self._refuse(error)
        finally:
            background.end()
        self.tell(_with_summary(thread.scene(), messages))
        return {"FINISHED"}

    def _refuse(self, error: BaseException) -> Any:
        self.report({"ERROR"}, fault_text(error))
        return {"CANCELLED"}


class CAIRN_OT_stop_bake(Operator):
    """Stop the bake, and keep the finished frames"""

    bl_idname = "cairn.stop_bake"
    bl_label = "Stop Bake"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> Any:
        if thread := background.current():
            thread.job.is_stopped = True
        return {"FINISHED"}


class CAIRN_OT_free_bake(Tool):
    """Remove Cairn's keys and give the bodies back to Blender's own simulation"""

    bl_idname = "cairn.free_bake"
    bl_label = "Free Bake"

    def run(self, context: Any) -> list[Message]:
        return free(context.scene)


class CAIRN_OT_keep_bake(Tool):
    """Make the selected objects' baked motion their own animation, which later bakes collide with and leave alone"""

    bl_idname = "cairn.keep_bake"
    bl_label = "Keep Bake"

    def run(self, context: Any) -> list[Message]:
        return keep(context.scene, context.selected_objects)


CLASSES = (CAIRN_OT_bake, CAIRN_OT_stop_bake, CAIRN_OT_free_bake, CAIRN_OT_keep_bake)
