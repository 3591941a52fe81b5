"""What cannot be honoured is warned of, and what cannot be baked is refused, by the object's name."""

import bpy
import pytest

from cairn.addon.read.snapshot import read_snapshot
from cairn.core import SceneError
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import (
    add_field,
    animate,
    assign,
    cube,
    drive,
    empty,
    field,
    joint,
    mesh,
    read,
    rigid,
    snapshot,
)

SLIDE = {1: (0, 0, 0), 13: (1, 0, 0)}


def keyed(obj, owner, path, keys):
    animate(obj.path_resolve(owner) if owner else obj, path, keys)
    return obj


def emptied(obj):
    obj.data.clear_geometry()
    return obj


def without_vertices():
    return emptied(cube(shape="CONVEX_HULL"))


def growing_mesh():
    body = cube(role="PASSIVE", shape="MESH", mesh_source="FINAL", use_deform=True)
    animate(body.modifiers.new("More", "ARRAY"), "count", {1: 1, 13: 4})
    return body


def part():
    return assign(cube(), parent=cube(shape="COMPOUND"))


def particle_source():
    emitter = mesh()
    emitter.modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system.settings.force_field_1.type = "FORCE"
    return emitter


def absorbed_field():
    wall = mesh()
    wall.modifiers.new("Wall", "COLLISION")
    wall.collision.absorption = 0.5
    return field("WIND", use_absorption=True)


def driven_world():
    drive(bpy.context.scene.rigidbody_world, "enabled", "frame > 3")
    return bpy.context.scene


def outside(obj, collection):
    getattr(bpy.context.scene.rigidbody_world, collection).objects.unlink(obj)
    return obj


def tethered_field():
    source = field("WIND")
    source.constraints.new("COPY_LOCATION").target = cube()
    return source


def on_its_own_bone():
    body = assign(cube(), parent=helpers.armature(), parent_type="BONE", parent_bone="Bone")
    body.parent.pose.bones["Bone"].constraints.new("COPY_TRANSFORMS").target = body
    return body


WARNINGS = {
    "takes no part": lambda: outside(cube(), "collection"),
    "World's Constraints": lambda: outside(joint("FIXED", cube(), cube()), "constraints"),
    "cannot follow a simulated body by constraint": tethered_field,
    "no vertices": without_vertices,
    "no faces": lambda: rigid(mesh("circle"), shape="MESH"),
    "collides with nothing": lambda: cube(shape="COMPOUND"),
    "vertex count changes": growing_mesh,
    "sheared": lambda: assign(cube(shape="SPHERE"), parent=empty(scale=(1, 2, 3)), rotation_euler=(1, 0, 0)),
    "Turn on Animated": lambda: keyed(cube(role="PASSIVE"), "", "location", SLIDE),
    "hangs on a simulated body": lambda: assign(cube(role="PASSIVE", kinematic=True), parent=cube()),
    "start pose and shape": lambda: keyed(part(), "", "location", SLIDE),
    "lacks a rigid body": lambda: joint("FIXED", cube(), None),
    "to itself": lambda: joint("FIXED", *[cube()] * 2),
    "Choose the parent": lambda: joint("FIXED", cube(), part()),
    "only at the start": lambda: keyed(
        joint("SLIDER", cube(), cube()), "rigid_body_constraint", "disable_collisions", {1: True, 9: False}
    ),
    "critically damped": lambda: joint(
        "GENERIC_SPRING", cube(), cube(), spring_type="SPRING1", use_spring_x=True, spring_damping_x=1
    ),
    "Fluid Flow": lambda: field("FLUID"),
    "Boid": lambda: field("BOID"),
    "no charge": lambda: field("CHARGE"),
    "needs a mesh": lambda: add_field(emptied(mesh()), "FORCE", shape="POINTS"),
    "texture is sampled": lambda: field("TEXTURE", texture=bpy.data.textures.new("Magic", "MAGIC")),
    "particles": particle_source,
    "Absorption": absorbed_field,
    "dependency cycle": on_its_own_bone,
    "Extend Range": lambda: assign(bpy.context.scene, frame_end=50),
    "Key Speed instead": driven_world,
}


@pytest.mark.parametrize("words", WARNINGS)
def test_a_warning_names_its_object(words):
    cube(name="Bystander")
    culprit = assign(WARNINGS[words](), name="Culprit")
    (message,) = read().messages
    assert (message.level, message.objects) == ("WARNING", (culprit.name,))
    assert message.text.startswith('"Culprit": ')
    assert words in message.text


def test_many_objects_with_one_problem_share_a_message():
    for number in range(7):
        without_vertices().name = f"Shard {number}"
    (message,) = read().messages
    assert len(message.objects) == 7
    assert '"Shard 4" and 2 more' in message.text


def test_extend_range_cures_its_warning(scene):
    cube()
    scene.frame_end = 50
    assert bpy.ops.cairn.extend_range() == {"FINISHED"}
    shot = read()
    assert (shot.scene.frames, shot.messages) == (49, [])


def test_edit_mode_is_refused_in_a_window_and_passed_through_without_one(scene):
    cube(name="Culprit", shape="CONVEX_HULL")
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.resize(value=(4, 4, 4))
    with pytest.raises(SceneError, match='"Culprit": in Edit Mode'):
        read_snapshot(scene)
    assert helpers.body_named(read(), "Culprit").shape.points.max() == 2
    assert bpy.ops.cairn.bake() == {"FINISHED"}
    assert bpy.context.mode == "EDIT_MESH"


@pytest.mark.parametrize("kind", ["object", "mesh", "scenery", "material"])
def test_a_missing_library_is_named(scene, kind, tmp_path):
    library, floor = tmp_path / "set.blend", cube(role="PASSIVE", name="Floor")
    bpy.data.libraries.write(str(library), {floor, bpy.data.materials.new("Stone")})
    cube((0, 0, 3))
    with bpy.data.libraries.load(str(library), link=True) as (found, wanted):
        name = {"mesh": "meshes", "material": "materials"}.get(kind, "objects")
        setattr(wanted, name, getattr(found, name))
    if kind == "mesh":
        floor.data = wanted.meshes[0]
    elif kind == "material":
        floor.data.materials.append(wanted.materials[0])
    else:
        (scene.rigidbody_world if kind == "object" else scene).collection.objects.link(wanted.objects[0])
    library.unlink()
    helpers.reload(tmp_path)
    if kind in ("object", "mesh"):
        with pytest.raises(RuntimeError, match=r"cannot be loaded from the library .*set\.blend"):
            bpy.ops.cairn.bake()
    else:
        assert ["set.blend" in message.text for message in read().messages] == [True]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: None, '"Scene" has no rigid bodies'),
        (lambda: cube() and assign(bpy.context.scene.rigidbody_world.point_cache, frame_end=1), "simulates no frames"),
        (lambda: assign(cube(name="Culprit"), location=(float("nan"), 0, 0)), '"Culprit": the transform is not'),
    ],
)
def test_a_scene_that_cannot_be_baked_is_refused_unharmed(scene, spoil, words):
    scene.rigidbody_world.enabled = False  # Bullet itself does not survive them all
    spoil()
    before = repr(snapshot())
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.cairn.bake()
    assert repr(snapshot()) == before


def test_a_scene_without_a_world_is_refused():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with pytest.raises(RuntimeError, match="no rigid body world"):
        bpy.ops.cairn.bake()


def test_a_linked_active_body_is_refused(scene, tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {cube(name="Culprit")})
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Culprit"]
    scene.rigidbody_world.collection.objects.link(wanted.objects[0])
    with pytest.raises(RuntimeError, match='"Culprit": linked from a library'):
        bpy.ops.cairn.bake()
