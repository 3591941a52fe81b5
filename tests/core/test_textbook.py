"""Textbook stepping has the textbook's behaviour, faults and all."""

import numpy as np
import pytest

from cairn.core import Scene
from cairn.core.theory import simulate_textbook
from cairn.scenes.parts import ball, cube, ground, pin, staged, weld


@pytest.mark.parametrize(("beta", "slop", "steps"), [(0.2, 0.01, 1), (0.1, 0.03, 2), (0.0, 0.01, 1)])
def test_each_step_removes_beta_of_the_depth_beyond_the_slop(beta, slop, steps):
    scene = Scene(bodies=[ground(), ball(0.5, (0, 0, 0.42))], frames=8)
    depth = 0.5 - simulate_textbook(scene, steps=steps, beta=beta, slop=slop).position[:, 1, 2]
    assert depth == pytest.approx(slop + (0.08 - slop) * (1 - beta) ** (steps * np.arange(9)), abs=1e-5)


def test_a_bounce_leaves_at_e_times_its_speed():
    bodies = [ground(restitution=1), ball(0.5, (0, 0, 0.8), velocity=(0, 0, -4), restitution=0.6)]
    scene = staged(bodies, 6, damped=False)
    scene.gravity = (0, 0, 0)
    assert simulate_textbook(scene).velocity[-1, 1] == pytest.approx([0, 0, 2.4], abs=1e-5)


def test_friction_stops_a_box_after_the_distance_that_coulomb_gives():
    scene = staged([ground(friction=1), cube(1, (0, 0, 0.5), friction=0.4, velocity=(2, 0, 0))], 15, damped=False)
    assert simulate_textbook(scene).position[-1, 1, 0] == pytest.approx(2**2 / (2 * 0.4 * 9.81), rel=0.01)


def test_a_fixed_count_of_sweeps_lets_a_heavy_body_sink():
    scene = staged([ground(), ball(0.5, (0, 0, 0.5)), ball(0.5, (0, 0, 1.5), mass=30)], 4)
    few, many = (1.5 - simulate_textbook(scene, iterations=count).position[-1, 2, 2] for count in (2, 200))
    assert few > 0.02 and many < 0.001


def test_joints_hold_and_break():
    bodies = [cube(0.1, (0, 0, 0), mass=0, layers=0), ball(0.3, (1, 0, 0)), ball(0.3, (0, 3, 0)), ball(0.3, (0, 6, 0))]
    joints = [pin(0, 1, (0, 0, 0)), weld(0, 2, (0, 3, 0), 9), weld(0, 3, (0, 6, 0), 11)]
    motion = simulate_textbook(staged(bodies, 12, joints), iterations=30)
    assert motion.broken[-1].tolist() == [False, True, False]
    assert np.linalg.norm(motion.position[:, 1], axis=1) == pytest.approx(1, abs=0.01)
    assert motion.position[-1, 1:3, 2].max() < -0.8
