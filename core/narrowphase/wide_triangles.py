"""Tests a triangle against eight at once, to rule out nearly all the pairs of features that two meshes bring together.

Each test is a lenient float32 form of one in mesh_features.py, and gives a value that is negative where it passes.
"""

from __future__ import annotations

from math import sqrt
from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.layouts import Lanes, Lanes3, Long
from ..jit.records import Array, Record, lanes_of
from ..jit.vectors import LANES, Vec3, cross, dot, if_positive, negative_lanes
from ..maths.algebra import HUGE, TINY, apply, largest, length
from ..shapes.geometry import Shapes
from .convex import Convex, own_vertex

LEAN = 0.05  # radians by which a neighbour may be nearer than the feature itself
ON_RIM = 1e-4  # the share of a triangle or an edge by which a contact may lie outside it
WIDE_LEAN = 1.1 * LEAN
SLIVER = 1e-3  # the sine below which float32 cannot tell a triangle's normal
BITS_TO_BYTES = 0x810204081  # times this, bit k of six also lands on bit 8 k
# Where `near_features` puts the lanes of each kind.
NEAR, VERTICES_OF_A, VERTICES_OF_B, EDGES = range(0, 4 * LANES, LANES)


class Limits(Record):
    """Of the contacts that are looked for."""

    widest: float
    deepest: float
    sunk: float  # how deep the meshes may lie in each other already
    valley: float
    slop: float
    travel: Vec3  # of the triangles at hand
    turning: float
    seconds: float  # of a stride, like the two above
    strides: int
    strides_left: int  # counting this one
    has_hit: bool


class WideTriangles(Record):
    corners: Annotated[Array[Lanes3], 3]
    along: Annotated[Array[Lanes3], 3]  # the direction of each edge
    inward: Annotated[Array[Lanes3], 3]  # across it
    lengths: Annotated[Array[Lanes], 3]
    normal: Lanes3  # zero for a sliver, like `inward`, so that it passes every test
    low: Lanes3
    high: Lanes3
    rim: Lanes  # `ON_RIM` as a length, which also covers rounding
    triangles: Annotated[Array[int], LANES]
    owners: Long  # a byte for each bit of `Triangle.owned`, with the lanes that have it
    count: int
    origin: Vec3  # the world's, in the mesh's coordinates


@inline
def clear_triangles(wide: WideTriangles) -> None:
    wide.count, wide.owners = 0, 0


@inline
def add_triangle(shapes: Shapes, mesh: Convex, index: int, wide: WideTriangles) -> None:
    """Still in the mesh's axes. The first fills all the lanes."""
    triangle, numbers, lane = shapes.triangles[index], lanes_of(wide, "corners"), wide.count
    for k in range(3):
        point, place = own_vertex(shapes, mesh, triangle.corners[k]) - wide.origin, 3 * LANES * k + lane
        if lane:
            numbers[place], numbers[place + LANES], numbers[place + 2 * LANES] = point.x, point.y, point.z
        else:
            wide.rim = 0.0
            wide.corners[k] = point + wide.rim
    wide.owners |= (triangle.owned * BITS_TO_BYTES & 0x010101010101) << lane
    wide.triangles[lane], wide.count = index, lane + 1


@inline
def _owners(wide: WideTriangles, feature: int) -> int:
    return wide.owners >> LANES * feature & (1 << LANES) - 1


@kernel
def measure_triangles(mesh: Convex, wide: WideTriangles) -> None:
    """Takes them to the world's axes."""
    for k in range(3):
        wide.corners[k] = apply(mesh.basis, wide.corners[k])
    a, b, c = wide.corners[0], wide.corners[1], wide.corners[2]
    wide.low, wide.high = min(min(a, b), c), max(max(a, b), c)
    for k in range(3):
        edge = wide.corners[(k + 1) % 3] - wide.corners[k]
        wide.lengths[k] = length(edge)
        wide.along[k] = edge * (1.0 / (wide.lengths[k] + TINY))
    across = cross(wide.along[0], wide.along[1])
    wide.normal = across * if_positive(length(across) - SLIVER, 1.0 / length(across), 0.0)
    for k in range(3):
        wide.inward[k] = cross(wide.normal, wide.along[k])
    wide.rim = (wide.lengths[0] + wide.lengths[1] + wide.lengths[2]) * ON_RIM + largest(abs(a)) * 2e-6


@inline
def _of_lane(numbers: Array[float], k: int, lane: int) -> Vec3:
    place = 3 * LANES * k + lane
    return Vec3(numbers[place], numbers[place + LANES], numbers[place + 2 * LANES])


@inline
def _out_of_reach(limits: Limits, separation: float, closing: float, rim: float) -> float:
    return max(separation - max(closing, 0.0) - (limits.widest + limits.turning), -separation - limits.deepest) - rim


@inline
def _vertex_on_face(
    limits: Limits, face: Convex, height: float, beyond: float, slopes: tuple[float, float], closing: float, rim: float
) -> float:
    """`slopes` are those of two of the vertex's edges. Only the outside of a closed mesh counts."""
    above = max(beyond - max(-height, limits.valley) - rim, -min(slopes[0], slopes[1]) - WIDE_LEAN)
    below = max(beyond - max(height, limits.valley) - rim, max(slopes[0], slopes[1]) - WIDE_LEAN)
    above = max(above, _out_of_reach(limits, height, closing, rim))
    below = max(below, _out_of_reach(limits, -height, -closing, rim))
    return min(above, below) if not face.is_closed else above if face.winding > 0 else below


@inline
def _edges_of(a: WideTriangles, lane: int, i: int, b: WideTriangles, limits: Limits, rim: float) -> int:
    """The lanes in which an edge of b may meet edge i of a."""
    start, u = _of_lane(lanes_of(a, "corners"), i, lane), _of_lane(lanes_of(a, "along"), i, lane)
    inward, span, found = _of_lane(lanes_of(a, "inward"), i, lane), lanes_of(a, "lengths")[LANES * i + lane], 0
    for j in range(3):
        v, way = b.along[j], start - b.corners[j]
        across, cosine, on_u, on_v = cross(u, v), dot(u, v), dot(way, u), dot(way, v)
        inverse = 1.0 / (dot(across, across) + TINY)
        s, t, normal = (cosine * on_v - on_u) * inverse, (on_v - cosine * on_u) * inverse, across * sqrt(inverse)
        beyond = max(max(-s, s - span), max(-t, t - b.lengths[j])) - rim * (inverse * 0.01 + 1.0)
        separation, closing = dot(way, normal), -dot(limits.travel, normal)
        slope_a, slope_b = dot(inward, normal), dot(b.inward[j], normal)
        above = max(beyond - max(limits.slop - separation, 0.0), max(-slope_a, slope_b) - WIDE_LEAN)
        below = max(beyond - max(limits.slop + separation, 0.0), max(slope_a, -slope_b) - WIDE_LEAN)
        above = max(above, _out_of_reach(limits, separation, closing, rim))
        below = max(below, _out_of_reach(limits, -separation, -closing, rim))
        found |= negative_lanes(max(min(above, below), inverse - 2e4)) & _owners(b, 3 + j)
    return found


@inline
def _gap(x: float, y: float, z: float, closing: float) -> float:
    """Between a plane and a triangle at these heights, at its least while that comes down by `closing`."""
    return max(min(min(x, y), z) - max(closing, 0.0), min(closing, 0.0) - max(max(x, y), z))


@kernel
def near_features(a: WideTriangles, lane: int, b: WideTriangles, limits: Limits, mesh_a: Convex, mesh_b: Convex) -> int:
    """Of one of a's triangles and all of b's: the lanes that are near at all, and those that may have each contact."""
    travel, rim = limits.travel, b.rim + lanes_of(a, "rim")[lane]
    reach = rim + (limits.widest + limits.turning + limits.sunk)
    low, high = _of_lane(lanes_of(a, "low"), 0, lane), _of_lane(lanes_of(a, "high"), 0, lane)
    apart = largest(max(b.low - max(high, high + travel), min(low, low + travel) - b.high))
    near = negative_lanes(apart - reach) & (1 << b.count) - 1
    if not near:
        return 0
    corners, normal = lanes_of(a, "corners"), _of_lane(lanes_of(a, "normal"), 0, lane)
    own = _of_lane(corners, 0, lane), _of_lane(corners, 1, lane), _of_lane(corners, 2, lane)
    origin, closing_a, closing_b = b.corners[0], -dot(travel, b.normal), rim * 0.0 + dot(travel, normal)
    of_a = dot(own[0] - origin, b.normal), dot(own[1] - origin, b.normal), dot(own[2] - origin, b.normal)
    of_b = dot(origin - own[0], normal), dot(b.corners[1] - own[0], normal), dot(b.corners[2] - own[0], normal)
    apart = max(_gap(of_a[0], of_a[1], of_a[2], closing_a), _gap(of_b[0], of_b[1], of_b[2], closing_b))
    near &= negative_lanes(apart - reach)
    if not near:
        return 0

    along, inward, vertices_of_a, vertices_of_b, edges = lanes_of(a, "along"), lanes_of(a, "inward"), 0, 0, 0
    for k in range(3):
        before = (k + 2) % 3
        if _owners(a, k) >> lane & 1:
            beyond = rim * 0.0 - HUGE
            for j in range(3):
                beyond = max(beyond, dot(b.corners[j] - own[k], b.inward[j]))
            slopes = dot(_of_lane(along, k, lane), b.normal), -dot(_of_lane(along, before, lane), b.normal)
            vertices_of_a |= negative_lanes(_vertex_on_face(limits, mesh_b, of_a[k], beyond, slopes, closing_a, rim))
        if _owners(b, k) & near:
            beyond = rim * 0.0 - HUGE
            for j in range(3):
                beyond = max(beyond, dot(own[j] - b.corners[k], _of_lane(inward, j, lane)))
            slopes = dot(b.along[k], normal), -dot(b.along[before], normal)
            test = _vertex_on_face(limits, mesh_a, of_b[k], beyond, slopes, closing_b, rim)
            vertices_of_b |= negative_lanes(test) & _owners(b, k)
        if _owners(a, 3 + k) >> lane & 1:
            edges |= _edges_of(a, lane, k, b, limits, rim)
    return (
        near
        | (vertices_of_a & near) << VERTICES_OF_A
        | (vertices_of_b & near) << VERTICES_OF_B
        | (edges & near) << EDGES
    )
