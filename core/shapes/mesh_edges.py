"""Finds the neighbours of a mesh's vertices and triangles. Sorting its edges in NumPy takes ten times as long."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, reserve
from .geometry import Shapes


class VertexVisit(Record):
    """Half-edge 3t + k runs from corner k of triangle t to the next."""

    first_corner: int  # heads a list in `EdgeSearch.next_corners`; 0 ends it, so each number there is one too high
    visitor: int  # one more than the last vertex that found this one to be its neighbour
    first_edge: int  # of the half-edges between the two
    last_edge: int


class EdgeSearch(Record):
    """For the last triangles and the last vertices of the shapes."""

    shapes: Array[Shapes]  # one
    visits: Array[VertexVisit]  # by vertex
    next_corners: Array[int]  # three for each triangle


@inline
def _join(shapes: Shapes, visit: VertexVisit, edge: int) -> None:
    """Each triangle on an edge looks across it at the next, round and round, and the last one speaks for it."""
    mine, first = shapes.triangles[edge // 3], shapes.triangles[visit.first_edge // 3]
    mine.opposites[edge % 3] = first.corners[(visit.first_edge + 2) % 3] if edge != visit.first_edge else -1
    mine.owned |= 8 << edge % 3
    if edge != visit.first_edge:
        last = shapes.triangles[visit.last_edge // 3]
        last.opposites[visit.last_edge % 3] = mine.corners[(edge + 2) % 3]
        last.owned &= ~(8 << visit.last_edge % 3)
    visit.last_edge = edge


@kernel
def find_mesh_edges(search: EdgeSearch, start: int, stop: int) -> None:
    shapes, visits = search.shapes[0], search.visits
    first_vertex, first_corner = (
        len(shapes.vertices) - len(visits),
        3 * len(shapes.triangles) - len(search.next_corners),
    )
    for corner in range(3 * len(shapes.triangles) - 1, first_corner - 1, -1):
        visit = visits[shapes.triangles[corner // 3].corners[corner % 3] - first_vertex]
        search.next_corners[corner - first_corner], visit.first_corner = visit.first_corner, corner + 1
    count = shapes.first_half_edge[first_vertex]
    for vertex in range(first_vertex, len(shapes.vertices)):
        corner = visits[vertex - first_vertex].first_corner - 1
        shapes.triangles[corner // 3].owned |= 1 << corner % 3
        while corner >= 0:
            for step in range(1, 3):
                other = shapes.triangles[corner // 3].corners[(corner + step) % 3]
                visit, edge = visits[other - first_vertex], corner if step == 1 else corner // 3 * 3 + (corner + 2) % 3
                if visit.visitor != vertex + 1:
                    reserve(shapes, "half_edges", count + 1)
                    shapes.half_edges[count].vertex, visit.visitor, visit.first_edge = other, vertex + 1, edge
                    count += 1
                if other > vertex:
                    _join(shapes, visit, edge)
            corner = search.next_corners[corner - first_corner] - 1
        shapes.first_half_edge[vertex + 1] = count
