"""Makes a world's lists, rings and tree again, from its bodies, pairs and joints."""

from __future__ import annotations

from ..broadphase.pairs import enter_pair
from ..broadphase.proxies import build_tree
from ..islands.members import join_island, start_ring
from ..islands.waking import list_as_moving
from ..jit.kernels import inline, kernel
from ..jit.records import Array, reserve
from ..maths.lists import append
from ..world.bodies import ABSENT, DYNAMIC
from ..world.islands import Edge
from ..world.world import World
from .commands import enter_joint


@inline
def _reset_body(w: World, index: int) -> None:
    body, node, motion = w.bodies[index], w.island_nodes[index], w.motions[index]
    node.first_pair, node.first_joint, node.pair_count, node.joint_count, node.links, node.colours = -1, -1, 0, 0, 0, 0
    node.turn, node.slot, node.batch, node.level, node.rest_mode = 0, -1, -1, 0, DYNAMIC
    motion.is_free, motion.is_moving = node.mode >= DYNAMIC, node.mode == DYNAMIC or motion.is_driven
    was_listed, node.is_listed, motion.tick = node.is_listed, False, w.tick
    if was_listed or motion.is_moving:
        list_as_moving(w, index)
    if node.is_moved:
        append(w.moved, index)
    start_ring(w, index)
    for part in range(body.first_part, body.first_part + body.part_count):
        w.proxies[part].rank = -1
        if node.mode == ABSENT:
            w.proxies[part].is_moved = False
        else:
            reserve(w, "leaves", w.leaf_count + 1)
            w.leaves[w.leaf_count].item, w.leaf_count = part, w.leaf_count + 1


@inline
def _count_links(w: World, edges: Array[Edge], index: int, links: int, colours: int) -> None:
    for edge in (edges[2 * index], edges[2 * index + 1]):
        node, edge.is_linked = w.island_nodes[edge.other], links > 0
        if node.mode >= DYNAMIC:
            node.links, node.colours = node.links + links, node.colours | colours


@kernel
def relink_world(w: World, start: int, stop: int) -> None:
    w.moving.count, w.moved.count, w.unused_pairs.count, w.leaf_count = 0, 0, 0, 0
    for index in range(len(w.bodies)):
        _reset_body(w, index)
    for index in range(len(w.bodies)):
        node = w.island_nodes[index]
        if node.mode >= DYNAMIC and node.island != index:
            join_island(w, index, node.island)
    reserve(w, "pair_edges", 2 * w.pair_count)
    for index in range(w.pair_count):
        enter_pair(w, index)
        _count_links(w, w.pair_edges, index, w.pairs[index].links, w.pairs[index].colours)
    for index in range(len(w.joints)):
        if w.joints[index].is_attached:
            enter_joint(w, index)
            _count_links(w, w.joint_edges, index, w.joints[index].links, w.joints[index].colours)
    build_tree(w)
