"""Contacts that squeeze, turn or follow a curve, and those that are very slow or very hard pressed."""

from dataclasses import replace
from math import cos, pi, radians, sin, sqrt

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core import FREE, LOCKED, Body, Box, Cylinder, Hull, Joint, Keyed, Scene, Sphere, simulate
from cairn.scenes.parts import sheet
from cairn.tests.core.support import G, about, corners, energy, floor, hull_mesh, lathe, matrices, turned

X, Y, Z = np.eye(3)


def spinning(axis, rate, frames, start=(1, 0, 0, 0)):
    """Keys that turn a body about a world axis."""
    turns = Rotation.from_rotvec(np.outer(np.arange(frames + 1) * rate / 24, axis))
    return Keyed((turns * Rotation.from_quat(start, scalar_first=True)).as_quat(scalar_first=True))


@pytest.mark.parametrize("kind", ["box", "hull", "mesh"])
@pytest.mark.parametrize(("half", "squeeze"), [(0.02, 0.0002), (0.3, 0.002), (0.3, 0.01), (0.3, -0.002)])
def test_fingers_lift_a_block_if_they_close_into_it(half, squeeze, kind):
    extents = np.array([0.8, 1, 1.2]) * half
    shape = {"box": Box(extents), "hull": Hull(corners(extents)), "mesh": hull_mesh(corners(extents))}[kind]
    bodies = [floor(), Body(shape, position=(0, 0, extents[2]), mass=500 * half**3, friction=0.8)]
    for side in (-1, 1):
        across = np.interp(np.arange(49), (0, 10), (2 * half, 1.2 * half - squeeze))
        up = extents[2] + np.interp(np.arange(49), (16, 40), (0, 4 * half))
        keys = Keyed(np.outer(side * across, Y) + np.outer(up, Z))
        bodies.append(Body(Box(np.array([0.5, 0.2, 0.5]) * half), position=keys, mass=0, animated=True, friction=1))
    motion = simulate(Scene(bodies=bodies, frames=48))
    lifted = motion.position[-1, 1] - motion.position[0, 1]
    assert lifted == pytest.approx(4 * half * Z * (squeeze > 0), abs=0.1 * half)
    assert abs(motion.rotation[-1, 1, 0]) > cos(radians(1))


@pytest.mark.parametrize(("radius", "rate"), [(0.12, -4.7), (3, 1.1)])
@pytest.mark.parametrize("grip", [0.8, 1.5])
def test_a_rider_keeps_its_place_on_a_turntable_if_it_has_the_grip(radius, rate, grip):
    keys = spinning(Z, rate, 240)
    table = Body(Cylinder(2 * radius, radius / 10), position=-Z * radius / 10, rotation=keys, mass=0, animated=True)
    table.friction, half = 1, np.array([0.06, 0.04, 0.02]) * radius
    rider = Body(Box(half), position=(0, radius, half[2]), velocity=-X * rate * radius, spin=Z * rate)
    rider.friction = grip * rate**2 * radius / G
    motion = simulate(Scene(bodies=[table, rider], frames=240))
    places = np.einsum("fji,fj->fi", matrices(motion.rotation[:, 0]), motion.position[:, 1])
    crept = np.linalg.norm(places[-1] - places[12]) / radius
    assert crept < 0.005 if grip > 1 else crept > 0.5


@pytest.mark.parametrize(("span", "friction"), [(0.15, 0.2), (1.2, 0.6)])
def test_a_plank_on_rollers_swings_and_stays_square(span, friction):
    """The nearer roller carries more of the weight, and so pushes harder: ω² = μ g / span."""
    rate, radius, lying = sqrt(friction * G / span), span / 3, about(Y, pi / 2)
    half = np.array([0.4, 2, 0.01]) * span
    bodies = [Body(Box(half), position=(0, 0.3 * span, half[2]), friction=friction)]
    for side in (-1, 1):
        keys = spinning(X, side * 5 * rate, 24, lying)
        roller = Body(Cylinder(radius, span), position=(0, side * span, -radius), rotation=keys, friction=1)
        bodies.append(replace(roller, mass=0, animated=True))
    motion = simulate(Scene(bodies=bodies, frames=24))
    assert motion.position[:, 0, 1] / span == pytest.approx(0.3 * np.cos(rate * np.arange(25) / 24), abs=0.015)
    assert abs(motion.rotation[-1, 0, 0]) > cos(radians(0.5))


@pytest.mark.parametrize("speed", [0.02, 0.1])
@pytest.mark.parametrize("restitution", [0.5, 1])
def test_slow_billiard_balls_bounce(speed, restitution):
    radius, way = 0.026, np.array([0.6, -0.8, 0])
    red = Body(Sphere(radius), position=radius * Z, mass=0.14, friction=0, restitution=sqrt(restitution))
    cue = replace(red, position=radius * Z - way * (2 * radius + 0.31 * speed), velocity=speed * way)
    motion = simulate(Scene(bodies=[floor(restitution=1), cue, red], frames=18))
    shares = np.array([1 - restitution, 1 + restitution]) / 2
    assert motion.velocity[-1, 1:] == pytest.approx(np.outer(shares, speed * way), abs=0.02 * speed)


def rolling_coin(radius, degrees, frames, **settings):
    """Euler's disc: with its centre still, its point of contact goes round at Ω² = 4 g / (R sin tilt)."""
    tilt, half = radians(degrees), radius / 40
    arm = np.array([radius * cos(tilt) - half * sin(tilt), 0, radius * sin(tilt) + half * cos(tilt)])
    spin = arm / np.linalg.norm(arm) * sqrt(4 * G * sin(tilt) / radius)
    coin = Body(Cylinder(radius, half), position=arm * Z, rotation=about(Y, -tilt), spin=spin, friction=1, **settings)
    motion = simulate(Scene(bodies=[floor(reach=5, friction=1), coin], frames=frames))
    return motion, np.degrees(np.arccos(matrices(motion.rotation[:, 1])[:, 2, 2].clip(-1, 1)))


@pytest.mark.parametrize(("radius", "degrees"), [(0.01, 35), (0.015, 20), (0.14, 15)])
def test_a_coin_on_its_rim_keeps_its_tilt(radius, degrees):
    _, tilt = rolling_coin(radius, degrees, 48)
    assert tilt[-12:].mean() == pytest.approx(degrees, rel=0.2)


@pytest.mark.parametrize("radius", [0.01, 0.14])
def test_a_damped_coin_rattles_down_and_rests(radius):
    motion, tilt = rolling_coin(radius, 30, 240, angular_damping=0.5, linear_damping=0.04)
    assert 5 < tilt[24] < 25
    assert tilt[-1] < 0.1 and not motion.spin[-1].any()


@pytest.mark.parametrize("facets", [24, 96, 384])
def test_a_marble_in_a_bowl_loses_no_more_than_the_facets_take(facets):
    """Each crease of angle δ takes δ² of the kinetic energy. Over a swing from the rim, that is 2 δ m g R at most."""
    radius, small, step = 0.4, 0.02, pi / 2 / facets
    angles = np.arange(facets + 1) * step
    bowl = lathe((radius + small) * np.column_stack([np.sin(angles), -np.cos(angles)]), sides=50)
    start = radians(60)
    inset = 1 - (radius + small) / radius * (1 - cos(pi / 50) * cos(step / 2))
    way = np.array([cos(pi / 50) * sin(start), sin(pi / 50) * sin(start), -cos(start)])
    marble = Body(Sphere(small), position=radius * inset * way, friction=0)
    scene = Scene(bodies=[Body(bowl, mass=0), marble], frames=32)  # there and back
    energies = energy(scene, simulate(scene)) / (G * radius)
    assert -0.005 < energies[0] - energies[-1] < 2 * 1.4 * step + 0.01


def gear(teeth, module, phase):
    """An involute spur gear with some backlash, and a tooth centred on `phase`."""
    pressure, radii = radians(20), module * (teeth / 2 + np.array([-1.25, -0.5, 0, 0.5, 1]))
    roll = np.arccos(np.minimum(teeth * module / 2 * cos(pressure) / radii, 1))
    half = 0.45 * pi / teeth + np.tan(pressure) - pressure - np.tan(roll) + roll
    angles = phase + 2 * pi / teeth * np.arange(teeth)[:, None] + np.r_[-half, half[::-1]]
    outline = (np.r_[radii, radii[::-1]] * np.exp(1j * angles)).ravel()
    return lathe([(0, -1.5 * module), (1, -1.5 * module), (1, 1.5 * module), (0, 1.5 * module)], outline=outline)


@pytest.mark.parametrize("rate", [4, 35])
def test_mesh_gears_coast(rate):
    module, axle = 0.03, (LOCKED, LOCKED, FREE)
    small = Body(gear(20, module, 0), spin=rate * Z, friction=0)
    large = Body(gear(30, module, pi / 30), position=25 * module * X, spin=-rate / 1.5 * Z, mass=2.25, friction=0)
    joints = [Joint(0, 1, angular=axle), Joint(0, 2, position=large.position, angular=axle)]
    bodies = [Body(Sphere(1), mass=0, layers=0), small, large]
    turns = simulate(Scene(bodies=bodies, joints=joints, frames=24)).turn[-8:, 1:, 2].mean(0) * 24
    assert turns == pytest.approx((rate, -rate / 1.5), rel=0.1)


def small_thing(kind, half):
    return {"box": Box(half), "sphere": Sphere(half[2]), "mesh": hull_mesh(corners(half))}[kind]


@pytest.mark.parametrize("kind", ["box", "sphere", "mesh"])
@pytest.mark.parametrize(("mass", "speed"), [(2000, 3), (5, 60)])
@pytest.mark.parametrize("tilt", [(0, 0, 0), (1.1, 0.9, 0.2)])
def test_nothing_is_driven_through_a_mesh(kind, mass, speed, tilt):
    half = np.array([0.04, 0.03, 0.01])
    thing = Body(small_thing(kind, half), position=(0.11, 0.07, 0.05), mass=0.05)
    hammer = Body(Box((0.2, 0.2, 0.1)) if mass > 100 else Sphere(0.1), position=(0.11, 0.07, 0.3), mass=mass)
    hammer.velocity = -speed * Z
    scene = turned(Scene(bodies=[Body(sheet(30, 20), mass=0), thing, hammer], frames=12), tilt)
    heights = simulate(scene).position[:, 1:] @ scene.gravity / -G
    assert heights[-1, 1] < 0.25
    assert (heights.min(0) > (0.007, 0.09)).all()


@pytest.mark.parametrize("kind", ["hull", "box", "sheet"])
@pytest.mark.parametrize("is_frozen", [True, False])
def test_nothing_hovers_on_a_large_flat_body(kind, is_frozen):
    half = np.array([60, 45, 0])
    shape = {"hull": Hull(corners(half)), "box": Box(half), "sheet": sheet(60, 3)}[kind]
    ground = Body(shape, mass=1e4, frozen=is_frozen, gravity_scale=0)
    crate = Body(Box((0.1, 0.1, 0.1)), position=(2, -1, 0.6))
    heights = simulate(Scene(bodies=[ground, crate], frames=24)).position[-1, :, 2]
    assert heights[1] - heights[0] == pytest.approx(0.1, abs=0.002)
