"""Volume, centroid and spread of a geometry. The spread is the covariance of its mass, which gives the inertia."""

from __future__ import annotations

from dataclasses import dataclass
from math import pi

import numpy as np

from ..model.motion import Floats
from .surface import CHUNK, Surface


@dataclass(frozen=True, eq=False)
class Moments:
    volume: float
    centroid: Floats
    spread: Floats


def _even(volume: float, across: float, along: float, height: float = 0.0) -> Moments:
    return Moments(volume, np.array([0.0, 0.0, height]), np.diag([across, across, along]))


NO_MOMENTS = _even(0.0, 0.0, 0.0)  # spheres and capsules have theirs from the padding
CUBE_MOMENTS = _even(8.0, 1 / 3, 1 / 3)
CYLINDER_MOMENTS = _even(2 * pi, 1 / 4, 1 / 3)
CONE_MOMENTS = _even(2 * pi / 3, 3 / 20, 3 / 20, height=-0.5)


def signed_volume(surface: Surface) -> float:
    return float(np.linalg.det((surface.vertices - surface.vertices.mean(0))[surface.triangles]).sum() / 6)


def surface_moments(surface: Surface, *, is_solid: bool) -> Moments:
    """Sums tetrahedra about the mean vertex or, for a shell, the triangles themselves."""
    apex, count = surface.vertices.mean(0), 4 if is_solid else 3
    points = surface.vertices - apex
    weights = np.linalg.det(points[surface.triangles]) / 6 if is_solid else surface.areas + 1e-300
    shares = weights / weights.sum()
    by_vertex = np.bincount(surface.triangles.reshape(-1), np.repeat(shares, 3), len(points))
    centroid, second = by_vertex @ points / count, (points.T * by_vertex) @ points
    for first in range(0, len(shares), CHUNK):
        a, b, c = (points.take(corner, axis=0) for corner in surface.triangles[first : first + CHUNK].T)
        second += ((a + b + c).T * shares[first : first + CHUNK]) @ (a + b + c)
    spread = second / (count * (count + 1)) - np.outer(centroid, centroid)
    return Moments(abs(weights.sum()) * is_solid, apex + centroid, spread)


def capsule_moments(radius: Floats, half_length: Floats) -> tuple[Floats, Floats, Floats]:
    """Volume, and the spread across and along the axis. A sphere has no half length."""
    tube, caps = 2 * half_length + 1e-300, 4 / 3 * radius
    across = radius**2 * (tube / 4 + caps / 5) / (tube + caps)
    along = tube * half_length**2 / 3 + caps * (half_length**2 + 0.75 * half_length * radius + radius**2 / 5)
    return pi * radius**2 * (tube + caps), across, along / (tube + caps)
