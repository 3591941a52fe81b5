"""Temporary changes that make Blender evaluate what a shot needs."""

from __future__ import annotations

from collections.abc import Collection
from math import floor
from typing import Any

import bpy

from ..common.changes import Changes

NAME = "Cairn Temporary"


def view_layer_of(scene: Any) -> Any:
    return bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]


def activate(scene: Any) -> Any:
    """The scene's dependency graph, set to write evaluated values back to the original objects."""
    context: Any = bpy.context
    with context.temp_override(scene=scene, view_layer=view_layer_of(scene)):
        return context.evaluated_depsgraph_get()


def visit(scene: Any, frame: float) -> None:
    """Keys and the cache range count in animation time, which Time Stretching maps to scene frames."""
    time = frame * scene.render.frame_map_new / scene.render.frame_map_old
    scene.frame_set(floor(time), subframe=time - floor(time))


def show(changes: Changes, scene: Any, objects: Collection[Any]) -> None:
    """Blender evaluates neither the keys nor the matrix of a hidden or excluded object."""
    if not objects:
        return
    collection = bpy.data.collections.new(NAME)
    for obj in objects:
        collection.objects.link(obj)
        changes.assign(obj, "hide_viewport", False)
    scene.collection.children.link(collection)


def empty_world(changes: Changes, scene: Any) -> None:
    """Even a world that is off makes a dependency cycle of any body or field that hangs on an Active body."""
    world = scene.rigidbody_world
    for obj in world.collection.all_objects if world.collection else ():
        obj.update_tag(refresh={"OBJECT"})  # or it would keep the pose that Bullet gave it last
    changes.assign(world, "collection", None)
    changes.assign(world.effector_weights, "collection", bpy.data.collections.new(NAME))
    # Blender would keep the old relations, cycle included, and its threads would race around it.
    view_layer_of(scene).depsgraph.debug_tag_update()


def temporary_scene(changes: Changes, scene: Any, objects: Collection[Any]) -> Any:
    """A scene with only these objects. A frame of the real one costs time for every body, moving or not."""
    temporary = bpy.data.scenes.new(NAME)
    for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
        setattr(temporary.render, name, getattr(scene.render, name))
    show(changes, temporary, objects)
    activate(temporary)
    return temporary
