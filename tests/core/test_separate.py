"""The position level, against least moves that are known, and against an independent measure of overlap."""

from math import cos, sin

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from cairn.core import FREE, LOCKED, Axis, Joint, Scene
from cairn.core.theory import separate
from cairn.scenes.parts import ball, box, cube, ground, pin


@pytest.mark.parametrize("edge", [0.001, 1, 300])
@pytest.mark.parametrize("depth", [0.01, 0.7])
@pytest.mark.parametrize("ratio", [1, 3, 1e4])
def test_two_cubes_part_in_inverse_proportion_to_their_masses(edge, depth, ratio):
    result = separate(Scene(bodies=[cube(edge, (0, 0, 0)), cube(edge, ((1 - depth) * edge, 0, 0), mass=ratio)]))
    share = ratio / (1 + ratio)
    assert result.position / edge == pytest.approx(np.outer((-depth * share, 1 - depth * share), (1, 0, 0)), abs=1e-3)
    assert result.rotation == pytest.approx(np.array([(1, 0, 0, 0)] * 2), abs=1e-3)
    assert result.stuck == ()


def test_a_row_of_balls_spreads_about_its_centre_of_mass():
    masses = np.random.default_rng(0).uniform(1, 20, 40)
    result = separate(Scene(bodies=[ball(0.5, (0.9 * k, 0, 0), mass=mass) for k, mass in enumerate(masses)]))
    places = np.arange(40.0)
    assert result.position[:, 0] == pytest.approx(places - 0.1 * np.average(places, weights=masses), abs=0.01)


def test_a_plank_with_one_end_in_the_ground_both_rises_and_turns():
    tilt, depth = 0.5, 0.002
    lever, height = cos(tilt) - 0.1 * sin(tilt), sin(tilt) + 0.1 * cos(tilt) - depth
    result = separate(Scene(bodies=[ground(), box((1, 0.3, 0.1), (0, 0, height), (0, tilt, 0))]))
    rise = depth / (1 + lever**2 / (1.01 / 3))  # 1 / (m K)
    assert result.position[1] - (0, 0, height) == pytest.approx([0, 0, rise], abs=0.01 * rise)
    assert tilt - 2 * np.arcsin(result.rotation[1, 2]) == pytest.approx((depth - rise) / lever, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_deep_overlap_ends_in_a_touch_and_not_in_a_gap(seed):
    turn = np.random.default_rng(seed).normal(size=3)
    result = separate(Scene(bodies=[ground(), box((0.3, 0.5, 0.7), (0, 0, 0.1), turn)]))
    up = Rotation.from_quat(result.rotation[1], scalar_first=True).as_matrix()[2]
    assert result.position[1] == pytest.approx([0, 0, np.abs(up) @ (0.3, 0.5, 0.7)], abs=1e-3)


def test_a_heap_of_balls_comes_apart_and_leaves_the_others_alone():
    places = np.vstack([np.random.default_rng(1).uniform(0, 5, (150, 3)), (20, 0, 0)])
    result = separate(Scene(bodies=[ball(0.5, place, (0.1, 0.2, 0.3)) for place in places]))
    assert result.stuck == () and pdist(result.position).min() > 0.999
    assert result.position.mean(0) == pytest.approx(places.mean(0), abs=1e-3)
    assert result.position[-1].tolist() == [20, 0, 0]


def test_bodies_in_the_same_place_come_apart():
    result = separate(Scene(bodies=[cube(1, (0, 0, 0), lock_rotation=(True,) * 3) for _ in range(4)]))
    assert result.stuck == () and pdist(result.position, "chebyshev").min() > 0.999


def test_a_joint_stays_closed_while_its_body_is_pushed_aside():
    bodies = [cube(0.1, (0, 0, 0), mass=0), ball(0.5, (0, 0, -2)), box((1, 5, 5), (-0.9, 0, 0), mass=0)]
    result = separate(Scene(bodies=bodies, joints=[pin(0, 1, (0, 0, 0))]))
    assert result.position[1] == pytest.approx([0.6, 0, -np.sqrt(4 - 0.36)], abs=1e-3)


def test_a_lock_and_a_limit_that_are_open_at_the_start_close():
    joint = Joint(0, 1, linear=(Axis(lower=3, upper=3), FREE, LOCKED), angular=(LOCKED, LOCKED, Axis(lower=1, upper=2)))
    result = separate(Scene(bodies=[cube(1, (0, 0, 0), mass=0), cube(1, (0, 0, 0))], joints=[joint]))
    assert result.position[1] == pytest.approx([3, 0, 0], abs=1e-3)
    assert result.rotation[1] == pytest.approx([cos(0.5), 0, 0, sin(0.5)], abs=1e-3)


def test_a_wedged_body_is_named_and_not_thrown():
    walls = [box((1, 5, 5), (x, 0, 0), mass=0) for x in (-1.4, 1.4)]
    result = separate(Scene(bodies=[*walls, ball(0.5, (0.05, 0, 0)), ball(0.5, (2.5, 0, 0))]))
    assert result.stuck == (2,)
    assert result.position[2:] == pytest.approx(np.array([(0, 0, 0), (2.9, 0, 0)]), abs=0.01)
