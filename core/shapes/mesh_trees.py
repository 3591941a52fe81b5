"""Builds and refits the tree over each mesh's triangles."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import view
from ..jit.vectors import LANES, cross, dot
from ..maths.algebra import largest
from ..maths.tree import EMPTY_HIGH, EMPTY_LOW, ROUNDING, Leaf, arrange, link, refit, set_box
from .geometry import MESH, Geometry, Shapes
from .topology import COPLANAR


@inline
def _take_in(shapes: Shapes, geometry: Geometry, rank: int, leaf: Leaf) -> None:
    """Nobody need speak for an edge within a flat face: the face's rim and corners find all its contacts."""
    triangle, leaf.item = shapes.triangles[geometry.first_triangle + rank], geometry.first_triangle + rank
    a, b, c = (
        shapes.vertices[triangle.corners[0]],
        shapes.vertices[triangle.corners[1]],
        shapes.vertices[triangle.corners[2]],
    )
    leaf.centre, normal = a + b + c, cross(b - a, c - a)
    for k in range(0 if geometry.deforms else 3):
        if triangle.owned >> 3 + k & 1 and triangle.opposites[k] >= 0:
            start, end = shapes.vertices[triangle.corners[k]], shapes.vertices[triangle.corners[(k + 1) % 3]]
            other = cross(shapes.vertices[triangle.opposites[k]] - start, end - start)
            bend, agreement = cross(normal, other), dot(normal, other)
            if agreement > 0 and dot(bend, bend) < (COPLANAR * agreement) ** 2:
                triangle.owned &= ~(8 << k)


@kernel
def fit_mesh_trees(shapes: Shapes, start: int, stop: int) -> None:
    """The boxes of a deforming mesh hold its triangles throughout the frame."""
    for index in range(start, stop):
        geometry = shapes.geometries[index]
        if geometry.kind != MESH or (geometry.has_tree and not geometry.deforms):
            continue
        leaves = view(shapes.leaves, geometry.first_triangle, geometry.triangle_count)
        nodes = view(shapes.nodes, geometry.first_node, geometry.node_count)
        if not geometry.has_tree:
            geometry.has_tree = True
            for rank in range(len(leaves)):
                _take_in(shapes, geometry, rank, leaves[rank])
            arrange(leaves)
            link(leaves, nodes)
        for rank in range(len(leaves)):
            low, high = EMPTY_LOW, EMPTY_HIGH
            for k in range(3):
                vertex = shapes.triangles[leaves[rank].item].corners[k]
                point = end = shapes.vertices[vertex]
                if geometry.deforms:
                    end = point + shapes.vertex_velocities[vertex] * shapes.frame_time
                low, high = min(low, min(point, end)), max(high, max(point, end))
            room = largest(max(abs(low), abs(high))) * ROUNDING + 1e-30
            set_box(nodes[rank // LANES], rank % LANES, low - room, high + room)
        refit(nodes, len(leaves))
