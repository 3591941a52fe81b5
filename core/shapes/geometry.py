"""The records of collision geometry, which bodies share. Coordinates are a shape's own, before any scale."""

from __future__ import annotations

from typing import Annotated

from ..jit.layouts import Lanes3
from ..jit.records import Array, Record
from ..jit.vectors import Vec3
from ..maths.tree import Leaf, Node

# Geometry.kind. A sphere is a padded POINT and a capsule a padded SEGMENT. The first five span -1 to 1.
POINT, SEGMENT, BOX, CYLINDER, CONE, HULL, MESH = range(7)
SCAN_VERTICES = 56  # a hull with more is climbed along its edges


class Geometry(Record):
    kind: int
    first_vertex: int
    vertex_count: int
    first_wide: int  # into Shapes.wide_vertices, for a hull that is scanned
    extent: float  # the largest of its coordinates
    first_face: int
    face_count: int
    first_triangle: int
    triangle_count: int
    first_node: int
    node_count: int
    winding: int  # of a mesh: 1 if its triangles turn anticlockwise from outside, else -1. 0 if it has no inside
    is_closed: bool  # it has an inside, and not even small holes
    deforms: bool
    has_tree: bool


class HalfEdge(Record):
    """An edge, as seen from one of its ends."""

    vertex: int  # the other end
    left_face: int  # hulls only
    right_face: int


class Face(Record):
    normal: Vec3
    first_corner: int
    corner_count: int


class Triangle(Record):
    corners: Annotated[Array[int], 3]
    opposites: Annotated[Array[int], 3]  # the far vertex across the edge from corner k to k + 1, or -1
    owned: int  # bit k: it speaks for corner k; bit 3 + k: for edge k. Each has one owner at most


class Shapes(Record):
    geometries: Array[Geometry]
    vertices: Array[Vec3]  # at the start of the frame
    vertex_velocities: Array[Vec3]  # up to those of the last mesh that deforms
    wide_vertices: Array[Lanes3]  # a small hull's again, with the last repeated to fill the lanes
    first_half_edge: Array[int]  # by vertex, with an end mark
    half_edges: Array[HalfEdge]
    faces: Array[Face]
    corners: Array[int]
    triangles: Array[Triangle]
    nodes: Array[Node]
    leaves: Array[Leaf]  # by triangle
    frame_time: float
