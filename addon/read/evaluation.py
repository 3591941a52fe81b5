"""Temporary changes that make Blender evaluate what a shot needs. Each is undone on the way out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from math import floor
from typing import Any

import bpy

NAME = "Cairn Temporary"


def view_layer_of(scene: Any) -> Any:
    return bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]


def activate(scene: Any) -> Any:
    """The scene's dependency graph, set to write evaluated values back to the original objects."""
    context: Any = bpy.context
    with context.temp_override(scene=scene, view_layer=view_layer_of(scene)):
        return context.evaluated_depsgraph_get()


def visit(scene: Any, frame: int) -> None:
    """Keys and the cache range count in animation time, which Time Stretching maps to scene frames."""
    time = frame * scene.render.frame_map_new / scene.render.frame_map_old
    scene.frame_set(floor(time), subframe=time - floor(time))


@contextmanager
def overridden(owners: Iterable[Any], name: str, value: bool) -> Iterator[None]:
    changed = [owner for owner in owners if getattr(owner, name) != value]
    try:
        for owner in changed:
            setattr(owner, name, value)
        yield
    finally:
        for owner in changed:
            setattr(owner, name, not value)


@contextmanager
def shown(scene: Any, objects: Collection[Any]) -> Iterator[None]:
    """Blender evaluates neither the keys nor the matrix of a hidden or excluded object."""
    if not objects:
        yield
        return
    collection = bpy.data.collections.new(NAME)
    try:
        for obj in objects:
            collection.objects.link(obj)
        scene.collection.children.link(collection)
        with overridden(objects, "hide_viewport", False):
            yield
    finally:
        bpy.data.collections.remove(collection)


@contextmanager
def without_bodies(scene: Any) -> Iterator[None]:
    """Even a world that is off makes a dependency cycle of any body or field that hangs on an Active body."""
    world = scene.rigidbody_world
    collection, world.collection = world.collection, None
    # Blender would keep the old relations, cycle included, and its threads would race around it.
    view_layer_of(scene).depsgraph.debug_tag_update()
    try:
        yield
    finally:
        world.collection = collection


@contextmanager
def temporary_scene(scene: Any, objects: Collection[Any]) -> Iterator[Any]:
    """A scene with only these objects. A frame of the real one costs time for every body, moving or not."""
    temporary = bpy.data.scenes.new(NAME)
    try:
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(temporary.render, name, getattr(scene.render, name))
        with shown(temporary, objects):
            activate(temporary)
            yield temporary
    finally:
        bpy.data.scenes.remove(temporary)
