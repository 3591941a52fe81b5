"""Matrices, quaternions (w, x, y, z) and Euler angles on whole arrays. Where frames matter they are axis 0."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MATRIX_NOISE = 2e-5  # what a chain of Blender's single-precision products may be off by
SMALLEST_SCALE = 1e-6  # keeps a collapsed axis invertible
SCALE_DIGITS = 6  # rounding noise must not make equal bodies differ in size


class Placement(NamedTuple):
    """A matrix as translate(position) · rotation · diag(scale) · shear. A mirror negates all three scales."""

    position: Array
    rotation: Array
    scale: Array
    shear: Array

    def is_sheared(self) -> Array:
        return np.asarray(np.abs(self.shear - np.eye(3)).max(axis=(-2, -1)) > 10 * MATRIX_NOISE)


def decompose(matrices: Array) -> Placement:
    """Splits matrices (n, 4, 4), which may be mirrored, sheared or collapsed."""
    linear = matrices[:, :3, :3].astype(np.float64)
    sign = np.where(np.linalg.det(linear) < 0, -1.0, 1.0)[:, None]
    axes = linear / (sign * np.maximum(np.linalg.norm(linear, axis=1), 1e-30))[:, None, :]
    skewed = np.abs(axes.swapaxes(1, 2) @ axes - np.eye(3)).max(axis=(1, 2)) > MATRIX_NOISE
    if skewed.any():
        axes[skewed] = _nearest_rotation(axes[skewed])
    stretch = axes.swapaxes(1, 2) @ linear
    size = np.maximum(np.abs(np.diagonal(stretch, axis1=1, axis2=2)), SMALLEST_SCALE)
    unit = 10.0 ** (SCALE_DIGITS - 1 - np.floor(np.log10(size * (1 + MATRIX_NOISE))))
    scale = sign * np.round(size * unit) / unit
    shear = stretch / scale[:, :, None]
    shear[:, range(3), range(3)] = 1
    shear[~skewed] = np.eye(3)
    return Placement(matrices[:, :3, 3].astype(np.float64), _quaternions(axes), scale, shear)


def _nearest_rotation(matrices: Array) -> Array:
    left, _, right = np.linalg.svd(matrices)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return np.asarray(left @ right)


def _quaternions(rotations: Array) -> Array:
    """Each row of 4 q qᵀ is a multiple of q; the one with the largest diagonal entry is the most exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotations.transpose(1, 2, 0)
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    ).transpose(2, 0, 1)
    rows = outer[np.arange(len(outer)), np.diagonal(outer, axis1=1, axis2=2).argmax(axis=1)]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def multiply(a: Array, b: Array) -> Array:
    """The rotation b followed by a."""
    aw, ax, ay, az = np.moveaxis(a, -1, 0)
    bw, bx, by, bz = np.moveaxis(b, -1, 0)
    w = aw * bw - ax * bx - ay * by - az * bz
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.stack([w, x, y, z], axis=-1)


def inverse(rotation: Array) -> Array:
    return rotation * np.array([1.0, -1.0, -1.0, -1.0])


def rotate(rotation: Array, vectors: Array) -> Array:
    twice = 2 * np.cross(rotation[..., 1:], vectors)
    return np.asarray(vectors + rotation[..., :1] * twice + np.cross(rotation[..., 1:], twice))


def from_turn(turn: Array) -> Array:
    """The quaternions of rotation vectors."""
    angle = np.linalg.norm(turn, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), turn * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def without_sign_jumps(rotations: Array) -> Array:
    """q and -q are one rotation: picks the one nearer to the frame before."""
    jumps = np.einsum("...i,...i", rotations[1:], rotations[:-1]) < 0
    result = rotations.copy()
    result[1:][np.logical_xor.accumulate(jumps, axis=0)] *= -1
    return result


def from_euler(angles: Array, order: str) -> Array:
    """In Blender's naming: order "XYZ" turns about X first."""
    result = np.array([1.0, 0.0, 0.0, 0.0])
    for axis in map("XYZ".index, order):
        turn = np.zeros((*angles.shape[:-1], 4))
        turn[..., 0], turn[..., 1 + axis] = np.cos(angles[..., axis] / 2), np.sin(angles[..., axis] / 2)
        result = multiply(turn, result)
    return result


def to_euler(rotations: Array, order: str, start: Array) -> Array:
    """Angles that never jump from frame to frame. Frame 0 gets `start`, which must be its rotation.

    With angles (a, b, c) about axes (i, j, k), and c and q_k negated for an odd order:
    (w - q_j, q_i + q_k) points along (a + c) / 2, and (w + q_j, q_i - q_k) along (a - c) / 2.
    """
    i, j, k = map("XYZ".index, order)
    parity = 1.0 if (j - i) % 3 == 1 else -1.0
    w, qi, qj, qk = rotations[..., 0], rotations[..., 1 + i], rotations[..., 1 + j], parity * rotations[..., 1 + k]
    half_sum, half_difference = np.arctan2(qi + qk, w - qj), np.arctan2(qi - qk, w + qj)
    tilt = 2 * np.arctan2(np.sqrt((w + qj) ** 2 + (qi - qk) ** 2), np.sqrt((w - qj) ** 2 + (qi + qk) ** 2))
    angles = np.array([half_sum + half_difference, tilt - np.pi / 2, parity * (half_sum - half_difference)])
    angles[:, 0] = np.moveaxis(start[..., [i, j, k]], -1, 0)

    # Every rotation has a twin (a + π, π - b, c + π). Swap to it whenever that makes the step shorter.
    twins = np.array([angles[0] + np.pi, np.pi - angles[1], angles[2] + np.pi])
    swaps = _angle_between(twins[:, 1:], angles[:, :-1]) < _angle_between(angles[:, 1:], angles[:, :-1])
    angles[:, 1:] = np.where(np.logical_xor.accumulate(swaps, axis=0), twins[:, 1:], angles[:, 1:])
    angles[:, 1:] -= 2 * np.pi * np.cumsum(np.rint(np.diff(angles, axis=1) / (2 * np.pi)), axis=1)
    return np.moveaxis(angles[np.argsort([i, j, k])], 0, -1)


def _angle_between(a: Array, b: Array) -> Array:
    turns = (a - b) / (2 * np.pi)
    return np.asarray(np.abs(turns - np.rint(turns)).sum(axis=0))
