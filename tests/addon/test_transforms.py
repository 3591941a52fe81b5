"""The array maths agrees with mathutils."""

import bpy  # noqa: F401  # isort: skip (mathutils exists only once bpy is loaded)
import numpy as np
import pytest
from mathutils import Euler, Quaternion

from cairn.addon.common.transforms import decompose, from_euler, to_euler


@pytest.mark.parametrize("order", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_a_smooth_path_of_euler_angles_comes_back_unwrapped(order):
    angles = np.array([7.0, -2.5, 0.3]) + np.outer(np.arange(200), (0.11, -0.13, 0.17))
    rotations = from_euler(angles, order)
    expected = np.array([Euler(row, order).to_quaternion() for row in angles])
    assert np.abs((rotations * expected).sum(axis=1)) == pytest.approx(1, abs=1e-6)
    assert to_euler(rotations[:, None], order, angles[:1])[:, 0] == pytest.approx(angles, abs=1e-8)


def test_any_matrix_is_the_product_of_its_parts():
    matrices = np.tile(np.eye(4), (50, 1, 1))
    matrices[:, :3] = np.random.default_rng(2).normal(size=(50, 3, 4))
    matrices[:5, :3, 1] = 0
    for matrix, position, rotation, scale, shear in zip(matrices, *decompose(matrices), strict=True):
        linear = np.array(Quaternion(rotation).to_matrix()) @ np.diag(scale) @ shear
        assert np.column_stack([linear, position]) == pytest.approx(matrix[:3], abs=1e-4)
