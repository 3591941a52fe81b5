"""Ties one object to its keys, and unties it again."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import bpy

from ..common.curves import players
from ..common.record import DELTAS, LABEL, RECORD, is_marked, mark, unmark
from . import instances


@dataclass(slots=True)
class Binding:
    """The object plays a slot of `action` on its delta transforms, copies the transform of `guide`, or has `player`."""

    obj: Any
    action: Any = None
    slot: Any = None
    guide: Any = None
    player: instances.Player | None = None  # moves its instances
    # A body that hangs on an Active one lags a frame while it is in the world's collection, even with Bullet off.
    leaves_world: bool = False


def binding_of(obj: Any) -> Binding:
    record = obj[RECORD]
    binding = Binding(
        obj, guide=record.get("guide"), player=instances.player_of(obj), leaves_world="collections" in record
    )
    if "had_animation_data" in record and obj.animation_data:
        if obj.animation_data.use_tweak_mode:  # it hides the active action, and locks the tracks
            obj.animation_data.use_tweak_mode = False
        for player in players(obj.animation_data):
            if is_marked(player.action):
                binding.action, binding.slot = player.action, player.action_slot
    return binding


def bind(binding: Binding, scene: Any) -> None:
    """Every change is recorded before it is made, so `unbind` also undoes a call that failed halfway."""
    obj = binding.obj
    if binding.action:
        animation = obj.animation_data
        mark(
            obj,
            had_animation_data=animation is not None,
            last_slot=animation.last_slot_identifier if animation else "",
            **{path: getattr(obj, path)[:] for path in DELTAS},
        )
        _play(obj.animation_data_create(), binding.action, binding.slot)
    else:
        mark(obj)
    if binding.guide:
        obj[RECORD]["guide"] = binding.guide  # unlike a constraint, this keeps the guide in the saved file
        constraint = obj.constraints.new("COPY_TRANSFORMS")
        constraint.name, constraint.target = LABEL, binding.guide
    if binding.player:
        instances.attach(obj, binding.player)
    if binding.leaves_world:
        _leave_world(obj, scene)


def unbind(obj: Any) -> None:
    record = obj[RECORD]
    if "had_animation_data" in record:
        if obj.animation_data:
            _stop_playing(obj, record)
        for path in DELTAS:
            setattr(obj, path, record[path])
    if "guide" in record:
        for constraint in list(obj.constraints):
            if constraint.type == "COPY_TRANSFORMS" and _is_ours(constraint):
                obj.constraints.remove(constraint)
    instances.detach(obj)
    if "collections" in record:
        _rejoin_world(obj, record)
    unmark(obj)


def _is_ours(constraint: Any) -> bool:
    return constraint.name.startswith(LABEL) if constraint.target is None else _is_guide(constraint.target)


def _is_guide(obj: Any) -> bool:
    return is_marked(obj) and "is_guide" in obj[RECORD]


def _play(animation: Any, action: Any, slot: Any) -> None:
    player = animation
    if animation.action or animation.nla_tracks:
        active = animation.nla_tracks.active
        track = animation.nla_tracks.new()
        player = track.strips.new(LABEL, int(action.frame_start), action)
        track.name, track.select, player.select = LABEL, False, False
        if active:
            animation.nla_tracks.active = active
    else:
        animation.action = action
    player.action_slot = slot


def _stop_playing(obj: Any, record: Any) -> None:
    animation = obj.animation_data
    for track in list(animation.nla_tracks):
        ours = [strip for strip in track.strips if is_marked(strip.action)]
        if ours and len(ours) == len(track.strips):
            animation.nla_tracks.remove(track)
        else:
            for strip in ours:
                track.strips.remove(strip)
    if is_marked(animation.action):
        animation.action = None
        animation.last_slot_identifier = record["last_slot"]
    if not (record["had_animation_data"] or animation.action or animation.nla_tracks or animation.drivers):
        obj.animation_data_clear()


def _leave_world(obj: Any, scene: Any) -> None:
    world = scene.rigidbody_world.collection
    inside = {world, *world.children_recursive}
    shown = {scene.collection, *scene.collection.children_recursive}
    holders = set(obj.users_collection)
    left = sorted(holders & inside, key=lambda collection: collection.name)
    if not holders & shown or any(collection.library or collection.override_library for collection in left):
        return
    record = obj[RECORD]
    record["collections"] = {str(index): collection for index, collection in enumerate(left)}
    if not (holders - inside) & shown:
        record["lodged"] = True
        scene.collection.objects.link(obj)
    for collection in left:
        collection.objects.unlink(obj)


def _rejoin_world(obj: Any, record: Any) -> None:
    if obj.rigid_body is None:  # the user has removed the body, and linking would bring it back
        return
    holders = set(obj.users_collection)
    left = [collection for collection in record["collections"].values() if collection]
    for collection in left:
        if collection not in holders:
            collection.objects.link(obj)
    if left and record.get("lodged"):
        for scene in bpy.data.scenes:
            if scene.collection in holders:
                scene.collection.objects.unlink(obj)
