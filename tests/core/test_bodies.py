"""A body's settings, its keys and its rest."""

import numpy as np
import pytest

from cairn.core import Body, Box, Hull, Keyed, Mesh, Scene, Simulation, Sphere, simulate
from cairn.core.stepping.engine import engine_of
from cairn.scenes.parts import sheet
from cairn.tests.core.support import G, about, floor, matrices

CUBE = Box((0.5, 0.5, 0.5))
TIMES = np.arange(49)[:, None] / 24


def test_damping_is_the_share_lost_in_a_second():
    body = Body(Sphere(1), velocity=(2, 0, 0), spin=(0, 3, 0), linear_damping=0.25, angular_damping=0.5)
    motion = simulate(Scene(bodies=[body], gravity=(0, 0, 0), frames=24))
    assert (motion.velocity[-1, 0, 0], motion.spin[-1, 0, 1]) == pytest.approx((1.5, 1.5))


def test_locks_hold_along_and_about_world_axes():
    body = Body(Box((0.5, 0.2, 0.3)), position=(0, 0, 1), rotation=about((0.6, 0, 0.8), 0.7))
    body.lock_position, body.lock_rotation = (True, False, False), (False, True, True)
    motion = simulate(Scene(bodies=[floor(), body], frames=48))
    own_x = np.einsum("fij,j->fi", matrices(motion.rotation[:, 1]), matrices(body.rotation)[0])
    assert np.abs(motion.position[:, 1, 0]).max() == 0
    assert np.abs(own_x - (1, 0, 0)).max() < 1e-6
    assert np.abs(motion.spin[:, 1, 0]).max() > 1


def test_bodies_collide_only_while_they_share_a_layer():
    bodies = [floor(layers=0b110), Body(CUBE, position=(0, 0, 0.5), layers=Keyed([0b100] * 25 + [0b001]))]
    heights = simulate(Scene(bodies=bodies, frames=48)).position[:, 1, 2]
    assert heights[24] == pytest.approx(0.5, abs=1e-4)
    assert heights[48] == pytest.approx(0.5 - G / 2, rel=0.01)


def test_an_animated_table_carries_what_stands_on_it():
    path = np.minimum(TIMES, 1) ** 2 * (0.5, 0, 0.5) + np.maximum(TIMES - 1, 0) * (1, 0, 1)
    table = Body(Box((3, 3, 0.5)), position=Keyed(path), mass=0, animated=True, friction=1)
    motion = simulate(Scene(bodies=[table, Body(CUBE, position=(0, 0, 1), friction=1)], frames=48))
    assert motion.position[-1, 1] == pytest.approx(path[-1] + (0, 0, 1), abs=5e-3)


def test_a_deforming_mesh_carries_and_lifts_what_stands_on_it():
    flat = sheet(3, 6)
    belt = Mesh(Keyed(flat.vertices + TIMES[:, None] * (0.5, 0, 0.25)), flat.triangles)
    motion = simulate(Scene(bodies=[Body(belt, mass=0, friction=2), Body(CUBE, position=(0, 0, 0.5))], frames=48))
    assert motion.velocity[-1, 1] == pytest.approx((0.5, 0, 0.25), abs=1e-3)
    assert motion.position[-1, 1, 2] == pytest.approx(1, abs=2e-3)


@pytest.mark.parametrize("shape", [CUBE, Sphere(0.5)], ids=["box", "ball"])
def test_a_growing_body_stays_on_the_floor(shape):
    body = Body(shape, position=(0, 0, 0.5), scale=Keyed((1 + TIMES / 4) * (1, 1, 1)))
    heights = simulate(Scene(bodies=[floor(), body], frames=48)).position[:, 1, 2]
    assert heights == pytest.approx(0.5 + TIMES[:, 0] / 8, abs=6e-3)


def test_a_resting_stack_costs_nothing_until_it_is_hit():
    stack = [Body(CUBE, position=(0, 0, 0.5 + k)) for k in range(4)]
    ram = Body(CUBE, position=Keyed((TIMES - 1.5).clip(0) * (8, 0, 0) + (-2, 0, 2.5)), mass=0, animated=True)
    with Simulation(Scene(bodies=[floor(), *stack, ram], frames=48)) as simulation:
        steps = [int(engine_of(simulation).world["motions"]["moves"].sum()) for _ in simulation]
        assert steps[20] == steps[36]
        assert simulation.frame.position[3, 0] > 2


def test_a_pole_that_is_only_just_off_balance_does_not_rest():
    ball = Body(Sphere(0.5), position=(1e-5, 0, 1.5))
    motion = simulate(Scene(bodies=[Body(Sphere(1), mass=0), ball], frames=240))
    assert motion.position[-1, 1, 2] < -5


def test_deactivation_stops_a_slow_body_after_two_seconds():
    body = Body(CUBE, velocity=(0.3, 0, 0), sleep_speed=0.4, sleep_spin=0.5)
    motion = simulate(Scene(bodies=[body], gravity=(0, 0, 0), frames=96))
    assert motion.position[-1, 0, 0] == pytest.approx(0.6, abs=0.015)


def test_a_hull_of_fifty_thousand_points_rolls_like_a_ball_and_is_stored_once():
    turn = np.arange(50_000) * np.pi * (3 - 5**0.5)
    z = np.linspace(-1, 1, 50_000)
    hull = Hull(np.column_stack([np.sqrt(1 - z * z) * np.cos(turn), np.sqrt(1 - z * z) * np.sin(turn), z]))
    balls = [Body(hull, position=(0, 3 * k, 1), velocity=(3.5, 0, 0), friction=1) for k in range(3)]
    with Simulation(Scene(bodies=[floor(friction=1), *balls], frames=24)) as simulation:
        assert list(simulation)[-1].velocity[1:, 0] == pytest.approx(2.5, rel=0.03)  # 5/7, less a little for each facet
        assert len(engine_of(simulation).bodies.parts.shapes.memory["vertices"]) < 51_000
