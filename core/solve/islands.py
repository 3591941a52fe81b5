"""Sorts bodies into islands that touch or are joined, wakes and stops them, and packs them into batches."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Array, view
from ..maths import HUGE, NULL
from ..state import ANIMATED, ASLEEP, DYNAMIC, RESTING, SPARE_SLOTS, Batch, Member, Tie, World
from .methods import describe, is_easy

POOL_TIES = 384  # easy islands share a batch up to this size


@inline
def _root(members: Array[Member], body: int) -> int:
    while members[body].parent != body:
        members[body].parent = members[members[body].parent].parent
        body = members[body].parent
    return body


@inline
def _join(w: World, tie: Tie) -> None:
    members = w.members
    mine, other = (tie.a, tie.b) if members[tie.a].mode >= DYNAMIC else (tie.b, tie.a)
    member, other_mode = members[mine], members[other].mode
    member.ties, member.points = member.ties + 1, member.points + tie.points
    member.is_jointed |= tie.points == 0
    if other_mode >= DYNAMIC:
        first, second = _root(members, mine), _root(members, other)
        members[max(first, second)].parent = min(first, second)
    else:
        member.is_grounded = True
        if other_mode == ANIMATED:
            member.is_stirred |= w.traces[other].is_driven or member.mode == ASLEEP


@inline
def _list_joints(w: World) -> None:
    """As the last block of ties."""
    block = w.tie_blocks[w.tie_block_count]
    block.first, block.count = len(w.loose_ties) - len(w.groups), 0
    for index in range(len(w.joints)):
        joint = w.joints[index]
        if joint.is_enabled and not joint.is_broken:
            for group in range(joint.first_group, joint.first_group + joint.group_count):
                tie = w.loose_ties[block.first + block.count]
                tie.a, tie.b, tie.item, tie.points = joint.a, joint.b, group, 0
                block.count += 1


@inline
def _survey(w: World) -> int:
    """Numbers the islands and adds up their members. Returns how many there are."""
    count = 0
    for index in range(w.body_count):
        member = w.members[index]
        if member.mode < DYNAMIC:
            continue
        if member.parent == index:
            member.island, island = count, w.islands[count]
            island.bodies, island.ties, island.batch, island.drowsy_mode = 0, 0, -1, ASLEEP
            island.points, island.tumblers, island.mass, island.lightest, island.heaviest = 0, 0, 0.0, HUGE, 0.0
            island.is_awake, island.is_grounded, island.is_jointed = False, False, False
            count += 1
        else:
            member.island = w.members[member.parent].island  # a parent comes before its children
        island = w.islands[member.island]
        island.bodies, island.ties, island.mass = (
            island.bodies + 1,
            island.ties + member.ties,
            island.mass + member.mass,
        )
        island.lightest, island.heaviest = min(island.lightest, member.mass), max(island.heaviest, member.mass)
        island.points, island.tumblers = island.points + member.points, island.tumblers + member.is_tumbling
        island.is_grounded |= member.is_grounded
        island.is_jointed |= member.is_jointed
        island.is_awake |= member.mode == DYNAMIC
        drowsy_mode = member.drowsy_mode if member.mode == DYNAMIC else member.mode
        island.drowsy_mode = min(island.drowsy_mode, DYNAMIC if member.is_stirred else drowsy_mode)
    return count


@inline
def _new_batch(w: World) -> Batch:
    batch = w.batches[w.batch_count]
    batch.bodies, batch.ties, batch.joint_ties, batch.allowance, batch.mass, batch.residual = 0, 0, 0, 0, 0.0, 0.0
    batch.is_crowd = batch.is_uneven = batch.is_jointed = batch.is_done = False
    batch.is_tumbling = batch.is_masonry = batch.is_opening = batch.is_exact = batch.is_flawed = False
    w.batch_count += 1
    return batch


@inline
def _make_batches(w: World, island_count: int) -> None:
    w.batch_count, shared = 0, -1
    for index in range(island_count):
        island = w.islands[index]
        if island.drowsy_mode == RESTING and island.is_awake and not island.is_grounded:
            island.drowsy_mode = DYNAMIC
        if island.drowsy_mode != DYNAMIC or not island.ties:
            continue
        if is_easy(island):
            if shared < 0 or w.batches[shared].ties >= POOL_TIES:
                shared = w.batch_count
                _new_batch(w)
            island.batch = shared
        else:
            island.batch = w.batch_count
            describe(w, island, _new_batch(w))
        batch = w.batches[island.batch]
        batch.bodies, batch.ties = batch.bodies + island.bodies, batch.ties + island.ties
        batch.mass += island.mass

    slot, tie = SPARE_SLOTS, 0
    for index in range(w.batch_count):
        batch = w.batches[index]
        batch.first_slot, batch.first_tie = slot, tie
        slot, tie = slot + batch.bodies, tie + batch.ties
        batch.bodies, batch.ties = 0, 0


@inline
def _stop(w: World, index: int, mode: int) -> None:
    body, trace = w.bodies[index], w.traces[index]
    w.members[index].mode = mode
    body.velocity, body.spin, body.heading, body.heading_spin = NULL, NULL, NULL, NULL
    trace.moved, trace.twisted, trace.is_moving = NULL, NULL, False


@inline
def _seat_bodies(w: World) -> None:
    w.awake_count = 0
    for rank in range(len(w.body_order)):
        index = w.body_order[rank]
        member = w.members[index]
        if member.mode < DYNAMIC:
            continue
        island = w.islands[member.island]
        if island.drowsy_mode != DYNAMIC:
            if member.mode == DYNAMIC:
                _stop(w, index, island.drowsy_mode)
            continue
        if member.mode != DYNAMIC:
            member.mode, member.drowsy_mode = DYNAMIC, DYNAMIC
            w.bodies[index].slow_seconds, w.bodies[index].still_seconds = 0.0, 0.0
        w.awake_count += 1
        if island.batch >= 0:
            batch = w.batches[island.batch]
            member.slot, member.batch = batch.first_slot + batch.bodies, island.batch
            w.slot_bodies[member.slot] = index
            batch.bodies += 1


@kernel
def find_islands(w: World, start: int, stop: int) -> None:
    for index in range(w.body_count):
        member = w.members[index]
        member.parent, member.ties, member.points, member.slot, member.batch = index, 0, 0, -1, -1
        member.is_grounded, member.is_stirred, member.is_jointed = False, False, False
    _list_joints(w)
    for block in range(w.tie_block_count + 1):
        ties = view(w.loose_ties, w.tie_blocks[block].first, w.tie_blocks[block].count)
        for k in range(len(ties)):
            _join(w, ties[k])
    _make_batches(w, _survey(w))
    _seat_bodies(w)

    # Joints go first, and so take the first colours.
    for block in range(-1, w.tie_block_count):
        span = w.tie_blocks[block if block >= 0 else w.tie_block_count]
        ties = view(w.loose_ties, span.first, span.count)
        for k in range(len(ties)):
            loose = ties[k]
            a, b = w.members[loose.a], w.members[loose.b]
            if max(a.batch, b.batch) >= 0:
                batch = w.batches[max(a.batch, b.batch)]
                tie = w.ties[batch.first_tie + batch.ties]
                tie.a, tie.b, tie.item, tie.points = a.slot, b.slot, loose.item, loose.points
                batch.ties, batch.joint_ties = batch.ties + 1, batch.joint_ties + (block < 0)
