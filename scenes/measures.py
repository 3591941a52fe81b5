"""Quantities read off poses alone, with none of the solver's code."""

from __future__ import annotations

from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.model.motion import Floats
from ..core.model.scene import Box, Hull, Scene, Shape, Sphere
from .case import Poses
from .parts import FPS


def matrices(rotation: Floats) -> Floats:
    """Quaternions (..., 4) as matrices (..., 3, 3)."""
    flat = Rotation.from_quat(np.array(rotation, float).reshape(-1, 4), scalar_first=True).as_matrix()
    return flat.reshape(*rotation.shape[:-1], 3, 3)


def corners(shape: Shape) -> Floats:
    """Of a box or a hull. A sphere is its centre."""
    if isinstance(shape, Box):
        return np.array(list(product((-1.0, 1.0), repeat=3))) * shape.half_extents
    if isinstance(shape, Hull):
        return np.asarray(shape.points, float)
    if isinstance(shape, Sphere):
        return np.zeros((1, 3))
    raise TypeError(f"a {type(shape).__name__} has no corners")


def drift(motion: Poses, scene: Scene, count: int | None = None) -> float:
    """How far any corner of the active bodies, among the first `count`, strays from its start."""
    strays = [0.0]
    for number, body in enumerate(scene.bodies[:count]):
        if body.mass:
            turned = np.einsum("fij,cj->fci", matrices(motion.rotation[:, number]), corners(body.shape))
            path = turned + motion.position[:, number, None]
            strays.append(np.linalg.norm(path - path[0], axis=-1).max())
    return max(strays)


def joint_gaps(motion: Poses, scene: Scene) -> Floats:
    """(frame, joint): the distance between a joint's pivot as its two bodies carry it."""
    ends = np.array([(joint.a, joint.b) for joint in scene.joints])
    arm = np.array([joint.position for joint in scene.joints])[:, None] - motion.position[0, ends]
    turns = matrices(motion.rotation)
    turned_since_start = (turns @ turns[0].swapaxes(-1, -2))[:, ends]
    pivots = motion.position[:, ends] + (turned_since_start @ arm[..., None])[..., 0]
    return np.linalg.norm(pivots[:, :, 0] - pivots[:, :, 1], axis=-1)


def acceleration(distance: Floats) -> float:
    """Of the parabola that best fits a distance for each frame."""
    return 2 * np.polynomial.polynomial.polyfit(np.arange(len(distance)) / FPS, distance, 2)[2]


def top_speed(motion: Poses) -> float:
    return FPS * np.linalg.norm(motion.position[1:] - motion.position[:-1], axis=-1).max()
