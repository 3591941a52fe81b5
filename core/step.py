"""One step: its stages in order, and no maths."""

from __future__ import annotations

from collections.abc import Callable

from .collide.broad import update_pairs
from .collide.foresight import SPEED_TICKS
from .collide.narrow import collide
from .dynamics.field_forces import apply_fields, carry_fields
from .dynamics.forces import apply_forces
from .dynamics.move import SURPRISE, find_surprises, mend_bodies, move_bodies
from .jit.memory import Memory
from .jit.pool import Pool
from .rows.joints import build_joint_rows, foresee_breaks, judge_joints, note_mending
from .solve.batches import Solver
from .solve.flaws import find_flaws
from .solve.impacts import bounce_all
from .solve.islands import find_islands
from .state import FASTEST, SURPRISES
from .tolerances import PUSH_SHARE

BODY_BLOCK, JOINT_BLOCK = 128, 64
SECOND_LOOKS = 2


class Stepper:
    def __init__(self, world: Memory, pool: Pool, weather: Memory | None, field_count: int) -> None:
        self._world, self._pool, self._weather, self._field_count = world, pool, weather, field_count
        world["push_share"] = PUSH_SHARE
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
        self._world["fastest"] = self._world["tallies"][FASTEST] / SPEED_TICKS
        if self._weather:
            self._pool.run(carry_fields, self._weather, self._field_count)
            self._pool.run(apply_fields, self._weather, self._bodies, BODY_BLOCK)

    def build_rows(self) -> None:
        world, pool = self._world, self._pool
        update_pairs(world, pool)
        collide(world, pool)
        pool.run(find_islands, world, 1)
        pool.run(apply_forces, world, self._bodies, BODY_BLOCK)
        if world["batch_count"]:
            if world["has_bounce"] and not world["is_mending"]:
                pool.run(bounce_all, world, 1)
            if self._joints:
                pool.run(build_joint_rows, world, self._joints, JOINT_BLOCK)

    def solve(self) -> None:
        world, pool, tallies = self._world, self._pool, self._world["tallies"]
        self.solver.solve(pool)
        # A hit may send a body towards something that it was not heading for, and through it within the step.
        if 2 * world["fastest"] * world["h"] > SURPRISE * self.thinnest:
            for _ in range(SECOND_LOOKS):
                tallies[SURPRISES] = 0
                pool.run(find_surprises, world, self._bodies, 4 * BODY_BLOCK)
                if not tallies[SURPRISES]:
                    break
                pool.run(foresee_breaks, world, self._joints, 4 * JOINT_BLOCK)
                world["is_second_look"], world["warm_scale"] = True, 1.0
                self.build_rows()
                self.solver.solve(pool)
            world["is_second_look"] = False

    def finish(self) -> None:
        world, pool, tallies = self._world, self._pool, self._world["tallies"]
        for observer in self.observers:
            observer()
        if self._joints:
            pool.run(judge_joints, world, self._joints, 4 * JOINT_BLOCK)
        tallies[FASTEST] = 0
        pool.run(move_bodies, world, self._bodies, BODY_BLOCK)
        world["step"] += 1
        world["follows_mending"] = False

    def mend(self) -> None:
        """Removes the overlaps and gaps that straight rows could not foresee, from poses that are about to be seen."""
        world, pool = self._world, self._pool
        world["is_mending"], world["push_share"], world["warm_scale"] = True, 1.0, 0.0
        for _ in range(1 + int(world["effort"])):
            self.build_rows()
            pool.run(find_flaws, world, 1)
            if world["mended_count"]:
                self.solver.solve(pool)
                pool.run(note_mending, world, self._joints, 4 * JOINT_BLOCK)
            pool.run(mend_bodies, world, self._bodies, 4 * BODY_BLOCK)
            world["follows_mending"] = True
            if not world["mended_count"]:
                break
        world["is_mending"], world["push_share"] = False, PUSH_SHARE
