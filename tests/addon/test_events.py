"""The events object, judged by mechanics."""

import bpy
import numpy as np
import pytest

from cairn.tests.addon.helpers import UNDAMPED, assign, ball, cube, floor, joint, set_range, snapshot


def column(name):
    data = bpy.data.objects["Cairn Events"].data.attributes[name].data
    return [item.vector[:] if hasattr(item, "vector") else item.value for item in data]


def test_an_impact_and_a_break_become_points(scene):
    set_range(35, first=11)
    floor()
    ball((2, 1, 1.5), name="Ball", mass=3, **UNDAMPED)
    hook, load = cube((9, 0, 31), "PASSIVE", name="Hook"), cube((9, 0, 30), name="Load", mass=1000)
    joint("FIXED", hook, load, at=(9, 0, 30.5), use_breaking=True)
    before = snapshot()
    bpy.ops.cairn.bake()
    assert "Cairn Events" not in bpy.data.objects

    scene.cairn.use_events = True
    for _ in range(2):
        bpy.ops.cairn.bake()
    speed = np.sqrt(2 * 9.81)
    assert column("is_break") == [True, False]
    assert column("frame") == [12, 11 + np.ceil(24 * speed / 9.81)]
    assert np.array(column("position")) == pytest.approx(np.array([(9, 0, 30.5), (2, 1, 0)]), abs=0.02)
    assert (column("speed")[1], column("impulse")[1]) == pytest.approx((speed, 3 * speed), rel=0.03)
    names = bpy.data.objects["Cairn Events"]["cairn_events"]["bodies"]
    pairs = [{names[a], names[b]} for a, b in zip(column("body_a"), column("body_b"))]
    assert pairs == [{"Hook", "Load"}, {"Ball", "Floor"}]
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


def test_the_users_material_on_the_events_outlives_the_bake(scene):
    floor()
    ball((0, 0, 1))
    scene.cairn.use_events = True
    bpy.ops.cairn.bake()
    bpy.data.objects["Cairn Events"].data.materials.append(bpy.data.materials.new("Sparks"))
    bpy.ops.cairn.bake()
    assert bpy.data.objects["Cairn Events"].data.materials.keys() == ["Sparks"]
    assert column("is_break") == [False]


def test_the_users_nodes_on_the_events_outlive_the_bake(scene):
    floor()
    ball((0, 0, 1))
    scene.cairn.use_events = True
    bpy.ops.cairn.bake()
    holder = bpy.data.objects["Cairn Events"]
    holder.modifiers.new("Dust", "NODES")
    bpy.ops.cairn.free_bake()
    assert len(holder.data.vertices) == 0
    for least, count in ((0.5, 1), (9, 0)):
        assign(scene.cairn, event_speed=least)
        bpy.ops.cairn.bake()
        assert (len(holder.data.vertices), holder.modifiers.keys()) == (count, ["Dust"])
