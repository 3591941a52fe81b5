"""A bad scene bakes sensibly, or is refused by the object's name and left as it was."""

import bpy
import numpy as np
import pytest

from cairn.addon.read.limits import MOST_KEYED
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import (
    UNDAMPED,
    animate,
    assign,
    cube,
    field,
    floor,
    joint,
    places,
    play,
    reload,
    rigid,
    set_range,
    snapshot,
)
from cairn.tests.addon.scatters import scatter, unit_cube

NAN, INF = float("nan"), float("inf")
SQUARE = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]
GEOMETRY = {
    "no vertices": ([], []),
    "one point": ([(0, 0, 0)], []),
    "a line": ([(-1, 0, 0), (0, 0, 0), (1, 0, 0)], []),
    "a face of no area": ([(-1, 0, 0), (0, 0, 0), (1, 0, 0)], [(0, 1, 2)]),
    "a face in one point": ([(0, 0, 0)] * 3, [(0, 1, 2)]),
    "doubled faces": (SQUARE * 2, [(0, 1, 2, 3), (4, 5, 6, 7), (7, 6, 5, 4)]),
    "three faces on an edge": ([*SQUARE, (0, 0, 0.5)], [(0, 2, 1), (0, 2, 3), (0, 2, 4)]),
}


def reshaped(obj, vertices, faces):
    obj.data.clear_geometry()
    obj.data.from_pydata(vertices, [], faces)
    return obj


def copies(obj, count):
    """`Object.copy` links each to the world's collection by itself."""
    made = [obj.copy() for _ in range(count)]
    for copy in made:
        bpy.context.scene.collection.objects.link(copy)
    assert len(bpy.context.scene.rigidbody_world.collection.objects) > count
    return made


@pytest.fixture(autouse=True)
def without_bullet(scene):
    scene.rigidbody_world.enabled = False  # it does not survive them all


@pytest.mark.parametrize("shape", ["CONVEX_HULL", "MESH", "BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE"])
def test_degenerate_meshes_land_on_the_floor(shape):
    set_range(37)
    floor()
    bodies = [reshaped(cube((4 * k - 12, 0, 1.5), shape=shape), *mesh) for k, mesh in enumerate(GEOMETRY.values())]
    bpy.ops.cairn.bake()
    heights = dict(zip(GEOMETRY, places(bodies, [37])[0, :, 2]))
    assert {name: height for name, height in heights.items() if not -0.01 < height < 1.01} == {}


@pytest.mark.parametrize("shape", ["CONVEX_HULL", "MESH", "BOX"])
def test_degenerate_colliders_do_no_harm(shape):
    floor()
    for k, mesh in enumerate(GEOMETRY.values()):
        reshaped(cube((4 * k - 12, 0, 0.6), "PASSIVE", shape), *mesh)
    bodies = [cube((4 * k - 12, 0, 1.7)) for k in range(len(GEOMETRY))]
    bpy.ops.cairn.bake()
    heights = places(bodies)[..., 2]
    assert ((heights > 0.49) & (heights < 1.71)).all()


SPOILERS = {
    "location": lambda obj: assign(obj, location=(NAN, 0, 0)),
    "huge scale": lambda obj: assign(obj, scale=(INF, 1, 1), delta_scale=(INF, 1, 1)),
    "zero scale": lambda obj: assign(obj, scale=(0, 0, 0)),
    "vertex": lambda obj: assign(obj.data.vertices[0], co=(NAN, 0, 0)),
    "mass": lambda obj: assign(obj.rigid_body, mass=NAN),
    "friction": lambda obj: assign(obj.rigid_body, friction=NAN),
    "velocity": lambda obj: assign(obj.cairn, velocity=(NAN, 0, 0)),
    "joint": lambda obj: assign(
        joint("FIXED", assign(obj, name="Body"), cube(), use_breaking=True, breaking_threshold=NAN), name="Culprit"
    ),
    "field": lambda obj: assign(obj, name="Body") and assign(field("WIND", strength=NAN), name="Culprit"),
}


@pytest.mark.parametrize("spoil", SPOILERS)
def test_an_impossible_value_is_refused_by_name_and_the_bake_stays(spoil):
    bystander, culprit = cube((5, 0, 0)), cube(name="Culprit")
    bpy.ops.cairn.bake()
    SPOILERS[spoil](culprit)
    before, shown = repr(snapshot()), play([bystander])
    with pytest.raises(RuntimeError, match=r'^Error: .*"Culprit"'):
        bpy.ops.cairn.bake()
    assert repr(snapshot()) == before
    assert np.array_equal(play([bystander]), shown)


def test_a_body_that_leaves_for_infinity_is_stopped_and_the_rest_go_on(scene):
    falling, runaway = cube(**UNDAMPED), cube((5, 0, 0), name="Runaway")
    runaway.cairn.velocity = (1e12, 0, 0)
    bpy.ops.cairn.bake()
    assert places([falling, runaway])[-1, 0, 2] == pytest.approx(-9.81 / 8, abs=0.01)
    assert np.isfinite(play([runaway])).all()
    assert [entry.objects for entry in scene.cairn.messages] == ['["Runaway"]']


def test_a_crowd_in_one_spot_is_reported_and_stays_near(scene):
    set_range(3)
    crowd = copies(cube(), 150)
    bpy.ops.cairn.bake()
    assert np.abs(places(crowd)).max() < 5
    assert scene.cairn.messages[0].fix == "SEPARATE"


def test_a_thousand_in_one_spot_are_refused_by_name():
    copies(cube(name="Culprit"), 999)
    with pytest.raises(RuntimeError, match=r'"Culprit.*Move them apart'):
        bpy.ops.cairn.bake()
    assert not bpy.data.actions


def test_extreme_masses_rest_and_a_crushed_one_is_reported(scene):
    floor()
    stack = [cube((0, 0, 0.5 + level), mass=mass) for level, mass in enumerate((1e9, 0.001))]
    crushed = [cube((5, 0, 0.5 + level), name=f"Mass {mass}", mass=mass) for level, mass in enumerate((0.001, 1e9))]
    bpy.ops.cairn.bake()
    assert places(stack)[-1, :, 2] == pytest.approx([0.5, 1.5], abs=0.02)
    holds = places(crushed)[-1, :, 2] == pytest.approx([0.5, 1.5], abs=0.1)
    assert holds or "Mass 0.001" in scene.cairn.messages[0].objects


def test_joints_that_contradict_each_other_stay_calm_and_are_reported(scene):
    fixed, moving = cube((-2, 0, 0), "PASSIVE"), cube((2, 0, 0), "PASSIVE", kinematic=True)
    animate(moving, "location", {1: (2, 0, 0), 7: (3, 0, 0)})
    torn = cube(name="Torn")
    for anchor in (fixed, moving):
        joint("FIXED", anchor, torn)
    bpy.ops.cairn.bake()
    assert np.abs(places([torn]) - (0.5, 0, 0)).max() < 0.52
    assert "Torn" in scene.cairn.messages[0].objects


def test_a_deforming_mesh_whose_vertex_count_changes_still_carries(scene):
    sheet = floor(mesh_source="FINAL", use_deform=True)
    animate(sheet.modifiers.new("More", "ARRAY"), "count", {1: 1, 13: 4})
    body = cube((0, 0, 0.5))
    bpy.ops.cairn.bake()
    assert places([body])[:, 0, 2] == pytest.approx(0.5, abs=0.002)
    assert scene.cairn.messages[0].objects == '["Floor"]'


def test_an_overridden_body_is_refused(scene, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {cube(name="Culprit")})
    bpy.data.objects.remove(bpy.data.objects["Culprit"])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Culprit"]
    scene.collection.objects.link(wanted.objects[0])
    scene.rigidbody_world.collection.objects.link(wanted.objects[0].override_create(remap_local_usages=True))
    with pytest.raises(RuntimeError, match='"Culprit": linked from a library'):
        bpy.ops.cairn.bake()


def test_names_in_any_script(scene, tmp_path):
    names = ["石" * 21, "石" * 20 + "積", "حجر", "🪨", 'a"b\\c]', "line\nbreak", "{0} %s"]
    bodies = [cube((0.7 * k, 0, 0), name=name, collision_collections=[True] * 20) for k, name in enumerate(names)]
    before = snapshot()
    bpy.ops.cairn.bake()
    assert (places(bodies)[-1, :, 2] < -1).all()
    reload(tmp_path)
    bpy.ops.cairn.select_problem(index=0)
    assert {obj.name for obj in bpy.context.selected_objects} == set(names)
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


def test_too_many_frames_are_refused_before_any_is_visited(scene):
    animate(cube(kinematic=True), "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    copies(cube(), MOST_KEYED // 1_000_000)
    scene.rigidbody_world.point_cache.frame_end = 1_000_000
    visited = visited_frames()
    with pytest.raises(RuntimeError, match=r"52 bodies × 1,000,000 frames.*Shorten"):
        bpy.ops.cairn.bake()
    assert visited == {1}


def visited_frames():
    visited = set()
    bpy.app.handlers.frame_change_post.append(lambda scene, *_: visited.add(scene.frame_current))
    return visited


def test_too_many_deforming_vertices_are_refused_before_any_frame_is_visited(scene):
    for name in "AB":  # each alone is within the limit
        sheet = rigid(
            helpers.mesh("grid", name=name, x_subdivisions=99, y_subdivisions=99), "PASSIVE", "MESH", use_deform=True
        )
        sheet.modifiers.new("Wave", "WAVE")
    scene.rigidbody_world.point_cache.frame_end = 5001
    visited = visited_frames()
    with pytest.raises(RuntimeError, match=r'"B": 20,000 deforming vertices × 5,001 frames.*at most 5,000 frames'):
        bpy.ops.cairn.bake()
    assert visited == {1}


def test_too_many_instances_or_parts_are_refused_before_any_frame_is_visited(scene):
    def cluster(graph):
        return graph.value(
            "GeometryNodeInstanceOnPoints", graph.value("GeometryNodeMeshLine", 1000), None, unit_cube(graph)
        )

    obj = scatter([(k, 0, 0) for k in range(4001)], cluster, collision_shape="COMPOUND")
    visited = visited_frames()
    with pytest.raises(RuntimeError, match=r'"Scatter": its instances have 4,001,000 parts.*Convex Hull'):
        bpy.ops.cairn.bake()
    obj.cairn.instances.collision_shape, scene.rigidbody_world.point_cache.frame_end = "CONVEX_HULL", 40_000
    with pytest.raises(RuntimeError, match=r'"Scatter": Blender cannot save 4,001 instances for 40,000 frames'):
        bpy.ops.cairn.bake()
    assert visited == {1}
