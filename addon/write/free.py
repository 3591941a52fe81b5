"""Takes a whole bake off a scene: for a while, or for good."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy

from ..common import bullet
from ..common.record import RECORD, check_version, is_marked, mark, unmark
from .binding import Binding, bind, binding_of, unbind
from .instances import delete_unused_stand_ins
from .rescue import rescue_user_keys


class Bake(NamedTuple):
    bindings: list[Binding]
    holds_world: bool
    drops_fields: bool


def take_off(scene: Any) -> Bake:
    """Returns the scene to its state before the bake. The keys stay in the file, for `put_on`."""
    members = set(scene.objects)
    if scene.rigidbody_world and scene.rigidbody_world.collection:
        members.update(scene.rigidbody_world.collection.all_objects)
    objects = [obj for obj in members if is_marked(obj) and not obj.library]
    holds_world = is_marked(scene)
    for owner in objects + [scene] * holds_world:
        check_version(owner)

    bindings = [binding_of(obj) for obj in objects]
    for action in {binding.action for binding in bindings} - {None}:
        rescue_user_keys(action, members)
    for obj in objects:
        unbind(obj)
    drops_fields = holds_world and "effector_collection" in scene[RECORD]
    if holds_world:
        bullet.switch_back(scene, scene[RECORD])
        unmark(scene)
    return Bake(bindings, holds_world, drops_fields)


def put_on(scene: Any, bake: Bake) -> None:
    if bake.holds_world and scene.rigidbody_world:
        mark(scene, **bullet.switch_off(scene, drops_fields=bake.drops_fields))
    for binding in bake.bindings:
        bind(binding, scene)


@contextmanager
def set_aside(scene: Any) -> Iterator[None]:
    bake = take_off(scene)
    try:
        yield
    finally:
        put_on(scene, bake)


def free_keys(scene: Any) -> None:
    take_off(scene)
    delete_unused_keys()
    refresh(scene)


def delete_unused_keys() -> None:
    """Deletes what bakes have made and nothing plays any more."""
    delete_unused_stand_ins()
    while _delete_unused(bpy.data.node_groups, "version"):  # one tree uses another
        pass
    while _delete_unused(bpy.data.objects, "is_guide"):  # a guide may have another as its parent
        pass
    for blocks in (bpy.data.actions, bpy.data.meshes, bpy.data.collections):
        _delete_unused(blocks, "version")


def _delete_unused(blocks: Iterable[Any], entry: str) -> bool:
    unused = [block for block in blocks if not block.users and is_marked(block) and entry in block[RECORD]]
    if unused:
        bpy.data.batch_remove(unused)
    return bool(unused)


def refresh(scene: Any) -> None:
    scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)
