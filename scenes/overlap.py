"""The deepest overlap in a pose of a scene, by Qhull on Minkowski differences and with none of the solver's code."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import ConvexHull, KDTree

from ..core.model.motion import Floats
from ..core.model.scene import Box, Hull, Scene, Sphere
from .case import Poses
from .measures import corners, matrices

_BATCH = 4096  # pairs bounded at once


def overlap(motion: Poses, scene: Scene, frames: Iterable[int]) -> float:
    """Among spheres, boxes and hulls, in pairs with an active body. Meshes are left out."""
    solid = [number for number, body in enumerate(scene.bodies) if isinstance(body.shape, Sphere | Box | Hull)]
    shapes = [scene.bodies[number].shape for number in solid]
    active = np.array([scene.bodies[number].mass != 0 for number in solid])
    radius = np.array([shape.radius if isinstance(shape, Sphere) else 0.0 for shape in shapes])
    known = {shape: (corners(shape), _face_normals(corners(shape))) for shape in set(shapes)}
    points, normals = (_padded([known[shape][k] for shape in shapes]) for k in (0, 1))
    reach = np.linalg.norm(points, axis=2).max(1) + radius

    deepest = 0.0
    for frame in frames:
        centre, turn = motion.position[frame, solid], matrices(motion.rotation[frame, solid]).swapaxes(1, 2)
        placed = points @ turn + centre[:, None]
        pairs = _near_pairs(centre, reach)
        pairs = pairs[active[pairs].any(1)]
        rounding = radius[pairs].sum(1)
        bound = _depth_bounds(pairs, centre, placed, normals @ turn) + rounding
        for k in np.argsort(-bound):
            if bound[k] <= deepest:
                break
            a, b = placed[pairs[k]]
            deepest = max(deepest, rounding[k] - _signed_distance((a[:, None] - b).reshape(-1, 3)))
    return deepest


def _face_normals(points: Floats) -> Floats:
    return np.unique(ConvexHull(points).equations[:, :3].round(12), axis=0) if len(points) > 1 else np.eye(3)


def _padded(rows: list[Floats]) -> Floats:
    longest = max(map(len, rows))
    return np.array([np.resize(row, (longest, 3)) for row in rows])


def _near_pairs(centre: Floats, reach: Floats) -> np.ndarray:
    """Those whose bounding spheres meet. The larger of two finds the other within twice its own reach."""
    found = KDTree(centre).query_ball_point(centre, 2 * reach)
    a, b = np.repeat(np.arange(len(centre)), list(map(len, found))), np.concatenate(found).astype(int)
    is_larger = (reach[a] > reach[b]) | ((reach[a] == reach[b]) & (a < b))
    meet = np.linalg.norm(centre[a] - centre[b], axis=1) < reach[a] + reach[b]
    return np.column_stack([a, b])[is_larger & meet]


def _depth_bounds(pairs: np.ndarray, centre: Floats, points: Floats, normals: Floats) -> Floats:
    """The overlap along any one axis is at least the true one. Try the faces and the line of centres."""
    bounds = np.empty(len(pairs))
    for start in range(0, len(pairs), _BATCH):
        a, b = pairs[start : start + _BATCH].T
        between = centre[b] - centre[a]
        between[~between.any(1)] = 1.0
        between /= np.linalg.norm(between, axis=1, keepdims=True)
        axes = np.concatenate([normals[a], -normals[b], between[:, None]], axis=1).swapaxes(1, 2)
        bounds[start : start + _BATCH] = ((points[a] @ axes).max(1) - (points[b] @ axes).min(1)).min(1)
    return bounds


def _signed_distance(points: Floats) -> float:
    """From the origin to the hull of the points; negative inside."""
    points = np.unique(points, axis=0)
    if len(points) == 1:
        return float(np.linalg.norm(points))
    height = ConvexHull(points).equations[:, 3].max()
    if height <= 0:
        return height
    # The w ≥ 0 with the least |Pᵀw|² + (Σw − 1)² is a multiple of the nearest point's weights.
    weights, _ = nnls(np.vstack([points.T, np.ones(len(points))]), np.array([0.0, 0, 0, 1]))
    return float(np.linalg.norm(weights @ points) / weights.sum())
