"""Projected Gauss-Seidel on a batch, colour by colour, until the residual is small.

Each sweep starts from an extrapolation of the last two, by the ratio of their residuals. That is the nonsmooth
conjugate gradient method (Silcowitz-Hansen, Niebe and Erleben, 2010), and it carries load down a tall stack far sooner.
"""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import address_of, inline, kernel
from ..jit.pool import WHOLE, share
from ..jit.records import lanes_of, place_of, prefetch
from ..jit.vectors import LANES
from ..maths import NULL
from ..state import Batch
from .bundles import COLOURS, Lineup, Loom
from .colouring import line_up
from .contact_lanes import load_contacts, relax_contacts, unload_contacts
from .joint_lanes import load_joints, note_joint_push, relax_joints, unload_joints

BUNDLE_BLOCK, BODY_BLOCK = 16, 512
VAST = 20_000  # ties whose rows no longer fit the processor's cache

# Sweeps for each unit of effort.
SWEEPS, CROWD_SWEEPS = 15, 4
MASONRY_SWEEPS = 20
STANDING_SWEEPS = 16  # the most for a heap that has stopped tumbling
UNEVEN_SWEEPS = 48  # the most where heavy bodies meet light ones
OPENING_SWEEPS = 2000  # in the first step, which has no warm start; what stands then hardly sags
HEAP_OPENING_SWEEPS = 100
PUSH_SWEEPS, MENDING_SWEEPS = 1, 32

# Residuals, in slops a step. A crowd's are the root mean square over its ties, and the others' the root of the sum.
SETTLED, CROWD_SETTLED, PUSH_SETTLED = 0.001, 0.003, 0.3
TUMBLING_ROUGH, STANDING_ROUGH = 0.15, 0.04  # root mean square; above this, sweeps go on to the most
MASONRY_SETTLED, OPENING_SETTLED = 1e-4, 1e-6


@kernel
def _load(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        if loom.lineups[index].points:
            coming = loom.lineups[min(index + 1, stop - 1)]
            for lane in range(LANES):
                prefetch(loom.world[0].manifolds[lanes_of(coming, "items")[lane]])
            load_contacts(loom, loom.lineups[index])
        else:
            load_joints(loom, loom.lineups[index])


@inline
def _fetch(loom: Loom, lineup: Lineup) -> None:
    if lineup.points:
        bundle = loom.contacts[lineup.bundle]
        prefetch(bundle.shared)
        if not loom.is_pushing:
            prefetch(bundle.friction)
        for k in range(lineup.points):
            prefetch(bundle.points[k])


@kernel
def _sweep(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        lineup = loom.lineups[index]
        if loom.is_vast:
            _fetch(loom, loom.lineups[min(index + 2, stop - 1)])
        if lineup.points:
            loom.residuals[index] = relax_contacts(loom, lineup, not loom.is_pushing)
        else:
            loom.residuals[index] = relax_joints(loom, lineup)


@kernel
def _unload(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        lineup = loom.lineups[index]
        loom.residuals[index] = unload_contacts(loom, lineup) if lineup.points else unload_joints(loom, lineup)


@kernel
def _note_pushes(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        if not loom.lineups[index].points:
            note_joint_push(loom, loom.lineups[index])


@kernel
def _extrapolate(loom: Loom, start: int, stop: int) -> None:
    for slot in range(start, stop):
        change = loom.change_lanes[slot]
        loom.change_lanes[slot] = change + (change - loom.previous_changes[slot]) * loom.momentum
        loom.previous_changes[slot] = change


@kernel
def _clear(loom: Loom, start: int, stop: int) -> None:
    w = loom.world[0]
    for slot in range(start, stop):
        w.changes[slot].linear, w.changes[slot].angular = NULL, NULL
        w.pushes[slot].linear, w.pushes[slot].angular = NULL, NULL
        loom.previous_changes[slot] = 0.0


@inline
def _over(loom: Loom, stage: int, start: int, stop: int, block: int) -> None:
    share(loom.world[0].job[0], stage, place_of(loom), start, stop, block if loom.is_shared else WHOLE)


@kernel
def _by_colour(loom: Loom, stage: int) -> None:
    for colour in range(loom.colour_count):
        block = BUNDLE_BLOCK * (4 if loom.is_vast else 1) if colour < COLOURS else WHOLE
        _over(loom, stage, loom.colour_starts[colour], loom.colour_starts[colour + 1], block)


@inline
def _residual(loom: Loom) -> float:
    result = 0.0
    for index in range(loom.colour_starts[loom.colour_count]):
        result += loom.residuals[index]
    return result


@kernel
def _iterate(loom: Loom, batch: Batch, usual: int, most: int, settled: float, rough: float) -> None:
    """Sweeps until the residual is `settled`, or is below `rough` after the usual count."""
    sweeps, last, loom.momentum = 0, 0.0, 0.0
    while True:
        _by_colour(loom, address_of(_sweep))
        sweeps, loom.residual = sweeps + 1, _residual(loom)
        if not loom.residual > settled**2 or (sweeps >= usual and (loom.residual < rough**2 or sweeps >= most)):
            return
        loom.momentum, last = loom.residual / last if loom.residual < last else 0.0, loom.residual
        _over(loom, address_of(_extrapolate), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)


@inline
def _solve_velocities(loom: Loom, batch: Batch) -> None:
    w, spread = loom.world[0], sqrt(batch.ties)
    usual, settled = (CROWD_SWEEPS, CROWD_SETTLED * spread) if batch.is_crowd else (SWEEPS, SETTLED)
    most = UNEVEN_SWEEPS if batch.is_uneven else usual if batch.is_tumbling else STANDING_SWEEPS
    rough = (TUMBLING_ROUGH if batch.is_tumbling else STANDING_ROUGH) * spread
    if batch.is_masonry:  # too few sweeps make a wall springy, and a tall one buckles
        usual, most, settled = MASONRY_SWEEPS, UNEVEN_SWEEPS, min(settled, MASONRY_SETTLED * spread)
    if w.step == 0:
        usual = OPENING_SWEEPS if batch.is_masonry or batch.is_jointed else HEAP_OPENING_SWEEPS
        settled = OPENING_SETTLED * spread
    loom.changes, loom.change_lanes, loom.is_pushing = w.changes, loom.solved_lanes, False
    _iterate(loom, batch, usual * w.effort, most * w.effort, settled, rough)
    batch.residual = sqrt(loom.residual) / spread


@inline
def _solve_push(loom: Loom, batch: Batch) -> None:
    w = loom.world[0]
    loom.changes, loom.change_lanes, loom.is_pushing = w.pushes, loom.push_lanes, True
    if _residual(loom) > PUSH_SETTLED**2:
        _iterate(loom, batch, (MENDING_SWEEPS if w.is_mending else PUSH_SWEEPS) * w.effort, 0, PUSH_SETTLED, 0.0)
        batch.residual = sqrt(loom.residual) if w.is_mending else batch.residual


@kernel
def solve_by_sweeps(loom: Loom, batch: Batch) -> bool:
    """False, with nothing done, if the loom is too small."""
    if not line_up(loom, batch):
        return False
    lineups, loom.is_vast = loom.colour_starts[loom.colour_count], batch.ties > VAST
    _over(loom, address_of(_clear), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)
    _by_colour(loom, address_of(_load))
    if not loom.world[0].is_mending:
        _solve_velocities(loom, batch)
    _over(loom, address_of(_unload), 0, lineups, BUNDLE_BLOCK)
    _solve_push(loom, batch)
    if batch.is_jointed:
        _over(loom, address_of(_note_pushes), 0, lineups, 4 * BUNDLE_BLOCK)
    return True
