"""A simulation that can be held at an instant, read, and posed by hand. It hides the solver's insides from the rest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..broadphase.pairs import demand_rebuild, update_pairs
from ..broadphase.prediction import predict_all
from ..jit.tables import TableOwner
from ..maths.rotations import compose, matrices, normalised, rotate
from ..model.keyed import Keyed, value_at
from ..model.motion import Floats
from ..model.scene import Scene
from ..narrowphase.update import collide
from ..simulation import Simulation, engine_of
from ..world.bodies import DYNAMIC
from ..world.joints import GROUP_ROWS
from .row_table import ROWS_OF_MANIFOLD, RowTable, read_contacts, read_joints

Table = NDArray[Any]  # of `PlainRow`


def anchors(world: TableOwner, joints: Any = slice(None)) -> Floats:
    """Where some joints are, as their bodies b carry them."""
    bodies, b = world["bodies"], world["joints"]["b"][joints]
    return bodies["position"][b] + rotate(bodies["rotation"][b], world["joints"]["arm_b"][joints])


def joint_shares(simulation: Simulation) -> Floats:
    """Each joint's greatest load on any one axis, as breaking last judged it, over its strength."""
    world = engine_of(simulation).world
    joints, groups, greatest = world["joints"], world["groups"][1:], np.zeros(len(world["joints"]))
    np.maximum.at(greatest, groups["joint"], np.abs(groups["rows"]["load"]).max(1))
    breaking = joints["strength"] * max(world["break_interval"], world["h"], 1e-100)
    return greatest / np.maximum(breaking, 1e-100) * (joints["is_enabled"] & ~joints["is_broken"])


def jacobians(table: Table) -> Floats:
    return np.hstack([table["direction"], table["torque_a"], -table["direction"], table["torque_b"]])


def units(table: Table) -> Floats:
    """What each row's errors are measured against: the smaller body's size, or a radian."""
    return np.where(table["is_angular"], 1.0, table["size"])


def speeds(table: Table, velocity: Floats) -> Floats:
    """J v."""
    return (jacobians(table) * np.hstack([velocity[table["a"]], velocity[table["b"]]])).sum(1)


class Inspector:
    def __init__(self, scene: Scene, threads: int = 1) -> None:
        self.simulation = Simulation(scene, threads=threads)
        self._engine = engine_of(self.simulation)
        self.world, self.pool, self._stepper = self._engine.world, self._engine.pool, self._engine.stepper
        self.bodies, self.parts = self.world["bodies"][:-1], self._engine.bodies.parts
        self.lag = 0.0  # seconds by which the velocities are behind the positions

    @classmethod
    def held_at(cls, scene: Scene, frame: int = 0) -> Inspector:
        """About to take the first step after a frame, with every body awake."""
        if not isinstance(frame, int | np.integer) or frame < 0:
            raise ValueError(f"frame must be a whole number, 0 or more, not {frame!r}")
        if _is_paused(scene, frame + 1):
            times = [value_at(scene.frame_time, index) for index in range(frame + 1)]
            scene = replace(scene, frame_time=Keyed(np.array([*times, Scene().frame_time])))
        inspector = cls(scene, threads=0 if frame else 1)
        with inspector.simulation:
            for _ in range(frame):
                inspector.simulation.step()
        inspector.lag, island_nodes = float(inspector.world["h"]) / 2, inspector.world["island_nodes"]
        island_nodes["mode"], island_nodes["rest_mode"] = np.minimum(island_nodes["mode"], DYNAMIC), DYNAMIC
        next(inspector._engine.steps_of_next_frame(), None)
        return inspector

    @property
    def h(self) -> float:
        return float(self.world["h"])

    @property
    def is_movable(self) -> NDArray[np.bool_]:
        return self.world["island_nodes"]["mode"][:-1] == DYNAMIC

    @property
    def velocity(self) -> Floats:
        return np.hstack([self.bodies["velocity"], self.bodies["spin"]])

    @property
    def free_velocity(self) -> Floats:
        """Within a step: after its forces and bounces."""
        free = np.hstack([self.bodies["free_velocity"], self.bodies["free_spin"]])
        return np.where(self.is_movable[:, None], free, self.velocity)

    @property
    def strengths(self) -> Floats:
        return self.world["joints"]["strength"]

    def origins(self) -> Floats:
        return self._engine.bodies.origins(int(self.world["frame"]) - 1)

    def inertias(self) -> Floats:
        axes = matrices(self.bodies["rotation"]) @ self.bodies["inertia_axes"].transpose(0, 2, 1)
        return axes * self.bodies["inertia"][:, None] @ axes.transpose(0, 2, 1)

    def mass_roots(self) -> Floats:
        """S (body, 6, 6), with S Sᵀ = M⁻¹. It is zero along whatever is locked or cannot move."""
        is_movable = self.is_movable[:, None]
        can_move, can_turn = (self.bodies[name][:, :3] * is_movable for name in ("can_move", "can_turn"))
        inertia = self.inertias() * can_turn[:, None] * can_turn[:, :, None] + np.eye(3) * (1 - can_turn[:, None])
        roots = np.zeros((len(self.bodies), 6, 6))
        roots[:, :3, :3] = np.eye(3) * (can_move * np.sqrt(self.bodies["inverse_mass"])[:, None])[:, None]
        roots[:, 3:, 3:] = np.linalg.inv(np.linalg.cholesky(inertia)).transpose(0, 2, 1) * can_turn[:, None]
        return roots

    def applied_acceleration(self) -> Floats:
        """By gravity, fields and damping."""
        if not len(self.bodies):
            return np.zeros((0, 6))
        bodies, before = self.bodies, self.velocity
        self._stepper.begin()
        result = (self.velocity - before) / self.world["force_dt"]
        bodies["velocity"] = before[:, :3]
        keep = np.repeat(np.column_stack([bodies["linear_keep"], bodies["angular_keep"]]), 3, axis=1)
        result += before * (keep - 1) / self.h
        result[:, :3] += bodies["gravity_scale"][:, None] * self.world["gravity"]
        return result * np.hstack([bodies["can_move"][:, :3], bodies["can_turn"][:, :3]]) * self.is_movable[:, None]

    def move(self, change: Floats) -> None:
        """By a shift and a rotation vector for each body."""
        angle = np.linalg.norm(change[:, 3:], axis=1, keepdims=True)
        turn = np.hstack([np.cos(angle / 2), change[:, 3:] * np.sinc(angle / (2 * np.pi)) / 2])
        rotation = self.bodies["rotation"]
        self.bodies["position"] += change[:, :3]
        self.bodies["rotation"] = np.where(angle > 0, normalised(compose(turn, rotation)), rotation)

    @contextmanager
    def moved(self, change: Floats) -> Iterator[None]:
        poses = self.bodies["position"].copy(), self.bodies["rotation"].copy()
        self.move(change)
        yield
        self.bodies["position"], self.bodies["rotation"] = poses

    def look(self, reach: float = 0.0) -> Table:
        """The rows of the joints, and of the contacts that are near or within `reach`, as the bodies now stand."""
        world, pool, h = self.world, self.pool, self.h
        if len(self.bodies):
            world["h"], world["gravity_margin"], padding = 0.0, reach, world["parts"]["padding"].copy()
            pool.run(predict_all, world, len(self.bodies))
            world["parts"]["padding"] += reach / 2
            demand_rebuild(world)
            update_pairs(world, pool)
            world["parts"]["padding"] = padding
            world["pairs"]["slack"], world["pairs"]["is_new"] = -1, True
            collide(world, pool)
            world["h"] = h
        return self._read(only_active=False)

    def _read(self, *, only_active: bool) -> Table:
        world, row_table = self.world, TableOwner(RowTable)
        row_table.attach("world", world.root)
        manifolds = int(world["pairs"]["manifold_count"][: world["pair_count"]].sum())
        rows = row_table.allocate("rows", GROUP_ROWS * len(world["groups"]) + ROWS_OF_MANIFOLD * manifolds)
        row_table["only_active"] = only_active
        self.pool.run(read_joints, row_table, len(world["joints"]))
        self.pool.run(read_contacts, row_table, world["pair_count"])
        return rows[: row_table["count"]]

    def steps(self, count: int) -> Iterator[int]:
        """Sets up each of the next frame's steps, of which there are this many."""
        self.world["may_rest"] = False
        return self._engine.steps_of_next_frame(count)

    def begin_step(self, *, bounces: bool = True) -> Table:
        """The step's rows, for the bodies' true inertia: the solver would add some to the links of a taut chain."""
        if len(self.bodies):
            self.world["joints"]["force"] = self.bodies["tension"] = 0
            self.world["has_bounce"] &= bounces
            self._stepper.begin()
            self._stepper.build_rows()
        return self._read(only_active=True)

    def solve_step(self) -> Floats:
        """The impulses that the fast kernels find."""
        self._stepper.solver.solve(self.pool)
        return self._read(only_active=True)["impulse"].copy()

    def finish_step(self, table: Table, impulse: Floats, velocity: Floats) -> None:
        """Takes a solution from elsewhere, breaks the joints that it overloads, and moves the bodies."""
        world, rows = self.world, self.world["groups"]["rows"]
        self.bodies["free_velocity"], self.bodies["free_spin"] = velocity[:, :3], velocity[:, 3:]
        world["deltas"][...] = world["split_deltas"][...] = 0
        is_read = np.isin(world["groups"]["joint"], table["joint"])
        is_read = is_read[:, None] & (np.arange(GROUP_ROWS) < world["groups"]["count"][:, None])
        rows["impulse"][is_read], rows["next_error_rate"] = impulse[table["joint"] >= 0], 0.0
        self._stepper.finish()

    def end_frame(self) -> None:
        self._engine.report.review(self.world, self.pool)


def _is_paused(scene: Scene, frame: int) -> bool:
    """A value that is no time at all is left for the simulation to reject."""
    try:
        return bool(value_at(scene.frame_time, frame) == 0)
    except (TypeError, ValueError, IndexError):
        return False
