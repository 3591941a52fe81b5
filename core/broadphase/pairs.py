"""Keeps the list of pairs whose boxes overlap.

A part that escapes from its box grows it and adds the pairs that are new. After many escapes the tree and the list
are made afresh, in the order of space, and each pair takes over what its predecessor knew.
"""

from __future__ import annotations

from ..jit.atomics import atomic_add, atomic_load
from ..jit.kernels import inline, kernel
from ..jit.pool import Pool
from ..jit.records import local, prefetch
from ..jit.tables import TableOwner
from ..jit.vectors import LANES
from ..maths.algebra import largest
from ..maths.tree import EMPTY_HIGH, EMPTY_LOW, Walk, arrange, begin_walk, link, next_overlap, refit, set_box
from ..model.limits import MOST_PAIRS, Congestion
from ..world.contacts import Pair, Proxy
from ..world.world import ENLARGED, MANIFOLDS_USED, PAIRS_FOUND, World
from .prediction import roomy_box

SEARCH_BLOCK, PAIR_BLOCK = 64, 512


@kernel
def fill_tree(w: World, start: int, stop: int) -> None:
    """All that follows from the order of the leaves and from the parts' boxes."""
    link(w.leaves, w.nodes)
    ordered = 0
    for rank in range(len(w.leaves)):
        part = w.leaves[rank].item
        proxy = w.proxies[part]
        proxy.rank = rank
        set_box(w.nodes[rank // LANES], rank % LANES, proxy.low, proxy.high)
        if w.parts_of_bodies[w.bodies[proxy.body].first_part] == part:
            w.body_order[ordered] = proxy.body
            ordered += 1
    refit(w.nodes, len(w.leaves))


@inline
def _list_moved_proxies(w: World) -> None:
    w.moved_count = 0
    for rank in range(len(w.leaves)):
        if w.proxies[w.leaves[rank].item].is_enlarged:
            w.moved_proxies[w.moved_count] = w.leaves[rank].item
            w.moved_count += 1


@kernel
def plant_tree(w: World, start: int, stop: int) -> None:
    last = len(w.leaves) - 1
    for rank in range(len(w.leaves)):
        leaf, coming = w.leaves[rank], w.leaves[min(rank + 4, last)]
        prefetch(w.parts[coming.item])
        prefetch(w.proxies[coming.item])
        prefetch(w.bodies[w.parts[w.leaves[min(rank + 2, last)].item].body])
        proxy, body = w.proxies[leaf.item], w.bodies[w.parts[leaf.item].body]
        proxy.low, proxy.high = roomy_box(w, w.parts[leaf.item], body)
        proxy.old_low, proxy.old_high, proxy.first_pair = EMPTY_LOW, EMPTY_HIGH, -1
        body.aabb_slack, proxy.is_enlarged = 0.0, w.island_nodes[proxy.body].mass > 0
        leaf.centre = (proxy.low + proxy.high) * 0.5
    arrange(w.leaves)
    fill_tree(w, 0, 1)
    _list_moved_proxies(w)
    for index in range(w.old_pair_count):
        pair = w.old_pairs[index]
        pair.next_pair, w.proxies[pair.part_a].first_pair = w.proxies[pair.part_a].first_pair, index


@kernel
def grow_boxes(w: World, start: int, stop: int) -> None:
    _list_moved_proxies(w)
    for moved in range(w.moved_count):
        part = w.moved_proxies[moved]
        proxy = w.proxies[part]
        low, high = roomy_box(w, w.parts[part], w.bodies[proxy.body])
        proxy.low, proxy.high = min(proxy.low, low), max(proxy.high, high)
        set_box(w.nodes[proxy.rank // LANES], proxy.rank % LANES, proxy.low, proxy.high)
    refit(w.nodes, len(w.leaves))


@inline
def find_filter_joint(w: World, a: int, b: int) -> int:
    """A whole joint that turns off contact between two bodies, or -1."""
    fewer = w.bodies[a] if w.bodies[a].joint_count < w.bodies[b].joint_count else w.bodies[b]
    for k in range(fewer.first_joint, fewer.first_joint + fewer.joint_count):
        joint = w.joints[w.joints_of_bodies[k]]
        if not (joint.collides or joint.is_yielding) and joint.a + joint.b == a + b:
            return w.joints_of_bodies[k]
    return -1


@inline
def _is_new_pair(w: World, mine: Proxy, other: Proxy) -> bool:
    if mine.body == other.body or (other.is_enlarged and other.rank < mine.rank):
        return False
    if largest(max(mine.old_low - other.old_high, other.old_low - mine.old_high)) < 0:
        return False
    a, b = w.bodies[mine.body], w.bodies[other.body]
    if not a.layers & b.layers or w.island_nodes[mine.body].mass + w.island_nodes[other.body].mass == 0:
        return False
    filter_joint = find_filter_joint(w, mine.body, other.body)
    return filter_joint < 0 or w.joints[filter_joint].may_break


@kernel
def _search(w: World, moved: int, first: int) -> int:
    """Counts a part's new pairs, and writes them from `first` on unless that is negative."""
    part, walk, count = w.moved_proxies[moved], local(Walk), 0
    mine = w.proxies[part]
    begin_walk(walk, w.nodes)
    while True:
        other = next_overlap(walk, w.nodes, mine.low, mine.high)
        if other < 0:
            break
        if _is_new_pair(w, mine, w.proxies[other]):
            if first >= 0:
                _begin_pair(w, first + count, min(part, other), max(part, other))
            count += 1
    return count


@inline
def _begin_pair(w: World, index: int, part_a: int, part_b: int) -> None:
    old = w.proxies[part_a].first_pair if w.old_pair_count else -1
    while old >= 0 and w.old_pairs[old].part_b != part_b:
        old = w.old_pairs[old].next_pair
    if old >= 0:
        w.pairs[index] = w.old_pairs[old]
        return
    pair: Pair = w.pairs[index]
    pair.part_a, pair.part_b, pair.body_a, pair.body_b = part_a, part_b, w.proxies[part_a].body, w.proxies[part_b].body
    pair.slack, pair.has_axis, pair.is_new, pair.seen_in = -1.0, False, True, -1
    pair.filter_joint, pair.is_parting, pair.has_initial_overlap = (
        find_filter_joint(w, pair.body_a, pair.body_b),
        False,
        False,
    )
    pair.first_manifold, pair.manifold_count, pair.manifold_room, pair.simplex_count = 0, 0, 0, 0


@kernel
def count_pairs(w: World, start: int, stop: int) -> None:
    found, is_hopeless = 0, atomic_load(w.counters, PAIRS_FOUND) > MOST_PAIRS
    for moved in range(start, stop):
        w.finds[moved].count = 0 if is_hopeless else _search(w, moved, -1)
        found += w.finds[moved].count
    atomic_add(w.counters, PAIRS_FOUND, found)


@kernel
def list_pairs(w: World, start: int, stop: int) -> None:
    for moved in range(start, stop):
        if w.finds[moved].count:
            _search(w, moved, w.finds[moved].first)


@kernel
def end_search(w: World, start: int, stop: int) -> None:
    """After a rebuild, also finds each pair's manifolds a new place, and notes it in `next_pair`."""
    for index in range(len(w.proxies)):
        proxy = w.proxies[index]
        proxy.old_low, proxy.old_high, proxy.is_enlarged = proxy.low, proxy.high, False
    if w.old_pair_count:
        used = 1
        for index in range(w.pair_count):
            w.pairs[index].next_pair = used
            used += w.pairs[index].manifold_count
        w.counters[MANIFOLDS_USED] = used


@kernel
def move_manifolds(w: World, start: int, stop: int) -> None:
    for index in range(start, stop):
        pair = w.pairs[index]
        for k in range(pair.manifold_count):
            w.manifolds[pair.next_pair + k] = w.old_manifolds[pair.first_manifold + k]
        pair.first_manifold, pair.manifold_room = pair.next_pair, pair.manifold_count


def update_pairs(world: TableOwner, pool: Pool) -> None:
    enlarged = int(world["counters"][ENLARGED])
    if not enlarged:
        return
    world["counters"][ENLARGED] = 0
    world["moves_left"] -= enlarged
    if rebuild := world["moves_left"] < 0:
        world["moves_left"] = len(world["parts"]) // 3 + 16
        world.swap("pairs", "old_pairs")
        world["old_pair_count"], world["pair_count"] = world["pair_count"], 0
    pool.run(plant_tree if rebuild else grow_boxes, world, 1)

    moved_proxies = world["moved_count"]
    world["counters"][PAIRS_FOUND] = world["pair_count"]
    pool.run(count_pairs, world, moved_proxies, SEARCH_BLOCK)
    finds = world["finds"][:moved_proxies]
    finds["first"] = world["pair_count"] + finds["count"].cumsum() - finds["count"]
    if (pair_count := int(world["counters"][PAIRS_FOUND])) > MOST_PAIRS:
        raise Congestion(int(world["proxies"]["body"][world["moved_proxies"][finds["count"].argmax()]]))
    world.reserve("pairs", pair_count, keep=not rebuild)
    world["pair_count"] = pair_count
    pool.run(list_pairs, world, moved_proxies, SEARCH_BLOCK)
    pool.run(end_search, world, 1)

    if world["old_pair_count"]:
        world.swap("manifolds", "old_manifolds")
        world.reserve("manifolds", world["counters"][MANIFOLDS_USED])
        world["manifolds"][0] = world["old_manifolds"][0]
        pool.run(move_manifolds, world, pair_count, PAIR_BLOCK)
        world["old_pair_count"] = 0


def demand_rebuild(world: TableOwner) -> None:
    world["moves_left"], world["counters"][ENLARGED] = 0, 1
