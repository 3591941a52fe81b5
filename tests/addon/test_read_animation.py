"""Whatever is keyed or driven is followed, in one walk, and only if something can change."""

import bpy
import numpy as np
import pytest

from cairn.addon.read import evaluation
from cairn.addon.read.sampler import FrameSampler
from cairn.core import Keyed
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import animate, assign, body_named, cube, drive, joint, plain, play, read, snapshot
from cairn.tests.addon.rigs import rigged

RAMP = np.arange(13) / 12


@pytest.fixture
def visits(monkeypatch):
    """The scene and frame of every evaluation that reading asks for."""
    seen, real = [], evaluation.visit
    monkeypatch.setattr(evaluation, "visit", lambda *at: (seen.append((at[0].name, at[1])), real(*at)))
    return seen


def test_a_scene_where_nothing_physical_changes_is_not_walked(visits):
    animate(rigged("still_parent"), "color", {1: (0, 0, 0, 1), 13: (1, 1, 1, 1)})
    animate(helpers.empty(), "location", {1: (0, 0, 0), 13: (1, 0, 0)})
    read()
    assert visits == [("Scene", 1)]


def test_everything_is_sampled_in_one_walk_and_the_frame_is_put_back(scene, visits):
    body = rigged("own_keys")
    animate(body.rigid_body, "mass", {1: 1, 13: 2})
    animate(scene, "gravity", {1: (0, 0, 0), 13: (0, 0, -1)})
    animate(helpers.field("WIND").field, "strength", {1: 0, 13: 24})
    animate(scene.rigidbody_world.effector_weights, "wind", {1: 1, 13: 2})
    scene.frame_set(5, subframe=0.25)
    shot = read()
    assert [frame for _, frame in visits] == list(range(1, 14))
    assert scene.frame_current_final == 5.25
    assert shot.scene.bodies[0].mass.values == pytest.approx(1 + RAMP)
    assert shot.scene.gravity.values[:, 2] == pytest.approx(-RAMP)
    assert shot.scene.fields[0].strength.values == pytest.approx(RAMP)
    assert shot.scene.fields[0].weight.values == pytest.approx(1 + RAMP)


@pytest.mark.parametrize(
    "name", ["own_keys", "own_nla", "driven", "moving_parent", "bone_parent", "vertex_parent", "constrained"]
)
def test_an_animated_body_follows_what_moves_it(name):
    body = rigged(name)
    assign(body.rigid_body, type="PASSIVE", kinematic=True)
    described = body_named(read(), "Body")
    expected = play([body])[:, 0]
    assert np.abs(expected[-1] - expected[0]).max() > 0.5
    for frame, pose in enumerate(expected):
        at, turn = helpers.value_at(described.position, frame), helpers.value_at(described.rotation, frame)
        assert np.array(helpers.Matrix.LocRotScale(at, helpers.Quaternion(turn), None)) == pytest.approx(pose, abs=1e-5)
    assert not isinstance(described.scale, Keyed)


def test_a_body_moved_by_a_frame_handler_is_followed():
    body = cube(role="PASSIVE", kinematic=True)
    bpy.app.handlers.frame_change_pre.append(lambda scene, _: setattr(body, "location", (scene.frame_current, 0, 0)))
    try:
        assert read().scene.bodies[0].position.values[:, 0].tolist() == list(range(1, 14))
    finally:
        bpy.app.handlers.frame_change_pre.pop()


def test_a_child_of_a_keyed_active_body_does_not_lag():
    parent = cube(name="Parent", kinematic=True)
    animate(parent, "location", {1: (0, 0, 0), 13: (1, 0, 0)})
    cube(name="Child", kinematic=True).parent = parent
    assert body_named(read(), "Child").position.values[:, 0] == pytest.approx(RAMP)


def test_a_few_movers_among_many_are_walked_apart_with_the_same_result(scene, visits, monkeypatch):
    ram = rigged("moving_parent")
    animate(ram.rigid_body, "kinematic", {1: True, 9: False})
    ram.hide_viewport = True
    for number in range(120):
        scene.collection.objects.link(bpy.data.objects.new(f"Prop {number}", None))
    before = snapshot()
    apart = read()
    assert visits[-1] == (evaluation.NAME, 13)
    assert snapshot() == before
    monkeypatch.setattr(FrameSampler, "_suits_temporary_scene", lambda _: False)
    together = read()
    assert plain([apart.scene, apart.targets]) == plain([together.scene, together.targets])


@pytest.mark.parametrize("hiding", ["disabled", "excluded", "not in the scene"])
def test_a_hidden_joint_has_its_pose_and_keys(scene, tmp_path, hiding):
    obj = joint("FIXED", cube(), cube((2, 0, 0)), (1, 2, 3))
    animate(obj.rigid_body_constraint, "enabled", {1: True, 5: False})
    if hiding == "disabled":
        obj.hide_viewport = True
    else:
        scene.collection.objects.unlink(obj)
    if hiding == "excluded":
        scene.collection.children.link(scene.rigidbody_world.constraints)
        bpy.context.view_layer.layer_collection.children[0].exclude = True
    helpers.reload(tmp_path)
    before = snapshot()
    (described,) = read().scene.joints
    assert plain(described.position) == [1, 2, 3]
    assert described.enabled.values.tolist() == [True] * 4 + [False] * 9
    assert snapshot() == before


def test_driven_settings_and_keyed_collision_collections():
    body = cube().rigid_body
    drive(body, "friction", "(frame - 1) / 12")
    animate(body, "collision_collections", {1: [True] + [False] * 19, 4: [False] * 19 + [True]})
    (described,) = read().scene.bodies
    assert described.friction.values == pytest.approx(RAMP)
    assert described.layers.values.tolist() == [1] * 3 + [1 << 19] * 10
    assert described.mass == 1


def test_breaking_strength_follows_the_files_own_substep(scene):
    joint("FIXED", cube(), cube((2, 0, 0)), use_breaking=True, breaking_threshold=10)
    assert read().scene.joints[0].strength == pytest.approx(2400)
    assign(scene.render, fps=30, fps_base=1.5)
    scene.rigidbody_world.substeps_per_frame = 4
    animate(scene.rigidbody_world, "time_scale", {1: 1, 2: 2, 3: 0})
    described = read().scene
    assert described.frame_time.values[:3] == pytest.approx([0.05, 0.1, 0])
    assert described.joints[0].strength.values[:3] == pytest.approx([800, 400, np.inf])
    assert described.break_intervals == 4


def test_keys_that_switch_the_world_off_pause_it(scene):
    cube()
    animate(scene.rigidbody_world, "enabled", {1: False, 4: True})
    helpers.key()
    assert read().scene.frame_time.values == pytest.approx([0] * 3 + [1 / 24] * 10)


def test_time_stretching_samples_in_animation_time(scene):
    animate(cube(kinematic=True), "location", {1: (0, 0, 0), 13: (1, 0, 0)})
    scene.render.frame_map_new = 250
    assert read().scene.bodies[0].position.values[:, 0] == pytest.approx(RAMP, abs=1e-6)


def test_a_field_whose_type_is_keyed_becomes_two():
    cube()
    animate(helpers.field("WIND").field, "type", {1: "WIND", 5: "FORCE"})
    wind, force = read().scene.fields
    assert (wind.kind, wind.weight.values.tolist()) == ("WIND", [1] * 4 + [0] * 9)
    assert (force.kind, force.weight.values.tolist()) == ("FORCE", [0] * 4 + [1] * 9)


def test_a_scene_other_than_the_current_one_can_be_read(scene):
    animate(cube(kinematic=True), "location", {1: (0, 0, 0), 13: (1, 0, 0)})
    other = bpy.data.scenes.new("Other")
    with bpy.context.temp_override(scene=other):
        bpy.ops.rigidbody.world_add()
    other.rigidbody_world.collection = scene.rigidbody_world.collection
    other.rigidbody_world.point_cache.frame_end = 13
    assert helpers.read_shot(other).scene.bodies[0].position.values[:, 0] == pytest.approx(RAMP)


def test_a_body_on_a_body_is_read_without_a_dependency_cycle(scene):
    """The cycle runs through the step that copies Bullet's poses. While it is there, the child's pose is a race."""
    cube((1, 2, 3), name="Child").parent = cube((4, 0, 0))
    play([], range(1, 6))  # leaves Bullet's poses on the objects
    has_cycle = []

    def look(_, depsgraph):
        has_cycle.append("RIGIDBODY_TRANSFORM_COPY" in depsgraph.debug_relations_graphviz())

    bpy.app.handlers.frame_change_post.append(look)
    scene.frame_set(5)
    shot = read()
    assert has_cycle[0] and len(has_cycle) > 1 and not any(has_cycle[1:])
    assert body_named(shot, "Child").position == pytest.approx((5, 2, 3))


@pytest.mark.parametrize("rig", ["carrying_a_field", "carrying_a_chosen_field", "body_parent", "parent_copies_a_body"])
def test_blender_finds_no_cycle_while_a_baked_scene_is_read(scene, rig, capfd):
    rigged(rig)
    helpers.key()
    scene.frame_set(7)
    capfd.readouterr()
    read()
    assert "cycle" not in "".join(capfd.readouterr())
