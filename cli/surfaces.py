"""Shapes as triangles, good enough to draw and to measure."""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..core.model.keyed import value_at
from ..core.model.motion import Floats
from ..core.model.scene import Capsule, Compound, Cone, Cylinder, Mesh, Shape, Sphere
from ..scenes.measures import corners, matrices
from ..scenes.parts import globe

_GLOBE = globe(6)
_EQUATOR = _GLOBE[np.abs(_GLOBE[:, 2]) < 1e-9]
_UP = np.array([0.0, 0.0, 1.0])


def surface(shape: Shape, frame: int) -> Floats:
    """(triangle, corner, 3), wound anticlockwise as seen from outside. A mesh has both windings."""
    if isinstance(shape, Compound):
        parts = [placed(surface(p.shape, frame), [p.position], [p.rotation], [p.scale])[0] for p in shape.parts]
        return np.concatenate(parts or [np.zeros((1, 3, 3))])
    if isinstance(shape, Mesh):
        triangles = np.asarray(value_at(shape.vertices, frame), float)[np.asarray(shape.triangles, int)]
        return np.concatenate([triangles, triangles[:, ::-1]])
    points = _outline(shape)
    try:
        hull = ConvexHull(points, qhull_options="QJ")  # joggled, for flat shapes
    except (QhullError, ValueError):
        triangle = np.resize(points, (3, 3))
        return np.stack([triangle, triangle[::-1]])
    triangles = points[hull.simplices]
    faces_in = (normals(triangles) * hull.equations[:, :3]).sum(1) < 0
    return np.where(faces_in[:, None, None], triangles[:, ::-1], triangles)


def placed(triangles: Floats, position: object, rotation: object, scale: object) -> Floats:
    """(copy, triangle, corner, 3), for a pose of each copy."""
    stretch = np.asarray(scale, float)
    axes = matrices(np.asarray(rotation, float)) * stretch[:, None]
    copies = np.einsum("nij,tcj->ntci", axes, triangles) + np.asarray(position, float)[:, None, None]
    is_mirrored = stretch.prod(1) < 0
    copies[is_mirrored] = copies[is_mirrored, :, ::-1]
    return copies


def normals(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _outline(shape: Shape) -> Floats:
    if isinstance(shape, Sphere):
        return shape.radius * _GLOBE
    if isinstance(shape, Capsule):
        return np.vstack([shape.radius * _GLOBE + end * shape.half_length * _UP for end in (-1, 1)])
    if isinstance(shape, Cylinder | Cone):
        base = shape.radius * _EQUATOR - shape.half_height * _UP
        return np.vstack([base, -base if isinstance(shape, Cylinder) else shape.half_height * _UP])
    return corners(shape)
