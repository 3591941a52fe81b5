"""One step: its stages in order, and no maths."""

from __future__ import annotations

from collections.abc import Callable

from ..broadphase.pairs import update_pairs
from ..broadphase.prediction import SPEED_TICKS
from ..constraints.joints import build_joint_rows, judge_joints, note_projection, predict_breaks
from ..dynamics.field_forces import apply_fields, carry_fields
from ..dynamics.forces import apply_forces
from ..dynamics.move import CCD_DEVIATION, find_ccd_misses, move_bodies, project_bodies
from ..islands.batches import find_islands
from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..narrowphase.update import collide
from ..solver.dispatch import Solver
from ..solver.restitution import bounce_all
from ..solver.violations import find_violations
from ..world.tolerances import SPLIT_SHARE
from ..world.world import CCD_MISSES, FASTEST

BODY_BLOCK, JOINT_BLOCK = 128, 64
CCD_PASSES = 2


class Stepper:
    def __init__(self, world: TableOwner, pool: Pool, field_context: TableOwner | None, field_count: int) -> None:
        self._world, self._pool, self._field_context, self._field_count = world, pool, field_context, field_count
        world["split_share"] = SPLIT_SHARE
        self.solver = Solver(world, pool.threads)
        self.thinnest = 0.0  # the least thickness of any body that can move
        self.observers: list[Callable[[], None]] = []  # called when a step is solved, before anything moves
        self._bodies, self._joints = int(world["body_count"]), len(world["joints"])

    def step(self) -> None:
        self.begin()
        self.build_rows()
        self.solve()
        self.finish()

    def begin(self) -> None:
        self._world["fastest"] = self._world["counters"][FASTEST] / SPEED_TICKS
        if self._field_context:
            self._pool.run(carry_fields, self._field_context, self._field_count)
            self._pool.run(apply_fields, self._field_context, self._bodies, BODY_BLOCK)

    def build_rows(self) -> None:
        world, pool = self._world, self._pool
        update_pairs(world, pool)
        collide(world, pool)
        pool.run(find_islands, world, 1)
        pool.run(apply_forces, world, self._bodies, BODY_BLOCK)
        if world["batch_count"]:
            if world["has_bounce"] and not world["is_projecting"]:
                pool.run(bounce_all, world, 1)
            if self._joints:
                pool.run(build_joint_rows, world, self._joints, JOINT_BLOCK)

    def solve(self) -> None:
        world, pool, counters = self._world, self._pool, self._world["counters"]
        self.solver.solve(pool)
        # A hit may send a body towards something that it was not heading for, and through it within the step.
        if 2 * world["fastest"] * world["h"] > CCD_DEVIATION * self.thinnest:
            for _ in range(CCD_PASSES):
                counters[CCD_MISSES] = 0
                pool.run(find_ccd_misses, world, self._bodies, 4 * BODY_BLOCK)
                if not counters[CCD_MISSES]:
                    break
                pool.run(predict_breaks, world, self._joints, 4 * JOINT_BLOCK)
                world["is_ccd_pass"], world["warm_scale"] = True, 1.0
                self.build_rows()
                self.solver.solve(pool)
            world["is_ccd_pass"] = False

    def finish(self) -> None:
        world, pool, counters = self._world, self._pool, self._world["counters"]
        for observer in self.observers:
            observer()
        if self._joints:
            pool.run(judge_joints, world, self._joints, 4 * JOINT_BLOCK)
        counters[FASTEST] = 0
        pool.run(move_bodies, world, self._bodies, BODY_BLOCK)
        world["step"] += 1
        world["follows_projection"] = False

    def project(self) -> None:
        """Removes the overlaps and gaps that straight rows could not foresee, from poses that are about to be seen."""
        world, pool = self._world, self._pool
        world["is_projecting"], world["split_share"], world["warm_scale"] = True, 1.0, 0.0
        for _ in range(1 + int(world["quality_scale"])):
            self.build_rows()
            pool.run(find_violations, world, 1)
            if world["projected_count"]:
                self.solver.solve(pool)
                pool.run(note_projection, world, self._joints, 4 * JOINT_BLOCK)
            pool.run(project_bodies, world, self._bodies, 4 * BODY_BLOCK)
            world["follows_projection"] = True
            if not world["projected_count"]:
                break
        world["is_projecting"], world["split_share"] = False, SPLIT_SHARE
