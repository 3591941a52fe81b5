"""Projected Gauss-Seidel on a batch, colour by colour, until the residual is small.

Each sweep starts from an extrapolation of the last two, by the ratio of their residuals. That is the nonsmooth
conjugate gradient method (Silcowitz-Hansen, Niebe and Erleben, 2010), and it carries load down a tall stack far sooner.
"""

from __future__ import annotations

from ..jit.kernels import address_of, inline, kernel
from ..jit.pool import WHOLE, share
from ..jit.records import place_of
from ..maths import NULL
from ..state import Batch
from .bundles import COLOURS, Loom
from .colouring import line_up
from .contact_lanes import load_contacts, relax_contacts, unload_contacts
from .joint_lanes import load_joints, note_joint_push, relax_joints, unload_joints

BUNDLE_BLOCK, BODY_BLOCK = 16, 512


@kernel
def _load(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        if loom.lineups[index].points:
            load_contacts(loom, loom.lineups[index])
        else:
            load_joints(loom, loom.lineups[index])


@kernel
def _sweep(loom: Loom, start: int, stop: int) -> None:
    for index in range(start, stop):
        lineup = loom.lineups[index]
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
        block = BUNDLE_BLOCK if colour < COLOURS else WHOLE
        _over(loom, stage, loom.colour_starts[colour], loom.colour_starts[colour + 1], block)


@inline
def _residual(loom: Loom) -> float:
    result = 0.0
    for index in range(loom.colour_starts[loom.colour_count]):
        result += loom.residuals[index]
    return result


@kernel
def _iterate(loom: Loom, batch: Batch, usual: int, most: int, settled: float, rough: float) -> int:
    """Sweeps until the residual is `settled`, or is below `rough` after the usual count. Returns how many it took."""
    sweeps, last, loom.momentum = 0, 0.0, 0.0
    while True:
        _by_colour(loom, address_of(_sweep))
        sweeps, loom.residual = sweeps + 1, _residual(loom)
        if not loom.residual > settled or (sweeps >= usual and (loom.residual < rough or sweeps >= most)):
            return sweeps
        loom.momentum, last = loom.residual / last if loom.residual < last else 0.0, loom.residual
        _over(loom, address_of(_extrapolate), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)


@kernel
def solve_by_sweeps(loom: Loom, batch: Batch) -> bool:
    """False, with nothing done, if the loom is too small."""
    if not line_up(loom, batch):
        return False
    w, lineups = loom.world[0], loom.colour_starts[loom.colour_count]
    _over(loom, address_of(_clear), batch.first_slot, batch.first_slot + batch.bodies, BODY_BLOCK)
    _by_colour(loom, address_of(_load))

    t = loom.tuning
    usual, most = int(t[0]) * w.effort // 2, int(t[1]) * w.effort // 2
    if batch.is_uneven:
        most = int(t[2]) * w.effort // 2
    settled, rough = t[3] ** 2 * batch.ties, t[4] ** 2 * batch.ties
    if not batch.is_tumbling:
        most, rough = max(most, int(t[9]) * w.effort // 2), t[15] ** 2 * batch.ties
    if not batch.is_crowd:
        usual, settled = int(t[5]), t[6] ** 2
    if w.step == 0:
        usual, settled = int(t[7]), settled * t[8] ** 2
    loom.changes, loom.change_lanes, loom.is_pushing = w.changes, loom.solved_lanes, False
    if not w.is_mending:
        batch.sweeps = _iterate(loom, batch, usual, most, settled, rough)
        batch.residual = (loom.residual / batch.ties) ** 0.5

    _over(loom, address_of(_unload), 0, lineups, BUNDLE_BLOCK)
    loom.changes, loom.change_lanes, loom.is_pushing = w.pushes, loom.push_lanes, True
    if _residual(loom) > t[11] ** 2:
        most = int(t[12] if w.is_mending else t[14]) * w.effort // 2
        batch.factorisations += _iterate(loom, batch, int(t[10]) * w.effort // 2, most, t[11] ** 2, t[13] ** 2)
        if w.is_mending:
            batch.residual = loom.residual**0.5
    if batch.is_jointed:
        _over(loom, address_of(_note_pushes), 0, lineups, 4 * BUNDLE_BLOCK)
    return True
