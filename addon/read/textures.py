"""Samples the force of a Texture field onto a grid, since the solver cannot call into Blender."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.model.field import Grid
from ..common.transforms import Array, rotate

SAMPLES = 32_768
PADDING = 0.5  # of the region's longest side, for the bodies to move into


def sample_texture(obj: Any, matrix: Array, rotation: Array, points: Array) -> tuple[Grid, float]:
    """The force for a strength of 1 around some world points, and the spacing of the samples.

    With object coordinates the grid is in the field's axes, else in the world's.
    """
    field, origin, axes = obj.field, matrix[:3, 3], rotate(rotation, np.eye(3))
    if field.use_object_coords:
        points = (points - origin) @ axes.T
    low, high = points.min(axis=0), points.max(axis=0)
    padding = PADDING * max((high - low).max(), 1e-3)
    low, high = low - padding, high + padding
    spacing = (np.prod(high - low) / SAMPLES) ** (1 / 3)
    steps = [np.linspace(a, b, max(2, round((b - a) / spacing))) for a, b in zip(low, high, strict=True)]
    nodes = np.stack(np.meshgrid(*steps, indexing="ij"), axis=-1)

    places = nodes.reshape(-1, 3)
    if field.use_object_coords:
        places = places @ axes @ np.linalg.pinv(matrix[:3, :3]).T
    if field.use_2d_force:
        places = _flattened(places, np.eye(3)[2] if field.use_object_coords else axes[2])
    forces = _forces(field, places)
    if field.use_2d_force:
        forces = _flattened(forces, axes[2])
    return Grid(forces.reshape(nodes.shape), low, high), float(spacing)


def _flattened(vectors: Array, normal: Array) -> Array:
    return np.asarray(vectors - np.outer(vectors @ normal, normal))


def _forces(field: Any, places: Array) -> Array:
    def colours(offset: Array | float) -> Array:
        """Red, green, blue and intensity."""
        evaluate = field.texture.evaluate
        return np.array([evaluate(place)[:] for place in (places + offset).tolist()])

    here = colours(0.0)
    has_colour = here[:, :3].any()  # a texture without colour is read as a gradient in every mode
    if has_colour and field.texture_mode == "RGB":
        return 0.5 - here[:, :3]
    step = field.texture_nabla
    if not step:
        return np.zeros_like(places)
    slopes = np.array([colours(step * axis) - here for axis in np.eye(3)]) / step  # (direction, place, channel)
    if not has_colour:
        return np.asarray(-slopes[..., 3].T)
    if field.texture_mode == "GRADIENT":
        return np.asarray(-slopes[..., :3].mean(axis=2).T)
    return np.stack([slopes[a, :, b] - slopes[b, :, a] for a, b in ((1, 2), (2, 0), (0, 1))], axis=1)
