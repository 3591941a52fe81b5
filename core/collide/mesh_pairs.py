"""Contacts between two meshes: vertices against faces, and edges against edges.

A pair of features counts only if each mesh falls away from it. That tells which side is which, even in a slight
overlap and for open surfaces, and it leaves out inner edges.
"""

from __future__ import annotations

from ..geometry import Shapes
from ..jit.kernels import inline, kernel
from ..jit.records import Record, local
from ..jit.vectors import Vec3, cross, dot
from ..maths import HUGE, NULL, Mat3, length, unit
from ..state import World
from ..tolerances import SLOP
from .clip import record_contact
from .convex import Convex, mesh_vertex, take_triangle
from .features import triangle_normal
from .patches import Patches
from .separation import Encounter
from .sweep import Sweep
from .tree import Walk, begin_walk, next_overlap
from .triangles import box_in_mesh, mesh_nodes, part_box_in_mesh

DEEPEST = 0.15  # of the pair's size; features that overlap more are taken to have passed each other
LEAN = 0.05  # radians by which a neighbour may be nearer than the feature itself
ON_RIM = 1e-4  # the share of a triangle or an edge by which a contact may lie outside it


class _Limits(Record):
    widest: float
    deepest: float
    slop: float
    travel: Vec3
    turning: float


class _Surroundings(Record):
    """The slopes and heights, along a normal, of the neighbours of a vertex or an edge."""

    least_slope: float
    most_slope: float
    lowest: float
    highest: float


@inline
def _clear(around: _Surroundings) -> None:
    around.least_slope, around.most_slope, around.lowest, around.highest = HUGE, -HUGE, 0.0, 0.0


@inline
def _include(around: _Surroundings, way: Vec3, normal: Vec3) -> None:
    height = dot(way, normal)
    slope = height / (length(way) + 1e-300)
    around.least_slope, around.most_slope = min(around.least_slope, slope), max(around.most_slope, slope)
    around.lowest, around.highest = min(around.lowest, height), max(around.highest, height)


@inline
def _outward(shapes: Shapes, mesh: Convex) -> Vec3:
    """The triangle's outward normal; zero on an open mesh."""
    handedness = 1.0 if dot(cross(mesh.basis.x, mesh.basis.y), mesh.basis.z) > 0 else -1.0
    return triangle_normal(mesh) * (handedness * shapes.geometries[mesh.geometry].winding)


@inline
def _is_in_reach(limits: _Limits, normal: Vec3, separation: float, extent: float) -> bool:
    """`extent` is how far the neighbours reach back: without one on the near side, nothing has crossed."""
    closing = max(-dot(limits.travel, normal), 0.0) + limits.turning
    return max(-limits.deepest, -extent) <= separation < limits.widest + closing


@kernel
def _vertices_on_face(w: World, e: Encounter, found: Patches, limits: _Limits, of_a: bool) -> None:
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
        if min(beta, gamma) < -ON_RIM or beta + gamma > 1 + ON_RIM:
            continue
        _clear(around)
        vertex = triangle.corners[k]
        for spoke in range(shapes.first_spoke[vertex], shapes.first_spoke[vertex + 1]):
            _include(around, mesh_vertex(shapes, mesh, shapes.spokes[spoke].vertex) - point, face)
        for side in range(2):
            normal = -face if side else face
            slope, extent = (-around.most_slope, -around.lowest) if side else (around.least_slope, around.highest)
            if slope < -LEAN or dot(normal, _outward(shapes, other)) < 0:
                continue
            separation = dot(point - origin, normal)
            if extent < limits.slop:  # flat: a closed mesh has its thickness behind it
                facing = dot(normal, _outward(shapes, mesh))
                extent = HUGE if facing < 0 else -HUGE if facing > 0 else extent
            if _is_in_reach(limits, normal if of_a else -normal, separation, extent):
                on_a = point if of_a else point - normal * separation
                record_contact(w, e, found, normal if of_a else -normal, on_a, separation)


@inline
def _around_edge(shapes: Shapes, mesh: Convex, edge: int, normal: Vec3, around: _Surroundings) -> None:
    start, wing = mesh.corners[edge], shapes.triangles[mesh.triangle].wings[edge]
    along = unit(mesh.corners[(edge + 1) % 3] - start)
    _clear(around)
    for side in range(2 if wing >= 0 else 1):
        way = (mesh_vertex(shapes, mesh, wing) if side else mesh.corners[(edge + 2) % 3]) - start
        _include(around, way - along * dot(way, along), normal)


@kernel
def _edges_on_edges(w: World, e: Encounter, found: Patches, limits: _Limits) -> None:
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
            if min(s, t) < -ON_RIM or max(s, t) > 1 + ON_RIM:
                continue
            across = unit(across)
            _around_edge(shapes, e.a, i, across, around_a)
            _around_edge(shapes, e.b, j, across, around_b)
            for side in range(2):
                normal = -across if side else across
                above, below = (around_b, around_a) if side else (around_a, around_b)
                if above.least_slope < -LEAN or below.most_slope > LEAN:
                    continue
                extent = above.highest - below.lowest
                if extent < limits.slop:
                    facing = dot(normal, _outward(shapes, e.a) - _outward(shapes, e.b))
                    extent = HUGE if facing < 0 else -HUGE if facing > 0 else extent
                if _is_in_reach(limits, normal, dot(way, normal), extent):
                    record_contact(w, e, found, normal, e.a.corners[i] + u * s, dot(way, normal))


@kernel
def collide_meshes(w: World, e: Encounter, sweep: Sweep, found: Patches, room: float) -> float:
    """Looks `room` beyond a's path. Returns a distance that no pair of triangles is within."""
    shapes, outer, inner, limits = w.shapes[0], local(Walk), local(Walk), local(_Limits)
    padding, clearance = e.a.padding + e.b.padding, room
    limits.widest, limits.deepest, limits.slop = padding + room, DEEPEST * e.size, SLOP * e.size
    limits.travel, limits.turning = sweep.travel, sweep.turning
    reach = padding + sweep.turning + room
    nodes_a, nodes_b = mesh_nodes(shapes, e.a), mesh_nodes(shapes, e.b)
    low_a, high_a = part_box_in_mesh(w, e.b, e.a, -sweep.travel, reach)
    begin_walk(outer, nodes_a)
    while True:
        triangle_a = next_overlap(outer, nodes_a, low_a, high_a)
        if triangle_a < 0:
            break
        take_triangle(shapes, e.a, triangle_a)
        low, high = box_in_mesh(e.b, e.a.corners[0], Mat3(NULL, NULL, NULL), sweep.travel, reach)
        for k in range(1, 3):
            corner_low, corner_high = box_in_mesh(e.b, e.a.corners[k], Mat3(NULL, NULL, NULL), sweep.travel, reach)
            low, high = min(low, corner_low), max(high, corner_high)
        begin_walk(inner, nodes_b)
        while True:
            triangle_b = next_overlap(inner, nodes_b, low, high)
            if triangle_b < 0:
                break
            take_triangle(shapes, e.b, triangle_b)
            clearance = 0.0
            _vertices_on_face(w, e, found, limits, True)
            _vertices_on_face(w, e, found, limits, False)
            _edges_on_edges(w, e, found, limits)
    return clearance
