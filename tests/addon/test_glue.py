"""Glue and Check Loads, judged by statics."""

from itertools import product

import bpy
import pytest

from cairn.addon.run import joint_loads
from cairn.tests.addon.helpers import assign, cube, places, read, select

WEIGHT = 100 * 9.81
AREA = 0.25


def hanging_pair(strength):
    """Two blocks of 100 kg hang in a row from a ceiling, each by a quarter of a square metre."""
    blocks = [assign(cube((0, 0, -level), mass=100), scale=(0.5, 0.5, 1)) for level in (1, 2)]
    select(cube(role="PASSIVE"), *blocks)
    assert bpy.ops.cairn.glue(strength=strength) == {"FINISHED"}
    return blocks


def test_faces_are_glued_by_their_area_and_edges_are_not(scene):
    assign(scene.rigidbody_world, substeps_per_frame=7, time_scale=2)
    grid = [cube((x, 0, z), shape="CONVEX_HULL") for x, z in product(range(2), repeat=2)]
    cube((2, 0, 0), name="Unselected")
    select(*grid, cube((-0.25, 0, 2)), cube((5, 0, 0), name="Alone"))
    bpy.ops.cairn.glue(strength=1000)
    assert sorted(joint.strength for joint in read().scene.joints) == pytest.approx([750] + [1000] * 4, rel=1e-3)
    assert {obj.rigid_body_constraint.type for obj in scene.rigidbody_world.constraints.objects} == {"FIXED"}
    assert scene.cairn.messages[0].objects == '["Alone"]'
    bpy.ops.cairn.glue(strength=1000)
    assert len(read().scene.joints) == 5


@pytest.mark.parametrize(("margin", "holds"), [(1.1, True), (0.9, False)])
def test_glue_holds_up_to_its_stress_and_check_loads_foresees_it(scene, margin, holds):
    blocks = hanging_pair(margin * 2 * WEIGHT / AREA)
    assert bpy.ops.cairn.check_loads() == {"FINISHED"}
    assert not bpy.data.actions
    shares, _ = joint_loads.recall(scene).at(1)
    assert sorted(shares) == pytest.approx([0.5 / margin, min(1 / margin, 1)], rel=0.01)
    assert scene.cairn.messages[0].level == ("INFO" if holds else "WARNING")
    bpy.ops.cairn.select_problem(index=0)
    assert [obj.location.z for obj in bpy.context.selected_objects] == pytest.approx([-0.5], abs=0.001)

    bpy.ops.cairn.bake()
    drop = places(blocks)[0, :, 2] - places(blocks)[-1, :, 2]
    assert (drop < 0.002).all() if holds else (drop > 1).all()
    shares, broken = joint_loads.recall(scene).at(13)
    assert broken.sum() == (not holds)
    assert not holds or sorted(shares) == pytest.approx([0.5 / margin, 1 / margin], rel=0.02)


def test_glue_works_on_the_start_poses_of_a_baked_scene(scene):
    pair = cube(role="PASSIVE"), cube((0, 0, -1))
    bpy.ops.cairn.bake()
    scene.frame_set(13)
    select(*pair)
    bpy.ops.cairn.glue()
    bpy.ops.cairn.bake()
    assert places(pair)[-1, 1] == pytest.approx((0, 0, -1), abs=0.002)


def test_check_loads_needs_joints():
    cube()
    with pytest.raises(RuntimeError, match="has no joints"):
        bpy.ops.cairn.check_loads()
