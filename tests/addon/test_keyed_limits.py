"""Keys on a joint's limits act, though Blender's own solver reads them only at the start."""

import bpy
import numpy as np
import pytest

from cairn.tests.addon.helpers import animate, assign, cube, joint, places, read, set_range


def drawbridge(**limits):
    """Its weight turns it towards the hinge's lower limit."""
    set_range(36)
    bridge = cube((2, 0, 0))
    hinge = joint("HINGE", cube((-2, 0, 0), role="PASSIVE"), bridge, turn=(-np.pi / 2, 0, 0))
    return bridge, assign(hinge.rigid_body_constraint, use_limit_ang_z=True, **limits)


def droop(bridge):
    assert not read().messages
    bpy.ops.cairn.bake()
    x, _, z = places([bridge])[:, 0].T
    return np.arctan2(-z, x)


def test_a_bridge_is_lowered_with_its_keyed_limit():
    bridge, hinge = drawbridge(limit_ang_z_upper=0.2)
    animate(hinge, "limit_ang_z_lower", {7: 0, 27: -0.5})
    angles = droop(bridge)
    assert angles[:7] == pytest.approx(0, abs=0.002)
    assert angles[16] == pytest.approx(0.25, abs=0.002)
    assert angles[28:] == pytest.approx(0.5, abs=0.002)


def test_a_bridge_falls_when_its_limit_is_keyed_off():
    bridge, hinge = drawbridge(limit_ang_z_lower=0, limit_ang_z_upper=0)
    animate(hinge, "use_limit_ang_z", {1: True, 13: False})
    angles = droop(bridge)
    assert angles[:12] == pytest.approx(0, abs=0.002)
    acceleration = 9.81 * 2 / (2**2 + 1 / 6)
    assert angles[17] == pytest.approx(acceleration * 0.25**2 / 2, rel=0.05)
