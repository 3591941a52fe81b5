"""The direction in which two convex shapes are farthest apart, or overlap least.

Apart, this is GJK (Gilbert, Johnson and Keerthi, 1988): the point of the difference a - b nearest the origin.
In overlap, the origin lies inside the difference, so the same search runs from a point just outside it, along the
best direction so far. Each round gives a better direction, and it ends on the face beneath the origin.
"""

from __future__ import annotations

from math import cos, sin, tau
from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL, X_AXIS, Y_AXIS, Z_AXIS, apply, inverse_transposed, tangents, unit
from ..shapes.geometry import MESH, POINT, Shapes
from .convex import Convex, support

PRECISION = 1e-6  # of the pair's size
STANDOFF = 1e-5  # how far outside the difference a search starts, likewise
MAX_ITERATIONS = 48
FEW_FACES = 40
DETOURS, MAX_ROUNDS = 10, 4
GAIN = 0.97  # another way out is taken if it is shorter than this share of the present one


class SimplexVertex(Record):
    """A point of the difference."""

    point: Vec3
    on_a: Vec3
    vertex_a: int
    vertex_b: int


class GjkState(Record):
    a: Convex
    b: Convex
    size: float
    normal: Vec3  # from b to a
    separation: float  # of the unpadded shapes along the normal
    witness: Vec3  # a's point that is nearest b
    count: int
    simplex: Annotated[Array[SimplexVertex], 4]  # the last place holds the latest probe


@kernel
def probe(shapes: Shapes, e: GjkState, normal: Vec3) -> float:
    """The separation along a direction."""
    corner = e.simplex[3]
    corner.on_a = support(shapes, e.a, -normal)
    corner.point = corner.on_a - support(shapes, e.b, normal)
    corner.vertex_a, corner.vertex_b = e.a.vertex, e.b.vertex
    return dot(corner.point, normal)


@inline
def nearest_on_triangle(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """The weights of the corners at the triangle's point nearest the origin."""
    ab, ac = b - a, c - a
    normal = cross(ab, ac)
    beta, gamma = dot(normal, cross(ac, a)), dot(normal, cross(a, ab))
    area = dot(normal, normal)
    if beta > 0 and gamma > 0 and beta + gamma < area and area > 1e-20 * dot(ab, ab) * dot(ac, ac):
        return Vec3(area - beta - gamma, beta, gamma) * (1.0 / area)
    s, t, u = _along(a, ab), _along(a, ac), _along(b, c - b)
    p, q, r = a + ab * s, a + ac * t, b + (c - b) * u
    if dot(p, p) <= min(dot(q, q), dot(r, r)):
        return Vec3(1.0 - s, s, 0.0)
    return Vec3(1.0 - t, 0.0, t) if dot(q, q) <= dot(r, r) else Vec3(0.0, 1.0 - u, u)


@inline
def _along(start: Vec3, span: Vec3) -> float:
    return min(max(-dot(start, span) / (dot(span, span) + 1e-300), 0.0), 1.0)


@kernel
def _approach(e: GjkState, target: Vec3, with_probe: bool) -> Vec3:
    """Cuts the simplex down to the corners around its point nearest the target. Returns the way from there."""
    simplex, count = e.simplex, e.count
    is_full = with_probe and count == 3
    if with_probe and not is_full:
        simplex[count] = simplex[3]
        count += 1
    least, weights, replaced = HUGE, X_AXIS, 0
    for k in range(3 if is_full else 1):
        a = simplex[3 if is_full and k == 0 else 0].point - target
        b = simplex[3 if k == 1 else min(1, count - 1)].point - target
        c = simplex[3 if k == 2 else count - 1].point - target
        found = nearest_on_triangle(a, b, c)
        way = a * found.x + b * found.y + c * found.z
        if dot(way, way) < least:
            least, weights, replaced = dot(way, way), found, k
    if is_full:
        simplex[replaced] = simplex[3]

    kept, way, witness = 0, NULL, NULL
    for k in range(count):
        if weights[k] > 0:
            way, witness = way + (simplex[k].point - target) * weights[k], witness + simplex[k].on_a * weights[k]
            simplex[kept] = simplex[k]
            kept += 1
    e.count, e.witness = kept, witness
    if kept == 3:  # the plane's normal is exact where the difference of two near points is not
        normal = cross(simplex[1].point - simplex[0].point, simplex[2].point - simplex[0].point)
        return normal if dot(normal, way) >= 0 else -normal
    return way


@kernel
def separate(shapes: Shapes, e: GjkState, enough: float) -> None:
    """Improves on `e.normal`, starting from the simplex if there is one. Stops early at a separation of `enough`."""
    if e.a.kind == POINT and (e.b.kind == POINT or e.b.kind == MESH) and _separate_point(e):
        return
    normal = e.normal
    if e.count == 3:
        plane = unit(cross(e.simplex[1].point - e.simplex[0].point, e.simplex[2].point - e.simplex[0].point))
        if abs(dot(plane, normal)) > 0.9:
            normal = plane if dot(plane, normal) > 0 else -plane
    separation = probe(shapes, e, normal)
    e.normal, e.separation = normal, separation
    precision, with_probe = PRECISION * e.size, e.count == 0
    aim, is_aimed, is_apart, target = normal, False, False, NULL
    for _ in range(MAX_ITERATIONS):
        if e.separation > enough:
            return
        if e.separation > precision:
            is_apart, target = True, NULL
        elif not is_aimed:
            aim, is_aimed = e.normal, True
            target = aim * (e.separation * 1.1 - STANDOFF * e.size)
        direction = unit(_approach(e, target, with_probe))
        if not dot(direction, direction) > 0.5:
            return
        if dot(direction, normal) < 1 - 1e-15:
            normal, separation = direction, probe(shapes, e, direction)
            if separation > e.separation:
                e.normal, e.separation = normal, separation
        elif with_probe and dot(e.simplex[0].point, normal) - separation > precision:
            return  # rounding has stalled it
        with_probe = dot(e.simplex[0].point, normal) - separation > precision
        if not with_probe:
            if is_apart or dot(normal, aim) > 1 - 1e-10:
                return
            is_aimed = False


@inline
def _separate_point(e: GjkState) -> bool:
    way = e.a.position - e.b.position
    if e.b.kind == MESH:
        a, b, c = e.a.position - e.b.corners[0], e.a.position - e.b.corners[1], e.a.position - e.b.corners[2]
        weights = nearest_on_triangle(a, b, c)
        way = a * weights.x + b * weights.y + c * weights.z
    if dot(way, way) <= (PRECISION * e.size) ** 2:
        return False
    e.normal, e.witness, e.count = unit(way), e.a.position, 0
    e.separation = dot(way, e.normal)
    return True


@inline
def face_count(shapes: Shapes, convex: Convex) -> int:
    """How many directions `face_direction` offers. A shape without a few flat faces offers its six axes."""
    count = shapes.geometries[convex.geometry].face_count
    return count if 0 < count <= FEW_FACES else 6


@kernel
def face_direction(shapes: Shapes, convex: Convex, face: int) -> Vec3:
    geometry = shapes.geometries[convex.geometry]
    if 0 < geometry.face_count <= FEW_FACES:
        return unit(apply(inverse_transposed(convex.basis), shapes.faces[geometry.first_face + face].normal))
    axis = X_AXIS if face < 2 else Y_AXIS if face < 4 else Z_AXIS
    return unit(apply(convex.basis, axis if face & 1 else -axis))


@kernel
def separate_from_any_side(shapes: Shapes, e: GjkState, may_reverse: bool) -> None:
    """The search only finds the nearest way out from where it starts. In a deep overlap, try the faces too.

    Something thin that has sunk most of the way through must still go back the way it came.
    """
    best, bar = e.normal, e.separation * 0.9
    for side in range(e.b.kind == MESH, 2):
        convex = e.a if side else e.b
        for face in range(face_count(shapes, convex)):
            direction = face_direction(shapes, convex, face) * (-1.0 if side else 1.0)
            separation = probe(shapes, e, direction)
            if separation > bar and (may_reverse or dot(direction, e.normal) > -0.5):
                best, bar = direction, separation
    if bar > e.separation * 0.9:
        e.normal, e.count = best, 0
        separate(shapes, e, HUGE)


@kernel
def separate_by_shortest_way(shapes: Shapes, e: GjkState) -> None:
    """Near a rim of the difference, a face beyond the rim may be nearer. Searches from all round while that helps."""
    best, bar = e.normal, e.separation * GAIN
    for _ in range(MAX_ROUNDS):
        centre, last_bar = best, bar
        first, second = tangents(centre)
        for k in range(DETOURS):
            aside = first * cos(k * tau / DETOURS) + second * sin(k * tau / DETOURS)
            e.normal, e.count = unit(aside + centre * (1.5 if k & 1 else 0.2)), 0
            separate(shapes, e, HUGE)
            if e.separation > bar:
                best, bar = e.normal, e.separation * GAIN
        if bar == last_bar:
            break
    e.normal, e.count = best, 0
    separate(shapes, e, HUGE)
