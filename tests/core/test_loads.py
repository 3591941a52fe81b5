"""The force level, against statics and the textbook's moving cases."""

from dataclasses import replace
from math import cos, radians, sin, sqrt

import numpy as np
import pytest

from cairn.core import FREE, LOCKED, Axis, Body, Box, Field, Joint, Scene, Sphere, simulate
from cairn.core.theory import loads
from cairn.scenes.parts import ball, box, cube, ground, pin, staged, weld

G = 9.81


def anchor():
    return cube(0.1, (0, 0, 0), mass=0, layers=0)


def forces_on(result, body):
    signs = (result.contact_bodies == body) @ np.array([1, -1])
    return (result.contact_force * signs[:, None])[signs != 0]


def test_a_cantilever_carries_the_weight_and_the_moment_of_what_lies_beyond():
    count, strength = 30, 1000.0
    bodies = [anchor(), *(cube(1, (k + 0.5, 0, 0), mass=2, starts_asleep=True) for k in range(count))]
    result = loads(staged(bodies, 1, [weld(k, k + 1, (k, 0, 0), strength) for k in range(count)]))
    beyond = np.arange(count, 0, -1)
    weight, moment = 2 * G * beyond, 2 * G * beyond**2 / 2
    assert result.is_converged
    assert result.joint_force == pytest.approx(np.outer(weight, (0, 0, -1)), rel=1e-4, abs=1e-4)
    assert result.joint_torque == pytest.approx(np.outer(moment, (0, 1, 0)), rel=1e-4, abs=1e-4)
    assert result.joint_share == pytest.approx(np.maximum(weight, moment) / strength, rel=1e-4)
    assert result.joint_point[:, 0] == pytest.approx(np.arange(count))


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_share_above_one_is_what_breaks_in_a_simulation(share):
    joint = replace(weld(0, 1, (0, 0, 0), 3 * G * 2 / sqrt(2) / share), rotation=(cos(np.pi / 8), 0, 0, sin(np.pi / 8)))
    scene = staged([anchor(), cube(1, (2, 0, 0), mass=3)], 6, [joint])
    assert loads(scene).joint_share == pytest.approx([share], rel=1e-4)
    assert simulate(scene).broken[-1, 0] == (share > 1)


@pytest.mark.parametrize("top_mass", [1, 1e4])
@pytest.mark.parametrize("edge", [0.002, 1, 100])
def test_each_box_of_a_stack_carries_those_above(edge, top_mass):
    masses = [1] * 11 + [top_mass]
    stack = [cube(edge, (0, 0, (k + 0.5) * edge), (0, 0, 0.3 * k), mass=mass) for k, mass in enumerate(masses)]
    result = loads(staged([ground(5 * edge), *stack], 1))
    upwards = np.argsort(result.contact_point[:, 2])
    assert result.is_converged
    assert np.abs(result.contact_force[upwards, 2]) == pytest.approx(G * np.cumsum(masses[::-1])[::-1], rel=1e-4)
    assert result.contact_point[:, :2] == pytest.approx(0, abs=1e-3 * edge)
    assert result.acceleration == pytest.approx(0, abs=1e-3)


def test_a_beam_on_two_supports_obeys_the_lever_rule():
    supports = [ball(0.5, (x, 0, -0.6), mass=0) for x in (-1, 3)]
    result = loads(staged([box((4, 1, 0.1), (0, 0, 0), mass=8), *supports], 1))
    assert [forces_on(result, k)[0, 2] for k in (1, 2)] == pytest.approx([-6 * G, -2 * G], rel=1e-4)


def test_equal_legs_share_a_load_equally():
    legs = [cube(0.2, (x, y, -0.2), mass=0) for x in (-1, 1) for y in (-1, 1)]
    result = loads(staged([box((2, 2, 0.1), (0, 0, 0), mass=8), *legs], 1))
    assert forces_on(result, 0) == pytest.approx(np.tile((0, 0, 2 * G), (4, 1)), abs=1e-3)


@pytest.mark.parametrize(("degrees", "speed"), [(20, 0), (26, 0), (28, 0), (20, 2), (20, -2)])
def test_a_box_on_a_slope_obeys_coulomb(degrees, speed):
    pull, press = G * sin(radians(degrees)), G * cos(radians(degrees))
    bodies = [ground(friction=1), box((1, 1, 0.2), (0, 0, 0.2), friction=0.5, velocity=(speed, 0, 0))]
    result = loads(replace(staged(bodies, 1, damped=False), gravity=(pull, 0, -press)))
    friction = np.sign(speed) * 0.5 * press if speed else min(pull, 0.5 * press)
    assert forces_on(result, 1)[0] == pytest.approx([-friction, 0, press], abs=2e-3)
    assert result.acceleration[1] == pytest.approx([pull - friction, 0, 0], abs=2e-3)


def pendulum(degrees, speed=0.0):
    way = np.array([sin(radians(degrees)), 0, -cos(radians(degrees))])
    bob = ball(0.02, 2 * way, mass=3, velocity=np.cross((0, speed, 0), way), spin=(0, speed / 2, 0))
    return staged([anchor(), bob], 20, [pin(0, 1, (0, 0, 0))], damped=False), way


@pytest.mark.parametrize(("degrees", "speed"), [(0, 0), (60, 0), (0, 4), (35, -3), (180, 6)])
def test_a_pendulum_pulls_with_its_weight_and_its_swing(degrees, speed):
    scene, way = pendulum(degrees, speed)
    tension = 3 * (G * cos(radians(degrees)) + speed**2 / 2)
    assert loads(scene).joint_force[0] == pytest.approx(tension * way, abs=2e-3)


@pytest.mark.parametrize("frame", [5, 12, 18])
def test_a_swinging_pendulum_has_the_tension_that_its_energy_gives(frame):
    scene, _ = pendulum(80)
    way = simulate(scene).position[frame, 1] / 2
    tension = 3 * G * (3 * -way[2] - 2 * cos(radians(80)))
    assert loads(scene, frame=frame).joint_force[0] == pytest.approx(tension * way, abs=2e-3 * tension)


@pytest.mark.parametrize("speed", [0, 2, 4])
@pytest.mark.parametrize("dome_radius", [0.1, 1.0])
def test_a_ball_that_rolls_over_a_dome_grows_lighter(speed, dome_radius):
    rolling = ball(0.25, (0, 0, dome_radius + 0.25), velocity=(speed, 0, 0), spin=(0, speed / 0.25, 0))
    result = loads(staged([ball(dome_radius, (0, 0, 0), mass=0), rolling], 1, damped=False))
    assert forces_on(result, 1)[0] == pytest.approx([0, 0, max(G - speed**2 / (dome_radius + 0.25), 0)], abs=5e-3)


def test_an_unbalanced_rotor_twists_its_bearing():
    tilt, spin, half = 0.4, 5.0, np.array([1.0, 0.2, 0.1])
    bearing = Joint(0, 1, angular=(LOCKED, LOCKED, FREE))
    scene = staged(
        [anchor(), box(half, (0, 0, 0), (0, tilt, 0), mass=3, spin=(0, 0, spin))], 1, [bearing], damped=False
    )
    couple = (half[0] ** 2 - half[2] ** 2) * sin(tilt) * cos(tilt) * spin**2  # m (a² - c²) / 3
    assert loads(scene).joint_torque[0] == pytest.approx([0, -couple, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("axis", "velocity", "held"),
    [
        (Axis(lower=0), 0, 2 * G),
        (Axis(lower=-1), 0, 0),
        (Axis(lower=0), 1, 0),
        (Axis(stiffness=50, damping=4), -3, 12),
        (Axis(motor_force=100), 0, 2 * G),
        (Axis(motor_force=5), 0, 5),
        (Axis(motor_speed=1, motor_force=100), 0, 100),
    ],
)
def test_limits_springs_and_motors_give_what_they_can(axis, velocity, held):
    bodies = [anchor(), Body(Box((1, 1, 1)), mass=2, velocity=(0, 0, velocity))]
    result = loads(Scene(bodies=bodies, joints=[Joint(0, 1, linear=(LOCKED, LOCKED, axis))]))
    assert result.joint_force[0] == pytest.approx([0, 0, -held], abs=1e-3)
    assert result.acceleration[1, 2] == pytest.approx(held / 2 - G, abs=1e-3)


def test_fields_and_gravity_scale_load_a_joint_unless_it_is_off():
    bodies = [anchor(), Body(Sphere(1), mass=2, gravity_scale=0.5)]
    scene = Scene(bodies=bodies, joints=[Joint(0, 1), Joint(0, 1, enabled=False)], fields=[Field("WIND", strength=4)])
    assert loads(scene).joint_force[:, 2] == pytest.approx([4 - G, 0], abs=1e-4)


def test_the_ground_carries_all_of_a_glued_block():
    places = {place: 1 + k for k, place in enumerate(np.ndindex(5, 5, 5))}
    joints = [
        weld(number, places[other], np.add(place, other) / 2 + 0.5, 1e3)
        for place, number in places.items()
        for other in map(tuple, np.eye(3, dtype=int) + place)
        if other in places
    ]
    result = loads(staged([ground(), *(cube(1, np.add(place, 0.5)) for place in places)], 1, joints))
    assert result.is_converged
    assert forces_on(result, 0).sum(0) == pytest.approx([0, 0, -125 * G], abs=0.05)


def test_loads_that_cannot_exist_are_not_called_converged():
    """Two rigid ropes in a straight line would need an endless tension to keep a moving body on both circles."""
    bodies = [anchor(), ball(0.1, (0, 0, 0), velocity=(0, 0, 3))]
    ropes = []
    for side in (-1, 1):
        bodies.append(box((0.5, 0.01, 0.01), (side / 2, 0, 0), layers=0, velocity=(0, 0, 1.5), spin=(0, 3 * side, 0)))
        ropes += [pin(0, len(bodies) - 1, (side, 0, 0)), pin(len(bodies) - 1, 1, (0, 0, 0))]
    assert not loads(staged(bodies, 1, ropes)).is_converged
    assert loads(staged(bodies[:3], 1, ropes[:2])).is_converged
