"""The face, edge or point that a convex shape turns towards a direction."""

from __future__ import annotations

from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record
from ..jit.vectors import Vec3, cross, dot, if_positive
from ..maths.algebra import HUGE, NULL, X_AXIS, Z_AXIS, Mat3, apply, apply_transposed, column, inverse_transposed, unit
from ..shapes.geometry import BOX, CYLINDER, HULL, MESH, POINT, SEGMENT, Shapes
from .convex import Convex, placed, radial, support

MAX_CORNERS = 32  # a face with more is thinned out
RIM_CORNERS = 16
RIM_COS, RIM_SIN = 0.9238795325112867, 0.3826834323650898  # of a sixteenth of a turn
ON_RIM = 0.9998  # the cosine of 1°
LEVEL = 1e-3  # radians; a cap tilted less keeps its corners in place, so that they keep their impulses


class Feature(Record):
    count: int
    normal: Vec3  # outwards; zero unless it is a face
    corners: Annotated[Array[Vec3], 2 * MAX_CORNERS + 2]  # with room for clipping


@inline
def _hull_face(shapes: Shapes, convex: Convex, normals: Mat3, direction: Vec3, feature: Feature) -> None:
    """Of the two faces along the most level edge at the top, the one that looks more in the direction."""
    highest, least = shapes.first_half_edge[convex.vertex], HUGE
    for half_edge in range(highest, shapes.first_half_edge[convex.vertex + 1]):
        edge = apply(
            convex.basis, shapes.vertices[shapes.half_edges[half_edge].vertex] - shapes.vertices[convex.vertex]
        )
        fall = dot(edge, direction) ** 2 / dot(edge, edge)
        highest, least = half_edge if fall < least else highest, min(fall, least)
    face, other = (
        shapes.faces[shapes.half_edges[highest].left_face],
        shapes.faces[shapes.half_edges[highest].right_face],
    )
    normal, other_normal = unit(apply(normals, face.normal)), unit(apply(normals, other.normal))
    if dot(other_normal, direction) > dot(normal, direction):
        face, normal = other, other_normal
    count, first = face.corner_count, 0
    if count > MAX_CORNERS:
        for k in range(count):
            first = k if shapes.corners[face.first_corner + k] == convex.vertex else first
    feature.normal, feature.count = normal, min(count, MAX_CORNERS)
    for k in range(feature.count):
        corner = (first + k * count // MAX_CORNERS) % count if count > MAX_CORNERS else k
        feature.corners[k] = placed(convex, shapes.vertices[shapes.corners[face.first_corner + corner]])


@inline
def _box_face(convex: Convex, normals: Mat3, direction: Vec3, feature: Feature) -> None:
    """As `_hull_face`, but boxes are too common to look their faces up."""
    facing = apply_transposed(normals, direction)
    x, y, z = facing.x**2 / dot(normals.x, normals.x), facing.y**2 / dot(normals.y, normals.y), facing.z**2
    z /= dot(normals.z, normals.z)
    axis, basis = 0 if x >= max(y, z) else 1 if y >= z else 2, convex.basis
    sign, across, along = (
        if_positive(facing[axis], 1.0, -1.0),
        column(basis, (axis + 1) % 3),
        column(basis, (axis + 2) % 3),
    )
    middle = convex.position + column(basis, axis) * sign
    feature.normal, feature.count = unit(column(normals, axis)) * sign, 4
    feature.corners[0], feature.corners[1] = middle + across + along, middle - across + along
    feature.corners[2], feature.corners[3] = middle - across - along, middle + across - along


@inline
def _cap_or_side(convex: Convex, own: Vec3, normals: Mat3, direction: Vec3, feature: Feature) -> None:
    is_cylinder, rim = convex.kind == CYLINDER, radial(own)
    end = Z_AXIS * (if_positive(own.z, 1.0, -1.0) if is_cylinder else -1.0)
    cap, side = unit(apply(normals, end)), unit(apply(normals, rim if is_cylinder else rim + Z_AXIS * 0.5))
    if dot(side, direction) > dot(cap, direction):
        feature.count = 2
        feature.corners[0] = placed(convex, rim - Z_AXIS)
        feature.corners[1] = placed(convex, rim + Z_AXIS if is_cylinder else Z_AXIS)
        return
    if dot(cap, direction) > 1 - LEVEL * LEVEL / 2:
        rim = X_AXIS
    feature.normal = cap
    # A straight row next to the lowest point would trip a coin that rolls on its rim.
    is_on_rim, feature.count = dot(cap, direction) < ON_RIM, 0
    for k in range(RIM_CORNERS):
        feature.corners[feature.count] = placed(convex, rim + end)
        feature.count += not (is_on_rim and k in (1, RIM_CORNERS - 1))
        rim = Vec3(rim.x * RIM_COS - rim.y * RIM_SIN, rim.x * RIM_SIN + rim.y * RIM_COS, 0.0)


@inline
def triangle_normal(mesh: Convex) -> Vec3:
    return unit(cross(mesh.corners[1] - mesh.corners[0], mesh.corners[2] - mesh.corners[0]))


@kernel
def find_feature(shapes: Shapes, convex: Convex, direction: Vec3, feature: Feature) -> None:
    kind, feature.normal = convex.kind, NULL
    if kind == POINT:
        feature.count, feature.corners[0] = 1, convex.position
    elif kind == SEGMENT:
        feature.count, feature.corners[0], feature.corners[1] = 2, placed(convex, Z_AXIS), placed(convex, -Z_AXIS)
    elif kind == MESH:
        normal = triangle_normal(convex)
        feature.count, feature.normal = 3, normal if dot(normal, direction) > 0 else -normal
        for k in range(3):
            feature.corners[k] = convex.corners[k]
    else:
        normals = inverse_transposed(convex.basis)
        if kind == BOX:
            _box_face(convex, normals, direction, feature)
        elif kind == HULL:
            support(shapes, convex, direction)
            _hull_face(shapes, convex, normals, direction, feature)
        else:
            _cap_or_side(convex, apply_transposed(convex.basis, direction), normals, direction, feature)
