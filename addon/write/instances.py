"""Stores the motion of instances in meshes, and ties the nodes that play it to their object."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core import Motion
from ..common.record import LABEL, RECORD, is_marked, mark
from ..common.shot import Instancer, Shot
from ..common.transforms import Array
from ..nodes import trees
from ..nodes.blocks import flattened, marked, new_carrier, new_tree
from ..settings.instances import instances_a_collection

# What an empty passes on to its instances, and so to its stand-in.
LOOKS = (
    *("hide_viewport", "hide_render", "color", "pass_index", "is_holdout", "is_shadow_catcher", "lightgroup"),
    *(f"visible_{ray}" for ray in ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")),
)


class Player(NamedTuple):
    """A new one has only its tree. The rest lets one that was taken off go back as the user left it."""

    tree: Any
    place: int | None = None  # among the object's modifiers
    shown: tuple[bool, bool] = True, True  # in the viewport, and in renders
    stand_in: Any = None
    homes: tuple[Any, ...] = ()  # the stand-in's collections


def new_players(shot: Shot, motion: Motion, objects: Mapping[int, Any]) -> dict[int, Player]:
    """By `session_uid`. Touches nothing of the user's."""
    instancers = [instancer for instancer in shot.instancers if instancer.is_simulated and instancer.uid in objects]
    if not instancers:
        return {}
    playback = trees.build_playback(new_tree("Playback"))
    players = {}
    for instancer in instancers:
        obj = objects[instancer.uid]
        stores = _stores(obj.name, instancer, motion)
        inputs = (*stores, len(instancer.bodies), shot.first_frame, instancer.shear is not None)
        collection = flattened(obj) if instances_a_collection(obj) else None
        tree = trees.build_player(new_tree(obj.name), playback, inputs, collection, instancer.space)
        players[instancer.uid] = Player(tree)
    return players


def _stores(name: str, instancer: Instancer, motion: Motion) -> tuple[Any, Any]:
    bodies = slice(instancer.bodies.start, instancer.bodies.stop)
    poses = _new_store(f"{name} Poses", motion.position[:, bodies])
    _fill(poses.data.attributes.new(trees.ROTATION, "QUATERNION", "POINT"), "value", motion.rotation[:, bodies])
    scale = instancer.scale[: len(motion.position)]
    sizes = _new_store(f"{name} Sizes", scale)
    if instancer.shear is not None:
        shear = np.zeros((*scale.shape[:2], 4, 4), np.float32)
        shear[..., :3, :3], shear[..., 3, 3] = instancer.shear.swapaxes(1, 2), 1  # Blender's matrices go by columns
        _fill(sizes.data.attributes.new(trees.SHEAR, "FLOAT4X4", "POINT"), "value", shear)
    return poses, sizes


def _new_store(name: str, vectors: Array) -> Any:
    """An object in no collection, with a point at each of the vectors (frame, instance, 3)."""
    mesh = marked(bpy.data.meshes.new(f"{LABEL} {name}"))
    mesh.vertices.add(vectors.shape[0] * vectors.shape[1])
    if selection := mesh.attributes.get(".select_vert"):
        mesh.attributes.remove(selection)
    _fill(mesh.attributes["position"], "vector", vectors)
    store = bpy.data.objects.new(mesh.name, mesh)
    mark(store, is_guide=True)
    return store


def _fill(attribute: Any, field: str, values: Array) -> None:
    attribute.data.foreach_set(field, np.ascontiguousarray(values, np.float32).ravel())


def _new_stand_in(empty: Any, tree: Any) -> Any:
    stand_in = new_carrier(empty.name, tree)
    stand_in.parent = empty
    for name in LOOKS:
        setattr(stand_in, name, getattr(empty, name))
    return stand_in


def attach(obj: Any, player: Player) -> None:
    """To a marked object."""
    if instances_a_collection(obj):
        _attach_stand_in(obj, player)
        return
    modifiers, active = obj.modifiers, obj.modifiers.active
    if modifier := modifiers.new(LABEL, "NODES"):  # None on an empty that lost its collection during the bake
        modifier.node_group = player.tree
        modifier.show_viewport, modifier.show_render = player.shown
        if player.place is not None and (last := modifiers.find(modifier.name)) > player.place:
            modifiers.move(last, player.place)
        modifiers.active = active


def _attach_stand_in(empty: Any, player: Player) -> None:
    stand_in = empty[RECORD]["stand_in"] = player.stand_in or _new_stand_in(empty, player.tree)
    empty.instance_type = "NONE"
    for collection in player.homes if player.stand_in else empty.users_collection:
        if collection.is_editable and not is_marked(collection):
            collection.objects.link(stand_in)
    if stand_in.rigid_body:  # every mesh in the world's collection gets one, which would wait for the nodes
        stand_in.rigid_body.type, stand_in.rigid_body.mesh_source = "PASSIVE", "BASE"


def _stand_in_of(obj: Any) -> Any:
    """A copy of an empty still names the original's."""
    stand_in = obj[RECORD].get("stand_in")
    return stand_in if stand_in and stand_in.parent == obj else None


def _own_modifiers(obj: Any) -> list[Any]:
    return [modifier for modifier in obj.modifiers if modifier.type == "NODES" and is_marked(modifier.node_group)]


def player_of(obj: Any) -> Player | None:
    if stand_in := _stand_in_of(obj):
        return Player(None, stand_in=stand_in, homes=stand_in.users_collection)
    for modifier in _own_modifiers(obj):
        shown = modifier.show_viewport, modifier.show_render
        return Player(modifier.node_group, obj.modifiers.find(modifier.name), shown)
    return None


def detach(obj: Any) -> None:
    for modifier in _own_modifiers(obj):
        obj.modifiers.remove(modifier)
    if "stand_in" in obj[RECORD]:
        obj.instance_type = "COLLECTION"
        if stand_in := _stand_in_of(obj):
            for collection in stand_in.users_collection:
                collection.objects.unlink(stand_in)


def delete_unused_stand_ins() -> None:
    if unused := [obj for obj in bpy.data.objects if not obj.users and obj.modifiers and is_marked(obj.data)]:
        bpy.data.batch_remove(unused)
