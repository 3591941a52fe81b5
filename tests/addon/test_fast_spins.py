"""Between frames a bake shows the turn that the body really makes, however fast."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion, Vector

from cairn.addon.common.curves import all_curves
from cairn.addon.write import spins
from cairn.core.files import load_scene, simulate_to_cache
from cairn.tests.addon import helpers, scatters
from cairn.tests.addon.helpers import UNDAMPED, animate, assign, ball, play, snapshot

FPS = 24
TIMES = [1 + 0.137 * k for k in range(87)]
TILTED = (0.4, -0.3, 1.1)


@pytest.fixture(autouse=True)
def _weightless(scene):
    scene.use_gravity = False


def spinning(spin, at=(0, 0, 0), name="Wheel", **values):
    wheel = assign(ball(at, name, **UNDAMPED), rotation_euler=TILTED, **values)
    wheel.cairn.spin = spin
    return wheel


def worst_miss(poses, spin, times=TIMES):
    """Radians from a steady turn."""
    start, spin = Matrix(poses[0]).to_quaternion(), Vector(spin)
    expected = [Quaternion(spin, spin.length * (time - times[0]) / FPS) @ start for time in times]
    angles = np.array([Matrix(pose).to_quaternion().rotation_difference(q).angle for pose, q in zip(poses, expected)])
    return np.minimum(angles, 2 * np.pi - angles).max()


@pytest.mark.parametrize("spin", [(0, 0, 91), (0, -48 * np.pi, 0), (50, 50, 0), (-200, 90, 260)])
@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_keys_show_a_steady_spin_and_free_exactly(mode, spin):
    wheel = spinning(spin, rotation_mode=mode)
    before = snapshot()
    for _ in range(2):
        assert bpy.ops.cairn.bake() == {"FINISHED"}
    assert worst_miss(play([wheel], TIMES)[:, 0], spin) < 0.05
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


@pytest.mark.parametrize("scale", [(2, 2, 2), (-1, 1, 1)])
def test_keys_under_a_turned_parent(scale):
    wheel = spinning((91, 0, 30), parent=helpers.empty(rotation_euler=(1, 2, 0.5), scale=scale))
    bpy.ops.cairn.bake()
    assert worst_miss(play([wheel], TIMES)[:, 0] * np.sign(scale[0]), (91, 0, 30)) < 0.05


@pytest.mark.parametrize("last_key", [4, 6, 13])
@pytest.mark.parametrize("turns_a_frame", [0.625, 1])
def test_a_wheel_that_is_spun_up_by_keys_turns_on_after_its_release(turns_a_frame, last_key):
    wheel, step = ball(**UNDAMPED), 2 * np.pi * turns_a_frame
    animate(wheel, "rotation_euler", {1: (0.3, 0, 0), last_key: (0.3, 0, step * (last_key - 1))})
    animate(wheel.rigid_body, "kinematic", {1: True, 5: False})
    bpy.ops.cairn.bake()
    assert worst_miss(play([wheel], TIMES)[:, 0], (0, 0, step * FPS)) < 0.05
    assert bool(wheel.constraints) == (last_key > 4)


def test_a_slow_body_has_keys_on_whole_frames_only_whatever_else_spins():
    slow, _ = spinning((0, 20, 5), name="Slow"), spinning((0, 0, 300), (5, 0, 0))
    bpy.ops.cairn.bake()
    assert {key.co.x for curve in all_curves(slow) for key in curve.keyframe_points} == {*range(1, 14)}


@pytest.mark.parametrize("spin", [(0, 0, 9), (0, 0, 91), (0, -48 * np.pi, 0), (-200, 90, 260)])
def test_instances_show_a_steady_spin(spin):
    scatter = helpers.rigid(scatters.scatter([(0, 0, 0), (4, 0, 0)], turn=TILTED), shape="SPHERE", **UNDAMPED)
    scatter.cairn.spin = spin
    bpy.ops.cairn.bake()
    assert worst_miss([scatters.drawn(time)[1] for time in TIMES], spin) < 0.005


def test_a_cache_carries_the_turn(tmp_path):
    wheel = spinning((0, 130, 0))
    bpy.ops.cairn.export_scene(filepath=str(tmp_path / "shot.npz"))
    simulate_to_cache(load_scene(tmp_path / "shot.npz"), tmp_path / "cache")
    bpy.ops.cairn.apply_cache(directory=str(tmp_path / "cache"))
    assert worst_miss(play([wheel], TIMES)[:, 0], (0, 130, 0)) < 0.05


def test_past_the_limit_the_fastest_go_without_and_are_named(scene, monkeypatch):
    monkeypatch.setattr(spins, "MOST_EXTRA_KEYS", 100)
    wheel, _ = spinning((0, 0, 91)), spinning((0, 0, 300), (5, 0, 0), "Turbine")
    bpy.ops.cairn.bake()
    assert worst_miss(play([wheel], TIMES)[:, 0], (0, 0, 91)) < 0.05
    assert [message.text.partition(",")[0] for message in scene.cairn.messages] == ['"Turbine": spins too fast']
