"""Limits, springs, motors and breaking, under loads that only an exact solve can carry."""

from math import inf, pi, sqrt

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core import FREE, LOCKED, Axis, Body, Box, Joint, Keyed, Scene, Sphere, simulate
from cairn.scenes.measures import joint_gaps
from cairn.tests.core.support import G, energy, floor

LINK = Box((0.1, 0.1, 0.1))


def arm(first, links=5, load=1000.0, **settings):
    """Light links welded along X, with a heavy one at 1.5 m. `first` governs the turn about Y at the wall."""
    bodies = [Body(LINK, position=(0.3 * k, 0, 0), mass=1 if k else 0) for k in range(links + 1)]
    bodies[-1].mass = load
    joints = [Joint(k, k + 1, position=(0.3 * k + 0.15, 0, 0)) for k in range(links)]
    joints[0] = Joint(0, 1, angular=(LOCKED, first, LOCKED), **settings)
    return Scene(bodies=bodies, joints=joints, frames=48)


ARM_TORQUE = G * (1000 * 1.5 + 0.3 * (1 + 2 + 3 + 4))


def droop(motion):
    return np.unwrap(np.arctan2(-motion.position[:, -1, 2], motion.position[:, -1, 0]))


def test_a_limit_stops_a_heavy_arm():
    angles = droop(simulate(arm(Axis(lower=-0.1, upper=0.6))))
    assert angles.max() == pytest.approx(0.6, abs=2e-3)
    assert angles[-1] == pytest.approx(0.6, abs=2e-3)


@pytest.mark.parametrize("share", [0.97, 1.03])
def test_a_motor_holds_up_to_its_force(share):
    angle = droop(simulate(arm(Axis(motor_force=share * ARM_TORQUE))))[12]
    inertia = 1000 * 1.5**2 + 0.09 * 30 + 1004 * 0.02 / 3
    assert angle == pytest.approx(max(1 - share, 0) * ARM_TORQUE / inertia * 0.5**2 / 2, rel=0.02, abs=1e-5)


def test_a_hinge_about_y_turns_all_the_way_round():
    angles = droop(simulate(arm(Axis(motor_speed=-5, motor_force=inf))))
    assert angles[-1] == pytest.approx(-10, rel=3e-3)


@pytest.mark.parametrize("quality", ["DRAFT", "FINAL", "FINE"])
@pytest.mark.parametrize("share", [0.97, 1.03])
def test_a_joint_breaks_at_its_strength(share, quality):
    scene = arm(LOCKED, strength=share * ARM_TORQUE)
    scene.quality = quality
    assert simulate(scene).broken[-1].tolist() == [share < 1, False, False, False, False]


@pytest.mark.parametrize("quality", ["DRAFT", "FINAL", "FINE"])
@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_blow_is_judged_over_the_same_time_at_any_quality(share, quality):
    bodies = [Body(LINK, mass=0), Body(LINK, position=(0.3, 0, 0), velocity=(5, 0, 0), mass=2)]
    joint = Joint(0, 1, position=(0.15, 0, 0), strength=share * 2 * 5 * 240)
    scene = Scene(bodies=bodies, joints=[joint], gravity=(0, 0, 0), frames=2, quality=quality)
    assert simulate(scene).broken[-1, 0] == (share < 1)


def test_an_undamped_spring_keeps_its_period_and_its_swing():
    spring = Joint(0, 1, linear=(LOCKED, LOCKED, Axis(stiffness=80)))
    motion = simulate(Scene(bodies=[Body(LINK, mass=0), Body(LINK, mass=2)], joints=[spring], frames=120))
    expected = -G / 40 * (1 - np.cos(sqrt(40) * np.arange(121) / 24))
    assert motion.position[:, 1, 2] == pytest.approx(expected, abs=2e-3)


def test_a_very_stiff_spring_stays_calm_at_its_sag():
    spring = Joint(0, 1, linear=(LOCKED, LOCKED, Axis(stiffness=1e7)))
    motion = simulate(Scene(bodies=[Body(LINK, mass=0), Body(LINK, mass=2)], joints=[spring], frames=12))
    assert motion.position[-1, 1, 2] == pytest.approx(-2 * G / 1e7, rel=0.01)


def test_a_column_that_breaks_off_the_floor_lands_on_it():
    column = Body(Box((0.1, 0.1, 1)), position=(0, 0, 1), velocity=(2, 0, 0))
    motion = simulate(Scene(bodies=[floor(), column], joints=[Joint(0, 1, strength=5)], frames=72))
    assert motion.broken[-1, 0]
    assert motion.position[-1, 1, 2] == pytest.approx(0.1, abs=2e-3)


def test_bodies_joined_inside_each_other_part_freely_when_the_joint_breaks():
    bodies = [Body(Box((1, 1, 1)), mass=0), Body(LINK, position=(0.2, 0, 0.5))]
    motion = simulate(Scene(bodies=bodies, joints=[Joint(0, 1, strength=1)], frames=24))
    assert motion.position[-1, 1] == pytest.approx((0.2, 0, 0.5 - G / 2), abs=0.03)


def test_a_joint_that_is_turned_on_again_draws_the_body_back_without_a_throw():
    joint = Joint(0, 1, enabled=Keyed([False] * 8 + [True]))
    motion = simulate(Scene(bodies=[Body(LINK, mass=0), Body(Box((0.5,) * 3))], joints=[joint], frames=96))
    assert motion.position[7, 1, 2] == pytest.approx(-G / 2 * (7 / 24) ** 2)
    assert motion.position[:, 1, 2].max() < 1e-3
    assert motion.position[-1, 1] == pytest.approx((0, 0, 0), abs=1e-3)


@pytest.mark.parametrize("pull", [1e-4, 0.3])
def test_joints_that_contradict_each_other_stay_calm(pull):
    """A door on two pins, one of which is drawn away along the hinge's axis."""
    path = Keyed([(0, 1 + pull * min(frame / 12, 1), 0) for frame in range(13)])
    posts = [Body(Sphere(0.01), position=(0, -1, 0), mass=0), Body(Sphere(0.01), position=path, mass=0, animated=True)]
    door = Body(Box((0.5, 0.9, 0.05)), position=(0.5, 0, 0))
    pins = [Joint(k, 2, position=(0, y, 0), angular=(FREE, FREE, FREE)) for k, y in enumerate((-1, 1))]
    scene = Scene(bodies=[*posts, door], joints=pins, frames=96)
    motion = simulate(scene)
    assert energy(scene, motion).max() < 0.05 * G * 0.5 + pull**2 * 4
    assert motion.position[24:, 2, 2].min() < -0.49
    assert motion.position[24:, 2, 2].max() > -0.1, "the swing was lost"
    assert joint_gaps(motion, scene).max() < 1.05 * pull + 1e-3
    assert any("joints" in note.message for note in motion.notes) == (pull > 0.1)


def test_a_welded_lattice_swings_as_one_body():
    cells = list(np.ndindex(3, 3, 3))
    bodies = [Body(LINK, position=np.add(np.multiply(cell, 0.25), (1, 0, 0))) for cell in cells]
    joints = [
        Joint(i, j, position=(bodies[i].position + bodies[j].position) / 2)
        for i, a in enumerate(cells)
        for j, b in enumerate(cells)
        if i < j and np.abs(np.subtract(a, b)).sum() == 1
    ]
    joints.append(Joint(27, 0, angular=(LOCKED, FREE, LOCKED)))
    scene = Scene(bodies=[*bodies, Body(Sphere(0.01), mass=0)], joints=joints, frames=120)
    motion = simulate(scene)
    turns = Rotation.from_quat(motion.rotation[-1, :27], scalar_first=True)
    assert (turns * turns[0].inv()).magnitude().max() < 1e-3
    assert motion.position[:, 0, 0].min() < np.cos(0.8 * pi)
    assert np.ptp(energy(scene, motion)) < 0.02 * 27 * G * 1.25
