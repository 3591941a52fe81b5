"""The collision shape that each body gets."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion

from cairn.core import Box, Capsule, Compound, Cone, Cylinder, Keyed, Sphere
from cairn.tests.addon.helpers import animate, assign, body_named, cube, empty, mesh, plain, play, read, rigid, snapshot


def placed(part, points):
    """Points of a body or a compound part, one level up."""
    return np.array(points) * part.scale @ np.array(Quaternion(part.rotation).to_matrix()).T + part.position


def drawn(obj):
    pose = play([obj], [1])[0, 0]
    return np.array([vertex.co for vertex in obj.data.vertices]) @ pose[:3, :3].T + pose[:3, 3]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("BOX", Box((0.5, 1.0, 3.0))),
        ("SPHERE", Sphere(3.0)),
        ("CAPSULE", Capsule(1.0, 2.0)),
        ("CYLINDER", Cylinder(1.0, 3.0)),
        ("CONE", Cone(1.0, 3.0)),
    ],
)
def test_primitives_fit_the_mesh_bounds(kind, expected):
    data = cube(shape=kind).data
    data.transform(Matrix.Diagonal((1, 2, 6, 1)))
    assert plain(read().scene.bodies[0].shape) == plain(expected)
    data.transform(Matrix.Translation((0, 1, 3)))
    (part,) = read().scene.bodies[0].shape.parts
    assert plain([part.shape, part.position]) == plain([expected, (0, 1, 3)])


@pytest.mark.parametrize("kind", ["BOX", "CONVEX_HULL", "MESH"])
def test_equal_meshes_share_a_shape_and_an_exact_scale(kind):
    first, linked, equal, other = (cube(shape=kind, name=name) for name in "ABCD")
    assign(linked, data=first.data, scale=(0.1, 2, 3), rotation_euler=(1, 2, 3))
    assign(equal, scale=(0.1, 2, 3), rotation_euler=(0.3, 0.1, 2))
    other.data.transform(Matrix.Scale(2, 4))
    a, b, c, d = read().scene.bodies
    assert a.shape is b.shape is c.shape is not d.shape
    assert plain(b.scale) == plain(c.scale) == [0.1, 2, 3]


@pytest.mark.parametrize("parent_scale", [(1, 1, 1), (-2, 2, 2), (1, 2, 3), (1, -2, 3)])
def test_a_hull_lies_where_the_mesh_is_drawn(parent_scale):
    body = rigid(mesh("monkey", (1, 2, 3)))
    assign(body, scale=(1, 0.5, -2), rotation_euler=(1, 2, 3), parent=empty((1, 0, 0), scale=parent_scale))
    (described,) = read().scene.bodies
    assert placed(described, described.shape.points) == pytest.approx(drawn(body), abs=1e-4)


@pytest.mark.parametrize(("source", "count", "height"), [("BASE", 8, 0.5), ("DEFORM", 8, 1.5), ("FINAL", 16, 3.5)])
def test_mesh_source(source, count, height):
    body = cube(shape="CONVEX_HULL", mesh_source=source)
    assign(body.modifiers.new("First", "DISPLACE"), direction="Z", mid_level=0, strength=1)
    body.modifiers.new("Generate", "ARRAY")
    assign(body.modifiers.new("Last", "DISPLACE"), direction="Z", mid_level=0, strength=2)
    before = snapshot()
    points = read().scene.bodies[0].shape.points
    assert (len(points), points[:, 2].max()) == (count, height)
    assert snapshot() == before


def test_a_compound_holds_its_parts_as_drawn():
    root = assign(cube((1, 0, 0), shape="COMPOUND", name="Root"), scale=(1, 2, 3), rotation_euler=(0.4, 0, 1))
    inner = assign(cube((0, 2, 0), shape="COMPOUND"), parent=root, scale=(2, 2, 2))
    children = [
        assign(cube((1, 1, 0), shape="CONVEX_HULL", name="A"), parent=root, rotation_euler=(1, 0, 0.5)),
        assign(cube((0, 0, 1), shape="CONVEX_HULL", name="B"), parent=inner, scale=(-1, 0.5, 1)),
    ]
    assign(children[1].rigid_body, use_margin=True, collision_margin=0.25)
    (body,) = read().scene.bodies
    assert isinstance(body.shape, Compound)
    assert [part.margin for part in body.shape.parts] == [0, 0.25]
    for part, child in zip(body.shape.parts, children, strict=True):
        assert placed(body, placed(part, part.shape.points)) == pytest.approx(drawn(child), abs=1e-4)


@pytest.mark.parametrize(("kind", "margin"), [("MESH", 0.25), ("CONVEX_HULL", 0.25), ("CONE", 0.25), ("BOX", 0)])
def test_a_margin_is_a_gap_only_when_asked_for(kind, margin):
    body = cube(shape=kind, collision_margin=0.25)
    assert read().scene.bodies[0].margin == 0
    body.rigid_body.use_margin = True
    assert read().scene.bodies[0].margin == margin


@pytest.mark.parametrize("use_deform", [False, True])
def test_a_deforming_mesh_is_followed(use_deform):
    sheet = rigid(mesh("plane"), "PASSIVE", "MESH", use_deform=use_deform)
    sheet.shape_key_add()
    raised = sheet.shape_key_add()
    raised.data[0].co.z = 1
    animate(raised, "value", {1: 0.0, 5: 1.0})
    vertices = read().scene.bodies[0].shape.vertices
    assert isinstance(vertices, Keyed) == use_deform
    assert not use_deform or vertices.values[:, 0, 2].tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_centre_of_mass_comes_from_the_body_or_else_the_scene(scene):
    cube(name="Own").cairn.centre_of_mass = "ORIGIN"
    cube(name="Other")
    assert body_named(read(), "Other").centre_of_mass == "AUTO"
    scene.cairn.centre_of_mass = "VOLUME"
    assert [body.centre_of_mass for body in read().scene.bodies] == ["VOLUME", "ORIGIN"]


def test_only_members_of_the_world_collection_take_part(scene):
    inside, outside = cube(name="Inside"), cube(name="Outside")
    nested = bpy.data.collections.new("Nested")
    scene.rigidbody_world.collection.children.link(nested)
    nested.objects.link(inside)
    for obj in (inside, outside):
        scene.rigidbody_world.collection.objects.unlink(obj)
    assert [body.name for body in read().scene.bodies] == ["Inside"]
