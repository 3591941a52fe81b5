"""Projected Gauss-Seidel on a batch, colour by colour, until the residual is small.

Each sweep starts from an extrapolation of the last two, by the ratio of their residuals. That is the nonsmooth
conjugate gradient method (Silcowitz-Hansen, Niebe and Erleben, 2010), and it carries load down a tall stack far sooner.
"""

from __future__ import annotations

from math import sqrt

from ...jit.kernels import address_of, inline, kernel
from ...jit.pool import WHOLE, parallel_for
from ...jit.records import lanes_of, place_of, prefetch
from ...jit.vectors import LANES
from ...maths.algebra import NULL
from ...world.islands import Batch
from .contact_lanes import load_contacts, relax_contacts, unload_contacts
from .joint_lanes import load_joints, note_joint_split, relax_joints, unload_joints
from .lanes import assign_lanes
from .wide import COLOURS, LaneIndices, PgsContext

WIDE_BLOCK, BODY_BLOCK = 16, 512
VAST = 20_000  # ties whose rows no longer fit the processor's cache

# Sweeps for each unit of effort.
SWEEPS, CROWD_SWEEPS = 15, 4
MASONRY_SWEEPS = 20
STANDING_SWEEPS = 16  # the most for a heap that has stopped tumbling
UNEVEN_SWEEPS = 48  # the most where heavy bodies meet light ones
OPENING_SWEEPS = 2000  # in the first step, which has no warm start; what stands then hardly sags
HEAP_OPENING_SWEEPS = 100
SPLIT_ITERATIONS, PROJECTION_ITERATIONS = 1, 32

# Residuals, in slops a step. A crowd's are the root mean square over its ties, and the others' the root of the sum.
SETTLED, CROWD_SETTLED, SPLIT_SETTLED = 0.001, 0.003, 0.3
TUMBLING_ROUGH, STANDING_ROUGH = 0.15, 0.04  # root mean square; above this, sweeps go on to the most
MASONRY_SETTLED, OPENING_SETTLED = 1e-4, 1e-6


@kernel
def _load(pgs: PgsContext, start: int, stop: int) -> None:
    for index in range(start, stop):
        if pgs.lane_indices[index].points:
            coming = pgs.lane_indices[min(index + 1, stop - 1)]
            for lane in range(LANES):
                prefetch(pgs.world[0].manifolds[lanes_of(coming, "items")[lane]])
            load_contacts(pgs, pgs.lane_indices[index])
        else:
            load_joints(pgs, pgs.lane_indices[index])


@inline
def _fetch(pgs: PgsContext, lanes: LaneIndices) -> None:
    if lanes.points:
        wide = pgs.contacts[lanes.wide]
        prefetch(wide.shared)
        if not pgs.is_split:
            prefetch(wide.friction)
        for k in range(lanes.points):
            prefetch(wide.points[k])


@kernel
def _iterate_once(pgs: PgsContext, start: int, stop: int) -> None:
    for index in range(start, stop):
        lanes = pgs.lane_indices[index]
        if pgs.is_vast:
            _fetch(pgs, pgs.lane_indices[min(index + 2, stop - 1)])
        if lanes.points:
            pgs.residuals[index] = relax_contacts(pgs, lanes, not pgs.is_split)
        else:
            pgs.residuals[index] = relax_joints(pgs, lanes)


@kernel
def _unload(pgs: PgsContext, start: int, stop: int) -> None:
    for index in range(start, stop):
        lanes = pgs.lane_indices[index]
        pgs.residuals[index] = unload_contacts(pgs, lanes) if lanes.points else unload_joints(pgs, lanes)


@kernel
def _note_splits(pgs: PgsContext, start: int, stop: int) -> None:
    for index in range(start, stop):
        if not pgs.lane_indices[index].points:
            note_joint_split(pgs, pgs.lane_indices[index])


@kernel
def _extrapolate(pgs: PgsContext, start: int, stop: int) -> None:
    for slot in range(start, stop):
        change = pgs.delta_lanes[slot]
        pgs.delta_lanes[slot] = change + (change - pgs.previous_deltas[slot]) * pgs.momentum
        pgs.previous_deltas[slot] = change


@kernel
def _clear(pgs: PgsContext, start: int, stop: int) -> None:
    w = pgs.world[0]
    for slot in range(start, stop):
        w.deltas[slot].linear, w.deltas[slot].angular = NULL, NULL
        w.split_deltas[slot].linear, w.split_deltas[slot].angular = NULL, NULL
        pgs.previous_deltas[slot] = 0.0


@inline
def _over(pgs: PgsContext, stage: int, start: int, stop: int, block: int) -> None:
    parallel_for(pgs.world[0].job[0], stage, place_of(pgs), start, stop, block if pgs.is_shared else WHOLE)


@kernel
def _by_colour(pgs: PgsContext, stage: int) -> None:
    for colour in range(pgs.colour_count):
        block = WIDE_BLOCK * (4 if pgs.is_vast else 1) if colour < COLOURS else WHOLE
        _over(pgs, stage, pgs.colour_starts[colour], pgs.colour_starts[colour + 1], block)


@inline
def _residual(pgs: PgsContext) -> float:
    result = 0.0
    for index in range(pgs.colour_starts[pgs.colour_count]):
        result += pgs.residuals[index]
    return result


@kernel
def _iterate(pgs: PgsContext, batch: Batch, usual: int, most: int, settled: float, rough: float) -> None:
    """Sweeps until the residual is `settled`, or is below `rough` after the usual count."""
    iterations, last, pgs.momentum = 0, 0.0, 0.0
    while True:
        _by_colour(pgs, address_of(_iterate_once))
        iterations, pgs.residual = iterations + 1, _residual(pgs)
        if not pgs.residual > settled**2 or (iterations >= usual and (pgs.residual < rough**2 or iterations >= most)):
            return
        pgs.momentum, last = pgs.residual / last if pgs.residual < last else 0.0, pgs.residual
        _over(pgs, address_of(_extrapolate), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)


@inline
def _solve_velocities(pgs: PgsContext, batch: Batch) -> None:
    w, spread = pgs.world[0], sqrt(batch.constraints)
    usual, settled = (CROWD_SWEEPS, CROWD_SETTLED * spread) if batch.is_large else (SWEEPS, SETTLED)
    most = UNEVEN_SWEEPS if batch.is_uneven else usual if batch.is_tumbling else STANDING_SWEEPS
    rough = (TUMBLING_ROUGH if batch.is_tumbling else STANDING_ROUGH) * spread
    if batch.is_masonry:  # too few sweeps make a wall springy, and a tall one buckles
        usual, most, settled = MASONRY_SWEEPS, UNEVEN_SWEEPS, min(settled, MASONRY_SETTLED * spread)
    if w.step == 0:
        usual = OPENING_SWEEPS if batch.is_masonry or batch.is_jointed else HEAP_OPENING_SWEEPS
        settled = OPENING_SETTLED * spread
    pgs.deltas, pgs.delta_lanes, pgs.is_split = w.deltas, pgs.solved_lanes, False
    _iterate(pgs, batch, usual * w.quality_scale, most * w.quality_scale, settled, rough)
    batch.residual = sqrt(pgs.residual) / spread


@inline
def _solve_split(pgs: PgsContext, batch: Batch) -> None:
    w = pgs.world[0]
    pgs.deltas, pgs.delta_lanes, pgs.is_split = w.split_deltas, pgs.split_lanes, True
    if _residual(pgs) > SPLIT_SETTLED**2:
        _iterate(
            pgs,
            batch,
            (PROJECTION_ITERATIONS if w.is_projecting else SPLIT_ITERATIONS) * w.quality_scale,
            0,
            SPLIT_SETTLED,
            0.0,
        )
        batch.residual = sqrt(pgs.residual) if w.is_projecting else batch.residual


@kernel
def solve_by_pgs(pgs: PgsContext, batch: Batch) -> bool:
    """False, with nothing done, if the loom is too small."""
    if not assign_lanes(pgs, batch):
        return False
    lane_indices, pgs.is_vast = pgs.colour_starts[pgs.colour_count], batch.constraints > VAST
    _over(pgs, address_of(_clear), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)
    _by_colour(pgs, address_of(_load))
    if not pgs.world[0].is_projecting:
        _solve_velocities(pgs, batch)
    _over(pgs, address_of(_unload), 0, lane_indices, WIDE_BLOCK)
    _solve_split(pgs, batch)
    if batch.is_jointed:
        _over(pgs, address_of(_note_splits), 0, lane_indices, 4 * WIDE_BLOCK)
    return True
