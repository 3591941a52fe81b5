"""Builds small scenes in Blender, and reads back what they show."""

import dataclasses

import bpy  # isort: skip (mathutils exists only once bpy is loaded)
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from cairn.addon.common.changes import all_or_nothing
from cairn.addon.common.curves import all_curves
from cairn.addon.run.reading import read_shot
from cairn.addon.write.keys import write_keys
from cairn.core import Motion
from cairn.core.model.keyed import value_at

UNDAMPED = {"linear_damping": 0, "angular_damping": 0}


def new_scene(last=13, first=1):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.rigidbody.world_add()
    set_range(last, first)
    return bpy.context.scene


def set_range(last, first=1):
    scene = bpy.context.scene
    for owner in (scene, scene.rigidbody_world.point_cache):
        assign(owner, frame_end=last, frame_start=first)
    scene.frame_set(first)


def assign(owner, **values):
    for name, value in values.items():
        setattr(owner, name, value)
    return owner


def mesh(primitive="cube", at=(0, 0, 0), name=None, **options):
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(location=at, **options)
    return assign(bpy.context.object, name=name or bpy.context.object.name)


def rigid(obj, role="ACTIVE", shape="CONVEX_HULL", **settings):
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.rigidbody.object_add(type=role)
    assign(obj.rigid_body, collision_shape=shape, **settings)
    return obj


def cube(at=(0, 0, 0), role="ACTIVE", shape="BOX", name=None, **settings):
    """With sides of 1 m."""
    return rigid(mesh("cube", at, name, size=1), role, shape, **settings)


def floor(**settings):
    return rigid(mesh("plane", name="Floor", size=40), "PASSIVE", "MESH", **settings)


def ball(at=(0, 0, 0), name=None, **settings):
    """With a diameter of 1 m."""
    return rigid(mesh("uv_sphere", at, name, radius=0.5, segments=12, ring_count=6), shape="SPHERE", **settings)


def bowl(at=(0, 0, 0), name="Bowl"):
    """A cube with sides of 4 m and no top."""
    obj = mesh("cube", at, name, size=4)
    corners = [vertex.co[:] for vertex in obj.data.vertices]
    faces = [face.vertices[:] for face in obj.data.polygons if face.normal.z < 0.5]
    obj.data.clear_geometry()
    obj.data.from_pydata(corners, [], faces)
    return obj


def select(*objects):
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)


def corners(obj):
    bpy.context.view_layer.update()
    return np.array([(obj.matrix_world @ vertex.co)[:] for vertex in obj.data.vertices])


def places(objects, frames=None):
    """(frame, object, 3)."""
    return play(objects, frames)[..., :3, 3]


def empty(at=(0, 0, 0), **values):
    bpy.ops.object.empty_add(location=at)
    return assign(bpy.context.object, **values)


def joint(kind, first, second, at=(0, 0, 0), turn=(0, 0, 0), **settings):
    obj = empty(at, rotation_euler=turn, name="Joint")
    bpy.ops.rigidbody.constraint_add(type=kind)
    assign(obj.rigid_body_constraint, object1=first, object2=second, **settings)
    return obj


def field(kind, at=(0, 0, 0), turn=(0, 0, 0), **settings):
    bpy.ops.object.effector_add(type=kind, location=at, rotation=turn)
    assign(bpy.context.object.field, **settings)
    return assign(bpy.context.object, name="Field")


def add_field(obj, kind, **settings):
    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.ops.object.forcefield_toggle()
    assign(obj.field, type=kind, **settings)
    return obj


def armature(at=(0, 0, 0)):
    """With one bone, named Bone."""
    bpy.ops.object.armature_add(location=at)
    return bpy.context.object


def animate(owner, path, keys):
    """Linear keys; the property is left at its first value."""
    for frame, value in sorted(keys.items(), reverse=True):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    for curve in all_curves(owner.id_data):
        for key in curve.keyframe_points:
            key.interpolation = "LINEAR" if key.interpolation == "BEZIER" else key.interpolation


def drive(owner, path, expression, index=-1):
    driver = owner.driver_add(path, index).driver
    driver.expression = expression
    return driver


def push_down(obj):
    animation = obj.animation_data
    track = animation.nla_tracks.new()
    track.strips.new("Own", 1, animation.action)
    animation.action = None
    return track


def play(objects, frames=None):
    """World matrices: (frame, object, 4, 4)."""
    scene = bpy.context.scene
    poses = []
    for frame in frames or range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(int(frame // 1), subframe=frame % 1)
        poses.append([np.array(obj.matrix_world) for obj in objects])
    return np.array(poses)


def start_poses(objects):
    """Without the world's bodies, since Blender's dependency cycles would make some poses lag by chance."""
    world = bpy.context.scene.rigidbody_world
    collection, world.collection = world.collection, None
    bpy.context.view_layer.depsgraph.debug_tag_update()
    for obj in collection.all_objects:
        obj.update_tag(refresh={"OBJECT"})
    (poses,) = play(objects, [1])
    world.collection = collection
    return poses


def read():
    return read_shot(bpy.context.scene)


def body_named(shot, name):
    (body,) = (body for body in shot.scene.bodies if body.name == name)
    return body


def tumble(frame):
    """A made-up move from the start pose: a shift, and a turn about the origin in world axes."""
    return Vector((0.3 * frame, 0.1, -0.02 * frame**2)) * (frame > 0), Quaternion((1, 2, 0.5), 0.35 * frame)


def motion_of(shot, move=tumble):
    """Moves every body the same way, so that keys can be judged apart from the solver."""
    moves = [move(frame) for frame in range(shot.scene.frames + 1)]
    starts = [(Vector(value_at(b.position, 0)), Quaternion(value_at(b.rotation, 0))) for b in shot.scene.bodies]
    position = np.array([[(at + shift)[:] for at, _ in starts] for shift, _ in moves])
    rotation = np.array([[(turn @ start)[:] for _, start in starts] for _, turn in moves])
    still, broken = np.zeros_like(position), np.zeros((len(moves), len(shot.scene.joints)), bool)
    return Motion(position=position, rotation=rotation, velocity=still, spin=still, broken=broken, notes=())


def write(shot, motion):
    all_or_nothing(lambda changes: write_keys(changes, bpy.context.scene, shot, motion))


def key(move=tumble):
    shot = read()
    write(shot, motion_of(shot, move))


def moved(start, frames, move=tumble):
    """The world matrices that `key` should give an object that starts at `start`."""
    poses = []
    for frame in frames:
        shift, turn = move(frame)
        about = Matrix.Translation(start[:3, 3])
        poses.append(np.array(Matrix.Translation(shift) @ about @ turn.to_matrix().to_4x4() @ about.inverted()) @ start)
    return np.array(poses)


def plain(value):
    """Nested dataclasses and arrays as lists, for comparing."""
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, *(plain(getattr(value, entry.name)) for entry in dataclasses.fields(value))]
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def snapshot():
    """All that a bake might touch, at the first frame."""
    scene = bpy.context.scene
    scene.frame_set(scene.frame_start)
    blocks = {name: sorted(getattr(bpy.data, name).keys()) for name in ("actions", "collections", "scenes", "meshes")}
    owners = {owner.name: _state(owner) for owner in (*bpy.data.objects, *bpy.data.scenes)}
    chosen = scene.rigidbody_world.effector_weights.collection
    return blocks, owners, scene.rigidbody_world.enabled, chosen and chosen.name


def _state(owner):
    state = {
        "properties": sorted(set(owner.keys()) - {"cairn", "cycles"}),
        "curves": [(c.data_path, c.mute, [key.co[:] for key in c.keyframe_points]) for c in all_curves(owner)],
    }
    if animation := owner.animation_data:
        tracks = [(track.name, track.active, [strip.name for strip in track.strips]) for track in animation.nla_tracks]
        state["animation"] = animation.action and animation.action.name, animation.last_slot_identifier, tracks
    if isinstance(owner, bpy.types.Object):
        paths = ["location", "rotation_euler", "rotation_quaternion", "scale"]
        for path in [*paths, *(f"delta_{path}" for path in paths), "rotation_axis_angle", "rotation_mode"]:
            state[path] = getattr(owner, path)[:]
        state["constraints"] = [(constraint.name, constraint.enabled) for constraint in owner.constraints]
        state["modifiers"] = [(modifier.name, modifier.show_viewport) for modifier in owner.modifiers]
        state["collections"] = sorted(collection.name for collection in owner.users_collection)
        state["flags"] = owner.hide_viewport, owner.rigid_body and owner.rigid_body.type
    return state


def reload(folder):
    path = str(folder / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    bpy.ops.wm.open_mainfile(filepath=path)
