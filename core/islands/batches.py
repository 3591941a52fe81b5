"""Sorts bodies into islands that touch or are joined, wakes and stops them, and packs them into batches."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Array, view
from ..maths.algebra import HUGE, NULL
from ..world.bodies import ANIMATED, ASLEEP, DYNAMIC, RESTING, SPARE_SLOTS
from ..world.islands import Batch, ConstraintRef, IslandNode
from ..world.world import World
from .methods import describe, is_easy

POOL_CONSTRAINTS = 384  # easy islands share a batch up to this size


@inline
def _root(island_nodes: Array[IslandNode], body: int) -> int:
    while island_nodes[body].parent != body:
        island_nodes[body].parent = island_nodes[island_nodes[body].parent].parent
        body = island_nodes[body].parent
    return body


@inline
def _join(w: World, constraint: ConstraintRef) -> None:
    island_nodes = w.island_nodes
    mine, other = (
        (constraint.a, constraint.b) if island_nodes[constraint.a].mode >= DYNAMIC else (constraint.b, constraint.a)
    )
    node, other_mode = island_nodes[mine], island_nodes[other].mode
    node.constraints, node.points = node.constraints + 1, node.points + constraint.points
    node.is_jointed |= constraint.points == 0
    if other_mode >= DYNAMIC:
        first, second = _root(island_nodes, mine), _root(island_nodes, other)
        island_nodes[max(first, second)].parent = min(first, second)
    else:
        node.is_grounded = True
        if other_mode == ANIMATED:
            node.is_stirred |= w.motions[other].is_driven or node.mode == ASLEEP


@inline
def _list_joints(w: World) -> None:
    """As the last block of ties."""
    block = w.constraint_blocks[w.constraint_block_count]
    block.first, block.count = len(w.loose_constraints) - len(w.groups), 0
    for index in range(len(w.joints)):
        joint = w.joints[index]
        if joint.is_enabled and not joint.is_broken:
            for group in range(joint.first_group, joint.first_group + joint.group_count):
                constraint = w.loose_constraints[block.first + block.count]
                constraint.a, constraint.b, constraint.item, constraint.points = joint.a, joint.b, group, 0
                block.count += 1


@inline
def _survey(w: World) -> int:
    """Numbers the islands and adds up their members. Returns how many there are."""
    count = 0
    for index in range(w.body_count):
        node = w.island_nodes[index]
        if node.mode < DYNAMIC:
            continue
        if node.parent == index:
            node.island, island = count, w.islands[count]
            island.bodies, island.constraints, island.batch, island.rest_mode = 0, 0, -1, ASLEEP
            island.points, island.tumblers, island.mass, island.lightest, island.heaviest = 0, 0, 0.0, HUGE, 0.0
            island.is_awake, island.is_grounded, island.is_jointed = False, False, False
            count += 1
        else:
            node.island = w.island_nodes[node.parent].island  # a parent comes before its children
        island = w.islands[node.island]
        island.bodies, island.constraints, island.mass = (
            island.bodies + 1,
            island.constraints + node.constraints,
            island.mass + node.mass,
        )
        island.lightest, island.heaviest = min(island.lightest, node.mass), max(island.heaviest, node.mass)
        island.points, island.tumblers = island.points + node.points, island.tumblers + node.is_tumbling
        island.is_grounded |= node.is_grounded
        island.is_jointed |= node.is_jointed
        island.is_awake |= node.mode == DYNAMIC
        rest_mode = node.rest_mode if node.mode == DYNAMIC else node.mode
        island.rest_mode = min(island.rest_mode, DYNAMIC if node.is_stirred else rest_mode)
    return count


@inline
def _new_batch(w: World) -> Batch:
    batch = w.batches[w.batch_count]
    batch.bodies, batch.constraints, batch.joint_constraints, batch.budget, batch.mass, batch.residual = (
        0,
        0,
        0,
        0,
        0.0,
        0.0,
    )
    batch.is_large = batch.is_uneven = batch.is_jointed = batch.is_done = False
    batch.is_tumbling = batch.is_masonry = batch.is_opening = batch.is_exact = batch.is_violated = False
    w.batch_count += 1
    return batch


@inline
def _make_batches(w: World, island_count: int) -> None:
    w.batch_count, shared = 0, -1
    for index in range(island_count):
        island = w.islands[index]
        if island.rest_mode == RESTING and island.is_awake and not island.is_grounded:
            island.rest_mode = DYNAMIC
        if island.rest_mode != DYNAMIC or not island.constraints:
            continue
        if is_easy(island):
            if shared < 0 or w.batches[shared].constraints >= POOL_CONSTRAINTS:
                shared = w.batch_count
                _new_batch(w)
            island.batch = shared
        else:
            island.batch = w.batch_count
            describe(w, island, _new_batch(w))
        batch = w.batches[island.batch]
        batch.bodies, batch.constraints = batch.bodies + island.bodies, batch.constraints + island.constraints
        batch.mass += island.mass

    slot, constraint = SPARE_SLOTS, 0
    for index in range(w.batch_count):
        batch = w.batches[index]
        batch.first_slot, batch.first_constraint = slot, constraint
        slot, constraint = slot + batch.bodies, constraint + batch.constraints
        batch.bodies, batch.constraints = 0, 0


@inline
def _stop(w: World, index: int, mode: int) -> None:
    body, motion = w.bodies[index], w.motions[index]
    w.island_nodes[index].mode = mode
    body.velocity, body.spin, body.predicted_velocity, body.predicted_spin = NULL, NULL, NULL, NULL
    motion.moved, motion.twisted, motion.is_moving = NULL, NULL, False


@inline
def _seat_bodies(w: World) -> None:
    w.awake_count = 0
    for rank in range(len(w.body_order)):
        index = w.body_order[rank]
        node = w.island_nodes[index]
        if node.mode < DYNAMIC:
            continue
        island = w.islands[node.island]
        if island.rest_mode != DYNAMIC:
            if node.mode == DYNAMIC:
                _stop(w, index, island.rest_mode)
            continue
        if node.mode != DYNAMIC:
            node.mode, node.rest_mode = DYNAMIC, DYNAMIC
            w.bodies[index].slow_seconds, w.bodies[index].still_seconds = 0.0, 0.0
        w.awake_count += 1
        if island.batch >= 0:
            batch = w.batches[island.batch]
            node.slot, node.batch = batch.first_slot + batch.bodies, island.batch
            w.slot_bodies[node.slot] = index
            batch.bodies += 1


@kernel
def find_islands(w: World, start: int, stop: int) -> None:
    for index in range(w.body_count):
        node = w.island_nodes[index]
        node.parent, node.constraints, node.points, node.slot, node.batch = index, 0, 0, -1, -1
        node.is_grounded, node.is_stirred, node.is_jointed = False, False, False
    _list_joints(w)
    for block in range(w.constraint_block_count + 1):
        constraints = view(w.loose_constraints, w.constraint_blocks[block].first, w.constraint_blocks[block].count)
        for k in range(len(constraints)):
            _join(w, constraints[k])
    _make_batches(w, _survey(w))
    _seat_bodies(w)

    # Joints go first, and so take the first colours.
    for block in range(-1, w.constraint_block_count):
        span = w.constraint_blocks[block if block >= 0 else w.constraint_block_count]
        constraints = view(w.loose_constraints, span.first, span.count)
        for k in range(len(constraints)):
            loose = constraints[k]
            a, b = w.island_nodes[loose.a], w.island_nodes[loose.b]
            if max(a.batch, b.batch) >= 0:
                batch = w.batches[max(a.batch, b.batch)]
                constraint = w.constraints[batch.first_constraint + batch.constraints]
                constraint.a, constraint.b, constraint.item, constraint.points = (
                    a.slot,
                    b.slot,
                    loose.item,
                    loose.points,
                )
                batch.constraints, batch.joint_constraints = (
                    batch.constraints + 1,
                    batch.joint_constraints + (block < 0),
                )
