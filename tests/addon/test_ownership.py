"""A bake has one owner. What the user copies, appends, edits or keeps is theirs."""

import bpy
import numpy as np
import pytest

from cairn.addon.run.bake import is_outdated
from cairn.addon.write import ownership
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import UNDAMPED, animate, assign, cube, key, moved, places, play, select, start_poses
from cairn.tests.addon.rigs import rigged
from cairn.tests.addon.states import file_state, object_state, played_curves, shown

RIGS = ["XYZ", "own_keys", "AXIS_ANGLE", "shearing_parent"]
FALL = 9.81 / 8  # in the 12 frames of a test's scene


def faster(frame):
    return helpers.tumble(2 * frame)


def named(name):
    return bpy.data.objects[name]


def texts(scene):
    return " ".join(entry.text for entry in scene.cairn.messages)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("is_animated", [False, True])
def test_a_duplicate_keeps_its_motion_even_with_the_originals_name(rig, linked, is_animated, tmp_path):
    body = rigged(rig)
    start = start_poses([body])[0]
    cube((9, 0, 0))
    key()
    select(body)
    bpy.ops.object.duplicate(linked=linked)
    (copy,) = bpy.context.selected_objects
    copy.rigid_body.kinematic = is_animated
    bpy.data.objects.remove(body)
    copy.name = "Body"
    helpers.reload(tmp_path)
    key(faster)
    expected = moved(start, [4 if is_animated else 8])
    assert play([named("Body")], [5])[0] == pytest.approx(expected, abs=1e-4)
    bpy.ops.cairn.free_bake()
    helpers.reload(tmp_path)
    assert shown(named("Body"), bpy.context.scene, [5]) == pytest.approx(moved(start, [4]), abs=1e-4)


def test_an_animated_copy_is_read_with_the_slot_that_it_shares(scene):
    body = cube(name="Body")
    key()
    scene.collection.objects.link(copy := assign(body.copy(), name="Copy"))
    copy.rigid_body.kinematic = True
    end = helpers.body_named(helpers.read(), "Copy").position.values[-1]
    assert end == pytest.approx(helpers.tumble(12)[0], abs=1e-5)


@pytest.mark.parametrize("rig", RIGS)
def test_an_object_appended_from_an_earlier_save_of_the_same_bake_is_the_users(scene, rig, tmp_path):
    start = start_poses([rigged(rig)])[0]
    key()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"), copy=True)
    with bpy.data.libraries.load(str(tmp_path / "old.blend")) as (_, wanted):
        wanted.objects = ["Body"]
    scene.collection.objects.link(debris := wanted.objects[0])
    assert len(bpy.data.scenes) == 1
    key(faster)
    bpy.ops.cairn.free_bake()
    assert shown(debris, scene, [5]) == pytest.approx(moved(start, [4]), abs=1e-4)


def remove_body(obj):
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.rigidbody.object_remove()


TAKEOVERS = {
    "keep": lambda obj: select(obj) or bpy.ops.cairn.keep_bake(),
    "passive and animated": lambda obj: assign(obj.rigid_body, type="PASSIVE", kinematic=True),
    "animated": lambda obj: assign(obj.rigid_body, kinematic=True),
    "no body": remove_body,
}


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("takeover", TAKEOVERS)
@pytest.mark.parametrize("operator", ["bake", "free_bake"])
def test_a_first_layer_keeps_its_motion(scene, rig, takeover, operator, tmp_path):
    body = rigged(rig)
    start = start_poses([body])[0]
    cube((19, 0, 0), name="Other")
    key()
    TAKEOVERS[takeover](body)
    getattr(bpy.ops.cairn, operator)()
    assert ('"Body": is no longer simulated' in texts(scene)) == (takeover != "keep")
    assert not is_outdated(scene)
    bpy.ops.cairn.free_bake()
    helpers.reload(tmp_path)
    assert play([named("Body")])[:, 0] == pytest.approx(moved(start, range(13)), abs=1e-4)
    assert named("Other").animation_data is None and "cairn_bake" not in named("Body")
    assert all(slot.users() for action in bpy.data.actions for slot in action.slots)


def test_a_second_layer_is_pushed_by_a_kept_one(scene):
    scene.use_gravity = False
    pusher = cube(**UNDAMPED)
    animate(pusher.rigid_body, "kinematic", {1: True, 2: False})
    animate(pusher, "location", {1: (0, 0, 0)})
    pusher.cairn.velocity = (6, 0, 0)
    bpy.ops.cairn.bake()
    first = places([pusher])
    select(pusher)
    bpy.ops.cairn.keep_bake()
    pushed = cube((2, 0, 0), mass=1000, **UNDAMPED)
    bpy.ops.cairn.bake()
    assert np.array_equal(places([pusher]), first)
    assert places([pushed], [13])[0, 0, 0] == pytest.approx(6 * 0.5 + 1, abs=0.02)


def test_keep_bake_names_what_it_cannot_keep():
    body = cube()
    with pytest.raises(RuntimeError, match='Select objects that the bake of "Scene" moves'):
        bpy.ops.cairn.keep_bake()
    assert body.rigid_body.type == "ACTIVE"


def test_a_body_that_is_made_passive_loses_its_bake():
    body = cube()
    cube((5, 0, 0))
    key()
    body.rigid_body.type = "PASSIVE"
    key()
    assert not places([body]).any()


EDITS = {
    "new key": lambda body, curve: curve.keyframe_points.insert(60, 2),
    "moved key": lambda body, curve: assign(curve.keyframe_points[5], co=(6, 7)),
    "easing": lambda body, curve: assign(curve.keyframe_points[5], interpolation="CONSTANT"),
    "noise": lambda body, curve: curve.modifiers.new("NOISE"),
    "deleted key": lambda body, curve: curve.keyframe_points.remove(curve.keyframe_points[5]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_keys_stop_a_bake_and_outlive_free_bake(scene, edit):
    body, other = cube(name="Body"), cube((9, 0, 0))
    key()
    EDITS[edit](body, next(helpers.all_curves(body)))
    curves, before = played_curves(body.animation_data), file_state()
    with pytest.raises(RuntimeError, match=r'"Body": its baked keys were edited.*Keep Bake'):
        bpy.ops.cairn.bake()
    assert file_state() == before
    bpy.ops.cairn.free_bake()
    assert '"Body": its baked keys were edited' in texts(scene)
    assert other.animation_data is None
    bpy.ops.cairn.bake()
    bpy.ops.cairn.free_bake()
    assert played_curves(body.animation_data) == curves


@pytest.mark.parametrize("bakes_again", [False, True])
def test_keys_and_values_on_delta_channels_that_the_bake_left_alone_stay(scene, bakes_again):
    body = cube(**UNDAMPED)
    bpy.ops.cairn.bake()
    body.delta_location.xy = 2, 3
    body.keyframe_insert("delta_location", index=0, frame=60)
    if bakes_again:
        bpy.ops.cairn.bake()
        assert places([body], [13])[0, 0] == pytest.approx((2, 3, -FALL), abs=0.01)
    bpy.ops.cairn.free_bake()
    assert played_curves(body.animation_data) == [("delta_location", 0, False, [], [(60, 2, "BEZIER")])]
    assert body.delta_location[:] == (2, 3, 0)


@pytest.mark.parametrize("kind", ["LINK_COPY", "FULL_COPY"])
def test_a_copied_scene_never_changes_the_first_ones_bake(scene, kind, tmp_path):
    cube(name="Body", **UNDAMPED)
    bpy.ops.cairn.bake()
    bpy.ops.scene.new(type=kind)
    assign(bpy.context.scene, name="Alternative", gravity=(0, 0, 9.81))
    helpers.reload(tmp_path)
    first, second = bpy.data.scenes["Scene"], bpy.data.scenes["Alternative"]
    bpy.context.window.scene, (copy,) = second, second.objects
    if kind == "LINK_COPY":
        with pytest.raises(RuntimeError, match='"Body": belongs to the bake of the scene "Scene"'):
            bpy.ops.cairn.bake()
    else:
        bpy.ops.cairn.bake()
        assert shown(copy, second)[-1, 2, 3] == pytest.approx(FALL, abs=0.01)
    bpy.ops.cairn.free_bake()
    assert second.rigidbody_world.enabled and (copy.animation_data is None) == (kind == "FULL_COPY")
    assert shown(named("Body"), first)[-1, 2, 3] == pytest.approx(-FALL, abs=0.01)

    bpy.context.window.scene = first
    bpy.ops.cairn.free_bake()
    bpy.context.window.scene = second
    bpy.ops.cairn.bake()
    assert shown(copy, second)[-1, 2, 3] == pytest.approx(FALL, abs=0.01)


def test_a_deleted_body_leaves_the_file():
    cube(name="Other")
    select(cube((3, 0, 0), name="Doomed"))
    key()
    bpy.ops.object.delete()
    assert bpy.data.objects.keys() == ["Other"]


def test_the_users_keying_sets_stay_as_they_are(scene, monkeypatch):
    monkeypatch.setattr(ownership, "PATHS_IN_SET", 2)
    bodies = [cube((2 * place, 0, 0)) for place in range(5)]
    scene.keying_sets.new(name="Before")
    key()
    assert scene.keying_sets.active.bl_label == "Before"
    scene.keying_sets.new(name="After")
    key()
    assert scene.keying_sets.active.bl_label == "After"
    bpy.ops.cairn.free_bake()
    assert [each.bl_label for each in scene.keying_sets] == ["Before", "After"]
    assert scene.keying_sets.active.bl_label == "After"
    assert not any(body.animation_data for body in bodies)


@pytest.mark.parametrize("linked", [False, True])
def test_a_copy_of_the_events_keeps_its_points(scene, linked):
    helpers.floor()
    cube((0, 0, 1))
    scene.cairn.use_events = True
    bpy.ops.cairn.bake()
    select(named("Cairn Events"))
    bpy.ops.object.duplicate(linked=linked)
    (copy,) = bpy.context.selected_objects
    copy.name = "A copy"
    before, count = object_state(copy), len(copy.data.vertices)
    scene.cairn.event_speed = 50
    bpy.ops.cairn.bake()
    assert len(named("Cairn Events").data.vertices) == 0
    bpy.ops.cairn.free_bake()
    assert count > 0 and (object_state(copy), len(copy.data.vertices)) == (before, count)
