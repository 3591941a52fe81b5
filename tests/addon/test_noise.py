"""Turbulence is Blender's own noise."""

import bpy  # noqa: F401  # isort: skip (mathutils exists only once bpy is loaded)
import numpy as np
import pytest
from mathutils import noise

from cairn.core import Body, Field, Scene, Sphere, simulate


def octaves(point):
    return sum(noise.noise(point * 2**i, noise_basis="PERLIN_NEW") / 2**i for i in range(3)) * 4 / 7


def test_turbulence_matches_mathutils():
    points = np.random.default_rng(5).integers(-300 * 64, 300 * 64, (500, 3)) / 64  # exact in single precision
    bodies = [Body(Sphere(0.1), position=point, mass=1e4, layers=0) for point in points]
    field = Field("TURBULENCE", size=2, world_pattern=True)
    motion = simulate(Scene(bodies=bodies, fields=[field], frames=2, gravity=(0, 0, 0)))
    expected = np.array([[octaves(np.roll(point, -axis) / 2) for axis in range(3)] for point in points])
    assert np.diff(motion.position, 2, axis=0)[0] * 1e4 * 24**2 == pytest.approx(expected, abs=1e-4)
