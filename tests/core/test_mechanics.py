"""Motion whose answer is known in closed form."""

from dataclasses import replace
from math import cos, radians, sin, sqrt, tan

import numpy as np
import pytest

from cairn.core import Body, Box, Capsule, Compound, Cone, Cylinder, Hull, Keyed, Mesh, Part, Scene, Sphere, simulate
from cairn.scenes import accuracy
from cairn.tests.core.support import G, about, corners, energy, floor, hull_mesh, inertias, matrices

QUALITIES = ["DRAFT", "FINAL", "FINE"]
VARIANTS = [
    ("tower", {"count": 70, "size": 0.3, "seed": 5}),
    ("tower", {"count": 25, "size": 200.0, "seed": 6}),
    ("dice", {"count": 15, "size": 0.002, "seed": 7}),
    ("overhang", {"count": 12, "reach": 1.02}),
    ("heavy_on_light", {"ratio": 10_000.0, "count": 6, "drop": 0.2}),
    ("arch", {"stones": 35, "radius": 8.0, "thickness": 1.2}),
    ("thin_arch", {"stones": 15, "radius": 3.0, "thickness": 0.25}),
    ("wrecking_ball", {"links": 60, "ratio": 10_000.0, "length": 0.2}),
    ("bridge", {"planks": 20, "load": 2000.0}),
    ("bridge", {"planks": 14, "load": 5000.0}),
    ("bridge", {"planks": 20, "load": 5000.0}),
    ("bridge", {"planks": 60, "load": 200.0}),
    ("cantilever", {"blocks": 40}),
    ("stick", {"degrees": 38.3, "friction": 0.8}),
    ("slip", {"degrees": 11.6, "friction": 0.2}),
    ("slide", {"degrees": 20.0, "friction": 0.1}),
    ("roll", {"degrees": 30.0}),
    ("bounce", {"restitution": 0.5}),
    ("cradle", {"balls": 9, "degrees": 70.0}),
    ("pendulum", {"length": 0.25, "seconds": 10}),
    ("hail", {"count": 60, "radius": 0.005, "height": 400.0, "seed": 9}),
    ("ring_chain", {"links": 8, "ratio": 200.0}),
    ("overlapping_start", {"side": 3, "squeeze": 0.2}),
]


@pytest.mark.parametrize(("name", "arguments"), [*((name, {}) for name in accuracy.CASES), *VARIANTS], ids=str)
def test_the_accuracy_scenes_meet_their_targets(name, arguments):
    case = accuracy.CASES[name](**arguments)
    assert case.error(simulate(case.scene)) <= case.target


@pytest.mark.parametrize("quality", QUALITIES)
def test_free_fall_is_exact(quality):
    motion = simulate(Scene(bodies=[Body(Sphere(1), velocity=(2, 0, 3))], frames=24, quality=quality))
    assert motion.position[-1, 0] == pytest.approx((2, 0, 3 - G / 2), abs=1e-9)
    assert motion.velocity[-1, 0] == pytest.approx((2, 0, 3 - G), abs=1e-9)


@pytest.mark.parametrize("spin", [(0.1, 5, 0.1), (3, 4, 5), (20, 150, 10)])
def test_a_tumbling_box_keeps_its_energy_and_angular_momentum(spin):
    scene = Scene(bodies=[Body(Box((0.1, 0.3, 0.6)), spin=spin)], gravity=(0, 0, 0), frames=20 * 24)
    motion = simulate(scene)
    x, y, z = np.square((0.1, 0.3, 0.6)) / 3
    axes = matrices(motion.rotation[:, 0])
    own_spin = np.einsum("fij,fi->fj", axes, motion.spin[:, 0])
    momentum = np.einsum("fij,fj->fi", axes, own_spin * (y + z, x + z, x + y))
    energies = (momentum * motion.spin[:, 0]).sum(1)
    assert np.abs(momentum - momentum[0]).max() < 1e-3 * np.linalg.norm(momentum[0])
    assert np.ptp(energies) < 1e-3 * energies[0]
    assert np.ptp(own_spin, axis=0).max() > 0.5 * np.linalg.norm(spin), "there was no gyroscopic torque"


@pytest.mark.parametrize("restitution", [0.0, 0.6, 1.0])
def test_a_collision_keeps_momentum_and_angular_momentum(restitution):
    bodies = [
        Body(Box((0.5, 0.3, 0.2)), position=(-1, 0.2, 0), velocity=(3, 0, 0), mass=2, restitution=restitution),
        Body(Box((0.3, 0.4, 0.5)), position=(1, 0, 0.1), rotation=about((0.6, 0.8, 0), 1), mass=5, restitution=1),
    ]
    scene = Scene(bodies=bodies, gravity=(0, 0, 0), frames=24)
    motion = simulate(scene)
    linear = motion.velocity * np.array([[2], [5]])
    own = np.einsum("fbij,fbj->fbi", inertias(scene, motion)[0], motion.spin)
    angular = (np.cross(motion.position, linear) + own).sum(1)
    assert motion.velocity[-1, 1, 0] > 0.3
    assert np.abs(linear.sum(1) - (6, 0, 0)).max() < 1e-5
    # The impulse acts where the bodies touch, which is up to a step's travel from where they are.
    assert np.abs(angular - angular[0]).max() < 0.25 * (3 / 240) * np.linalg.norm(linear[-1, 1])
    assert energy(scene, motion).max() < 1.0001 * 9


@pytest.mark.parametrize("heading", [0, 20, 45, 73])
def test_friction_is_the_same_in_every_direction(heading):
    way = np.array([cos(radians(heading)), sin(radians(heading)), 0])
    box = Body(Box((0.6, 0.3, 0.1)), position=(0, 0, 0.1), velocity=4 * way, friction=0.4)
    motion = simulate(Scene(bodies=[floor(friction=1), box], frames=36))
    assert motion.position[-1, 1] - (0, 0, 0.1) == pytest.approx(way * 16 / (2 * 0.4 * G), abs=2e-3)


def on_slope(shape, degrees, height, **settings):
    """Gravity is tilted instead of the floor."""
    slope = radians(degrees)
    body = Body(shape, position=(0, 0, height), rotation=about((1, 0, 0), radians(90)), friction=1, **settings)
    return Scene(bodies=[floor(friction=1), body], gravity=(G * sin(slope), 0, -G * cos(slope)), frames=48)


@pytest.mark.parametrize(
    ("shape", "inertia"),
    [(Sphere(0.3), 0.4), (Cylinder(0.3, 0.5), 0.5), (Capsule(0.3, 0.2), 0.45)],  # over m r²
    ids=["sphere", "cylinder", "capsule"],
)
def test_round_shapes_roll_smoothly(shape, inertia):
    motion = simulate(on_slope(shape, 15, 0.3))
    assert motion.position[-1, 1, 0] == pytest.approx(2 * G * sin(radians(15)) / (1 + inertia), rel=1e-3)
    assert np.abs(motion.position[:, 1, 1:] - (0, 0.3)).max() < 5e-4


def test_a_cone_rolls_round_its_tip():
    half_angle = np.arctan(0.3 / 1.0)
    rotation = about((0, 1, 0), radians(90) + half_angle)
    cone = Body(Cone(0.3, 0.5), position=(0, 0, 0.5 * sin(half_angle)), rotation=rotation, friction=1)
    cone.centre_of_mass, cone.spin = "VOLUME", (6, 0, 0)
    cone.velocity = np.cross(cone.spin, (0, 0, 0.75 * sin(half_angle)))
    motion = simulate(Scene(bodies=[floor(friction=1), cone], frames=72))
    tip = motion.position[:, 1] + matrices(motion.rotation[:, 1])[:, :, 2] * 0.5
    assert np.abs(tip - tip[0]).max() < 0.02
    assert np.ptp(motion.position[:, 1, 2]) < 1e-3
    assert np.linalg.norm(motion.spin[-1, 1]) == pytest.approx(6, rel=0.02)


@pytest.mark.parametrize("degrees", [2, 4])  # a resistance of 0.05 lets go at 2.9°
def test_rolling_resistance_is_the_slope_on_which_a_ball_starts(degrees):
    motion = simulate(on_slope(Sphere(0.3), degrees, 0.3, rolling_resistance=0.05))
    expected = 2 * G * cos(radians(degrees)) * max(tan(radians(degrees)) - 0.05, 0) / 1.4
    assert motion.position[-1, 1, 0] == pytest.approx(expected, rel=0.01, abs=1e-4)


def test_rolling_resistance_does_not_depend_on_where_the_floors_origin_is():
    ball = Body(Sphere(0.5), position=(0, 0, 0.5), velocity=(2, 0, 0), spin=(0, 4, 0), rolling_resistance=0.1)
    motion = simulate(Scene(bodies=[floor("sheet"), ball], frames=96))
    assert motion.position[-1, 1, 0] == pytest.approx(2**2 / (2 * 0.1 * G / 1.4), rel=1e-3)


def test_rolling_resistance_can_be_keyed_on():
    resistance = Keyed([0] * 13 + [0.1])
    ball = Body(Sphere(0.5), position=(0, 0, 0.5), velocity=(2, 0, 0), spin=(0, 4, 0), rolling_resistance=resistance)
    motion = simulate(Scene(bodies=[floor(), ball], frames=96))
    assert motion.position[-1, 1, 0] == pytest.approx(2 * 0.5 + 2**2 / (2 * 0.1 * G / 1.4), abs=2 / 240)  # a step


def test_a_ball_bounces_off_a_light_plank_on_the_ground():
    plank = Body(Box((1, 1, 0.05)), position=(0, 0, 0.05), mass=0.1, restitution=1)
    ball = Body(Sphere(0.2), position=(0, 0, 2.3), mass=10, restitution=0.7)
    motion = simulate(Scene(bodies=[floor(), plank, ball], frames=36))
    assert motion.position[18:, 2, 2].max() - 0.3 == pytest.approx(2 * 0.7**2, rel=0.03)


BOX = np.array([0.2, 0.3, 0.5])
BOX_INERTIA = (np.sum(BOX**2) - BOX**2) / 3


@pytest.mark.parametrize(
    ("shape", "scale", "expected"),
    [
        (Sphere(0.5), (2, 3, 4), [0.4] * 3),
        (Box((1, 1, 1)), BOX * (-1, 1, 1), BOX_INERTIA),
        (Hull(corners(BOX)), (1, 1, 1), BOX_INERTIA),
        (hull_mesh(corners(BOX)), (1, 1, 1), BOX_INERTIA),
        (Compound([Part(Box(BOX * (1, 1, 0.5)), position=(0, 0, z)) for z in (-0.25, 0.25)]), (1, 1, 1), BOX_INERTIA),
        (Cylinder(0.5, 1), (1, 1, 1), [(3 * 0.25 + 4) / 12] * 2 + [0.125]),
        (Cone(0.5, 1), (1, 1, 1), [3 / 20 * 0.25 + 3 / 80 * 4] * 2 + [0.3 * 0.25]),
        (
            Mesh([(-1, -2, 0), (1, -2, 0), (1, 2, 0), (-1, 2, 0)], [(0, 1, 2), (0, 2, 3)]),
            (1, 1, 1),
            [4 / 3, 1 / 3, 5 / 3],
        ),
    ],
    ids=["sphere", "mirrored box", "hull", "closed mesh", "compound", "cylinder", "cone", "open mesh"],
)
def test_inertia_is_that_of_the_real_shape(shape, scale, expected):
    scene = Scene(bodies=[Body(shape, scale=scale, mass=3)], frames=0)
    assert inertias(scene, simulate(scene))[0][0, 0] == pytest.approx(3 * np.diag(expected), abs=1e-6)


def toppling(scale, away=0.0):
    """Lengths and gravity grow together, so the motion takes the same time."""
    place = np.array([away, -away, away])
    bodies = [Body(Box((20, 20, 1)), position=(0, 0, -1), mass=0)]
    bodies += [Body(Box((0.05, 0.3, 0.5)), position=(0.6 * k, 0, 0.5)) for k in range(4)]
    bodies += [Body(Sphere(0.15), position=(-0.6, 0, 0.9), velocity=(3, 0, 0), mass=0.5)]
    for body in bodies:
        body.scale, body.position = (scale,) * 3, np.multiply(body.position, scale) + place
        body.velocity, body.mass = np.multiply(body.velocity, scale), body.mass * scale**3
    return (simulate(Scene(bodies=bodies, gravity=(0, 0, -G * scale), frames=25)).position - place) / scale


@pytest.mark.parametrize(("scale", "away"), [(0.002, 0), (300, 0), (1, 10_000), (0.01, 10_000)])
def test_the_motion_is_the_same_at_any_scale_and_place(scale, away):
    reference = toppling(1.0)
    assert reference[-1, 2, 2] < 0.4
    assert np.abs(toppling(scale, away) - reference).max() < 5e-3


@pytest.mark.parametrize("size", [0.002, 100.0])
def test_a_fall_under_the_same_gravity_takes_the_root_of_the_scale(size):
    def run(size):
        box = Body(Box((size / 4, size, size)), position=(0, 0, 1.5 * size), rotation=about((0, 1, 0), 0.5))
        scene = Scene(bodies=[floor(reach=20 * size), box], frames=48)
        return simulate(replace(scene, frame_time=sqrt(size) / 24)).position[:, 1] / size

    assert np.abs(run(size) - run(1.0)).max() < 0.03
