"""Force field objects as `core` fields."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...core.model.field import Falloff, Field
from ..common.curves import animated_paths
from ..common.messages import WarningLog
from ..common.transforms import MATRIX_NOISE, SMALLEST_SCALE, Array, inverse, multiply, rotate
from .dependencies import leaders, may_deform
from .field_units import KINDS, coefficients, field_settings
from .meshes import triangles_of, vertices_of
from .participants import Participants, has_field
from .poses import ObjectPoses
from .sampler import FrameSampler
from .textures import sample_texture
from .tracks import Track, Values, keyed_if_changing, per_frame

SURFACE_LEAD_TIME = 1.0  # Blender looks for the surface from where the body will be in a second
IDENTITY, HALF_TURN = np.eye(4)[:2]  # the latter about X
LEFT_OUT = {
    "FLUID_FLOW": "a Fluid Flow field is not supported, and gives no force. Use Wind and Turbulence instead.",
    "BOID": "a Boid field does not act on rigid bodies.",
    "GUIDE": "a Curve Guide field does not guide rigid bodies. Animate the body along the curve instead.",
    "CHARGE": "rigid bodies have no charge, so only this field's Flow acts on them. Use a Force field instead.",
    "LENNARDJ": "a Lennard-Jones field acts on rigid bodies by its Flow alone. Use a Force field instead.",
}


class FieldReader:
    """Reads the first frame when it is made; `finish` is for after the walk."""

    def __init__(
        self,
        scene: Any,
        participants: Participants,
        sampler: FrameSampler,
        poses: ObjectPoses,
        log: WarningLog,
        instances: Sequence[Array] = (),
    ) -> None:
        """`instances` holds world points that span the instances which are bodies."""
        self._participants, self._poses, self._log, self._instances = participants, poses, log, instances
        self._frames, self._fps = sampler.frames, scene.render.fps
        self._tracks: dict[Any, Track] = {}
        self._meshes: dict[Any, Values] = {}
        self._grids: dict[Any, Values] = {}
        for obj in participants.effectors:
            if any(_is_source(system.settings) for system in obj.particle_systems):
                log.warn(obj, "force fields on particles are not supported, and give no force.")
            if not has_field(obj):
                continue
            self._tracks[obj] = sampler.track(obj, ("field.",), partial(field_settings, obj.field))
            paths = animated_paths(obj)
            if obj.type == "MESH" and (obj.field.shape in ("POINTS", "SURFACE") or "field.shape" in paths):
                self._meshes[obj] = self._read_mesh(obj, sampler.depsgraph)
            if obj.field.texture and (obj.field.type == "TEXTURE" or "field.type" in paths):
                self._grids[obj] = self._read_grid(obj)
            if obj.field.use_absorption and any(_absorbs(other) for other in participants.enabled):
                log.warn(obj, "Absorption is not supported, so this field reaches through colliders.")

    def _start_matrix(self, obj: Any) -> Array:
        return np.asarray(self._poses.world.start[self._poses.world.index[obj]], np.float64)

    def _read_mesh(self, obj: Any, depsgraph: Any) -> Values:
        mesh = obj.evaluated_get(depsgraph).data
        vertices = vertices_of(mesh, obj.name)
        normals = np.empty_like(vertices)
        mesh.vertex_normals.foreach_get("vector", normals.ravel())
        matrix = self._start_matrix(obj)
        stretch = rotate(inverse(_aimed(matrix[None], self._poses.at_start(obj).rotation)), matrix[:3, :3].T)
        return {"vertices": vertices @ stretch, "normals": normals @ stretch, "triangles": triangles_of(mesh)}

    def _read_grid(self, obj: Any) -> Values:
        world = self._poses.world
        corners = [_world_corners(body, world.start[world.index[body]]) for body in self._participants.bodies]
        matrix = self._start_matrix(obj)
        (rotation,) = _aimed(matrix[None], self._poses.at_start(obj).rotation)
        grid, spacing = sample_texture(obj, matrix, rotation, np.concatenate([*corners, *self._instances]))
        self._log.warn(
            obj,
            f"the texture is sampled at the first frame, every {spacing:.2g} m around the rigid bodies, and mirrored "
            "further out. Finer detail is lost.",
        )
        return {"grid": grid, "world_pattern": not obj.field.use_object_coords}

    def finish(self, weights: Values, simulated: dict[Any, int]) -> list[Field]:
        """A field whose type or shape is keyed becomes several, each weighted to its own frames."""
        fields = []
        for obj, track in self._tracks.items():
            rows = {name: per_frame(value, len(self._frames)) for name, value in track.result().items()}
            for choices in dict.fromkeys(rows["choices"].tolist()):
                kind = choices.split()[0]
                if kind in LEFT_OUT:
                    self._log.warn(obj, LEFT_OUT[kind])
                if kind not in KINDS:
                    continue
                weight = per_frame(weights[kind], len(self._frames)) * rows["is_on"] * (rows["choices"] == choices)
                if (weight > 0).any() and (settings := self._settings(obj, choices, rows)):
                    pose = self._pose(obj, simulated)
                    fields.append(Field(name=obj.name, weight=keyed_if_changing(weight), **pose, **settings))
        return fields

    def _settings(self, obj: Any, choices: str, rows: dict[str, Array]) -> Values | None:
        kind, shape, falloff_shape, side, inverse_square, global_noise = choices.split()
        numbers = coefficients(kind, shape, rows, self._frames, self._fps)
        source = self._source(obj, kind, shape)
        if source is None or (kind == "TEXTURE" and obj not in self._grids):
            return None
        falloff, radial_falloff = (
            Falloff(**{name: keyed_if_changing(rows[prefix + name]) for name in ("power", "start", "end")})
            for prefix in ("", "radial_")
        )
        return {
            "kind": KINDS[kind],
            "falloff_shape": falloff_shape,
            "falloff": falloff,
            "radial_falloff": radial_falloff,
            "side": side,
            "inverse_square": inverse_square == "True",
            "world_pattern": global_noise == "True",
            **(self._grids[obj] if kind == "TEXTURE" else {}),
            **{name: keyed_if_changing(values) for name, values in numbers.items()},
            **source,
        }

    def _source(self, obj: Any, kind: str, shape: str) -> Values | None:
        """The place that the force comes from, or None if there is none."""
        if shape not in ("POINTS", "SURFACE"):
            return {"shape": "LINE" if (kind, shape) == ("VORTEX", "PLANE") else shape}
        mesh = self._meshes.get(obj)
        if mesh is None or not len(mesh["vertices" if shape == "POINTS" else "triangles"]):
            self._log.warn(obj, "a Surface or Every Point field needs a mesh, so this one gives no force.")
            return None
        is_shaped = any(modifier.type != "SURFACE" for modifier in obj.modifiers) or obj.data.shape_keys
        if (is_shaped and may_deform(obj)) or len(self._poses.over_time(obj).scale) > 1:
            self._log.warn(obj, "the field keeps the shape and size that its mesh has at the first frame.")
        if shape == "SURFACE":
            return {"shape": shape, "lead_time": SURFACE_LEAD_TIME, **mesh, "normals": None}
        used = slice(1 if kind == "HARMONIC" else None)  # Blender ties every body to the first vertex
        return {"shape": shape, "vertices": mesh["vertices"][used], "normals": mesh["normals"][used]}

    def _pose(self, obj: Any, simulated: dict[Any, int]) -> Values:
        position, rotation, _, _ = self._poses.over_time(obj)
        rotation, carrier = _aimed(self._poses.world.of(obj), rotation), obj
        while carrier and carrier not in simulated:
            carrier = carrier.parent
        if carrier:
            origin, turn, _, _ = self._poses.over_time(carrier)
            position, rotation = rotate(inverse(turn), position - origin), multiply(inverse(turn), rotation)
        elif not leaders(obj).isdisjoint(simulated):
            self._log.warn(obj, "the field cannot follow a simulated body by constraint or driver. Parent it to it.")
        return {
            "body": simulated.get(carrier),
            "position": keyed_if_changing(position),
            "rotation": keyed_if_changing(rotation),
        }


def _aimed(matrices: Array, rotation: Array) -> Array:
    """A field acts along its matrix's Z axis, which in a mirror or under shear is not that of the matrix's rotation."""
    drawn = rotate(inverse(rotation), matrices[:, :3, 2].astype(np.float64))
    x, y, z = (drawn / np.maximum(np.linalg.norm(drawn, axis=1, keepdims=True), SMALLEST_SCALE)).T
    is_mirrored = z < -MATRIX_NOISE
    lean = np.where(is_mirrored, -1.0, 1.0) * (np.hypot(x, y) > 10 * MATRIX_NOISE)
    tilt = np.column_stack([1 + np.abs(z), -y * lean, x * lean, np.zeros_like(z)])
    tilt /= np.linalg.norm(tilt, axis=1, keepdims=True)
    return multiply(multiply(rotation, tilt), np.where(is_mirrored[:, None], HALF_TURN, IDENTITY))


def _is_source(particles: Any) -> bool:
    return any(field and field.type != "NONE" for field in (particles.force_field_1, particles.force_field_2))


def _absorbs(obj: Any) -> bool:
    return bool(obj.collision and obj.collision.use and obj.collision.absorption)


def _world_corners(obj: Any, matrix: Array) -> Array:
    return np.asarray(np.array(obj.bound_box) @ matrix[:3, :3].T + matrix[:3, 3])
