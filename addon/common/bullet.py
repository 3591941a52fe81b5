"""Switches Blender's own simulation off, which would override any keys, and back on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

from .curves import all_curves
from .record import LABEL, is_marked, mark


def switch_curves(scene: Any) -> list[Any]:
    """Keys and drivers on the world's switch."""
    return [curve for curve in all_curves(scene) if curve.data_path == "rigidbody_world.enabled"]


def switch_off(scene: Any, *, drops_fields: bool) -> dict[str, Any]:
    """Returns what `switch_back` needs.

    Even when off, the world waits for its fields. A field that hangs on a body then makes that body lag.
    """
    world, curves = scene.rigidbody_world, switch_curves(scene)
    state = {"world_enabled": world.enabled, "curves_muted": [int(curve.mute) for curve in curves]}
    if drops_fields:
        state["effector_collection"] = world.effector_weights.collection
        world.effector_weights.collection = bpy.data.collections.new(LABEL)
        mark(world.effector_weights.collection)
    for curve in curves:
        curve.mute = True
    world.enabled = False
    return state


def switch_back(scene: Any, state: Mapping[str, Any]) -> None:
    for curve, was_muted in zip(switch_curves(scene), state["curves_muted"], strict=False):
        curve.mute = bool(was_muted)
    if world := scene.rigidbody_world:
        world.enabled = bool(state["world_enabled"])
        if is_marked(stand_in := world.effector_weights.collection):
            world.effector_weights.collection = state.get("effector_collection")
            if not stand_in.users:
                bpy.data.collections.remove(stand_in)


@contextmanager
def switched_off(scene: Any) -> Iterator[None]:
    state = switch_off(scene, drops_fields=False)
    try:
        yield
    finally:
        switch_back(scene, state)
