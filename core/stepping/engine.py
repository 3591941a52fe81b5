"""Builds the world from a scene, and takes it from one frame to the next."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np

from ..broadphase.pairs import demand_rebuild
from ..broadphase.prediction import predict_all
from ..dynamics.field_forces import FieldContext
from ..editing.bodies import Bodies
from ..editing.columns import FINITE, NOT_NEGATIVE, Column
from ..editing.fields import FieldTables
from ..editing.joints import Joints
from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..model.limits import MOST_BODIES, MOST_JOINTS, MOST_STEPS, Congestion, refuse_above
from ..model.scene import Scene, SceneError
from ..world.bodies import DYNAMIC, RESTING
from ..world.world import FASTEST, World
from .report import Report
from .step import BODY_BLOCK, Stepper

QUALITY_SCALES = {"DRAFT": 1, "FINAL": 2, "FINE": 4}
STEP_RATE = 120  # steps a second for each unit of effort
FALL = 0.08  # g h², in sizes of the small bodies, at an effort of 1
STEP_ANGLE = 0.8  # radians that a body may turn in a step, at an effort of 1
FEW_BODIES = 400  # in a larger scene, one fast spinner does not shorten everyone's step
MOST_REFINEMENT = 8  # of the step, for small bodies and for fast spins
MOST_BREAK_STEPS = 100


class Engine:
    def __init__(self, scene: Scene, pool: Pool) -> None:
        if scene.quality not in QUALITY_SCALES:
            raise SceneError(f"The scene's quality must be one of {', '.join(QUALITY_SCALES)}.")
        for name, least in (("frames", 0), ("break_intervals", 1)):
            if not isinstance(getattr(scene, name), int | np.integer) or getattr(scene, name) < least:
                raise SceneError(f"The scene's {name} must be a whole number, {least} or more.")
        refuse_above(len(scene.bodies), MOST_BODIES, "bodies", "Split the shot.")
        refuse_above(len(scene.joints), MOST_JOINTS, "joints", "Split the shot.")
        self._frame_time = Column([scene.frame_time], "frame_time", NOT_NEGATIVE, lambda _: "The scene")
        self._gravity = Column([scene.gravity], "gravity", FINITE, lambda _: "The scene", (3,))
        self.pool, self._break_intervals = pool, scene.break_intervals
        self.world = world = TableOwner(World)
        world.attach("job", pool.job.root)
        world["quality_scale"], world["may_rest"] = QUALITY_SCALES[scene.quality], not scene.fields
        self.bodies = Bodies(scene.bodies, world, pool)
        self._joints = Joints(scene.joints, world)
        self._fields = FieldTables(scene) if scene.fields else None
        field_context = None
        if self._fields:
            field_context = TableOwner(FieldContext)
            field_context.attach("world", world.root)
            field_context.attach("fields", self._fields.memory.root)
        self.stepper = Stepper(world, pool, field_context, len(scene.fields))
        self.report = Report([body.name for body in scene.bodies], self.bodies.recentred)
        demand_rebuild(world)

    def advance(self) -> None:
        first = self.world["step"]
        try:
            for _ in self.steps_of_next_frame():
                self.stepper.step()
            if self.world["step"] > first:
                self.world["elapsed"] += self.world["h"]
                self.stepper.project()
        except Congestion as congestion:
            name = self.bodies.label(congestion.args[0])
            raise SceneError(
                f"{name} is among hundreds of bodies that lie inside each other. Move them apart."
            ) from None
        self.report.review(self.world, self.pool)

    def steps_of_next_frame(self, count: int = 0) -> Iterator[int]:
        """Sets the world up for each step in turn. There are none if the frame is paused or nothing can move.

        A `count` replaces the number that the quality gives.
        """
        world = self.world
        world["frame"] += 1
        frame = int(world["frame"])
        frame_time, world["gravity"] = float(self._frame_time.at(frame)[0]), self._gravity.at(frame)[0]
        has_changed = self.bodies.follow(frame, frame_time, self.pool)
        has_changed |= self._joints.follow(frame) | self._gravity.changes_at(frame)
        if self._fields:
            self._fields.set_frame(frame)
        modes, has_mass = world["island_nodes"]["mode"], world["island_nodes"]["mass"] > 0
        if has_changed or not frame_time:
            world["pairs"]["slack"] = -1
            modes[modes == RESTING] = DYNAMIC
            world["bodies"]["still_seconds"] = 0
            world["island_nodes"]["rest_mode"] = DYNAMIC
        if not frame_time or not self.bodies.count:
            return

        steps = count or self._step_count(frame_time, world["bodies"]["size"][has_mass])
        last_h, h = float(world["h"]), frame_time / steps
        if h != last_h or has_changed:
            self.bodies.set_damping(frame, h)
        world["h"], world["break_interval"] = h, frame_time / self._break_intervals
        world["gravity_margin"], world["elapsed"] = 2 * float(np.linalg.norm(world["gravity"])) * h * h, 0.0
        world["counters"][FASTEST] = 0
        self.pool.run(predict_all, world, self.bodies.count, BODY_BLOCK)
        if world["step"] and not self._fields and not world["motions"]["is_moving"].any():
            return
        self.stepper.thinnest = float(world["bodies"]["thickness"][has_mass].min(initial=np.inf))
        for step in range(steps):
            if step < 2:
                force_dt, last_h = (last_h + h) / 2, h
            world["force_dt"], world["warm_scale"] = force_dt, force_dt / (world["force_dt"] or force_dt)
            world["elapsed"], world["ends_frame"] = step * h, step == steps - 1
            yield step

    def _step_count(self, frame_time: float, sizes: np.ndarray) -> int:
        quality_scale, gravity = int(self.world["quality_scale"]), float(np.linalg.norm(self.world["gravity"]))
        rate = float(STEP_RATE * quality_scale)
        if len(sizes):
            small = np.partition(sizes, len(sizes) // 20)[len(sizes) // 20]
            rate = min(max(rate, quality_scale * sqrt(gravity / (FALL * small))), MOST_REFINEMENT * rate)
        refuse_above(int(frame_time * rate), MOST_STEPS, "steps in a frame", "Shorten the frame or lower its speed.")
        steps, joints = max(ceil(frame_time * rate - 0.05), quality_scale), self.world["joints"]
        if len(sizes) < FEW_BODIES:
            bodies = self.world["bodies"]
            spin = np.sqrt(np.square(bodies["spin"][bodies["turn_radius"] > 0]).sum(1).max(initial=0.0))
            # Whole multiples, so that the step does not change from frame to frame.
            wanted = ceil(spin * frame_time * quality_scale / (STEP_ANGLE * steps))
            steps *= max(min(wanted, MOST_REFINEMENT, FEW_BODIES // max(len(sizes), 1)), 1)
        # An impact cannot be judged over less than a step.
        if (np.isfinite(joints["strength"]) & ~joints["is_broken"]).any():
            steps = max(steps, min(self._break_intervals, MOST_BREAK_STEPS))
        return steps
