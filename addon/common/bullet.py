"""Switches Blender's own simulation off, which would override any keys, and back on."""

from __future__ import annotations

from typing import Any

import bpy

from .changes import Changes
from .curves import all_curves
from .record import LABEL, Entries, is_marked, mark


def switch_curves(scene: Any) -> list[Any]:
    """Keys and drivers on the world's switch."""
    return [curve for curve in all_curves(scene) if curve.data_path == "rigidbody_world.enabled"]


def switch_off(changes: Changes, scene: Any, *, drops_fields: bool = False) -> Entries:
    """Returns what `switch_back` needs.

    Even when off, the world waits for its fields. A field that hangs on a body then makes that body lag.
    """
    world, curves = scene.rigidbody_world, switch_curves(scene)
    state = {"world_enabled": world.enabled, "curves_muted": [int(curve.mute) for curve in curves]}
    if drops_fields:
        state["effector_collection"] = world.effector_weights.collection
        mark(empty := bpy.data.collections.new(LABEL))
        changes.assign(world.effector_weights, "collection", empty)
    for curve in curves:
        changes.assign(curve, "mute", True)
    changes.assign(world, "enabled", False)
    return state


def switch_back(changes: Changes, scene: Any, state: Entries) -> None:
    for curve, was_muted in zip(switch_curves(scene), state["curves_muted"], strict=False):
        changes.assign(curve, "mute", bool(was_muted))
    if world := scene.rigidbody_world:
        changes.assign(world, "enabled", bool(state["world_enabled"]))
        if is_marked(world.effector_weights.collection):
            changes.assign(world.effector_weights, "collection", state.get("effector_collection"))
