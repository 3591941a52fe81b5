"""Which side of one mesh another is on, and whether two features that seem to overlap really do.

Seen alone, the far sides of two thin walls that touch look just like the near sides of two that overlap deeply.
"""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import NULL, Mat3, apply, apply_transposed, largest, unit
from ..maths.tree import Walk, begin_walk, next_overlap
from ..shapes.geometry import Shapes
from ..world.contacts import Pair
from ..world.world import World
from .convex import Convex, mesh_vertex
from .features import triangle_normal
from .separation import GjkState
from .triangles import box_in_mesh, mesh_nodes

ALIKE = 0.8  # a cosine
VOTES = 5  # vertices that decide whether one mesh is inside another; one may disagree, as its ray may find a hole
INSET = 0.05  # of their way to its middle, as those that it stands on have sunk in a little


@kernel
def pierces(start: Vec3, way: Vec3, a: Vec3, b: Vec3, c: Vec3, rim: float) -> int:
    """1 if a segment passes through a triangle along its normal, -1 if against it, else 0. `rim` enlarges that."""
    u, v, offset = b - a, c - a, start - a
    normal = cross(u, v)
    rate = dot(way, normal)
    if rate == 0:
        return 0
    moment = cross(offset, way)
    along, beta, gamma = -dot(offset, normal) / rate, -dot(v, moment) / rate, dot(u, moment) / rate
    if not (0 <= along <= 1 and min(beta, gamma, 1 - beta - gamma) >= -rim):
        return 0
    return 1 if rate > 0 else -1


@kernel
def _crossings(shapes: Shapes, mesh: Convex, start: Vec3, way: Vec3, is_any_enough: bool, like: Vec3) -> int:
    """The sum of `pierces` over a mesh's triangles; with `like`, only over those that have about that normal."""
    walk, nodes, total = local(Walk), mesh_nodes(shapes, mesh), 0
    low, high = box_in_mesh(mesh, start, Mat3(NULL, NULL, NULL), way, 0.0)
    begin_walk(walk, nodes)
    while not (total and is_any_enough):
        triangle = next_overlap(walk, nodes, low, high)
        if triangle < 0:
            break
        corners = shapes.triangles[triangle].corners
        a, b = mesh_vertex(shapes, mesh, corners[0]), mesh_vertex(shapes, mesh, corners[1])
        c = mesh_vertex(shapes, mesh, corners[2])
        sign = pierces(start, way, a, b, c, 0.0)
        if sign and dot(unit(cross(b - a, c - a)), like) >= ALIKE * dot(like, like):
            total += sign
    return total


@kernel
def vertex_has_cut(shapes: Shapes, mesh: Convex, vertex: int, other: Convex) -> bool:
    """Whether one of its edges passes through the other's triangle, or through one that carries that on."""
    point, face = mesh_vertex(shapes, mesh, vertex), triangle_normal(other)
    for half_edge in range(shapes.first_half_edge[vertex], shapes.first_half_edge[vertex + 1]):
        way = mesh_vertex(shapes, mesh, shapes.half_edges[half_edge].vertex) - point
        height = dot(other.corners[0] - point, face)
        if height * (dot(way, face) - height) > 0:  # the far end is on the plane's other side
            if _crossings(shapes, other, point, way * min(1.5 * height / dot(way, face), 1.0), True, face):
                return True
    return False


@inline
def _encloses(w: World, mesh: Convex, point: Vec3) -> bool:
    way = unit(apply(mesh.basis, Vec3(1.0, 0.0013, 0.0021)))  # askew, to miss the edges
    return _crossings(w.shapes[0], mesh, point, way * (2.1 * w.parts[mesh.part].radius), False, NULL) != 0


@kernel
def is_inside_both(w: World, e: GjkState, on_a: Vec3, on_b: Vec3) -> bool:
    """Of the way between two points: it crosses neither mesh, and lies in each that has an inside."""
    shapes, start, way = w.shapes[0], on_a + (on_b - on_a) * 0.1, (on_b - on_a) * 0.8
    if _crossings(shapes, e.a, start, way, True, NULL) or _crossings(shapes, e.b, start, way, True, NULL):
        return False
    for mesh in (e.a, e.b):
        if mesh.winding and _encloses(w, mesh, start + way * 0.5) == mesh.is_container:
            return False
    return True


@inline
def _is_enclosed(w: World, inner: Convex, outer: Convex, most_outside: int) -> bool:
    shapes, part, axes, outside = w.shapes[0], w.parts[outer.part], w.bodies[outer.body].axes, 0
    middle = inner.centre + apply(w.bodies[inner.body].axes, w.parts[inner.part].middle)
    for k in range(VOTES):
        point = mesh_vertex(shapes, inner, inner.first_vertex + k * inner.vertex_count // VOTES)
        point += (middle - point) * INSET
        is_in_box = largest(abs(apply_transposed(axes, point - outer.centre) - part.centre) - part.half) < 0
        outside += not (is_in_box and _encloses(w, outer, point))
        if outside > most_outside:
            return False
    return True


@kernel
def find_sides(w: World, pair: Pair, e: GjkState) -> None:
    """A mesh is hollow, so the larger one may hold the other."""
    for mesh in (e.a, e.b):
        geometry, handedness = (
            w.shapes[0].geometries[mesh.geometry],
            dot(cross(mesh.basis.x, mesh.basis.y), mesh.basis.z),
        )
        mesh.winding, mesh.is_closed = geometry.winding if handedness > 0 else -geometry.winding, geometry.is_closed
    most_outside = VOTES - 1 if pair.is_contained and not pair.is_new else 1
    pair.is_contained = e.b.winding != 0 and _is_enclosed(w, e.a, e.b, most_outside)
    e.a.is_container, e.b.is_container = False, pair.is_contained
    if e.b.is_container:
        e.b.winding = -e.b.winding
