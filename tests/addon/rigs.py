"""Ways in which an artist may have set up a body. Each takes an Active cube, and may add other objects."""

import bpy

from cairn.tests.addon.helpers import animate, armature, assign, cube, drive, empty, field, push_down

RIGS = {}


def rig(function):
    RIGS[function.__name__] = function
    return function


def rigged(name):
    body = assign(cube((1, 2, 3), name="Body"), rotation_euler=(0.3, -0.5, 2.0))
    RIGS[name](body)
    return body


for _mode in ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX", "QUATERNION", "AXIS_ANGLE"):
    RIGS[_mode] = lambda body, mode=_mode: assign(body, rotation_mode=mode)


@rig
def euler_deltas(body):
    assign(
        body, rotation_mode="YXZ", delta_location=(1, 0, -2), delta_rotation_euler=(7, 2, 0.4), delta_scale=(2, 1, 3)
    )


@rig
def quaternion_deltas(body):
    assign(body, rotation_mode="QUATERNION", delta_rotation_quaternion=(1, 2, 0, -1))


@rig
def mirrored(body):
    body.scale = (-1, 2, 3)


@rig
def twice_mirrored(body):
    body.scale = (-1, 2, -0.5)


@rig
def flattened(body):
    body.scale = (1, 0, 2)


@rig
def still_parent(body):
    body.parent = empty((1, 1, 0), rotation_euler=(1, 0.2, 0), scale=(2, 2, 2))


@rig
def mirrored_parent(body):
    body.parent = empty((1, 1, 0), rotation_euler=(1, 0.2, 0), scale=(-2, 2, 2))


@rig
def cancelled_uneven_parent(body):
    body.parent = empty((1, 1, 0), rotation_euler=(1, 0.2, 0), scale=(1, 2, 3))
    body.matrix_parent_inverse = body.parent.matrix_basis.inverted()


@rig
def uneven_parent(body):
    assign(body, parent=empty(scale=(1, 2, 3)), rotation_euler=(0, 0, 0))


@rig
def shearing_parent(body):
    body.parent = empty(scale=(1, 2, 3))


@rig
def moving_parent(body):
    body.parent = empty()
    animate(body.parent, "location", {1: (0, 0, 0), 13: (0, 5, 0)})
    animate(body.parent, "rotation_euler", {1: (0, 0, 0), 13: (1, 0, 2)})


@rig
def bone_parent(body):
    assign(body, parent=armature((0, 1, 0)), parent_type="BONE", parent_bone="Bone")
    animate(body.parent.pose.bones["Bone"], "rotation_quaternion", {1: (1, 0, 0, 0), 13: (1, 1, 0, 0.5)})


@rig
def vertex_parent(body):
    assign(body, parent=cube((4, 0, 0), "PASSIVE", kinematic=True), parent_type="VERTEX", parent_vertices=(3, 0, 0))
    animate(body.parent, "rotation_euler", {1: (0, 0, 0), 13: (0, 0, 2)})


@rig
def body_parent(body):
    body.parent = cube((4, 0, 0))


@rig
def body_as_grandparent(body):
    body.parent = empty((0, 1, 0), parent=cube((4, 0, 0)))


@rig
def parent_copies_a_body(body):
    body.parent = empty()
    body.parent.constraints.new("COPY_LOCATION").target = cube((4, 0, 0))


@rig
def constrained(body):
    body.constraints.new("DAMPED_TRACK").target = target = empty((5, 5, 5))
    animate(target, "location", {1: (5, 5, 5), 13: (-5, 0, 0)})


@rig
def own_keys(body):
    animate(body, "location", {1: (1, 2, 3), 9: (5, 0, 0)})
    animate(body, "rotation_euler", {1: (0.3, 0, 0), 9: (0, 2, 1)})


@rig
def own_quaternion_keys(body):
    body.rotation_mode = "QUATERNION"
    animate(body, "rotation_quaternion", {1: (1, 0, 1, 0), 9: (-1, 0, 0, 2)})


@rig
def own_delta_keys(body):
    animate(body, "delta_location", {1: (1, 0, 0), 9: (5, 0, 0)})


@rig
def own_nla(body):
    own_keys(body)
    push_down(body)


@rig
def solo_track(body):
    own_keys(body)
    push_down(body).is_solo = True


@rig
def nla_off(body):
    own_keys(body)
    body.animation_data.use_nla = False


@rig
def half_influence(body):
    own_keys(body)
    body.animation_data.action_influence = 0.5


@rig
def driven(body):
    drive(body, "location", "frame / 3", 0)


@rig
def empty_animation_data(body):
    body.animation_data_create()


@rig
def carrying_a_field(body):
    field("FORCE").parent = body


@rig
def carrying_a_chosen_field(body):
    chosen = bpy.context.scene.rigidbody_world.effector_weights.collection = bpy.data.collections.new("Fields")
    chosen.objects.link(assign(field("FORCE"), parent=body))


@rig
def keyed_world_switch(body):
    animate(bpy.context.scene.rigidbody_world, "enabled", {1: True})
