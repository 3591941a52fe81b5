"""Builds the world from a scene, and takes it from one frame to the next."""

from __future__ import annotations

from collections.abc import Iterator
from math import ceil, sqrt

import numpy as np

from .build.bodies import Bodies
from .build.columns import FINITE, NOT_NEGATIVE, Column
from .build.fields import FieldTables
from .build.joints import Joints
from .collide.broad import demand_rebuild
from .collide.foresight import foresee_all
from .dynamics.field_forces import Weather
from .jit.memory import Memory
from .jit.pool import Pool
from .limits import MOST_BODIES, MOST_JOINTS, MOST_STEPS, Congestion, refuse_above
from .report import Report
from .scene import Scene, SceneError
from .state import DYNAMIC, FASTEST, RESTING, World
from .step import BODY_BLOCK, Stepper

EFFORTS = {"DRAFT": 1, "FINAL": 2, "FINE": 4}
STEP_RATE = 120  # steps a second for each unit of effort
FALL = 0.08  # g h², in sizes of the small bodies, at an effort of 1
STEP_ANGLE = 0.8  # radians that a body may turn in a step, at an effort of 1
FEW_BODIES = 400  # in a larger scene, one fast spinner does not shorten everyone's step
MOST_REFINEMENT = 8  # of the step, for small bodies and for fast spins
MOST_BREAK_STEPS = 100


class Timeline:
    def __init__(self, scene: Scene, pool: Pool) -> None:
        if scene.quality not in EFFORTS:
            raise SceneError(f"The scene's quality must be one of {', '.join(EFFORTS)}.")
        for name, least in (("frames", 0), ("break_intervals", 1)):
            if not isinstance(getattr(scene, name), int | np.integer) or getattr(scene, name) < least:
                raise SceneError(f"The scene's {name} must be a whole number, {least} or more.")
        refuse_above(len(scene.bodies), MOST_BODIES, "bodies", "Split the shot.")
        refuse_above(len(scene.joints), MOST_JOINTS, "joints", "Split the shot.")
        self._frame_time = Column([scene.frame_time], "frame_time", NOT_NEGATIVE, lambda _: "The scene")
        self._gravity = Column([scene.gravity], "gravity", FINITE, lambda _: "The scene", (3,))
        self.pool, self._break_intervals = pool, scene.break_intervals
        self.world = world = Memory(World)
        world.attach("job", pool.job.root)
        world["effort"], world["may_rest"] = EFFORTS[scene.quality], not scene.fields
        self.bodies = Bodies(scene.bodies, world, pool)
        self._joints = Joints(scene.joints, world)
        self._fields = FieldTables(scene) if scene.fields else None
        weather = None
        if self._fields:
            weather = Memory(Weather)
            weather.attach("world", world.root)
            weather.attach("fields", self._fields.memory.root)
        self.stepper = Stepper(world, pool, weather, len(scene.fields))
        self.report = Report([body.name for body in scene.bodies], self.bodies.recentred)
        demand_rebuild(world)

    def advance(self) -> None:
        first = self.world["step"]
        try:
            for _ in self.steps_of_next_frame():
                self.stepper.step()
            if self.world["step"] > first:
                self.world["elapsed"] += self.world["h"]
                self.stepper.mend()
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
        modes, has_mass = world["members"]["mode"], world["members"]["mass"] > 0
        if has_changed or not frame_time:
            world["pairs"]["slack"] = -1
            modes[modes == RESTING] = DYNAMIC
            world["bodies"]["still_seconds"] = 0
            world["members"]["drowsy_mode"] = DYNAMIC
        if not frame_time or not self.bodies.count:
            return

        steps = count or self._step_count(frame_time, world["bodies"]["size"][has_mass])
        last_h, h = float(world["h"]), frame_time / steps
        if h != last_h or has_changed:
            self.bodies.set_damping(frame, h)
        world["h"], world["break_interval"] = h, frame_time / self._break_intervals
        world["sag"], world["elapsed"] = 2 * float(np.linalg.norm(world["gravity"])) * h * h, 0.0
        world["tallies"][FASTEST] = 0
        self.pool.run(foresee_all, world, self.bodies.count, BODY_BLOCK)
        if world["step"] and not self._fields and not world["traces"]["is_moving"].any():
            return
        self.stepper.thinnest = float(world["bodies"]["thickness"][has_mass].min(initial=np.inf))
        for step in range(steps):
            if step < 2:
                kick, last_h = (last_h + h) / 2, h
            world["kick"], world["warm_scale"] = kick, kick / (world["kick"] or kick)
            world["elapsed"], world["ends_frame"] = step * h, step == steps - 1
            yield step

    def _step_count(self, frame_time: float, sizes: np.ndarray) -> int:
        effort, gravity = int(self.world["effort"]), float(np.linalg.norm(self.world["gravity"]))
        rate = float(STEP_RATE * effort)
        if len(sizes):
            small = np.partition(sizes, len(sizes) // 20)[len(sizes) // 20]
            rate = min(max(rate, effort * sqrt(gravity / (FALL * small))), MOST_REFINEMENT * rate)
        refuse_above(int(frame_time * rate), MOST_STEPS, "steps in a frame", "Shorten the frame or lower its speed.")
        steps, joints = max(ceil(frame_time * rate - 0.05), effort), self.world["joints"]
        if len(sizes) < FEW_BODIES:
            bodies = self.world["bodies"]
            spin = np.sqrt(np.square(bodies["spin"][bodies["turn_radius"] > 0]).sum(1).max(initial=0.0))
            # Whole multiples, so that the step does not change from frame to frame.
            wanted = ceil(spin * frame_time * effort / (STEP_ANGLE * steps))
            steps *= max(min(wanted, MOST_REFINEMENT, FEW_BODIES // max(len(sizes), 1)), 1)
        # An impact cannot be judged over less than a step.
        if (np.isfinite(joints["strength"]) & ~joints["is_broken"]).any():
            steps = max(steps, min(self._break_intervals, MOST_BREAK_STEPS))
        return steps
