"""The stages of a step, whose ends Python can observe."""

from __future__ import annotations

from ..jit.kernels import inline
from ..jit.pool import notify
from ..world.world import World

STAGE_NAMES = ("broad phase", "narrow phase", "islands", "forces", "solve", "ccd", "move", "rest")
# At the end of CCD a step is solved, and nothing has moved yet.
BROAD_PHASE, NARROW_PHASE, ISLANDS, FORCES, SOLVE, CCD, MOVE, REST = range(len(STAGE_NAMES))


@inline
def end_stage(w: World, stage: int) -> None:
    if w.observed >> stage & 1:
        notify(w.job[0], stage)
