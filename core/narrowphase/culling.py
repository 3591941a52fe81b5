"""Rules out the triangles that lie beyond a face of a convex part. Its box alone lets many through on a fine mesh."""

from __future__ import annotations

from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record
from ..jit.vectors import Vec3, dot, negative_lanes
from ..maths.algebra import apply_transposed, largest
from ..maths.tree import Node, Walk, overlapping_lanes, push_children
from ..shapes.geometry import Shapes
from .convex import Convex, support
from .separation import FEW_FACES, GjkState, face_count, face_direction


class Plane(Record):
    normal: Vec3
    height: float
    mesh_normal: Vec3  # the same in the mesh's coordinates
    mesh_height: float


class Planes(Record):
    count: int
    planes: Annotated[Array[Plane], FEW_FACES]


@kernel
def find_planes(shapes: Shapes, e: GjkState, travel: Vec3, room: float, around: Planes) -> None:
    """They enclose a's path, and `room` around it."""
    around.count = face_count(shapes, e.a)
    for face in range(around.count):
        plane, normal = around.planes[face], face_direction(shapes, e.a, face)
        plane.normal = normal
        plane.height = dot(support(shapes, e.a, normal), normal) + max(dot(travel, normal), 0.0) + room
        plane.mesh_normal = apply_transposed(e.b.basis, normal)
        rounding = largest(abs(e.b.position)) * 2e-6
        plane.mesh_height = plane.height - dot(e.b.position, normal) + rounding


@inline
def next_within(walk: Walk, nodes: Array[Node], low: Vec3, high: Vec3, around: Planes) -> int:
    """As `next_overlap`, but without the boxes that lie beyond a plane."""
    while walk.depth:
        walk.depth -= 1
        top = walk.stack[walk.depth]
        if top < 0:
            return ~top
        node = nodes[top]
        lanes = overlapping_lanes(node, low, high)
        for k in range(around.count if lanes else 0):
            plane = around.planes[k]
            nearest = min(node.low * plane.mesh_normal, node.high * plane.mesh_normal)
            lanes &= negative_lanes(nearest.x + nearest.y + nearest.z - plane.mesh_height)
        walk.depth = push_children(walk, walk.depth, node, lanes)
    return -1


@inline
def is_beyond(mesh: Convex, around: Planes) -> bool:
    """Of the mesh's present triangle."""
    corners = mesh.corners
    for k in range(around.count):
        normal = around.planes[k].normal
        if min(dot(corners[0], normal), dot(corners[1], normal), dot(corners[2], normal)) > around.planes[k].height:
            return True
    return False
