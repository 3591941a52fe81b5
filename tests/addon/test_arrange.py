"""Settle and Separate, judged by where the meshes end up."""

import bpy
import numpy as np
import pytest

from cairn.tests.addon.helpers import (
    animate,
    assign,
    ball,
    bowl,
    corners,
    cube,
    empty,
    floor,
    joint,
    mesh,
    places,
    select,
    snapshot,
)


def plain_cube(at, **values):
    return assign(mesh("cube", at, size=1), **values)


def heights(obj):
    return np.sort(corners(obj)[:, 2])


def all_but_poses():
    blocks, owners, *rest = snapshot()
    kept = {
        name: {k: v for k, v in state.items() if not k.startswith(("loc", "rot"))} for name, state in owners.items()
    }
    return blocks, kept, rest


def test_settle_stacks_plain_meshes_and_adds_nothing():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    mesh("plane", (0, 0, 1), size=20)
    mesh("plane", (0, 0, 1.5), size=20).hide_set(True)
    low, high, tilted = (
        plain_cube((0, 0, 3)),
        plain_cube((0.1, 0, 5)),
        plain_cube((4, 0, 3), rotation_euler=(0.4, 0.2, 0)),
    )
    select(low, high, tilted)
    assert bpy.ops.cairn.settle() == {"FINISHED"}
    for obj, base in ((low, 1), (high, 2), (tilted, 1)):
        assert heights(obj) == pytest.approx([base] * 4 + [base + 1] * 4, abs=0.004)
        assert (obj.animation_data, obj.rigid_body, obj.scale[:]) == (None, None, (1, 1, 1))
        assert not obj.is_property_set("cairn")
    assert (bpy.context.scene.rigidbody_world, len(bpy.data.actions)) == (None, 0)


@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_settle_keeps_parents_mirrors_and_deltas(mode):
    floor()
    parent = empty((1, 0, 2), rotation_euler=(0.3, 0.1, 1), scale=(2, 2, 2))
    obj = plain_cube((0, 0, 1), parent=parent, rotation_mode=mode, scale=(-0.5, 0.5, 0.5), delta_location=(0, 0, 0.2))
    assign(obj, delta_rotation_euler=(0.1, 0, 0.2), delta_rotation_quaternion=(1, 0.1, 0, 0))
    select(obj)
    before = all_but_poses()
    bpy.ops.cairn.settle()
    assert heights(obj) == pytest.approx([0] * 4 + [1] * 4, abs=0.004)
    assert all_but_poses() == before


def test_settle_carries_unselected_children_and_drops_selected_ones():
    floor()
    top = plain_cube((0, 0, 5))
    foot, loose = plain_cube((0, 0, -1), parent=top), plain_cube((3, 0, 2), parent=top)
    select(top, loose)
    bpy.ops.cairn.settle()
    assert [heights(obj)[0] for obj in (foot, top, loose)] == pytest.approx([0, 1, 0], abs=0.004)


def test_settle_drops_fruit_into_a_bowl_that_falls_too():
    floor()
    container, fruit = bowl((0, 0, 2.3)), plain_cube((0, 0, 5))
    select(container, fruit)
    bpy.ops.cairn.settle()
    assert [heights(container)[0], heights(fruit)[0]] == pytest.approx([0, 0], abs=0.03)


def test_settled_rigid_bodies_stay_put_in_a_bake(scene):
    floor()
    bodies = [assign(cube((0, 0, 2)), rotation_euler=(0.3, 0, 0)), ball((3, 0, 2), restitution=1)]
    bpy.ops.cairn.bake()
    scene.frame_set(9)
    select(*bodies)
    bpy.ops.cairn.settle()
    bpy.ops.cairn.bake()
    path = places(bodies)
    assert path[0, :, 2] == pytest.approx(0.5, abs=0.003)
    assert np.abs(path - path[0]).max() < 0.003


def test_settle_leaves_what_it_cannot_rest_and_says_so(scene):
    mesh("plane", size=4)
    lost, keyed, landing = (
        plain_cube((9, 0, 2), name="Lost"),
        plain_cube((0, 9, 2), name="Keyed"),
        plain_cube((0, 0, 2)),
    )
    keyed.keyframe_insert("location")
    select(lost, keyed, landing)
    bpy.ops.cairn.settle()
    assert [obj.location.z for obj in (lost, keyed, landing)] == pytest.approx([2, 2, 0.5], abs=0.003)
    assert [entry.objects for entry in scene.cairn.messages][:2] == ['["Keyed"]', '["Lost"]']


@pytest.mark.parametrize("tool", ["settle", "separate", "glue"])
def test_a_tool_asks_for_a_selection(tool):
    cube()
    select()
    with pytest.raises(RuntimeError, match="Select"):
        getattr(bpy.ops.cairn, tool)()


@pytest.mark.parametrize("make", [plain_cube, cube])
def test_separate_shares_the_least_move(make):
    left, right, apart = make((0, 0, 0)), make((0.8, 0, 0)), make((5, 0, 0))
    select(left, right, apart)
    before = all_but_poses()
    assert bpy.ops.cairn.separate() == {"FINISHED"}
    assert np.array([left.location, right.location]) == pytest.approx(np.array([(-0.1, 0, 0), (0.9, 0, 0)]), abs=0.003)
    assert apart.location[:] == (5, 0, 0)
    assert all_but_poses() == before


def test_separate_lifts_a_mesh_out_of_an_unselected_one():
    ground, obj = mesh("plane", size=9), plain_cube((0, 0, 0.3))
    select(obj)
    bpy.ops.cairn.separate()
    assert obj.location[:] == pytest.approx((0, 0, 0.5), abs=0.003)
    assert ground.location[:] == (0, 0, 0)


@pytest.mark.parametrize("tool", ["settle", "separate"])
def test_a_passive_body_moves_only_if_selected_alone(tool):
    ground, rock, body = floor(), cube((3, 0, 0.4), "PASSIVE"), cube((0, 0, 0.4))
    for chosen, expected in (((ground, rock, body), [0, 0.4, 0.5]), ((rock,), [0, 0.5, 0.5])):
        select(*chosen)
        getattr(bpy.ops.cairn, tool)()
        assert [obj.location.z for obj in (ground, rock, body)] == pytest.approx(expected, abs=0.003)


def test_separate_takes_a_joint_along_with_its_bodies():
    floor()
    pair = cube((0, 0, 0.4)), cube((0, 0, 1.2))
    tie = joint("FIXED", *pair, at=(0, 0, 0.8))
    select(*pair)
    bpy.ops.cairn.separate()
    assert [obj.location.z for obj in (*pair, tie)] == pytest.approx([0.5, 1.3, 0.9], abs=0.003)


def test_a_selection_of_keyed_objects_is_refused_by_name():
    obj = plain_cube((0, 0, 2), name="Culprit")
    animate(obj, "location", {1: (0, 0, 2)})
    with pytest.raises(RuntimeError, match='"Culprit": is placed by keys'):
        bpy.ops.cairn.settle()
