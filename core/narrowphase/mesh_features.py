"""Contacts between a triangle of one mesh and one of another: vertices against faces, and edges against edges.

A pair of features counts only if each mesh falls away from it. That leaves out inner edges. An overlap counts only
where the surfaces really cut each other, or where it lies inside both.
"""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Record, local
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL, length, unit
from ..shapes.geometry import Shapes
from ..world.world import World
from .clip import record_contact
from .convex import Convex, mesh_vertex
from .features import triangle_normal
from .mesh_sides import is_inside_both, pierces, vertex_has_cut
from .patches import Patches
from .separation import GjkState
from .wide_triangles import LEAN, ON_RIM, Limits


class _Surroundings(Record):
    """The slopes, along a normal, of the neighbours of a vertex or an edge."""

    least_slope: float
    most_slope: float
    spokes: Vec3  # the sum of the directions to them
    outward: Vec3  # of an edge


@inline
def _clear(around: _Surroundings) -> None:
    around.least_slope, around.most_slope, around.spokes = HUGE, -HUGE, NULL


@inline
def _include(around: _Surroundings, way: Vec3, normal: Vec3) -> None:
    way /= length(way) + 1e-300
    slope, around.spokes = dot(way, normal), around.spokes + way
    around.least_slope, around.most_slope = min(around.least_slope, slope), max(around.most_slope, slope)


@inline
def _outward(mesh: Convex) -> Vec3:
    """The triangle's outward normal; zero on a mesh that has no inside."""
    return triangle_normal(mesh) * mesh.winding


@inline
def _is_in_reach(w: World, e: GjkState, limits: Limits, on_a: Vec3, normal: Vec3, separation: float) -> bool:
    """Leaves out what would only meet after this stride, if at all, since its straight row could stop a near miss."""
    closing = max(-dot(limits.travel, normal), 0.0) + limits.turning
    if not -limits.deepest <= separation < limits.widest + closing:
        return False
    a, b = w.bodies[e.a.body], w.bodies[e.b.body]
    spinning = cross(a.predicted_spin, on_a - e.a.centre) - cross(b.predicted_spin, on_a - e.b.centre)
    closing = -dot(a.predicted_velocity - b.predicted_velocity + spinning, normal) * limits.seconds
    gap = separation - e.a.padding - e.b.padding
    limits.has_hit |= closing - max(gap, 0.0) > 0.1 * limits.deepest
    return not closing + limits.slop < gap < closing * limits.strides_left


@inline
def _has_sunk(w: World, e: GjkState, on_a: Vec3, on_b: Vec3, facing_a: float, facing_b: float) -> bool:
    """A facing is positive where the outside of that mesh looks at the other."""
    return max(facing_a, facing_b) > 0 and min(facing_a, facing_b) > -LEAN and is_inside_both(w, e, on_a, on_b)


@kernel
def _edge_has_cut(shapes: Shapes, mesh: Convex, edge: int, other: Convex, other_edge: int) -> bool:
    """Whether it passes through a triangle beside the other's edge."""
    start, way = mesh.corners[edge], mesh.corners[(edge + 1) % 3] - mesh.corners[edge]
    a, b = other.corners[other_edge], other.corners[(other_edge + 1) % 3]
    opposite = shapes.triangles[other.triangle].opposites[other_edge]
    if pierces(start, way, a, b, other.corners[(other_edge + 2) % 3], ON_RIM):
        return True
    return opposite >= 0 and pierces(start, way, a, b, mesh_vertex(shapes, other, opposite), ON_RIM) != 0


@inline
def _is_valley(shapes: Shapes, mesh: Convex, edge: int, outward: Vec3) -> bool:
    """What has sunk into a valley lies over neither of its faces, so each must reach a little beyond it."""
    opposite = shapes.triangles[mesh.triangle].opposites[edge]
    return opposite >= 0 and dot(unit(mesh_vertex(shapes, mesh, opposite) - mesh.corners[edge]), outward) > ON_RIM


@kernel
def _edge_goes_on(shapes: Shapes, mesh: Convex, edge: int, along: float, is_near: bool, outward: Vec3) -> bool:
    """Whether a point of an edge's line counts: it lies on the edge, or just past an end where the mesh rises."""
    if -ON_RIM <= along <= 1 + ON_RIM:
        return True
    end = edge if along < 0 else (edge + 1) % 3
    vertex = shapes.triangles[mesh.triangle].corners[end]
    for half_edge in range(shapes.first_half_edge[vertex], shapes.first_half_edge[vertex + 1] if is_near else 0):
        if (
            dot(unit(mesh_vertex(shapes, mesh, shapes.half_edges[half_edge].vertex) - mesh.corners[end]), outward)
            > LEAN
        ):
            return True
    return False


@kernel
def vertices_on_face(w: World, e: GjkState, found: Patches, limits: Limits, of_a: bool) -> None:
    shapes, around = w.shapes[0], local(_Surroundings)
    mesh, other = (e.a, e.b) if of_a else (e.b, e.a)
    triangle, origin = shapes.triangles[mesh.triangle], other.corners[0]
    u, v = other.corners[1] - origin, other.corners[2] - origin
    area = cross(u, v)
    squared = dot(area, area)
    for k in range(3):
        if not triangle.owned >> k & 1 or squared == 0:
            continue
        point, face = mesh.corners[k], unit(area)
        beta, gamma = dot(area, cross(point - origin, v)) / squared, dot(area, cross(u, point - origin)) / squared
        weights, height = Vec3(1 - beta - gamma, beta, gamma), dot(point - origin, face)
        least = 0 if weights.x <= min(beta, gamma) else 1 if beta <= gamma else 2
        edge, beyond = (least + 1) % 3, 0.0
        if weights[least] < -ON_RIM:
            beyond = -weights[least] * length(area) / length(other.corners[(edge + 1) % 3] - other.corners[edge])
            if beyond > min(max(abs(height), limits.valley), limits.deepest):
                continue
        _clear(around)
        vertex = triangle.corners[k]
        for half_edge in range(shapes.first_half_edge[vertex], shapes.first_half_edge[vertex + 1]):
            _include(around, mesh_vertex(shapes, mesh, shapes.half_edges[half_edge].vertex) - point, face)
        is_flat = around.most_slope - around.least_slope < LEAN
        for side in range(2):
            normal = -face if side else face
            slope, separation = (-around.most_slope, -height) if side else (around.least_slope, height)
            # The faces of a sharp tip may look anywhere, but its edges lead into the solid.
            facing = -dot(normal, _outward(mesh)) if is_flat else max(-dot(around.spokes, _outward(mesh)), 0.0)
            other_facing = dot(normal, _outward(other))
            if slope < -LEAN or (other_facing < 0 and other.is_closed) or (facing < -LEAN and mesh.is_closed):
                continue
            if beyond > 0 and not (
                beyond < max(-separation, limits.valley) and _is_valley(shapes, other, edge, normal)
            ):
                continue
            foot = point - normal * separation
            on_a, from_b = (point, normal) if of_a else (foot, -normal)
            if separation < 0 and not (separation > -limits.slop and other_facing + facing > 0):
                is_real = separation >= -limits.deepest and (
                    vertex_has_cut(shapes, mesh, vertex, other) or _has_sunk(w, e, point, foot, facing, other_facing)
                )
                if not is_real:
                    continue
            if _is_in_reach(w, e, limits, on_a, from_b, separation):
                record_contact(w, e, found, from_b, on_a, separation)


@inline
def _around_edge(shapes: Shapes, mesh: Convex, edge: int, normal: Vec3, around: _Surroundings) -> None:
    start, opposite = mesh.corners[edge], shapes.triangles[mesh.triangle].opposites[edge]
    along = unit(mesh.corners[(edge + 1) % 3] - start)
    _clear(around)
    around.outward = NULL
    for side in range(2 if opposite >= 0 else 1):
        way = (mesh_vertex(shapes, mesh, opposite) if side else mesh.corners[(edge + 2) % 3]) - start
        _include(around, way - along * dot(way, along), normal)
        around.outward += unit(cross(way, along) if side else cross(along, way)) * mesh.winding


@kernel
def edges_on_edges(w: World, e: GjkState, found: Patches, limits: Limits) -> None:
    shapes, around_a, around_b = w.shapes[0], local(_Surroundings), local(_Surroundings)
    for i in range(3):
        if not shapes.triangles[e.a.triangle].owned >> 3 + i & 1:
            continue
        for j in range(3):
            if not shapes.triangles[e.b.triangle].owned >> 3 + j & 1:
                continue
            u, v = e.a.corners[(i + 1) % 3] - e.a.corners[i], e.b.corners[(j + 1) % 3] - e.b.corners[j]
            way, across = e.a.corners[i] - e.b.corners[j], cross(u, v)
            squared = dot(across, across)
            if squared <= 1e-4 * dot(u, u) * dot(v, v):
                continue
            s, t = dot(cross(v, way), across) / squared, dot(cross(u, way), across) / squared
            beyond_a, beyond_b = max(-s, s - 1, 0.0) * length(u), max(-t, t - 1, 0.0) * length(v)
            across = unit(across)
            if max(beyond_a, beyond_b) > min(abs(dot(way, across)) + limits.slop, limits.deepest):
                continue
            _around_edge(shapes, e.a, i, across, around_a)
            _around_edge(shapes, e.b, j, across, around_b)
            for side in range(2):
                normal = -across if side else across
                above, below = (around_b, around_a) if side else (around_a, around_b)
                if above.least_slope < -LEAN or below.most_slope > LEAN:
                    continue
                facing_a, facing_b = -dot(normal, around_a.outward), dot(normal, around_b.outward)
                if (facing_a < 0 and e.a.is_closed) or (facing_b < 0 and e.b.is_closed):
                    continue
                allowed = limits.slop - dot(way, normal)
                if not _edge_goes_on(shapes, e.a, i, s, beyond_a < allowed, -normal):
                    continue
                if not _edge_goes_on(shapes, e.b, j, t, beyond_b < allowed, normal):
                    continue
                on_a, separation = e.a.corners[i] + u * s, dot(way, normal)
                if separation < 0 and not (separation > -limits.slop and facing_a + facing_b > 0):
                    is_real = separation >= -limits.deepest and (
                        _edge_has_cut(shapes, e.a, i, e.b, j)
                        or _edge_has_cut(shapes, e.b, j, e.a, i)
                        or _has_sunk(w, e, on_a, on_a - normal * separation, facing_a, facing_b)
                    )
                    if not is_real:
                        continue
                if _is_in_reach(w, e, limits, on_a, normal, separation):
                    record_contact(w, e, found, normal, on_a, separation)
