"""A bake's impacts and breaks as the points of one object. `docs/settings.md` lists its attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..common.changes import Changes
from ..common.record import is_marked
from ..common.shot import Shot
from ..common.transforms import Array
from .ownership import is_version_1, owned_objects

if TYPE_CHECKING:
    from ...core import Breaks, Impacts

NAME = "Cairn Events"
RECORD = "cairn_events"
VERSION = 1
TYPES = {"b": ("BOOLEAN", bool), "i": ("INT", np.int32), "f": ("FLOAT", np.float32)}


def write_events(obj: Any, shot: Shot, impacts: Impacts, breaks: Breaks, least_speed: float) -> None:
    hard = impacts.speed >= least_speed
    joints = [shot.scene.joints[joint] for joint in breaks.joint]
    bodies = np.concatenate([impacts.bodies[hard], np.array([(j.a, j.b) for j in joints], int).reshape(-1, 2)])
    frame = np.concatenate([impacts.frame[hard], breaks.frame]).astype(int) + shot.first_frame

    def padded(values: Array) -> Array:
        return np.concatenate([values[hard], np.zeros((len(joints), *values.shape[1:]))])

    attributes = {
        "position": np.concatenate([impacts.point[hard], breaks.point]),
        "frame": frame,
        "is_break": np.arange(len(frame)) >= hard.sum(),
        "impulse": padded(impacts.impulse),
        "speed": padded(impacts.speed),
        "direction": padded(impacts.normal),
        "body_a": bodies[:, 0],
        "body_b": bodies[:, 1],
    }
    obj.data.clear_geometry()
    obj[RECORD] = {"version": VERSION, "bodies": [body.name for body in shot.scene.bodies]}
    order = np.argsort(frame, kind="stable")
    obj.data.vertices.add(len(order))
    for name, values in attributes.items():
        _store(obj.data, name, values[order])
    obj.data.update()


def clear_events(changes: Changes, obj: Any) -> None:
    """An object that the user has built on stays, without points, for the next bake."""
    mesh = obj.data
    if obj.modifiers or obj.material_slots or obj.children or obj.users > len(obj.users_collection):
        changes.on_commit(mesh.clear_geometry)
    else:
        changes.on_commit(bpy.data.batch_remove, [obj, mesh])


def find_holder(changes: Changes, scene: Any) -> Any:
    """The bake's own events object, or else one that an earlier bake has left without points."""
    found = [obj for obj in scene.objects if RECORD in obj and obj.type == "MESH" and obj.is_editable]
    found = [obj for obj in found if not obj.data.is_editmode]
    owned = set(found if is_version_1(scene) else owned_objects(scene)) if found else set()
    left = [obj for obj in found if not len(obj.data.vertices) and not is_marked(obj)]
    holder = next(iter([obj for obj in found if obj in owned] + left), None)
    if holder and holder.data.users > 1:  # the user's linked duplicate keeps the points that it has
        changes.assign(holder, "data", holder.data.copy())
    return holder


def new_holder(scene: Any) -> Any:
    obj = bpy.data.objects.new(NAME, bpy.data.meshes.new(NAME))
    scene.collection.objects.link(obj)
    return obj


def _store(mesh: Any, name: str, values: Array) -> None:
    kind, dtype = TYPES[values.dtype.kind]
    is_vector = values.ndim == 2
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, "FLOAT_VECTOR" if is_vector else kind, "POINT")
    attribute.data.foreach_set("vector" if is_vector else "value", values.astype(dtype).ravel())
