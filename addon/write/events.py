"""A bake's impacts and breaks as the points of one object. `docs/settings.md` lists its attributes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ..common.shot import Shot
from ..common.transforms import Array

if TYPE_CHECKING:
    from ...core import Breaks, Impacts

NAME = "Cairn Events"
RECORD = "cairn_events"
VERSION = 1
TYPES = {"b": ("BOOLEAN", bool), "i": ("INT", np.int32), "f": ("FLOAT", np.float32)}


def write_events(scene: Any, shot: Shot, impacts: Impacts, breaks: Breaks, *, least_speed: float) -> None:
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
    obj = _holder(scene) or _new_holder(scene)
    obj[RECORD] = {"version": VERSION, "bodies": [body.name for body in shot.scene.bodies]}
    order = np.argsort(frame, kind="stable")
    obj.data.vertices.add(len(order))
    for name, values in attributes.items():
        _store(obj.data, name, values[order])
    obj.data.update()


def clear_events(scene: Any) -> None:
    """An object that the user has built on stays, without points, for the next bake."""
    if not (obj := _holder(scene)):
        return
    mesh = obj.data
    if obj.modifiers or obj.material_slots or obj.children or mesh.users > 1 or obj.users > len(obj.users_collection):
        mesh.clear_geometry()
    else:
        bpy.data.batch_remove([obj, mesh])


def _holder(scene: Any) -> Any:
    found = (obj for obj in scene.objects if RECORD in obj and obj.type == "MESH" and not obj.library)
    return next((obj for obj in found if not obj.data.is_editmode), None)


def _new_holder(scene: Any) -> Any:
    obj = bpy.data.objects.new(NAME, bpy.data.meshes.new(NAME))
    scene.collection.objects.link(obj)
    return obj


def _store(mesh: Any, name: str, values: Array) -> None:
    kind, dtype = TYPES[values.dtype.kind]
    is_vector = values.ndim == 2
    attribute = mesh.attributes.get(name) or mesh.attributes.new(name, "FLOAT_VECTOR" if is_vector else kind, "POINT")
    attribute.data.foreach_set("vector" if is_vector else "value", values.astype(dtype).ravel())
