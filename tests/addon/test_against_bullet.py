"""In calm scenes, every joint type and force field moves a body as Blender's own simulation does."""

import bpy
import numpy as np
import pytest

from cairn.tests.addon.helpers import add_field, animate, assign, cube, empty, field, joint, mesh, play, set_range

TURN = (0.3, -0.4, 0.5)  # no axis of a joint or a field lies along the world's


def compare(bodies, *, tolerance=0.03):
    """The paths agree to a fraction of Bullet's, in the origin and in the axes."""
    bpy.context.scene.rigidbody_world.substeps_per_frame = 40
    bullet = play(bodies)
    assert bpy.ops.cairn.bake() == {"FINISHED"}
    ours = play(bodies)
    travel = np.abs(bullet - bullet[0]).max()
    assert travel > 0.05
    assert np.abs(ours - bullet).max() < tolerance * travel


def limits(**ranges):
    settings = {}
    for axis, (lower, upper) in ranges.items():
        settings |= {f"use_limit_{axis}": True, f"limit_{axis}_lower": lower, f"limit_{axis}_upper": upper}
    return settings


def springs(axes, stiffness, damping):
    settings = {}
    for axis in axes:
        settings |= {f"use_spring_{axis}": True, f"spring_stiffness_{axis}": stiffness}
        settings[f"spring_damping_{axis}"] = damping
    return settings


def locked(*axes):
    return limits(**dict.fromkeys(axes, (0, 0)))


LINEAR, ANGULAR = ("lin_x", "lin_y", "lin_z"), ("ang_x", "ang_y", "ang_z")
UNEVEN = (-0.1, 0.3)  # a wrong sign stops at the wrong end
MOTOR = {"motor_lin_target_velocity": 0.7, "motor_ang_target_velocity": 1.5}
JOINTS = {
    "point": [("POINT", {})],
    "hinge": [("HINGE", {})],
    "hinge limit": [("HINGE", limits(ang_z=UNEVEN))],
    "slider": [("SLIDER", {})],
    "slider limit": [("SLIDER", limits(lin_x=UNEVEN))],
    "piston limits": [("PISTON", limits(lin_x=UNEVEN, ang_x=UNEVEN))],
    "generic free axis": [("GENERIC", locked(*ANGULAR, "lin_x", "lin_z") | limits(lin_y=(1, -1)))],
    "generic linear limits": [("GENERIC", locked(*ANGULAR) | limits(**dict.fromkeys(LINEAR, UNEVEN)))],
    **{f"generic {a} limit": [("GENERIC", locked(*LINEAR, *ANGULAR) | limits(**{a: UNEVEN}))] for a in ANGULAR},
    "spring limit": [("GENERIC_SPRING", locked(*LINEAR, *ANGULAR) | limits(ang_x=UNEVEN))],
    "linear springs": [("GENERIC_SPRING", locked(*ANGULAR) | springs("xyz", 30, 2))],
    "angular spring": [("GENERIC_SPRING", locked(*LINEAR, "ang_y", "ang_z") | springs(["ang_x"], 2, 0.5))],
    "old springs": [("GENERIC_SPRING", locked(*ANGULAR) | springs("xyz", 30, 0.5) | {"spring_type": "SPRING1"})],
    "linear motor": [("SLIDER", {}), ("MOTOR", MOTOR | {"use_motor_lin": True, "motor_lin_max_impulse": 4})],
    "angular motor": [
        ("GENERIC", locked(*LINEAR, "ang_y", "ang_z")),
        ("MOTOR", MOTOR | {"use_motor_ang": True, "motor_ang_max_impulse": 8}),
    ],
}


@pytest.mark.parametrize("pull", [1, -1])
@pytest.mark.parametrize("name", JOINTS)
def test_joint(scene, name, pull):
    set_range(25)
    scene.gravity = pull * np.array([1.0, -1.0, 1.5])
    anchor, body = cube((-2, 0, 0), "PASSIVE"), cube((0.5, 0.6, 0.1), mass=2)
    for kind, settings in JOINTS[name]:
        joint(kind, anchor, body, turn=TURN, **settings)
    compare([body], tolerance=0.06)


def driven_wheel(kind, degrees):
    set_range(49)
    bpy.context.scene.use_gravity = False
    anchor, wheel = cube((-3, 0, 0), "PASSIVE"), cube()
    settings = locked(*LINEAR, "ang_x", "ang_y") | limits(ang_z=np.radians(degrees))
    joint(kind, anchor, wheel, turn=(0, np.pi / 2, 0), **settings)
    joint("MOTOR", anchor, wheel, use_motor_ang=True, motor_ang_target_velocity=-4, motor_ang_max_impulse=5)
    return wheel


@pytest.mark.parametrize(
    ("kind", "degrees"),
    [
        *((kind, (-most, most)) for kind in ("HINGE", "GENERIC") for most in (170, 180)),
        *(("HINGE", degrees) for degrees in [(-360, 360), (-90, 300), (-200, 100)]),
    ],
)
def test_only_a_range_of_less_than_a_whole_turn_stops_a_wheel(scene, kind, degrees):
    compare([driven_wheel(kind, degrees)], tolerance=0.06)
    assert not scene.cairn.messages


def test_a_limit_that_blender_would_wrap_counts_as_set_with_a_warning(scene):
    wheel = driven_wheel("GENERIC", (-200, 100))
    bpy.ops.cairn.bake()
    (end,) = play([wheel], [49])[0]
    assert np.degrees(np.arctan2(end[2, 1], end[1, 1])) % 360 == pytest.approx(200, abs=1)
    assert "beyond ±180°" in scene.cairn.messages[0].text


ASLEEP = {"use_deactivation": True, "use_start_deactivated": True}


@pytest.mark.parametrize("threshold", [0.4, 0])
def test_keying_deactivation_off_wakes(threshold):
    set_range(49)
    body = cube(deactivate_linear_velocity=threshold, deactivate_angular_velocity=threshold, **ASLEEP)
    animate(body.rigid_body, "use_deactivation", {1: True, 12: False})
    compare([body], tolerance=0.08)  # Bullet may take a key a frame late


def test_a_joint_to_a_still_animated_body_does_not_wake():
    sleeper = cube(**ASLEEP)
    joint("POINT", cube((3, 0, 0), "PASSIVE", kinematic=True), sleeper, (3, 0, 0))
    compare([sleeper, cube((0, 5, 0))])


def test_fixed_joint_between_free_bodies(scene):
    set_range(25)
    scene.use_gravity = False
    pushed, carried = cube(), cube((0, 2, 0), mass=3)
    joint("FIXED", pushed, carried, (0, 1, 0), TURN)
    field("WIND", turn=(0, 1.5, 0), strength=50, flow=0)
    compare([pushed, carried])


@pytest.mark.parametrize(("load", "falls"), [(0.5, False), (1.5, True)])
def test_a_joint_breaks_at_bullets_load(load, falls):
    body = cube(mass=load * 2400 / 9.81)
    joint("FIXED", cube((0, 0, 2), "PASSIVE"), body, (0, 0, 1), use_breaking=True)
    bullet = play([body])[-1, 0, 2, 3]
    bpy.ops.cairn.bake()
    assert (bullet < -1) == (play([body])[-1, 0, 2, 3] < -1) == falls


BOUNDED = {"falloff_power": 1.5, "use_min_distance": True, "distance_min": 0.5}
RADIAL = {"radial_falloff": 0.5, "use_radial_min": True, "radial_min": 0.3}
FIELDS = {
    "force": ("FORCE", {"strength": 40, "flow": 0.5}),
    "force as gravity": ("FORCE", {"strength": -40, "use_gravity_falloff": True}),
    "force from a line": ("FORCE", {"strength": 40, "shape": "LINE", **BOUNDED}),
    "force from a plane": ("FORCE", {"strength": 40, "shape": "PLANE"}),
    "force within reach": ("FORCE", {"strength": 40, "use_max_distance": True, "distance_max": 2}),
    "wind": ("WIND", {"strength": 50}),
    "wind on one side": ("WIND", {"strength": 50, "z_direction": "POSITIVE"}),
    "wind in a tube": ("WIND", {"strength": 90, "falloff_type": "TUBE", **BOUNDED, **RADIAL}),
    "wind in a cone": ("WIND", {"strength": 300, "falloff_type": "CONE", **BOUNDED, **RADIAL}),
    "noisy wind": ("WIND", {"strength": 0, "noise": 10, "seed": 7}),
    "vortex": ("VORTEX", {"strength": 6}),
    "vortex about a point": ("VORTEX", {"strength": 20, "shape": "POINT"}),
    "magnet": ("MAGNET", {"strength": 2, "shape": "POINT"}),
    "magnetic plane": ("MAGNET", {"strength": 2, "shape": "PLANE"}),
    "harmonic": ("HARMONIC", {"strength": 50, "harmonic_damping": 0.1, "rest_length": 0.5}),
    "drag": ("DRAG", {"linear_drag": 0.1, "quadratic_drag": 3}),
    "turbulence": ("TURBULENCE", {"strength": 200, "size": 3}),
    "global turbulence": ("TURBULENCE", {"strength": 200, "size": 3, "use_global_coords": True}),
}


def drifting_bodies(scene, gravity=(0.2, 0, -0.5)):
    """They pass through each other, under weak gravity."""
    set_range(25)
    scene.gravity = gravity
    places = {1: (1.2, 0.3, 0.9), 0.5: (-0.7, 1.1, -1.3), 2: (0.4, -2.1, 1.6)}
    return [cube(at, mass=mass, collision_collections=[False] * 20) for mass, at in places.items()]


@pytest.mark.parametrize("name", FIELDS)
def test_field(scene, name):
    kind, settings = FIELDS[name]
    bodies = drifting_bodies(scene, (0, 0, 0) if name == "noisy wind" else (0.2, 0, -0.5))
    if name == "noisy wind":
        bodies[0].rigid_body.mass = 0.1
    field(kind, (0.1, 0.2, -0.1), TURN, **settings)
    scene.render.fps_base = 1.25  # changes the time, but not Blender's force
    compare(bodies)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, 1, -1), (1, 3, 0.5)])
@pytest.mark.parametrize("kind", ["WIND", "VORTEX"])
def test_field_under_a_mirrored_or_uneven_parent(scene, kind, scale):
    bodies = drifting_bodies(scene, (0, 0, 0))
    field(kind, (0.1, 0.2, -0.1), TURN, strength=15).parent = empty(scale=scale)
    compare(bodies)


@pytest.mark.parametrize("width", [2, -2])
@pytest.mark.parametrize("shape", ["SURFACE", "POINTS"])
@pytest.mark.parametrize(("kind", "strength"), [("FORCE", 6), ("WIND", 6), ("HARMONIC", 10)])
def test_field_from_a_mesh(scene, kind, strength, shape, width):
    bodies = drifting_bodies(scene, (0, 0, 0))
    source = assign(
        mesh("grid", (0, 0, -3), x_subdivisions=2, y_subdivisions=2), rotation_euler=TURN, scale=(width, 1, 1)
    )
    add_field(source, kind, shape=shape, strength=strength, falloff_power=0.3)
    compare(bodies)


@pytest.mark.parametrize(
    ("texture", "settings"),
    [
        ("MAGIC", {"texture_mode": "RGB"}),
        ("MAGIC", {"texture_mode": "CURL", "strength": 0.4}),
        ("MAGIC", {"texture_mode": "GRADIENT", "use_2d_force": True, "strength": 1}),
        ("BLEND", {"strength": 10}),
    ],
)
@pytest.mark.parametrize("width", [30, -30])
def test_texture_field(scene, texture, settings, width):
    bodies = drifting_bodies(scene, (0, 0, 0))
    source = field("TEXTURE", (0.1, 0.2, -0.1), TURN, use_object_coords=True, texture_nabla=0.01, **settings)
    assign(source, scale=(width, 25, 35)).field.texture = bpy.data.textures.new("Pattern", texture)
    compare(bodies)


def test_texture_field_in_world_coordinates(scene):
    bodies = drifting_bodies(scene, (0, 0, 0))
    texture = assign(bpy.data.textures.new("Clouds", "CLOUDS"), noise_scale=5, noise_depth=0, cloud_type="COLOR")
    field("TEXTURE", (0.1, 0.2, -0.1), TURN, texture=texture, strength=5)
    compare(bodies)


def test_weights_and_a_moving_keyed_field(scene):
    bodies = drifting_bodies(scene)
    assign(scene.rigidbody_world.effector_weights, all=0.8, gravity=2, force=0.5)
    source = field("FORCE", strength=80)
    animate(source, "location", {1: (4, 0, 0), 25: (4, 3, 0)})
    animate(source.field, "strength", {1: 80, 25: 120})
    field("WIND", strength=500).hide_viewport = True
    compare(bodies)
