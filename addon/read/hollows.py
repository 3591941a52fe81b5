"""Tells a bowl from a rock: whether a mesh's convex hull puts a lid on something."""

from __future__ import annotations

import numpy as np

from ..common.transforms import Array

PLAIN = 0.25  # of the mesh's least extent
SLIGHT = 0.02  # of its greatest
LIDS_TRIED = 24  # the hull's largest faces


def hollow_radius(vertices: Array, triangles: Array) -> float:
    """How far the hull's faces stand off the mesh, or 0 unless the mesh is plainly concave."""
    from mathutils.bvhtree import BVHTree
    from scipy.spatial import ConvexHull, QhullError

    if len(triangles) < 4:
        return 0.0
    try:
        hull = ConvexHull(vertices)
    except (QhullError, ValueError):  # flat
        return 0.0
    a, b, c = hull.points[hull.simplices].swapaxes(0, 1)
    largest = np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:LIDS_TRIED]
    samples = np.concatenate([point[largest] for point in ((a + b + c) / 3, (a + b) / 2, (b + c) / 2, (c + a) / 2)])
    tree = BVHTree.FromPolygons(vertices.tolist(), triangles.tolist(), all_triangles=True)
    radius = max(tree.find_nearest(point)[3] or 0.0 for point in samples.tolist())
    extents = np.ptp(vertices, axis=0)
    return radius if radius > max(PLAIN * extents.min(), SLIGHT * extents.max()) else 0.0
