"""Each island rests, wakes and chooses its step for itself."""

from math import radians

import numpy as np
import pytest

from cairn.core import LOCKED, Axis, Body, Box, Falloff, Field, Joint, Keyed, Scene, Simulation, Sphere, simulate
from cairn.core.stepping.engine import engine_of
from cairn.core.world.bodies import DYNAMIC
from cairn.tests.core.support import G, floor
from cairn.tests.core.test_large_islands import wall

CUBE = Box((0.5, 0.5, 0.5))


def visited(simulation):
    """The bodies that the next frame's steps would look at."""
    world = engine_of(simulation).world
    return set(world["moving.items"][: world["moving.count"]].tolist())


def run(simulation, frames):
    return [simulation.step() for _ in range(frames)][-1]


@pytest.mark.parametrize("side", [3, 12])
@pytest.mark.parametrize("degrees", [0.01, 0.3])
def test_marbles_roll_down_the_slightest_slope_however_many_there_are(side, degrees):
    balls = [Body(Sphere(0.1), position=(0.2001 * x, 0.2001 * y, 0.1)) for x, y in np.ndindex(side, side)]
    gravity = G * np.array([np.sin(radians(degrees)), 0, -np.cos(radians(degrees))])
    x = simulate(Scene(bodies=[floor(friction=1), *balls], gravity=gravity, frames=96)).position[:, 1:, 0]
    assert x[-1] - x[0] == pytest.approx(5 / 7 * gravity[0] * 4**2 / 2, rel=0.01)


@pytest.mark.parametrize("width", [4, 12])
@pytest.mark.parametrize("lean", [0.044, 0.052])  # 4 m by 0.2 m tips at 0.05
def test_a_wall_of_any_width_falls_only_past_its_tipping_point(width, lean):
    gravity = G * np.array([0, lean, -1]) / np.hypot(1, lean)
    top = simulate(Scene(bodies=[floor(friction=1), *wall(40, width)], gravity=gravity, frames=144)).position[-1, -1, 2]
    assert top < 1 if lean > 0.05 else top > 3.9


def test_keys_fields_and_bodies_elsewhere_leave_a_resting_heap_unvisited():
    heap = [Body(CUBE, position=(1.001 * x + z / 2, 1.001 * y + z / 2, 0.5 + z)) for x, y, z in np.ndindex(4, 4, 2)]
    rotor, puck = Body(CUBE, position=(15, 15, 5)), Body(CUBE, position=(-9, 0, 0.5), velocity=(0, 1, 0), friction=0)
    puck.rolling_resistance = Keyed(np.linspace(0, 0.01, 60))
    drive = Axis(motor_speed=Keyed(1 + 0.01 * np.arange(60)), motor_force=100)
    fields = [
        Field("WIND", strength=1),
        Field("FORCE", body=1, strength=Keyed(np.arange(60)), falloff=Falloff(end=3.0)),
    ]
    joints = [Joint(0, 1, position=rotor.position, angular=(LOCKED, LOCKED, drive))]
    with Simulation(Scene(bodies=[floor(), rotor, puck, *heap], joints=joints, fields=fields)) as simulation:
        run(simulation, 30)
        for _ in range(10):
            assert visited(simulation) == {1, 2}
            assert simulation.step().spin[1, 2] > 1.3


@pytest.mark.parametrize("strength", [2.3, 2.6])  # friction holds 2.45 N
def test_a_resting_box_slides_once_a_field_outgrows_its_friction(strength):
    wind = Field("WIND", rotation=(1, 0, 1, 0), strength=Keyed([1.0] * 25 + [strength]))
    with Simulation(
        Scene(bodies=[floor(), Body(Box((0.5, 0.5, 0.1)), position=(0, 0, 0.1))], fields=[wind])
    ) as simulation:
        run(simulation, 24)
        assert visited(simulation) == set()
        assert run(simulation, 48).position[1, 0] == pytest.approx(2 * max(strength - G / 4, 0), abs=0.005)


def test_a_change_of_gravity_wakes_what_rests():
    gravity = Keyed([(0, 0, -G)] * 25 + [(0, 0, G)])
    motion = simulate(Scene(bodies=[floor(), Body(CUBE, position=(0, 0, 0.5))], gravity=gravity, frames=48))
    assert motion.position[-1, 1, 2] == pytest.approx(0.5 + G / 2, rel=0.01)


def test_a_hit_wakes_one_stack_and_not_its_neighbour():
    stacks = [Body(CUBE, position=(x, 0, 0.5 + z)) for x in (0, 3) for z in range(3)]
    ball = Body(Sphere(0.2), position=(0, 0, 3.3), first_frame=24)
    with Simulation(Scene(bodies=[floor(), *stacks, ball])) as simulation:
        run(simulation, 30)
        assert visited(simulation) == {1, 2, 3, 7}


def test_islands_and_colours_last_from_step_to_step_and_split_when_bodies_part():
    stack = [Body(CUBE, position=(0, 0, 0.5 + z), friction=0, spin=(0, 0, z)) for z in range(3)]
    with Simulation(Scene(bodies=[floor(), *stack])) as simulation:
        simulation.step()
        world = engine_of(simulation).world
        before = world["island_nodes"][["island", "colours"]][1:].tolist()
        assert len({island for island, _ in before}) == 1
        run(simulation, 5)
        assert world["island_nodes"][["island", "colours"]][1:].tolist() == before
        simulation.set_body(3, velocity=(0, 0, 3))
        simulation.step()
        first, second, third = world["island_nodes"]["island"][1:]
        assert first == second != third


def test_only_the_island_that_needs_short_steps_takes_them():
    grain, crate = Body(Sphere(0.001), position=(5, 0, 0.001), spin=(0, 0, 1)), Body(CUBE, position=(0, 0, 0.5))
    with Simulation(Scene(bodies=[floor(), grain, crate])) as simulation:
        simulation.step()
        moves = engine_of(simulation).world["motions"]["moves"]
        assert (engine_of(simulation).world["island_nodes"]["mode"][1:] == DYNAMIC).all()
        assert (moves[1], moves[2]) == (40, 10)


@pytest.mark.parametrize("gap", [0.1, 0.2, 0.33])
@pytest.mark.parametrize("fall", [G, 0])
def test_what_takes_short_steps_hands_its_momentum_to_what_takes_long_ones(gap, fall):
    """Two grains meet within a base step, and the struck one flies at a block that was not expecting it."""
    grains = [Body(Sphere(0.001), position=(x, 0, 0), velocity=(300 * (x < 0), 0, 0), restitution=1) for x in (-0.3, 0)]
    block = Body(Box((0.02, 0.5, 0.5)), position=(gap, 0, 0), mass=2, restitution=0)
    motion = simulate(Scene(bodies=[*grains, block], gravity=(0, 0, -fall), frames=1))
    speed, mass = motion.velocity[-1, :, 0], np.array([1, 1, 2])
    assert mass @ speed == pytest.approx(300, abs=0.01) and mass @ speed**2 <= 300**2
    assert speed[0] < 0.5 and speed[1] == pytest.approx(speed[2], abs=0.5)
    assert (np.diff(motion.position[-1, :, 0]) > 0).all()


def test_a_grain_hangs_on_an_animated_hook_and_rides_an_animated_tray():
    path = np.arange(25)[:, None] / 24 * (0.3, 0, 0)
    tray = Body(Box((1, 1, 0.1)), position=Keyed(path), mass=0, animated=True, friction=1)
    rider = Body(Box((0.001,) * 3), position=(0, 0, 0.101), velocity=(0.3, 0, 0))
    hanger = Body(Sphere(0.001), position=(0, 0, -0.2), velocity=(0.3, 0, 0))
    motion = simulate(Scene(bodies=[tray, rider, hanger], joints=[Joint(0, 2, position=(0, 0, -0.2))], frames=24))
    assert np.abs(motion.position[:, 1:] - motion.position[0, 1:] - path[:, None]).max() < 2e-5


@pytest.mark.parametrize(("mass", "is_noted"), [(100, False), (1e5, True)])
def test_the_report_says_where_the_error_bound_is_missed(mass, is_noted):
    """Nothing here has any bounce, so the slab should stay where it lands."""
    heap = [(x + z % 2 / 2, y + z % 2 / 2, z + 0.5) for z in range(6) for x, y in np.ndindex(8 - z % 2, 8 - z % 2)]
    slab = Body(Box((3, 3, 0.5)), position=(3.5, 3.5, 6.8), mass=mass)
    motion = simulate(Scene(bodies=[floor(), *(Body(CUBE, position=at) for at in heap), slab], frames=48))
    is_missed = np.abs(motion.position[8:, -1, 2] - 6.5).max() > 0.01
    assert is_missed == is_noted == any("could not be solved" in note.message for note in motion.notes)


@pytest.mark.parametrize("courses", [20, 60])
def test_a_wall_stands_still_from_its_first_step_and_comes_to_rest(courses):
    with Simulation(Scene(bodies=[floor(), *wall(courses, 8)])) as simulation:
        start = simulation.frame.position
        assert np.abs(run(simulation, 48).position - start).max() < 2e-4
        assert visited(simulation) == set()
