"""The Bake operator from end to end, judged by mechanics."""

import subprocess
import sys

import bpy
import numpy as np
import pytest

from cairn.addon.run.bake import bake
from cairn.tests.addon.helpers import (
    UNDAMPED,
    add_field,
    animate,
    assign,
    cube,
    field,
    floor,
    play,
    set_range,
    snapshot,
)


def heights(body):
    return play([body])[:, 0, 2, 3]


def test_a_cube_falls_lands_and_frees(scene):
    set_range(49)
    floor()
    body = cube((0, 0, 3), **UNDAMPED)
    before = snapshot()
    assert bpy.ops.cairn.bake() == {"FINISHED"}
    assert not scene.rigidbody_world.enabled
    assert scene.cairn.solve_seconds > 0
    assert scene.cairn.summary.startswith("1 body, frames 1 to 49")
    height = heights(body)
    assert height[12] == pytest.approx(3 - 9.81 * 0.5**2 / 2, abs=0.03)
    assert height[-1] == pytest.approx(0.5, abs=0.002)
    assert bpy.ops.cairn.free_bake() == {"FINISHED"}
    assert snapshot() == before
    assert scene.cairn.summary == ""


def test_baking_again_from_any_frame_on_any_thread_count_gives_the_same_keys(scene):
    floor()
    bodies = [assign(cube((0.3 * level, 0, 0.8 + 1.5 * level)), rotation_euler=(level, 0.2, 0)) for level in range(4)]
    play(bodies)  # leaves Bullet's last pose on screen
    scene.cairn.threads = 1
    bpy.ops.cairn.bake()
    assert scene.frame_current == 13
    first, blocks = play(bodies), snapshot()[0]
    scene.frame_set(7)
    scene.cairn.threads = 2
    bpy.ops.cairn.bake()
    assert np.array_equal(play(bodies), first)
    assert snapshot()[0] == blocks


@pytest.mark.parametrize("shape", ["BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE", "CONVEX_HULL", "MESH"])
def test_each_shape_stands_on_the_floor_as_drawn(shape):
    """Mirrored, doubled in size, and with its origin at its foot."""
    set_range(25)
    floor()
    body = assign(cube((0, 0, 0.3), shape=shape), scale=(-2, 2, 2))
    for vertex in body.data.vertices:
        vertex.co.z += 0.5
    bpy.ops.cairn.bake()
    assert play([body], [25])[0, 0] == pytest.approx(np.diag([-2, 2, 2, 1]), abs=0.005)


def test_locks_and_keys_on_dynamic(scene):
    scene.gravity = (4, 0, -8)
    locked, frozen = assign(cube(**UNDAMPED), lock_location=(False, False, True)), cube((0, 3, 0), **UNDAMPED)
    animate(frozen.rigid_body, "enabled", {1: False, 8: True})
    bpy.ops.cairn.bake()
    ends = play([locked, frozen], [13])[0, :, :3, 3]
    assert ends == pytest.approx(np.array([(0.5, 0, 0), (0.125, 3, -0.25)]), abs=0.005)


def test_a_deforming_floor_lifts_a_body():
    set_range(25)
    sheet = floor()
    sheet.rigid_body.use_deform = True
    animate(assign(sheet.modifiers.new("Lift", "DISPLACE"), direction="Z", mid_level=0), "strength", {1: 0, 25: 1})
    body = cube((0, 0, 0.5))
    bpy.ops.cairn.bake()
    assert heights(body) == pytest.approx(0.5 + np.arange(25) / 24, abs=0.01)


def test_a_body_that_grows_from_nothing_pushes_another_away(scene):
    scene.use_gravity = False
    animate(cube(role="PASSIVE", kinematic=True), "scale", {3: (0, 0, 0), 13: (2, 2, 2)})
    body = cube((0, 0, 1))
    bpy.ops.cairn.bake()
    assert heights(body)[[6, 12]] == pytest.approx([1, 1.5], abs=0.02)


def test_a_released_body_keeps_its_keyed_speed(scene):
    scene.use_gravity = False
    body = cube(**UNDAMPED)
    animate(body, "location", {1: (0, 0, 0), 6: (0, 0, 1)})
    animate(body.rigid_body, "kinematic", {1: True, 5: False})
    bpy.ops.cairn.bake()
    assert heights(body) == pytest.approx(0.2 * np.arange(13), abs=1e-4)


def test_speed_and_gravity_weights_scale_a_fall(scene):
    body = cube(**UNDAMPED)
    scene.rigidbody_world.time_scale = 2
    assign(scene.rigidbody_world.effector_weights, gravity=0.5, all=0.5)
    bpy.ops.cairn.bake()
    assert heights(body)[-1] == pytest.approx(-9.81 / 4 / 2, rel=0.03)


@pytest.mark.parametrize("is_parented", [False, True])
def test_a_field_falls_with_the_body_that_carries_it(is_parented):
    carrier, pushed = assign(cube((1, 0, 0), **UNDAMPED), rotation_euler=(0, 0, np.pi / 2)), cube((3, 0, 0), **UNDAMPED)
    if is_parented:  # it lies beyond the pushed body, and has no hold on its parent from there
        source = field("FORCE", (0, -3, 0), strength=-96, use_max_distance=True, distance_max=1.5)
        source.parent = carrier
    else:
        add_field(carrier, "FORCE", shape="POINT", strength=96)
    bpy.ops.cairn.bake()
    ends = play([carrier, pushed])[-1, :, :3, 3]
    assert ends[1] - ends[0] == pytest.approx((2 + 96 / 24 * 0.5**2 / 2, 0, 0), abs=0.005)


def test_a_note_from_the_solver_reaches_the_panel(scene):
    body = cube(shape="CONVEX_HULL", name="Post")
    for vertex in body.data.vertices:
        vertex.co.z += 2
    (message,) = bake(scene)
    assert message.objects == ("Post",)
    assert [entry.text for entry in scene.cairn.messages] == [message.text]


def test_an_interrupted_bake_keeps_the_earlier_one(scene):
    body = cube()
    bpy.ops.cairn.bake()
    scene.gravity = (0, 0, 5)
    before, shown = snapshot(), heights(body)

    def interrupt(done, total):
        if 2 * done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bake(scene, interrupt)
    assert snapshot() == before
    assert np.array_equal(heights(body), shown)


def test_enabling_loads_no_numba():
    script = "import sys, bpy, cairn; cairn.register(); cairn.unregister(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], timeout=120, check=False).returncode == 0
