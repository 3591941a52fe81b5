"""An Animated body's collider follows the curve that Blender shows between frames, sampled only where it must be."""

from math import tau

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion

from cairn.addon.common.curves import all_curves
from cairn.addon.nodes.graph import Graph
from cairn.addon.read import evaluation, limits
from cairn.core import SceneError, Simulation
from cairn.core.stepping.engine import engine_of
from cairn.core.stepping.stages import FORCES
from cairn.tests.addon import helpers, scatters
from cairn.tests.addon.helpers import animate, assign, cube, drive, empty, plain, play, push_down, read, snapshot

CORNERS = np.array([(x, y, z, 1) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]).T


@pytest.fixture
def extra_times(monkeypatch):
    """Of the evaluations between frames that reading asks for."""
    seen, real = [], evaluation.visit
    monkeypatch.setattr(
        evaluation, "visit", lambda scene, time: (seen.extend([time] * (time % 1 > 0)), real(scene, time))
    )
    return seen


def collider(at=(0, 0, 0), name="Collider"):
    return cube(at, "PASSIVE", name=name, kinematic=True)


def eased(obj, path, keys, interpolation="BEZIER"):
    animate(obj, path, keys)
    for curve in all_curves(obj):
        for key in curve.keyframe_points:
            key.interpolation = interpolation
        curve.update()
    return obj


def spun(obj, turns_a_frame):
    return eased(obj, "rotation_euler", {1: (0.3, 0.2, 0), 13: (0.3, 0.2, 12 * tau * turns_a_frame)}, "LINEAR")


def on_an_arm(arm):
    return assign(collider((2, 0, 0)), parent=arm)


def driven(expression):
    drive(body := collider(), "location", expression, 0)
    return body


def on_a_bone():
    skeleton = helpers.armature()
    animate(assign(skeleton.pose.bones["Bone"], rotation_mode="XYZ"), "rotation_euler", {1: (0, 0, 0), 13: (9, 0, 0)})
    return assign(collider(), parent=skeleton, parent_type="BONE", parent_bone="Bone")


def in_a_strip():
    push_down(body := eased(collider(), "location", {1: (0, 0, 0), 13: (3, 0, 0)}))
    return body


CURVES = {
    "eased": lambda: eased(collider(), "location", {1: (0, 0, 0), 6: (2, 1, 0), 13: (0, 3, 1)}),
    "bouncing": lambda: eased(collider(), "location", {1: (0, 0, 2), 13: (0, 0, 0)}, "BOUNCE"),
    "key between frames": lambda: eased(collider(), "location", {1: (0, 0, 0), 4.5: (1, 0, 0), 8: (0, 0, 0)}, "LINEAR"),
    "on an arm": lambda: on_an_arm(spun(empty(), 1 / 6)),
    "on a fast arm": lambda: on_an_arm(spun(empty(), -0.625)),
    "900 rpm": lambda: spun(collider(), 0.625),
    "a turn a frame": lambda: spun(collider(), 1),
    "four turns a frame": lambda: spun(collider(), 4),
    "tumbling": lambda: eased(collider(), "rotation_euler", {1: (0, 0, 0), 13: (20, 9, -14)}),
    "mirrored": lambda: assign(spun(collider(), 0.625), scale=(-1, 1, 1)),
    "shaken at the frame rate": lambda: driven("0.2 * sin(2 * pi * frame)"),
    "on a bone": on_a_bone,
    "in a strip": in_a_strip,
}


def solved_poses(shot, body=0):
    """The time and the matrix of a body at the start of each of the solver's steps."""
    seen = []
    with Simulation(shot.scene) as simulation:
        engine = engine_of(simulation)

        def look(_):
            world, state = engine.world, engine.world["bodies"][body]
            time = shot.first_frame + world["frame"] - 1 + world["elapsed"] / (world["steps"] * world["base_h"])
            pose = Matrix.LocRotScale(state["position"], Quaternion(state["rotation"]), state["scale"])
            seen.append((time, np.array(pose)))

        engine.observers[look] = 1 << FORCES
        for _ in simulation:
            pass
    assert len(seen) > 50
    return zip(*seen, strict=True)


@pytest.mark.parametrize("name", CURVES)
def test_the_collider_is_where_blender_shows_the_object(scene, name):
    body = CURVES[name]()
    before = snapshot()
    shot = read()
    assert snapshot() == before and not shot.messages
    times, poses = solved_poses(shot)
    scene.rigidbody_world.enabled = False
    assert np.array(poses) @ CORNERS == pytest.approx(play([body], times)[:, 0] @ CORNERS, abs=0.003)


def test_instances_follow_their_nodes_between_frames():
    def orbit(graph: Graph, instances):
        frame = graph.node("GeometryNodeInputSceneTime").outputs["Frame"]
        turn = graph.value(
            "FunctionNodeAxisAngleToRotation", (0, 0, 4), graph.value("ShaderNodeMath", frame, 4, operation="MULTIPLY")
        )
        return graph.value("GeometryNodeRotateInstances", instances, None, turn, (0, 0, 0), False)

    scatters.scatter([(1, 0, 0), (0, 3, 0)], then=orbit, mass=0)
    times, poses = solved_poses(read(), 1)
    assert np.array(poses) == pytest.approx(np.array([scatters.drawn(time)[1] for time in times]), abs=0.003)


def test_a_stretched_time_and_a_late_start_are_followed(scene):
    helpers.set_range(1013, 1001)
    body = on_an_arm(eased(empty(), "rotation_euler", {1001: (0, 0, 0), 1013: (0, 0, 20)}))
    scene.render.frame_map_new = 300
    times, poses = solved_poses(read())
    scene.rigidbody_world.enabled = False
    assert np.array(poses) == pytest.approx(play([body], [3 * time for time in times])[:, 0], abs=0.003)


@pytest.mark.parametrize("interpolation", ["LINEAR", "CONSTANT"])
def test_straight_keys_take_no_extra_sample(extra_times, interpolation):
    on_an_arm(eased(empty(), "location", {1: (0, 0, 0), 5: (1, 0, 0), 9: (1, 4, 0)}, interpolation))
    assert read().scene.bodies[0].waypoints is None
    assert extra_times == []


@pytest.mark.parametrize("name", ["XYZ", "ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_plain_keys_are_followed_without_evaluating_the_scene(scene, extra_times, name):
    arm = assign(spun(empty((1, 2, 3)), 0.1), scale=(2, 2, 2), delta_location=(0, 1, 0))
    body = assign(on_an_arm(arm), rotation_mode=name, delta_scale=(1, 0.5, 1), delta_rotation_euler=(1, 2, 3))
    assign(body, delta_rotation_quaternion=(1, 0, 2, 0), matrix_parent_inverse=Matrix.Rotation(1, 4, "X"))
    eased(body, "rotation_euler", {1: (0, 0, 0), 13: (1, 4, 2)})
    eased(body, "rotation_quaternion", {1: (1, 0, 0, 0), 13: (0, 1, 2, 0)})
    eased(body, "rotation_axis_angle", {1: (0, 0, 0, 1), 13: (9, 0, 1, 1)})
    times, poses = solved_poses(read())
    assert extra_times == []
    scene.rigidbody_world.enabled = False
    assert np.array(poses) @ CORNERS == pytest.approx(play([body], times)[:, 0] @ CORNERS, abs=0.003)


def test_keys_that_are_not_the_whole_truth_are_not_trusted():
    body = spun(collider(), 0.625)
    bpy.app.handlers.frame_change_pre.append(lambda scene, _: setattr(body.location, "x", scene.frame_current_final))
    try:
        waypoints = read().scene.bodies[0].waypoints
    finally:
        bpy.app.handlers.frame_change_pre.pop()
    assert waypoints.position[:, 0] == pytest.approx(1 + waypoints.frames)


def test_the_scene_is_evaluated_only_while_the_body_is_animated_and_as_often_as_needed(extra_times):
    animate((body := cube()).rigid_body, "kinematic", {1: True, 7: False})
    push_down(eased(body, "location", {3: (0, 0, 0), 12: (2, 0, 0)}))
    drive(cube((5, 0, 0)), "location", "sin(frame)", 0)
    read()
    assert sorted(map(int, extra_times)) == [1, 2, *sorted([3, 4, 5] * 3)]


@pytest.mark.parametrize(("path", "expression"), [("rotation_euler", "frame"), ("location", "900 + frame / 3")])
def test_steady_motion_takes_one_sample_a_frame_and_no_waypoints(extra_times, path, expression):
    drive(collider(), path, expression, 0)
    assert read().scene.bodies[0].waypoints is None
    assert len(extra_times) == 12


@pytest.mark.parametrize("expression", ["floor(frame)", "floor(frame + 0.5)", "(frame + 0.3) % 5"])
def test_a_jump_is_spread_over_its_frame(expression):
    driven(expression)
    shot = read()
    assert shot.scene.bodies[0].waypoints is None and not shot.messages


def test_a_bodys_waypoints_do_not_depend_on_others():
    CURVES["eased"]()
    alone = plain(read().scene.bodies[0].waypoints)
    spun(collider((9, 0, 0), "Shaft"), 4)
    assert plain(helpers.body_named(read(), "Collider").waypoints) == alone


def test_a_motion_too_fast_to_follow_is_named():
    helpers.set_range(3)
    driven("sin(777 * frame)")
    (message,) = read().messages
    assert message.objects == ("Collider",) and "too fast" in message.text


def test_too_many_waypoints_are_refused_with_a_range_that_fits(monkeypatch):
    CURVES["on an arm"]()
    monkeypatch.setattr(limits, "MOST_WAYPOINTS", 30)
    with pytest.raises(SceneError, match=r'"Collider".*at most (\d+) frames') as refusal:
        read()
    helpers.set_range(int(str(refusal.value).split("at most ")[1].split()[0]))
    assert bpy.ops.cairn.bake() == {"FINISHED"}
