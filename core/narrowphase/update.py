"""Brings every pair's manifolds up to date, and lists those that may carry load in this step.

A pair is looked at again only when it has moved enough. Until then its gaps follow the bodies linearly.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np

from ..broadphase.pairs import find_filter_joint
from ..jit.atomics import atomic_add
from ..jit.kernels import inline, kernel
from ..jit.pool import Pool
from ..jit.records import Array, Record, local, prefetch
from ..jit.tables import TableOwner
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, length
from ..model.limits import CONTACTS_FOR_EACH_PART, FREE_CONTACTS, Congestion
from ..shapes.geometry import MESH
from ..world.bodies import BodyMotion
from ..world.contacts import Pair
from ..world.islands import ConstraintRef
from ..world.tolerances import MARGIN, MOST_REUSE_DISTANCE, REUSE_DISTANCE, REUSE_WHEN_SHOWN, TROUBLE
from ..world.world import CONSTRAINTS_USED, MANIFOLDS_USED, World
from .convex import begin_convex
from .convex_pairs import collide_convex
from .manifolds import clear_impulses, store_manifolds
from .mesh_pairs import collide_meshes
from .patches import MAX_PATCHES, Patches
from .separation import GjkState
from .sweep import Sweep, begin_sweep, pose_both
from .triangles import collide_triangles

BLOCK = 128
FAR_AHEAD, AHEAD, NEAR_AHEAD = 24, 8, 3  # pairs; at each distance, what the next one needs is fetched
MESH_ROOM = 0.15  # of the pair's size; how far a part that touches nothing looks for triangles


class _Block(Record):
    constraints: Annotated[Array[ConstraintRef], BLOCK * 2 * MAX_PATCHES]


class _Saved(Record):
    pair: Pair


@inline
def _margin(w: World, size: float) -> float:
    return MARGIN * size + w.gravity_margin


@inline
def _depth(found: Patches) -> float:
    """In sizes."""
    least = 0.0
    for k in range(found.count):
        least = min(least, found.patches[k].least_gap)
    return -least / found.size


@kernel
def _collide(w: World, index: int) -> bool:
    """False, with the pair unchanged, if there is no room for its manifolds."""
    e, sweep, found, before, pair = local(GjkState), local(Sweep), local(Patches), local(_Saved), w.pairs[index]
    before.pair = pair
    a, b = w.bodies[pair.body_a], w.bodies[pair.body_b]
    begin_convex(w, e.a, pair.part_a)
    begin_convex(w, e.b, pair.part_b)
    pose_both(w, e, 0.0)
    begin_sweep(w, e, sweep)
    e.size = found.size = min(w.parts[pair.part_a].size, w.parts[pair.part_b].size)
    is_approximate = w.motions[pair.body_a].is_approximate or w.motions[pair.body_b].is_approximate
    margin, reuse = _margin(w, e.size), (MOST_REUSE_DISTANCE if is_approximate else REUSE_DISTANCE) * e.size
    sweep.margin = 2 * margin
    found.count, found.travel, found.turning = 0, sweep.travel, sweep.turning
    # Twice the motion, since a blow at one end speeds up the other.
    found.reach = sweep.margin + reuse / 2 + 2 * (length(sweep.travel) + sweep.turning)

    if e.b.kind != MESH:
        collide_convex(w, pair, e, sweep, found)
        pair.has_axis = found.count == 0
        slack = sweep.clearance - margin if pair.has_axis else reuse
    else:
        room = sweep.margin + reuse if pair.manifold_count else max(MESH_ROOM * e.size, sweep.margin)
        if e.a.kind == MESH:
            clearance = collide_meshes(w, e, sweep, found, room)
        else:
            clearance = collide_triangles(w, pair, e, sweep, found, room)
        slack = min(max(clearance - margin, margin), reuse if found.count else HUGE)

    if pair.is_new or pair.has_initial_overlap:
        pair.has_initial_overlap = _depth(found) > MARGIN and (pair.has_initial_overlap or w.step == 0)
    if pair.is_parting or pair.filter_joint >= 0:
        pair.is_parting = _depth(found) > TROUBLE / 2
        found.count *= not (pair.is_parting or pair.filter_joint >= 0)
    if found.count + pair.manifold_count and not store_manifolds(w, pair, found):
        w.pairs[index] = before.pair
        return False
    # Manifolds made for a later moment of the step do not outlive it.
    pair.slack = 0.0 if found.count and e.a.clock > w.elapsed else max(slack, 0.0)
    pair.offset, pair.motion_bound, pair.is_new = a.position - b.position, a.motion_bound + b.motion_bound, False
    return True


@inline
def _is_due(w: World, pair: Pair, a: BodyMotion, b: BodyMotion) -> bool:
    if pair.slack < 0:
        return True
    if w.is_ccd_pass and not (a.is_ccd_miss or b.is_ccd_miss):
        return False
    shift, slack = a.ahead - b.ahead - pair.offset, pair.slack
    turning = a.motion_bound + b.motion_bound - pair.motion_bound
    if pair.has_axis:
        return turning - dot(shift, pair.axis) > slack
    if pair.manifold_count and w.is_projecting:
        slack = min(slack, REUSE_WHEN_SHOWN * w.manifolds[pair.first_manifold].size)
    return turning > slack or dot(shift, shift) > (slack - turning) ** 2


@inline
def _update(w: World, pair: Pair, shift: Vec3, turn_a: Vec3, turn_b: Vec3, has_moved: bool) -> None:
    """Finds the manifolds that the given motion would make active. With `has_moved`, it was the last step's too."""
    for index in range(pair.first_manifold, pair.first_manifold + pair.manifold_count):
        manifold = w.manifolds[index]
        normal, least = manifold.normal, HUGE
        lever_b = cross(normal, turn_b)
        lever = cross(normal, turn_a) - lever_b
        common = dot(normal, shift + manifold.drift * w.h) - dot(manifold.offset, lever_b)
        for k in range(manifold.count):
            point = manifold.points[k]
            change = common + dot(point.arm, lever)
            gap = point.gap + change if has_moved else point.gap
            point.gap, point.rebound, point.restitution_impulse = gap, -HUGE, 0.0
            least = min(least, gap + min(change, 0.0))
        is_active = least < _margin(w, manifold.size) or (w.is_ccd_pass and manifold.is_active)
        if manifold.is_active and not is_active:
            clear_impulses(manifold)
        manifold.is_active = is_active


@inline
def _fetch_ahead(w: World, index: int, last: int) -> None:
    """A large world does not fit the processor's cache."""
    prefetch(w.pairs[min(index + FAR_AHEAD, w.pair_count - 1)])
    coming, near = w.pairs[min(index + AHEAD, last)], w.pairs[min(index + NEAR_AHEAD, last)]
    if coming.manifold_count:
        prefetch(w.manifolds[coming.first_manifold])
    prefetch(w.motions[coming.body_a])
    prefetch(w.motions[coming.body_b])
    a, b = w.motions[near.body_a], w.motions[near.body_b]
    if (a.is_moving or b.is_moving) and near.filter_joint < 0 and _is_due(w, near, a, b):
        prefetch(w.bodies[near.body_a])
        prefetch(w.bodies[near.body_b])
        prefetch(w.parts[near.part_a])
        prefetch(w.parts[near.part_b])


@kernel
def collide_pairs(w: World, start: int, stop: int) -> None:
    constraints, count = local(_Block).constraints, 0
    for index in range(start, stop):
        pair = w.pairs[index]
        _fetch_ahead(w, index, stop - 1)
        if pair.filter_joint >= 0:
            if pair.is_new:
                _collide(w, index)
            if w.joints[pair.filter_joint].is_yielding:
                pair.filter_joint, pair.slack = find_filter_joint(w, pair.body_a, pair.body_b), -1.0
            if pair.filter_joint >= 0:
                continue
        a, b = w.motions[pair.body_a], w.motions[pair.body_b]
        if (a.is_moving or b.is_moving or pair.slack < 0) and pair.seen_in != w.passes:
            is_due = _is_due(w, pair, a, b)
            if is_due and not _collide(w, index):
                continue
            if pair.manifold_count:
                pair.seen_in = w.passes
                is_cached = not (is_due or w.is_ccd_pass)
                if is_cached:
                    _update(w, pair, a.moved - b.moved, a.twisted, b.twisted, True)
                if not is_cached or w.follows_projection:
                    body_a, body_b, h = w.bodies[pair.body_a], w.bodies[pair.body_b], w.h
                    shift = (body_a.predicted_velocity - body_b.predicted_velocity) * h
                    _update(w, pair, shift, body_a.predicted_spin * h, body_b.predicted_spin * h, False)
            elif is_due:
                pair.seen_in = w.passes
        for k in range(pair.first_manifold, pair.first_manifold + pair.manifold_count):
            if w.manifolds[k].is_active:
                constraint = constraints[count]
                constraint.a, constraint.b, constraint.item, constraint.points = (
                    pair.body_a,
                    pair.body_b,
                    k,
                    w.manifolds[k].count,
                )
                count += 1
    block = w.constraint_blocks[start // BLOCK]
    block.first, block.count = atomic_add(w.counters, CONSTRAINTS_USED, count), count
    for k in range(count):
        w.loose_constraints[block.first + k] = constraints[k]


def collide(world: TableOwner, pool: Pool) -> None:
    counters, pair_count = world["counters"], int(world["pair_count"])
    world["passes"] += 1
    world["constraint_block_count"] = blocks = -(-pair_count // BLOCK)
    world.reserve("constraint_blocks", blocks + 1)
    while True:
        room = len(world["manifolds"])
        if (constraints := room + len(world["groups"])) > len(world["constraints"]):
            world.reserve("constraints", constraints)
            world.allocate("loose_constraints", len(world["constraints"]))
        counters[CONSTRAINTS_USED] = 0
        pool.run(collide_pairs, world, pair_count, BLOCK)
        if counters[CONSTRAINTS_USED] > CONTACTS_FOR_EACH_PART * len(world["parts"]) + FREE_CONTACTS:
            raise Congestion(int(np.bincount(world["loose_constraints"]["a"][: counters[CONSTRAINTS_USED]]).argmax()))
        if counters[MANIFOLDS_USED] <= room:
            return
        wanted, counters[MANIFOLDS_USED] = counters[MANIFOLDS_USED], room
        world.reserve("manifolds", min(wanted, 4 * room), keep=True)
