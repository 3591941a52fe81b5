"""Writes the scene's bodies into the world, and follows their keys."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..broadphase.pairs import demand_rebuild
from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..maths.rotations import aligned, normalised, rotate, turn_between
from ..maths.tree import node_count
from ..model.motion import Floats
from ..model.scene import Body, SceneError
from ..shapes.catalogue import thickened
from ..world.bodies import ANIMATED, ASLEEP, DYNAMIC, SPARE_SLOTS, STATIC
from ..world.world import COUNTERS, MANIFOLDS_USED
from .columns import BITS, DIRECTION, FINITE, FRACTION, NOT_NEGATIVE, Column, Rule, label
from .parts import Parts

COPIED = {
    "friction": NOT_NEGATIVE,
    "restitution": NOT_NEGATIVE,
    "rolling_resistance": NOT_NEGATIVE,
    "gravity_scale": FINITE,
    "sleep_speed": NOT_NEGATIVE,
    "sleep_spin": NOT_NEGATIVE,
    "feels_fields": FRACTION,
}
SCALARS = {
    **COPIED,
    **dict.fromkeys(("mass", "margin"), NOT_NEGATIVE),
    **dict.fromkeys(("linear_damping", "angular_damping", "animated", "frozen", "starts_asleep"), FRACTION),
    "layers": BITS,
}
VECTORS: dict[str, tuple[Rule, int]] = {
    **dict.fromkeys(("position", "velocity", "spin", "scale"), (FINITE, 3)),
    **dict.fromkeys(("lock_position", "lock_rotation"), (FRACTION, 3)),
    "rotation": (DIRECTION, 4),
}
SMALLEST_SCALE = 1e-4  # of a keyed scale that passes through zero
SURELY_INSIDE = 0.3  # half extents from the centre of volume


class Bodies:
    def __init__(self, bodies: list[Body], world: TableOwner, pool: Pool) -> None:
        self._world, self.count, self.label = world, len(bodies), label("Body", bodies)
        self._columns = {
            name: Column([getattr(body, name) for body in bodies], name, rule, self.label, shape)
            for name, rule, shape in (
                *((name, rule, ()) for name, rule in SCALARS.items()),
                *((name, rule, (width,)) for name, (rule, width) in VECTORS.items()),
            )
        }
        self._keyed = [name for name, column in self._columns.items() if len(column.keyed)]
        is_vanished = ~self._at("scale", 0).any(1)
        is_vanished[self._columns["scale"].keyed] = False
        if is_vanished.any():
            raise SceneError(f"{self.label(int(is_vanished.argmax()))}: its scale is zero. Give it a size.")
        self.parts = Parts(bodies, self.label, pool)
        self.recentred: list[int] = []  # bodies whose origin would not do as the centre of mass
        deforming = self.parts.body[np.isin(self.parts.entry, self.parts.shapes.deforming)]
        keyed = [self._columns[name].keyed for name in ("scale", "mass", "margin")]
        self._changing_shape = np.unique(np.concatenate([deforming, *keyed]))
        self._allocate()
        self._rows, self._island_nodes = world["bodies"][:-1], world["island_nodes"][:-1]
        if bodies:
            self._start(bodies)

    def _at(self, name: str, frame: int) -> Floats:
        return self._columns[name].at(frame)

    def _scale(self, frame: int) -> Floats:
        scale = self._at("scale", frame)
        return thickened(np.where(scale.any(1, keepdims=True), scale, SMALLEST_SCALE))

    def _allocate(self) -> None:
        world, parts = self._world, len(self.parts.body)
        world.attach("shapes", self.parts.shapes.memory.root)
        world["body_count"] = self.count
        for name in ("bodies", "motions", "island_nodes", "solver_bodies", "islands", "batches"):
            world.allocate(name, self.count + 1)
        for name in ("slot_bodies", "deltas", "split_deltas"):
            world.allocate(name, self.count + SPARE_SLOTS)
        for name in ("proxies", "leaves", "moved_proxies", "finds"):
            world.allocate(name, parts)
        world.allocate("body_order", self.count)
        world.allocate("nodes", node_count(parts))
        world.allocate("counters", COUNTERS)[MANIFOLDS_USED] = 1
        for name in ("manifolds", "old_manifolds"):
            blank = world.allocate(name, self.count + 16)[:1]
            blank["a"] = blank["b"] = self.count
        world["leaves"]["item"] = np.arange(parts)

    def _start(self, bodies: list[Body]) -> None:
        rows, scale, everyone = self._rows, self._scale(0), np.arange(self.count)
        rows["centre"] = self._centres(bodies, scale)
        rows["scale"], rows["rotation"] = scale, normalised(self._at("rotation", 0))
        rows["position"] = self._at("position", 0) + rotate(rows["rotation"], rows["centre"] * scale)
        rows["can_move"][:, :3], rows["can_turn"][:, :3] = (1 - self._at(name, 0) for name in VECTORS if "lock" in name)
        self._world["origin"] = np.median(rows["position"], axis=0)
        self.parts.lay_out(self._world, scale)
        self._world["proxies"]["body"] = self._world["parts"]["body"]
        self.parts.fit(self._world, everyone, (scale, scale), self._at("mass", 0), self._at("margin", 0))
        self._copy_settings(0)
        modes = self._modes(0)
        self._launch(modes == DYNAMIC)
        self._island_nodes["mode"] = np.where((modes == DYNAMIC) & (self._at("starts_asleep", 0) > 0), ASLEEP, modes)
        self._island_nodes["rest_mode"] = DYNAMIC
        rows["velocity"][self._island_nodes["mode"] == ASLEEP] = rows["spin"][self._island_nodes["mode"] == ASLEEP] = 0

    def _centres(self, bodies: list[Body], scale: Floats) -> Floats:
        of_volume, distance = self.parts.centres_of_volume(scale)
        choices = [body.centre_of_mass for body in bodies]
        points = [(0.0, 0.0, 0.0) if isinstance(choice, str) else choice for choice in choices]
        centres = Column(points, "centre_of_mass", FINITE, self.label, (3,)).values
        has_mass, verdicts = self._at("mass", 0) > 0, {}
        for index, choice in enumerate(choices):
            if not isinstance(choice, str) or choice == "ORIGIN":
                continue
            if choice not in ("AUTO", "VOLUME"):
                raise SceneError(f"{self.label(index)}: its centre_of_mass must be AUTO, ORIGIN, VOLUME or a point.")
            if choice == "AUTO" and has_mass[index] and distance[index] > SURELY_INSIDE:
                shape = id(bodies[index].shape)
                if shape not in verdicts:
                    verdicts[shape] = self.parts.holds_origin(index, of_volume[index])
                if not verdicts[shape]:
                    self.recentred.append(index)
                    centres[index] = of_volume[index]
            elif choice == "VOLUME" and has_mass[index]:
                centres[index] = of_volume[index]
        return centres

    def _copy_settings(self, frame: int) -> None:
        for name in COPIED:
            self._rows[name] = self._at(name, frame)
        mass = self._at("mass", frame)
        self._rows["layers"] = self._at("layers", frame) * ~self.parts.is_ghost
        self._rows["inverse_mass"], self._island_nodes["mass"] = (mass > 0) / np.where(mass > 0, mass, 1.0), mass
        self._world["has_rolling"] |= self._rows["rolling_resistance"].any()
        self._world["has_bounce"] = np.count_nonzero(self._rows["restitution"]) > 1

    def _modes(self, frame: int) -> Floats:
        is_held = (self._at("mass", frame) == 0) | (self._at("frozen", frame) > 0)
        return np.where(self._at("animated", frame) > 0, ANIMATED, np.where(is_held, STATIC, DYNAMIC))

    def _launch(self, chosen: NDArray[np.bool_]) -> None:
        rows = self._rows
        for name, lock in (("velocity", "can_move"), ("spin", "can_turn")):
            rows[name][chosen] = (rows[name][chosen] + self._at(name, 0)[chosen]) * rows[lock][chosen, :3]

    def set_damping(self, frame: int, h: float) -> None:
        self._rows["linear_keep"] = (1 - self._at("linear_damping", frame)) ** h
        self._rows["angular_keep"] = (1 - self._at("angular_damping", frame)) ** h

    def follow(self, frame: int, frame_time: float, pool: Pool) -> bool:
        """Prepares the step that ends at this frame. Returns whether any setting has changed."""
        changed = {name for name in self._keyed if self._columns[name].changes_at(frame)} - {"position", "rotation"}
        if changed:
            self._copy_settings(frame)
        if changed & {"layers", "mass"}:
            demand_rebuild(self._world)
        if len(self._changing_shape):
            self._reshape(frame, frame_time, pool)
        if self._keyed or len(self._changing_shape) or frame == 1:
            self._set_modes(frame)
            self._animate(frame, frame_time)
        return bool(changed)

    def _reshape(self, frame: int, frame_time: float, pool: Pool) -> None:
        start, end = self._scale(frame - 1), self._scale(frame)
        start = np.where((start * end > 0).all(1, keepdims=True) & (frame_time > 0), start, end)
        self._rows["scale"], self._rows["growth"] = start, (end - start) / (frame_time or 1.0)
        if self.parts.shapes.deforming and frame_time:
            self.parts.shapes.deform(frame, frame_time, pool)
        mass, margin = self._at("mass", frame), self._at("margin", frame)
        self.parts.fit(self._world, self._changing_shape, (start, end), mass, margin)

    def _set_modes(self, frame: int) -> None:
        rows, motions, old, new = self._rows, self._world["motions"][:-1], self._modes(frame - 1), self._modes(frame)
        is_stopped = new == STATIC
        rows["velocity"][is_stopped] = rows["spin"][is_stopped] = 0
        motions["moved"][is_stopped] = motions["twisted"][is_stopped] = 0
        is_released = (old != DYNAMIC) & (new == DYNAMIC)
        self._launch(is_released)
        # Velocities run half a step behind the positions.
        lag = self._world["gravity"] * rows["gravity_scale"][is_released, None] * self._world["h"] / 2
        rows["velocity"][is_released] -= lag * rows["can_move"][is_released, :3]
        self._island_nodes["rest_mode"][is_released] = DYNAMIC
        new = np.where(is_stopped & (rows["surface_speed"] > 0), ANIMATED, new)
        is_as_before = rows["is_lost"] | ((new == DYNAMIC) & ~is_released & (rows["surface_speed"] == 0))
        self._island_nodes["mode"] = np.where(is_as_before, self._island_nodes["mode"], new)

    def _animate(self, frame: int, frame_time: float) -> None:
        rows, chosen = self._rows, np.flatnonzero(self._at("animated", frame))
        poses = []
        for at in (frame - 1 if frame_time else frame, frame):
            rotation = aligned(normalised(self._at("rotation", at)[chosen]), rows["rotation"][chosen])
            arm = rotate(rotation, rows["centre"][chosen] * self._scale(at)[chosen])
            poses.append((self._at("position", at)[chosen] + arm, rotation))
        (start, start_rotation), (end, end_rotation) = poses
        rows["position"][chosen], rows["rotation"][chosen] = start, start_rotation
        if frame_time:
            rows["velocity"][chosen] = (end - start) / frame_time
            rows["spin"][chosen] = turn_between(start_rotation, end_rotation) / frame_time

    def origins(self, frame: int) -> Floats:
        rows = self._rows
        if not rows["centre"].any():
            return rows["position"].copy()
        return rows["position"] - rotate(rows["rotation"], rows["centre"] * self._scale(frame))
