"""Contacts between two convex parts."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.vectors import Vec3, dot
from ..maths.algebra import HUGE, unit
from ..shapes.geometry import POINT, Shapes
from ..world.contacts import Pair
from ..world.tolerances import SLOP, TROUBLE
from ..world.world import World
from .clip import clip_contacts
from .convex import is_curved, placed, way_out
from .patches import Patches
from .separation import GjkState, face_count, face_direction, probe, separate_by_shortest_way, separate_from_any_side
from .sweep import Sweep, meet

TILE_FACES = 10  # shapes with more are not taken for the tiles of a floor


@inline
def _recall(shapes: Shapes, e: GjkState, pair: Pair) -> None:
    e.normal, e.count = unit(pair.axis), pair.simplex_count
    e.a.vertex, e.b.vertex = pair.simplex[0], pair.simplex[3]
    for k in range(e.count):
        corner = e.simplex[k]
        corner.vertex_a, corner.vertex_b = pair.simplex[k], pair.simplex[3 + k]
        corner.on_a = placed(e.a, shapes.vertices[corner.vertex_a])
        corner.point = corner.on_a - placed(e.b, shapes.vertices[corner.vertex_b])


@inline
def _remember(e: GjkState, pair: Pair, is_near: bool) -> None:
    pair.simplex_count = e.count if is_near and not (is_curved(e.a) or is_curved(e.b)) else 0
    pair.simplex[0], pair.simplex[3] = e.a.vertex, e.b.vertex
    for k in range(pair.simplex_count):
        pair.simplex[k], pair.simplex[3 + k] = e.simplex[k].vertex_a, e.simplex[k].vertex_b


@inline
def _is_loaded(w: World, pair: Pair, normal: Vec3) -> bool:
    if not pair.manifold_count:
        return False
    manifold, load = w.manifolds[pair.first_manifold], 0.0
    for k in range(manifold.count):
        load += manifold.points[k].impulse
    return load > 0 and dot(manifold.normal, normal) > 0.9


@inline
def _glances_off(shapes: Shapes, e: GjkState, sweep: Sweep) -> bool:
    """Turns the normal to a face of b that a only skims, as when it slides from one tile to the next."""
    closing, padding = -dot(sweep.travel, e.normal), e.a.padding + e.b.padding
    if closing < max(e.separation - padding, 1e-4 * e.size) or face_count(shapes, e.b) > TILE_FACES:
        return False
    for face in range(face_count(shapes, e.b)):
        direction = face_direction(shapes, e.b, face)
        if dot(direction, e.normal) > -0.5 and -dot(sweep.travel, direction) < 0.1 * closing:
            separation = probe(shapes, e, direction)
            if separation - padding > -1.5 * SLOP * e.size:
                e.normal, e.separation = direction, separation
                return True
    return False


@kernel
def collide_convex(w: World, pair: Pair, e: GjkState, sweep: Sweep, found: Patches) -> None:
    shapes, is_first_test = w.shapes[0], pair.is_new
    if is_first_test:
        e.normal, e.count = way_out(w, e.b, e.a.position), 0
    else:
        _recall(shapes, e, pair)
    is_near = meet(w, e, sweep)
    if is_near and e.separation < (0.0 if is_first_test else -0.5 * TROUBLE * e.size):
        separate_from_any_side(shapes, e, is_first_test)
        # Later looks keep to the way out that is found now. In a very deep overlap one is as good as another.
        if is_first_test and -e.size < e.separation < -SLOP * e.size:
            separate_by_shortest_way(shapes, e)
    _remember(e, pair, is_near)
    pair.axis = e.normal if is_near else sweep.axis
    if is_near:
        is_skimming = e.b.kind != POINT and not _is_loaded(w, pair, e.normal) and _glances_off(shapes, e, sweep)
        clip_contacts(w, e, found, not is_skimming, -HUGE)
