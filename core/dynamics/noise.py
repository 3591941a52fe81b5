"""Improved Perlin noise (Perlin, 2002) with Blender's permutation, so that turbulence blows as it does there."""

from __future__ import annotations

from math import floor

import numpy as np

from ..jit.kernels import inline, kernel
from ..jit.records import Array
from ..jit.vectors import Vec3

PERIOD = 256
PERMUTATION = np.frombuffer(
    bytes.fromhex(
        "a2a0193bf8ebaaeef31c67281ded00de952edc3f3a82354d6cba36d0f60c7932d159f4088b63892fb8b49783f28f18c7"
        "51146587482042a880b54013b2227e57bc7f6b9d864cc8db7cd5254e5a557450cdb37abbc3cbb6e2e4ecfd980b96d39e"
        "5ca164f18161e1c42472498c904b843438ab78ca1f01d79311c158a931f9446dbf339c5f0994a38506c69a1e7b461530"
        "272b1b713c5bd66f62ac4fc2c00eb123a7df47b0776905e9e6e776730ffe6e9b56ef12a537fcaed9038edd10b9cec98d"
        "da2abd68179fbed40accd2e8433d70b7027d99d80d608a042c3e92e5af5307e029a6c5e3f5f74a41266a165e522d21ad"
        "f091ffea54fa661a4539cf75a488fb5d"
    ),
    np.uint8,
)


@inline
def _slope(code: int, offset: Vec3) -> float:
    """The offset along one of the twelve directions to the middles of a cube's edges."""
    code &= 15
    first = offset.x if code < 8 else offset.y
    second = offset.y if code < 4 else offset.x if code == 12 or code == 14 else offset.z
    return (-first if code & 1 else first) + (-second if code & 2 else second)


@kernel
def perlin(permutation: Array[int], point: Vec3) -> float:
    """A smooth blend of a slope from each corner of the unit cell; within ±1."""
    x, y, z = floor(point.x), floor(point.y), floor(point.z)
    t = point - Vec3(x, y, z)
    blend = t * t * t * (t * (t * 6.0 - 15.0) + 10.0)
    result = 0.0
    for corner in range(8):
        i, j, k = corner & 1, corner >> 1 & 1, corner >> 2
        code = permutation[(x + i) % PERIOD]
        code = permutation[(code + y + j) % PERIOD]
        code = permutation[(code + z + k) % PERIOD]
        share = abs(Vec3(1 - i, 1 - j, 1 - k) - blend)
        result += share.x * share.y * share.z * _slope(code, t - Vec3(i, j, k))
    return result


@inline
def _octaves(permutation: Array[int], point: Vec3) -> float:
    coarse, middle, fine = (
        perlin(permutation, point),
        perlin(permutation, point * 2.0),
        perlin(permutation, point * 4.0),
    )
    return (4.0 * coarse + 2.0 * middle + fine) / 7.0


@inline
def turbulence(permutation: Array[int], p: Vec3) -> Vec3:
    """Three octaves for each component, which reads the noise with the axes rotated once more."""
    return Vec3(
        _octaves(permutation, p), _octaves(permutation, Vec3(p.y, p.z, p.x)), _octaves(permutation, Vec3(p.z, p.x, p.y))
    )
