"""The surface of a hull or a mesh as clean triangles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.motion import Floats

Ints = NDArray[np.int64]

FLAT = 2e-6  # a hull thinner than this share of its length is flat, and its thickness is rounding
CHUNK = 8192  # triangles
SLIVER = 1e-8  # the thickness that a flat shape is given, so that it needs no case of its own


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Floats
    triangles: Ints  # of a hull, anticlockwise from outside
    normals: Floats | None = None  # of a hull's triangles; sound even where a triangle has no area
    frames: NDArray[Any] | None = None  # of a deforming mesh: (frame, vertex, 3), before welding
    sources: Ints | None = None  # each vertex's place in `frames`

    @cached_property
    def areas(self) -> Floats:
        """Of the triangles. A few at a time, since a large mesh's corners would not fit the processor's cache."""
        areas, columns = np.empty(len(self.triangles)), np.ascontiguousarray(self.vertices.T)
        for first in range(0, len(areas), CHUNK):
            a, b, c = (columns.take(corner, axis=1) for corner in self.triangles[first : first + CHUNK].T)
            areas[first : first + CHUNK] = np.linalg.norm(np.cross(b - a, c - a, axis=0), axis=0) / 2
        return areas

    def vertices_at(self, frame: int) -> Floats:
        if self.frames is None:
            return self.vertices
        return np.asarray(self.frames[min(frame, len(self.frames) - 1)][self.sources], float)


def _outward(vertices: Floats, triangles: Ints, normals: Floats) -> Ints:
    a, b, c = vertices[triangles.T]
    is_backwards = (np.cross(b - a, c - a) * normals).sum(1) < 0
    return np.where(is_backwards[:, None], triangles[:, ::-1], triangles)


def cube_surface() -> Surface:
    """Vertex 4x + 2y + z has the signs that those bits give."""
    vertices = np.array(list(product((-1.0, 1.0), repeat=3)))
    normals = np.repeat(np.vstack([np.eye(3), -np.eye(3)]), 2, axis=0)
    sides = np.array([np.flatnonzero(vertices @ normal > 0) for normal in normals[::2]])
    return Surface(vertices, _outward(vertices, sides[:, [0, 1, 3, 0, 3, 2]].reshape(-1, 3), normals), normals)


def hull_surface(points: Floats) -> Surface:
    """The points must not all coincide."""
    from scipy.spatial import ConvexHull, QhullError  # slow to import, and many scenes have no hull

    middle = points.mean(0)
    _, axes = np.linalg.eigh((points - middle).T @ (points - middle))
    axes[:, 0] *= np.sign(np.linalg.det(axes))
    own = (points - middle) @ axes
    extent = np.ptp(own, axis=0)
    for axis in np.flatnonzero(extent < FLAT * max(extent.max(), 0.1 * np.abs(points).max())):
        if axis != extent.argmax():
            own = np.repeat(own, 2, axis=0)
            extent[axis] = 2 * SLIVER * extent.max()
            own[0::2, axis], own[1::2, axis] = -extent[axis] / 2, extent[axis] / 2
            points = middle + own @ axes.T
    # A stretch leaves the hull's structure as it is, and Qhull does best on round shapes.
    try:
        hull = ConvexHull(own / extent)
    except QhullError:
        hull = ConvexHull(own / extent, qhull_options="QJ")
    normals = hull.equations[:, :3] / extent @ axes.T
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    kept, triangles = np.unique(_outward(own / extent, hull.simplices, hull.equations[:, :3]), return_inverse=True)
    return Surface(points[kept], triangles.reshape(-1, 3), normals)


def _first_alike(columns: Sequence[Ints]) -> Ints:
    """For each row, the first that equals it. Rows sort slowly, so only those whose hash repeats are sorted."""
    hashes, firsts = np.zeros(len(columns[0]), np.uint64), np.arange(len(columns[0]))
    for column in columns:
        hashes = (hashes ^ hashes >> np.uint64(29) ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    ordered = np.sort(hashes)
    suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    rows = np.column_stack([column[suspects] for column in columns])
    _, places, groups = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    firsts[suspects] = suspects[places[groups.reshape(-1)]]
    return firsts


def mesh_surface(frames: NDArray[Any], triangles: Ints) -> Surface:
    """Welds a rigid mesh's doubled vertices, and drops doubled triangles and those with a doubled corner."""
    if len(frames) == 1:  # in a mesh that deforms, vertices that lie together at first may part later
        triangles = _first_alike(list((frames[0].astype(float) + 0.0).view(np.int64).T))[triangles]
    a, b, c = triangles.T
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    is_kept = (_first_alike([low, high, a + b + c]) == np.arange(len(a))) & (a != b) & (b != c) & (c != a)
    triangles, is_used = triangles.compress(is_kept, axis=0), np.zeros(frames.shape[1], bool)
    is_used[triangles] = True
    used = np.flatnonzero(is_used)
    vertices = np.asarray(frames[0].take(used, axis=0), float)
    return Surface(vertices, (is_used.cumsum() - 1)[triangles], None, frames if len(frames) > 1 else None, used)
