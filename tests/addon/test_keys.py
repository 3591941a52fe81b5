"""Keys written from a made-up motion show exactly that motion."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion, Vector

import cairn
from cairn.addon.common.curves import all_curves
from cairn.addon.write import action, keys
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import animate, armature, assign, cube, key, moved, play, snapshot, start_poses
from cairn.tests.addon.rigs import RIGS, rigged

STILL = Quaternion()


@pytest.mark.parametrize("name", RIGS)
def test_keys_show_the_motion_in_a_saved_file_and_free_exactly(name, tmp_path):
    rigged(name)
    names = [obj.name for obj in bpy.data.objects if obj.rigid_body and obj.rigid_body.type == "ACTIVE"]
    before = snapshot()
    starts = start_poses([bpy.data.objects[name] for name in names])
    key(lambda frame: (Vector((frame, 0, 0)), STILL))
    key()  # replaces the first

    cairn.unregister()
    helpers.reload(tmp_path)
    order = [7, 0, 12, 3, 4, 1]  # a dependency that lags would show
    shown = play([bpy.data.objects[name] for name in names], [1 + frame for frame in order])
    for index, start in enumerate(starts):
        assert shown[:, index] == pytest.approx(moved(start, order), abs=1e-4)

    cairn.register()
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


@pytest.mark.parametrize("name", ["XYZ", "ZYX", "euler_deltas", "mirrored_parent", "bone_parent", "own_keys", "driven"])
def test_ordinary_rigs_need_no_extra_object(name):
    rigged(name)
    count = len(bpy.data.objects)
    key()
    assert len(bpy.data.objects) == count


@pytest.mark.parametrize("mode", ["XYZ", "ZXY", "YXZ", "QUATERNION", "AXIS_ANGLE"])
@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 2, 3)])
def test_no_rotation_flips_between_frames(mode, axis):
    helpers.set_range(61)
    body = assign(cube(), rotation_mode=mode)
    step = np.pi / 12  # lands on the Euler angles' singularity
    key(lambda frame: (Vector(), Quaternion(axis, step * frame)))
    halves = np.arange(60) + 0.5
    for half, (pose,) in zip(halves, play([body], list(halves + 1))):
        miss = Matrix(pose).to_quaternion().rotation_difference(Quaternion(axis, step * half)).angle
        assert min(miss, 2 * np.pi - miss) < step / 3


def test_resting_spans_and_still_bodies_cost_no_keys():
    helpers.set_range(101)
    body = cube()
    noise = np.random.default_rng(1).uniform(-1e-7, 1e-7, 101)
    key(lambda f: (Vector((min(max(f - 40, 0), 5), noise[f], 0)), Quaternion((0, 1, 0), noise[f])))
    ((path, frames),) = [(c.data_path, [k.co.x for k in c.keyframe_points]) for c in all_curves(body)]
    assert (path, frames) == ("delta_location", [1, 41, 42, 43, 44, 45, 46])

    key(lambda _: (Vector(), STILL))
    assert body.animation_data is None
    assert not bpy.data.actions


def test_many_bodies_are_split_over_actions_and_batches(monkeypatch):
    monkeypatch.setattr(action, "SLOTS_IN_ACTION", 2)
    monkeypatch.setattr(keys, "BATCH", 3 * 13)
    bodies = [rigged(name) for name in ("XYZ", "own_keys", "still_parent", "driven", "mirrored")]
    before, starts = snapshot(), play(bodies, [1])[0]
    key()
    key()
    assert sorted(len(each.slots) for each in bpy.data.actions if "cairn_bake" in each) == [1, 2, 2]
    assert play(bodies) == pytest.approx(np.stack([moved(start, range(13)) for start in starts], axis=1), abs=1e-4)
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


def test_slow_creep_is_not_taken_for_rest():
    helpers.set_range(101)
    body = cube()
    key(lambda frame: (Vector((1e-6 * frame, 0, 0)), STILL))
    assert play([body], [101])[0, 0, 0, 3] == pytest.approx(1e-4, abs=3e-6)


@pytest.mark.parametrize("name", ["XYZ", "AXIS_ANGLE", "still_parent"])
def test_keyed_scale_stays_live(name):
    body = rigged(name)
    animate(body, "scale", {1: (1, 1, 1), 13: (2, 3, 0.5)})
    start = play([body], [1])[0, 0]
    key()
    expected = moved(start, [12])[0] @ np.diag([2, 3, 0.5, 1])
    assert play([body], [13])[0, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["XYZ", "empty_animation_data", "own_keys"])
@pytest.mark.parametrize("first", [-5, 1001])
def test_any_start_frame(scene, name, first):
    body = rigged(name)
    assign(scene.rigidbody_world.point_cache, frame_end=first + 12, frame_start=first)
    scene.rigidbody_world.enabled = False
    start = play([body], [first])[0, 0]
    key()
    assert play([body], [first, first + 5, first + 12])[:, 0] == pytest.approx(moved(start, [0, 5, 12]), abs=1e-4)


def test_a_bone_that_follows_a_body_still_does():
    body, skeleton = cube((1, 2, 3)), armature()
    bone = skeleton.pose.bones["Bone"]
    bone.constraints.new("COPY_TRANSFORMS").target = body
    key()
    pose = play([body], [9])[0, 0]
    assert pose[0, 3] > 3
    assert np.array(bone.matrix) == pytest.approx(pose, abs=1e-5)


@pytest.mark.parametrize("name", ["passive_child", "field_on_body", "field_on_child", "joint_on_body"])
def test_nothing_that_hangs_on_a_body_lags(name):
    body, other = cube((1, 2, 3)), cube((5, 0, 0))
    rider = {
        "passive_child": lambda: cube(role="PASSIVE", kinematic=True),
        "field_on_body": lambda: helpers.add_field(body, "FORCE") and helpers.empty(),
        "field_on_child": lambda: helpers.field("FORCE"),
        "joint_on_body": lambda: helpers.joint("FIXED", body, other),
    }[name]()
    rider.parent = body
    starts = start_poses([body, other])
    key()
    shown = play([body, other, rider], [9, 2, 13])
    for index, start in enumerate([*starts, starts[0]]):
        assert shown[:, index] == pytest.approx(moved(start, [8, 1, 12]), abs=1e-4)


def test_a_short_motion_holds_its_last_pose(scene):
    body = rigged("still_parent")
    start = play([body], [1])[0, 0]
    shot = helpers.read()
    shot.scene.frames, frames = 4, shot.scene.frames
    motion = helpers.motion_of(shot)
    shot.scene.frames = frames
    helpers.write(shot, motion)
    assert play([body], [5, 13])[:, 0] == pytest.approx(moved(start, [4, 4]), abs=1e-4)
