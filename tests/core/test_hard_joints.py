"""Keyed limits, fast springs, the pole of the Euler angles, and joints that repeat or contradict each other."""

from math import inf, pi, radians, sqrt

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core import FREE, LOCKED, Axis, Body, Box, Cylinder, Joint, Keyed, Scene, Sphere, simulate
from cairn.scenes.measures import joint_gaps
from cairn.tests.core.support import G, about, energy, floor, turned

BALL_JOINT, ABOUT_Y = (FREE, FREE, FREE), (LOCKED, FREE, LOCKED)
WEIGHTLESS = (0, 0, 0)
TILT = (0.5, -0.8, 0.3)


def post(**settings):
    return Body(Sphere(0.1), mass=0, layers=0, **settings)


def within(degrees):
    return Axis(lower=-radians(degrees), upper=radians(degrees))


def euler_angles(motion):
    return Rotation.from_quat(motion.rotation[:, 1], scalar_first=True).as_euler("xyz", degrees=True)


@pytest.mark.parametrize("is_lock", [False, True])
def test_a_keyed_limit_lifts_a_load_at_its_own_speed(is_lock):
    heights = np.clip(np.arange(37) - 18, 0, 12) / 24 * 0.3  # it has come to rest before the lift begins
    lift = Axis(lower=Keyed(heights), upper=Keyed(heights) if is_lock else inf)
    bodies = [post(), Body(Box((0.2, 0.3, 0.1)), mass=500)]
    motion = simulate(Scene(bodies=bodies, joints=[Joint(0, 1, linear=(LOCKED, LOCKED, lift))], frames=36))
    assert motion.position[:31, 1, 2] == pytest.approx(heights[:31], abs=2e-4)
    assert motion.velocity[20:30, 1, 2] == pytest.approx(0.3, rel=0.01)
    flight = 0 if is_lock else 0.3 / 24 - G / 24**2 / 2
    assert motion.position[31, 1, 2] == pytest.approx(0.15 + flight, abs=1e-3)


@pytest.mark.parametrize("hertz", [3.3, 11, 22])
@pytest.mark.parametrize("is_angular", [False, True])
def test_an_undamped_spring_keeps_its_swing(hertz, is_angular):
    rate, inertia = 2 * pi * hertz, 0.4 * 3 * 0.2**2 if is_angular else 3
    axes, speed = (LOCKED, Axis(stiffness=inertia * rate**2), LOCKED), (0, 0.1 * rate, 0)
    weight = Body(Sphere(0.2), mass=3, **{"spin" if is_angular else "velocity": speed})
    spring = Joint(0, 1, **{"angular" if is_angular else "linear": axes})
    motion = simulate(Scene(bodies=[post(), weight], joints=[spring], gravity=WEIGHTLESS, frames=144))
    stretch = np.radians(euler_angles(motion)[:, 1]) if is_angular else motion.position[:, 1, 1]
    assert sqrt(2) * stretch[-48:].std() == pytest.approx(0.1, rel=0.08)


@pytest.mark.parametrize("hertz", [60, 1e3, 1e5])
def test_a_spring_too_fast_for_the_step_never_swings_wider_than_it_should(hertz):
    rate = 2 * pi * hertz
    spring = Joint(0, 1, linear=(Axis(stiffness=rate**2), LOCKED, LOCKED))
    bodies = [post(), Body(Sphere(0.2), velocity=(5, 0, 0))]
    stretch = simulate(Scene(bodies=bodies, joints=[spring], gravity=(G, 0, 0), frames=48)).position[:, 1, 0]
    assert np.abs(stretch).max() < 5 / rate + 2 * G / rate**2
    assert stretch[-1] == pytest.approx(G / rate**2, abs=1e-7)


SHOULDERS = {
    "Z narrow": (170, 130, 25),
    "X narrow": (25, 130, 170),
    "both narrow": (30, 100, 30),
    "both wide": (100, 89, 100),
    "both wide, past the pole": (110, 140, 110),
}


def shoulder(axes, spin, frames=72):
    arm = Body(Box((0.3, 0.08, 0.05)), position=(0.4, 0, 0), spin=spin, velocity=np.cross(spin, (0.4, 0, 0)))
    return Scene(bodies=[post(), arm], joints=[Joint(0, 1, angular=axes)], frames=frames)


@pytest.mark.parametrize(
    ("name", "spin"),
    [(name, (0, 3, 0.02)) for name in SHOULDERS]
    + [(name, spin) for name in SHOULDERS if name != "X narrow" for spin in [(2, 4, 1), (-6, 1, -2)]],
)
def test_an_arm_that_falls_through_the_pole_gains_no_energy(name, spin):
    scene = shoulder(tuple(map(within, SHOULDERS[name])), spin)
    motion = simulate(scene)
    energies = energy(scene, motion)
    assert motion.position[:, 1, 2].min() < -0.33
    assert (energies - np.minimum.accumulate(energies)).max() < 0.02 * G * 0.4
    assert not motion.notes


@pytest.mark.parametrize("spin", [(0, 3, 0.02), (2, 4, 1)])
def test_an_arm_on_three_springs_gains_no_energy_at_the_pole(spin):
    scene = shoulder((Axis(stiffness=0.3),) * 3, spin)
    motion = simulate(scene)
    energies = energy(scene, motion)  # without the springs', which start with none
    assert motion.position[:, 1, 2].min() < -0.33
    assert energies.max() < energies[0] + 0.02 * G * 0.4


@pytest.mark.parametrize("wanted", [(20, 45, 12), (8, 60, 22)])
@pytest.mark.parametrize("name", SHOULDERS)
def test_limits_are_euler_angles_away_from_the_pole(name, wanted):
    """Springs press the joint against its three lower limits, which rise from the far ends of its ranges."""
    axes = [
        Axis(lower=Keyed(np.radians(np.linspace(-most, end, 25))), upper=radians(most), stiffness=5, damping=0.5)
        for most, end in zip(SHOULDERS[name], wanted)
    ]
    scene = Scene(bodies=[post(), Body(Sphere(0.2))], joints=[Joint(0, 1, angular=tuple(axes))], frames=48)
    assert euler_angles(simulate(scene))[-1] == pytest.approx(wanted, abs=0.1)


def test_a_joint_that_is_turned_on_far_from_home_returns_smoothly():
    crate = Body(Box((0.05, 0.1, 0.05)), velocity=(3, -4, 0), spin=(2, 3, 1))
    hold = Joint(0, 1, enabled=Keyed([False] * 13 + [True]))
    motion = simulate(Scene(bodies=[post(), crate], joints=[hold], gravity=WEIGHTLESS, frames=40))
    distance = np.linalg.norm(motion.position[12:, 1], axis=1)
    assert distance[0] == pytest.approx(2.5)
    assert 0 > np.diff(distance[:12]).max() and np.diff(distance).min() > -0.6 * distance[0]
    assert distance[18:].max() < 0.002 and np.abs(euler_angles(motion)[-1]).max() < 0.1
    assert not motion.notes


@pytest.mark.parametrize("degrees", [20, 70, 150])
def test_a_hinge_that_starts_past_its_limit_returns_without_a_pop(degrees):
    hinge = Joint(0, 1, angular=(LOCKED, LOCKED, Axis(lower=radians(degrees), upper=radians(degrees + 15))))
    door = Body(Box((0.4, 0.02, 1)), position=(0.4, 0, 0))
    motion = simulate(Scene(bodies=[post(), door], joints=[hinge], frames=36))
    angles = euler_angles(motion)[:, 2]
    moves = np.diff(angles)
    assert moves[0] < 0.6 * degrees and moves.min() > -0.05 and np.diff(moves).max() < 0.5
    assert angles[18:] == pytest.approx(degrees, abs=0.3)


@pytest.mark.parametrize("is_apart", [False, True])
@pytest.mark.parametrize("degrees", [-25, 75])
def test_a_steered_wheel_keeps_its_motors_speed(degrees, is_apart):
    steering, drive = Keyed(np.radians(np.linspace(0, degrees, 13))), Axis(motor_speed=14, motor_force=300)
    joints = [Joint(0, 1, angular=(FREE if is_apart else drive, LOCKED, Axis(lower=steering, upper=steering)))]
    joints += [Joint(0, 1, linear=BALL_JOINT, angular=(drive, FREE, FREE))] * is_apart
    motion = simulate(Scene(bodies=[post(), Body(Box((0.1, 0.3, 0.3)), mass=12)], joints=joints, frames=30))
    axle = np.array([np.cos(radians(degrees)), np.sin(radians(degrees)), 0])
    assert np.abs(motion.spin[16:, 1] - 14 * axle).max() < 0.1


def test_a_frames_velocity_has_all_that_a_motor_gave():
    linear, angular = Axis(motor_speed=1e3, motor_force=6), Axis(motor_speed=-1e3, motor_force=0.4)
    drive = Joint(0, 1, linear=(LOCKED, LOCKED, linear), angular=(LOCKED, LOCKED, angular))
    motion = simulate(Scene(bodies=[post(), Body(Sphere(0.5), mass=2)], joints=[drive], frames=6))
    time = np.arange(7) / 24
    assert motion.velocity[:, 1, 2] == pytest.approx((6 / 2 - G) * time, rel=2e-3)
    assert motion.spin[:, 1, 2] == pytest.approx(-0.4 / 0.2 * time, rel=2e-3)


@pytest.mark.parametrize(("links", "excess"), [(2, 0.004), (6, 0.01), (10, 0.05)])
def test_a_chain_pulled_past_its_reach_goes_still_and_shares_the_excess(links, excess):
    pins = np.array([(0, 0.16 * k, -0.12 * (k % 2)) for k in range(links + 1)])
    bodies = [post()]
    for k in range(links):
        turn = about((1, 0, 0), np.arctan2(0.12, 0.16) * (1 if k % 2 else -1))
        bodies += [Body(Box((0.02, 0.1, 0.02)), position=pins[k : k + 2].mean(0), rotation=turn, layers=0)]
        bodies[-1].linear_damping, bodies[-1].angular_damping = 0.04, 0.1
    ease = (1 - np.cos(np.linspace(0, pi, 25)))[:, None] / 2
    bodies += [post(position=Keyed(pins[-1] + ease * (0, 0.04 * links + excess, 0)), animated=True)]
    joints = [Joint(k, k + 1, position=pin, angular=BALL_JOINT) for k, pin in enumerate(pins)]
    scene = Scene(bodies=bodies, joints=joints, frames=96)
    motion = simulate(scene)
    opened = joint_gaps(motion, scene)
    assert opened.max() < excess
    assert opened[-1].sum() == pytest.approx(excess, rel=0.1) and opened[-1].max() < 2 * excess / (links + 1)
    assert np.abs(np.diff(motion.position[-24:], axis=0)).max() < 2e-4


def coupled_wheels(rate, strength):
    """Three flywheels and a side rod, as on a locomotive."""
    wheel, lying = Cylinder(0.3, 0.03), about((1, 0, 0), pi / 2)
    wheels = [Body(wheel, position=(x, 0, 0), rotation=lying, mass=20, spin=(0, rate, 0), layers=0) for x in (-1, 0, 1)]
    rod = Body(Box((1, 0.02, 0.03)), position=(0, 0.1, 0.2), mass=3, velocity=(0.2 * rate, 0, 0), layers=0)
    joints = [Joint(0, 2 + x, position=(x, 0, 0), angular=ABOUT_Y) for x in (-1, 0, 1)]
    joints += [Joint(2 + x, 4, position=(x, 0.1, 0.2), angular=ABOUT_Y, strength=strength) for x in (-1, 0, 1)]
    return Scene(bodies=[post(), *wheels, rod], joints=joints, gravity=WEIGHTLESS, frames=96)


def crank_and_rocker(rate, strength):
    """A four-bar linkage, with the crank and the rocker upright, so that the coupler does not turn at first."""
    speed = 0.1 * rate
    bodies = [
        post(),
        Body(Cylinder(0.2, 0.02), rotation=about((1, 0, 0), pi / 2), mass=10, spin=(0, rate, 0), layers=0),
        Body(Box((0.25, 0.01, 0.02)), position=(0.25, 0, 0.1), mass=0.4, velocity=(speed, 0, 0), layers=0),
        Body(Box((0.02, 0.01, 0.2)), position=(0.5, 0, -0.1), mass=0.3, velocity=(speed / 2, 0, 0), layers=0),
    ]
    bodies[3].spin = (0, speed / 0.4, 0)
    pins = [(0, 0, 0), (0, 0, 0.1), (0.5, 0, 0.1), (0.5, 0, -0.3)]
    joints = [Joint(k, (k + 1) % 4, position=pin, angular=ABOUT_Y, strength=strength) for k, pin in enumerate(pins)]
    return Scene(bodies=bodies, joints=joints, gravity=WEIGHTLESS, frames=96)


@pytest.mark.parametrize("tilt", [(0, 0, 0), TILT])
@pytest.mark.parametrize(
    ("machine", "pull", "rate"), [(crank_and_rocker, 0.07, 6), (crank_and_rocker, 0.07, 30), (coupled_wheels, 0.6, 6)]
)
def test_a_loop_of_hinges_coasts_and_its_pins_carry_only_the_links(machine, pull, rate, tilt):
    """The links need about m r ω² to go round."""
    scene = turned(machine(rate, 3 * pull * rate**2), tilt)
    motion = simulate(scene)
    energies = energy(scene, motion)
    assert not motion.broken.any()
    assert energies[-24:].mean() == pytest.approx(energies[0], rel=0.05)
    assert simulate(turned(machine(rate, 0.2 * pull * rate**2), tilt)).broken.any()


def test_a_closed_track_carries_its_hull_at_the_speed_of_its_wheels():
    corners, straight, pitch, speed = 10, 4, 0.1, 0.6
    radius = pitch / 2 / np.sin(pi / corners)
    apothem, half, centre = radius * np.cos(pi / corners), straight * pitch / 2, np.array([0, 0, radius + 0.006])
    pins = [(pitch * k - half, 0, -radius) for k in range(straight)]
    pins += [(half + radius * np.sin(a), 0, -radius * np.cos(a)) for a in np.arange(corners // 2) * 2 * pi / corners]
    pins = np.vstack([pins, np.negative(pins)]) + centre
    bodies = [floor(friction=1), Body(Box((half, 0.1, 0.03)), position=centre, mass=30, layers=0)]
    joints, plate, wheel = [], Box((pitch / 2, 0.2, 0.005)), Cylinder(apothem - 0.007, 0.25)
    for k, (start, end) in enumerate(zip(pins, np.roll(pins, -1, 0))):
        turn = about((0, -1, 0), np.arctan2(end[2] - start[2], end[0] - start[0]))
        bodies.append(Body(plate, position=(start + end) / 2, rotation=turn, mass=0.5, friction=1))
        joints.append(Joint(2 + (k - 1) % len(pins), 2 + k, position=start, angular=ABOUT_Y))
    for at in (centre - (half, 0, 0), centre + (half, 0, 0)):
        drive = Axis(motor_speed=speed / apothem, motor_force=10)
        joints.append(Joint(1, len(bodies), position=at, angular=(LOCKED, drive, LOCKED)))
        bodies.append(Body(wheel, position=at, rotation=about((1, 0, 0), pi / 2), mass=3, friction=1))
    hull = simulate(Scene(bodies=bodies, joints=joints, frames=72)).position[:, 1]
    assert (hull[72, 0] - hull[24, 0]) / 2 == pytest.approx(speed, rel=0.08)
    assert abs(hull[72, 1]) < 0.05
