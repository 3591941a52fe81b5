"""What Cairn adds to each body, judged by mechanics."""

import bpy
import numpy as np
import pytest

from cairn.tests.addon.helpers import UNDAMPED, animate, assign, ball, cube, places, play, set_range

TIME = np.arange(13) / 24


def test_velocity_and_spin_are_in_world_axes(scene):
    scene.use_gravity = False
    body = assign(cube(**UNDAMPED), rotation_euler=(np.pi / 2, 0, 0))
    assign(body.cairn, velocity=(1, 2, 3), spin=(0, 0, 2))
    bpy.ops.cairn.bake()
    assert places([body])[:, 0] == pytest.approx(TIME[:, None] * (1, 2, 3), abs=1e-5)
    assert play([body], [13])[0, 0, :3, 0] == pytest.approx((np.cos(1), np.sin(1), 0), abs=1e-4)


@pytest.mark.parametrize("is_animated", [False, True])
def test_a_body_waits_for_its_release_and_then_gets_its_velocity(is_animated):
    set_range(23, first=11)
    body = cube(kinematic=is_animated, **UNDAMPED)
    assign(body.cairn, velocity=(2, 0, 0), release_frame=15)
    bpy.ops.cairn.bake()
    since = np.maximum(TIME - 4 / 24, 0)
    assert places([body])[:, 0] == pytest.approx(
        np.column_stack([2 * since, 0 * since, -9.81 / 2 * since**2]), abs=0.01
    )


def test_a_keyed_body_is_thrown_at_its_release(scene):
    scene.use_gravity = False
    body = cube(**UNDAMPED)
    animate(body, "location", {1: (0, 0, 0), 5: (0, 0, 1), 13: (0, 0, -9)})
    body.cairn.release_frame = 5
    bpy.ops.cairn.bake()
    assert places([body])[:, 0, 2] == pytest.approx(6 * TIME, abs=1e-4)


def test_gravity_scale_is_each_bodys_own_and_may_be_keyed():
    bodies = [cube((2 * place, 0, 0), **UNDAMPED) for place in range(4)]
    for body, scale in zip(bodies, (1, 0, -0.5)):
        body.cairn.gravity_scale = scale
    animate(bodies[3].cairn, "gravity_scale", {7: 0, 8: 1})
    bpy.ops.cairn.bake()
    assert places(bodies, [13])[0, :, 2] == pytest.approx(-9.81 / 8 * np.array([1, 0, -0.5, 0.25]), abs=0.01)


@pytest.mark.parametrize("is_on_floor", [False, True])
def test_rolling_resistance_stops_a_ball(is_on_floor):
    """It brakes as a slope of that gradient would: a = 5/7 μ g."""
    set_range(97)
    ground, body = (
        assign(cube((0, 0, -0.5), "PASSIVE", friction=1), scale=(9, 9, 1)),
        ball((0, 0, 0.5), friction=1, **UNDAMPED),
    )
    assign(body.cairn, velocity=(2, 0, 0), spin=(0, 4, 0))
    (ground if is_on_floor else body).cairn.rolling_resistance = 0.1
    bpy.ops.cairn.bake()
    assert places([body], [90, 97])[:, 0, 0] == pytest.approx(2**2 / (2 * 5 / 7 * 0.981), rel=0.03)


def test_a_body_spins_about_its_custom_centre(scene):
    scene.use_gravity = False
    body = assign(cube(**UNDAMPED), scale=(2, 2, 2))
    assign(body.cairn, centre_of_mass="CUSTOM", centre=(0.25, 0, 0), spin=(0, 0, 2 * np.pi))
    bpy.ops.cairn.bake()
    assert places([body], [13])[0, 0] == pytest.approx((1, 0, 0), abs=1e-3)
