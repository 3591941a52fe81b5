"""Contacts between a convex part and a mesh, which has two sides and no thickness."""

from __future__ import annotations

from ..geometry import POINT, Node, Shapes
from ..jit.kernels import inline, kernel
from ..jit.records import Array, local, view
from ..jit.vectors import Vec3, dot
from ..maths import HUGE, Mat3, apply, apply_transposed, inverse_transposed, length
from ..state import World
from ..tolerances import SLOP
from .clip import clip_contacts
from .convex import Convex, mesh_vertex, take_triangle
from .features import triangle_normal
from .patches import Patches
from .separation import Encounter
from .sweep import Sweep, meet, pose_both
from .tree import Walk, begin_walk, next_overlap

FLAT = 1e-4  # radians; a neighbour that rises less is level
ON_EDGE = 0.01  # radians; an edge that falls less takes part in the contact


@inline
def mesh_nodes(shapes: Shapes, mesh: Convex) -> Array[Node]:
    geometry = shapes.geometries[mesh.geometry]
    return view(shapes.nodes, geometry.first_node, geometry.node_count)


@inline
def box_in_mesh(mesh: Convex, centre: Vec3, spans: Mat3, travel: Vec3, room: float) -> tuple[Vec3, Vec3]:
    """In the mesh's coordinates, the bounds of a moving box whose half edges are the columns of `spans`."""
    inverse = inverse_transposed(mesh.basis)
    start = apply_transposed(inverse, centre - mesh.position)
    end = start + apply_transposed(inverse, travel)
    extent = Vec3(length(inverse.x), length(inverse.y), length(inverse.z)) * room
    extent += abs(apply_transposed(inverse, spans.x)) + abs(apply_transposed(inverse, spans.y))
    extent += abs(apply_transposed(inverse, spans.z)) + abs(start) * 2e-7
    return min(start, end) - extent, max(start, end) + extent


@inline
def part_box_in_mesh(w: World, convex: Convex, mesh: Convex, travel: Vec3, room: float) -> tuple[Vec3, Vec3]:
    part, axes = w.parts[convex.part], w.bodies[convex.body].axes
    spans = Mat3(axes.x * part.half.x, axes.y * part.half.y, axes.z * part.half.z)
    return box_in_mesh(mesh, convex.centre + apply(axes, part.centre), spans, travel, room)


@inline
def _rises(shapes: Shapes, mesh: Convex, vertex: int, origin: Vec3, normal: Vec3) -> bool:
    way = mesh_vertex(shapes, mesh, vertex) - origin
    height = dot(way, normal)
    return height > 0 and height * height > FLAT * FLAT * dot(way, way)


@inline
def _is_outer_normal(shapes: Shapes, mesh: Convex, normal: Vec3) -> bool:
    """Whether the mesh as a whole, and not just this triangle, falls away from its edge or corner."""
    corners, triangle = mesh.corners, shapes.triangles[mesh.triangle]
    heights = Vec3(dot(corners[0], normal), dot(corners[1], normal), dot(corners[2], normal))
    top = 0 if heights.x >= max(heights.y, heights.z) else 1 if heights.y >= heights.z else 2
    after, before = (top + 1) % 3, (top + 2) % 3
    drop_after = (heights[top] - heights[after]) / length(corners[top] - corners[after])
    drop_before = (heights[top] - heights[before]) / length(corners[top] - corners[before])
    if min(drop_after, drop_before) < ON_EDGE * max(drop_after, drop_before):
        wing = triangle.wings[top if drop_after < drop_before else before]
        return wing < 0 or not _rises(shapes, mesh, wing, corners[top], normal)
    vertex = triangle.corners[top]
    for spoke in range(shapes.first_spoke[vertex], shapes.first_spoke[vertex + 1]):
        if _rises(shapes, mesh, shapes.spokes[spoke].vertex, corners[top], normal):
            return False
    return True


@kernel
def collide_triangles(w: World, e: Encounter, sweep: Sweep, found: Patches, room: float) -> float:
    """Looks `room` beyond the part's path. Returns a distance that no triangle out of touch is within."""
    shapes, walk, clearance = w.shapes[0], local(Walk), room
    nodes, padding = mesh_nodes(shapes, e.b), e.a.padding + e.b.padding
    inner = e.a.centre + apply(w.bodies[e.a.body].axes, w.parts[e.a.part].middle)
    low, high = part_box_in_mesh(w, e.a, e.b, sweep.travel, padding + sweep.turning + room)
    begin_walk(walk, nodes)
    while True:
        triangle = next_overlap(walk, nodes, low, high)
        if triangle < 0:
            break
        if e.a.clock > w.elapsed:
            pose_both(w, e, 0.0)
        take_triangle(shapes, e.b, triangle)
        face = triangle_normal(e.b)
        if not dot(face, face) > 0.5:
            continue
        side = 1.0 if dot(inner - e.b.corners[0], face) >= 0 else -1.0
        e.normal, e.count = face * side, 0
        if not meet(w, e, sweep):
            clearance = min(clearance, sweep.clearance)
            continue
        face = triangle_normal(e.b) * side
        facing = dot(e.normal, face)
        is_behind = facing < 0 and e.separation < 0
        if abs(facing) > 1 - FLAT * FLAT / 2 and not is_behind:
            clip_contacts(w, e, found, True, -HUGE)
        elif not is_behind and _is_outer_normal(shapes, e.b, e.normal):
            clip_contacts(w, e, found, True, -HUGE)
        else:
            # An inner edge. The face holds whatever lies over it, and the neighbours hold the rest.
            clearance = 0.0
            if e.a.kind != POINT:
                e.normal = face
                clip_contacts(w, e, found, False, -HUGE if is_behind else min(e.separation, 0.0) - 2 * SLOP * e.size)
    return clearance
