"""A cache that the first release made for a Blender scene still counts as that scene's. Never replace the fixture."""

from pathlib import Path

import bpy
import pytest

from cairn.tests.addon.helpers import cube, joint, new_scene

CACHE = Path(__file__).parent / "fixtures" / "jointed-cache-1"
KINDS = ("FIXED", "POINT", "HINGE", "SLIDER", "PISTON", "GENERIC", "GENERIC_SPRING", "MOTOR")


def build():
    """Every kind of joint, with and without limits, between two boxes that fall together."""
    new_scene(last=3)
    first, second = cube((0, 0, 0), name="First"), cube((2, 0, 0), name="Second")
    for kind in KINDS:
        joint(kind, first, second, (1, 0, 0))
        joint(kind, first, second, (1, 0, 0), use_limit_ang_z=True, use_limit_lin_x=True, limit_lin_x_lower=0)
    joint("GENERIC", first, second, (1, 0, 0), use_limit_lin_y=True, limit_lin_y_lower=0, limit_lin_y_upper=0)


def test_a_stored_cache_applies_to_its_jointed_scene():
    build()
    assert bpy.ops.cairn.apply_cache(directory=str(CACHE)) == {"FINISHED"}
    bpy.context.scene.frame_set(3)
    assert bpy.data.objects["First"].matrix_world.translation.z == pytest.approx(-9.81 / 2 * (2 / 24) ** 2, rel=0.01)
