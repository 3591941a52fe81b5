"""A part posed for a collision test, and its farthest point in any direction.

Poses are in world axes, but measured from the centre of body a, so distance from the origin costs no precision.
"""

from __future__ import annotations

from math import sqrt
from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, view
from ..jit.vectors import LANES, Vec3, dot, greatest, if_positive, lowest_bit, negative_lanes
from ..maths.algebra import (
    HUGE,
    NULL,
    TINY,
    Mat3,
    apply,
    apply_transposed,
    largest,
    matrix,
    product,
    scaled,
    turned,
    unit,
)
from ..shapes.geometry import BOX, CONE, CYLINDER, HULL, MESH, POINT, SCAN_VERTICES, SEGMENT, Shapes
from ..world.world import World, delay_of


class Convex(Record):
    """Of a mesh, it is one triangle at a time."""

    part: int
    body: int
    geometry: int
    kind: int
    first_vertex: int
    vertex_count: int
    vertex: int  # the last support point, as an index into the shapes' vertices or the triangle's corners
    triangle: int
    deforms: bool
    winding: float  # of a mesh against a mesh: turns its triangles' normals to the other one; 0 if that is not known
    is_closed: bool
    is_container: bool  # the other one is inside it
    basis: Mat3
    position: Vec3
    centre: Vec3  # of the body's mass
    padding: float
    clock: float  # seconds since the frame began
    lead: float  # seconds since the pose that its body has
    corners: Annotated[Array[Vec3], 3]


@inline
def begin_convex(w: World, convex: Convex, part: int) -> None:
    source = w.parts[part]
    geometry = w.shapes[0].geometries[source.geometry]
    convex.part, convex.body, convex.geometry = part, source.body, source.geometry
    convex.padding = max(source.padding - source.skin * source.size, 0.0)
    convex.kind, convex.deforms, convex.triangle = geometry.kind, geometry.deforms, -1
    convex.first_vertex, convex.vertex_count = geometry.first_vertex, geometry.vertex_count
    convex.vertex = geometry.first_vertex


@kernel
def pose(w: World, convex: Convex, origin: Vec3, delay: float) -> None:
    """Places the part where its predicted motion has it, `delay` into the step."""
    part, body, lead = w.parts[convex.part], w.bodies[convex.body], delay + delay_of(w, convex.body)
    axes = matrix(turned(body.rotation, body.predicted_spin * lead)) if lead else body.axes
    convex.clock, convex.lead = w.elapsed + delay, lead
    axes = scaled(axes, body.scale + body.growth * convex.clock)
    convex.centre = (body.position - origin) + body.predicted_velocity * lead
    convex.basis, convex.position = product(axes, part.basis), convex.centre + apply(axes, part.offset)
    if convex.triangle >= 0:
        take_triangle(w.shapes[0], convex, convex.triangle)


@inline
def placed(convex: Convex, point: Vec3) -> Vec3:
    return convex.position + apply(convex.basis, point)


@inline
def own_vertex(shapes: Shapes, mesh: Convex, vertex: int) -> Vec3:
    """In the mesh's coordinates."""
    point = shapes.vertices[vertex]
    return point + shapes.vertex_velocities[vertex] * mesh.clock if mesh.deforms else point


@inline
def mesh_vertex(shapes: Shapes, mesh: Convex, vertex: int) -> Vec3:
    return placed(mesh, own_vertex(shapes, mesh, vertex))


@inline
def take_triangle(shapes: Shapes, mesh: Convex, triangle: int) -> None:
    mesh.triangle = triangle
    for k in range(3):
        mesh.corners[k] = mesh_vertex(shapes, mesh, shapes.triangles[triangle].corners[k])


@inline
def radial(direction: Vec3) -> Vec3:
    """The point of the unit circle in the XY plane that lies farthest along a direction."""
    across = sqrt(direction.x * direction.x + direction.y * direction.y)
    return Vec3(direction.x / across, direction.y / across, 0.0) if across > TINY else Vec3(1.0, 0.0, 0.0)


@inline
def _nearly_farthest(shapes: Shapes, convex: Convex, direction: Vec3) -> int:
    """A bit for each vertex that float32 cannot tell from the farthest."""
    geometry, count, bits = shapes.geometries[convex.geometry], (convex.vertex_count + LANES - 1) // LANES, 0
    wide = view(shapes.wide_vertices, geometry.first_wide, count)
    heights = dot(wide[0], direction)
    for k in range(1, count):
        heights = max(heights, dot(wide[k], direction))
    bar = greatest(heights) - 2e-6 * geometry.extent * largest(abs(direction))
    for k in range(count):
        bits |= negative_lanes(bar - dot(wide[k], direction)) << LANES * k
    return bits & (1 << convex.vertex_count) - 1


@inline
def _hull_vertex(shapes: Shapes, convex: Convex, direction: Vec3) -> int:
    vertices, best = shapes.vertices, convex.vertex
    height = dot(vertices[best], direction)
    if convex.vertex_count <= SCAN_VERTICES:
        candidates = _nearly_farthest(shapes, convex, direction)
        while candidates:
            vertex, candidates = convex.first_vertex + lowest_bit(candidates), candidates & candidates - 1
            reach = dot(vertices[vertex], direction)
            best, height = vertex if reach > height else best, max(reach, height)
        return best
    here = -1
    while here != best:
        here = best
        for half_edge in range(shapes.first_half_edge[here], shapes.first_half_edge[here + 1]):
            vertex = shapes.half_edges[half_edge].vertex
            reach = dot(vertices[vertex], direction)
            best, height = vertex if reach > height else best, max(reach, height)
    return best


@inline
def support(shapes: Shapes, convex: Convex, direction: Vec3) -> Vec3:
    """The unpadded shape's farthest point along a direction. Notes the vertex."""
    kind = convex.kind
    if kind == MESH:
        x, y, z = (
            dot(convex.corners[0], direction),
            dot(convex.corners[1], direction),
            dot(convex.corners[2], direction),
        )
        convex.vertex = 0 if x >= max(y, z) else 1 if y >= z else 2
        return convex.corners[convex.vertex]
    own = apply_transposed(convex.basis, direction)
    point = NULL
    if kind == BOX:
        convex.vertex = convex.first_vertex + 4 * (own.x > 0) + 2 * (own.y > 0) + (own.z > 0)
    elif kind == HULL:
        convex.vertex = _hull_vertex(shapes, convex, own)
    elif kind == SEGMENT:
        convex.vertex = convex.first_vertex + (own.z > 0)
    elif kind != POINT:
        point = radial(own) + Vec3(0.0, 0.0, if_positive(own.z, 1.0, -1.0) if kind == CYLINDER else -1.0)
        if kind == CONE and own.z > dot(own, point):
            point = Vec3(0.0, 0.0, 1.0)
        return placed(convex, point)
    return placed(convex, shapes.vertices[convex.vertex])


@inline
def is_curved(convex: Convex) -> bool:
    return convex.kind == CYLINDER or convex.kind == CONE


@kernel
def way_out(w: World, convex: Convex, point: Vec3) -> Vec3:
    """The direction of a point from the part's box: a good start for a search."""
    part, axes = w.parts[convex.part], w.bodies[convex.body].axes
    way = apply_transposed(axes, point - convex.centre) - part.centre
    excess = abs(way) - part.half
    outward = max(excess, NULL) if largest(excess) > 0 else max(excess - largest(excess) + TINY, NULL) * HUGE
    signs = Vec3(if_positive(way.x, 1.0, -1.0), if_positive(way.y, 1.0, -1.0), if_positive(way.z, 1.0, -1.0))
    return unit(apply(axes, outward * signs))
