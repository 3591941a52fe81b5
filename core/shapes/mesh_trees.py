"""Builds and refits the tree over each mesh's triangles."""

from __future__ import annotations

from ..jit.kernels import kernel
from ..jit.records import view
from ..jit.vectors import LANES
from ..maths.algebra import largest
from ..maths.tree import EMPTY_HIGH, EMPTY_LOW, ROUNDING, arrange, link, refit, set_box
from .geometry import MESH, Shapes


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
