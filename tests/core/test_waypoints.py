"""Animated bodies follow curves between frames, and every frame tells how far each body has really turned."""

from dataclasses import replace
from math import cos, pi, sin

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core import Body, Box, Cylinder, Hull, Keyed, Scene, SceneError, Simulation, Sphere, Waypoints, simulate
from cairn.core.files import FileError, load_cache, load_scene, save_scene, simulate_to_cache
from cairn.tests.core.files.samples import assert_same, assert_same_bits

FPS, GRAVITY = 24, 9.81
NO_GRAVITY = (0, 0, 0)


def about_z(angle):
    return cos(angle / 2), 0, 0, sin(angle / 2)


def on_curve(shape, pose, frames, pieces=4, **settings):
    """An animated body that is at `pose(seconds)`, given `pieces` times a frame."""
    times = np.arange(frames * pieces + 1) / pieces
    position, rotation = (np.array(values, float) for values in zip(*map(pose, times / FPS)))
    between = times % 1 > 0
    return Body(
        shape,
        position=Keyed(position[~between]),
        rotation=Keyed(rotation[~between]),
        waypoints=Waypoints(times[between], position[between], rotation[between]) if pieces > 1 else None,
        **{"mass": 0, "animated": True, "friction": 1} | settings,
    )


def carried(grip, half_width=0.05, pieces=4, frames=24, others=()):
    """A tray shakes sideways with a greatest acceleration of 5 m/s², under a box with so much grip."""
    rate = 2 * pi
    tray = on_curve(
        Box((1, 1, 0.1)), lambda t: ((5 / rate**2 * (1 - cos(rate * t)), 0, -0.1), about_z(0)), frames, pieces
    )
    box = Body(Box((half_width, half_width, half_width / 4)), position=(0, 0, half_width / 4), friction=grip / GRAVITY)
    return Scene(bodies=[tray, box, *others], frames=frames)


def slip(scene):
    position = simulate(scene).position
    return np.abs(position[:, 1, 0] - position[:, 0, 0]).max()


@pytest.mark.parametrize("half_width", [0.05, 0.003], ids=["base steps", "shorter steps"])
def test_a_box_on_a_tray_slips_only_if_it_lacks_the_grip(half_width):
    assert slip(carried(6.0, half_width)) < 1e-4
    assert slip(carried(4.0, half_width)) > 5e-3
    assert slip(carried(6.0, half_width, pieces=1)) > 5e-3  # straight lines jerk at every frame


def test_what_takes_shorter_steps_on_the_same_tray_changes_no_bit_of_another_box():
    die = Body(Box((0.002,) * 3), position=(0, 0.5, 0.002), friction=0.6)
    alone, together = simulate(carried(4.0)), simulate(carried(4.0, others=[die]), threads=2)
    assert together.position[:, :2].tobytes() == alone.position.tobytes()


@pytest.mark.parametrize("rpm", [900, -900, 1440, 5000])
def test_a_fast_turntable_drags_the_way_that_it_turns(rpm):
    rate = rpm / 60 * 2 * pi
    table = on_curve(Cylinder(2, 0.1), lambda t: ((0, 0, -0.1), about_z(rate * t)), 6, pieces=12)
    puck = Body(Box((0.05, 0.05, 0.02)), position=(1, 0, 0.02), friction=0.1)
    motion = simulate(Scene(bodies=[table, puck], frames=6))
    assert motion.position[-1, 1, 1] == pytest.approx(np.sign(rpm) * 0.1 * GRAVITY * 0.25**2 / 2, rel=0.05)
    assert motion.turn[1:, 0] == pytest.approx(np.tile((0, 0, rate / FPS), (6, 1)), abs=1e-6)


@pytest.mark.parametrize("how", ["waypoints", "centre of mass"])
def test_a_club_hits_what_lies_on_its_arc(how):
    """The chord between two frames passes 13 cm from the ball."""
    rate, head = pi / 3 * FPS, np.array([(x, y, z) for x in (-0.05, 0.05) for y in (-0.01, 0.01) for z in (-0.1, 0.1)])

    def swing(t):
        angle = rate * t - pi / 2
        return (cos(angle), sin(angle), 0) if how == "waypoints" else (0, 0, 0), about_z(angle)

    if how == "waypoints":
        club = on_curve(Hull(head), swing, 3, friction=0)
    else:
        club = on_curve(Hull(head + (1, 0, 0)), swing, 3, pieces=1, mass=1, friction=0)
    motion = simulate(Scene(bodies=[club, Body(Sphere(0.02), position=(1, 0, 0))], frames=3, gravity=NO_GRAVITY))
    assert np.linalg.norm(motion.velocity[-1, 1]) == pytest.approx(rate, rel=0.08)


def test_a_body_that_is_back_by_the_next_frame_still_hits_and_then_stands():
    out = Waypoints([1.5], [(1, 0, 0)], [about_z(0)])
    ram = Body(Box((0.1, 0.1, 0.1)), mass=0, animated=True, waypoints=out)
    motion = simulate(
        Scene(bodies=[ram, Body(Sphere(0.1), position=(0.95, 0, 0))], frames=3, frame_time=1, gravity=NO_GRAVITY)
    )
    # x = 4 u (1 - u) reaches the ball, at 0.75, with a speed of 2 a frame.
    assert motion.velocity[-1, 1, 0] == pytest.approx(2, rel=0.02)
    assert not motion.position[:, 0].any() and not motion.velocity[:, 0].any()


def test_a_tumbling_key_is_met_at_every_frame_and_let_go_with_its_mean_velocity():
    def tumbling(t):
        return (t * t, 0, 0), Rotation.from_euler("xz", [40 * t, 25 * t]).as_quat(scalar_first=True)

    body = on_curve(Sphere(1), tumbling, 3, pieces=8, mass=1, animated=Keyed([True] * 4 + [False]))
    motion = simulate(Scene(bodies=[body], frames=5, gravity=NO_GRAVITY))
    assert motion.rotation[:4, 0] == pytest.approx(body.rotation.values, abs=1e-7)
    assert motion.velocity[5, 0] == pytest.approx((5 / FPS, 0, 0))
    heading = 25 * np.array([2, 3]) / FPS  # the spin is 25 Z + 40 (cos, sin) of that
    mean = np.array([*(40 / 25 * FPS * np.diff([np.sin(heading), -np.cos(heading)])[:, 0]), 25])
    assert motion.spin[5, 0] == pytest.approx(mean, rel=0.01)


@pytest.mark.parametrize("spin", [(0, 0, 10), (60, -70, 20), (0, 500, 0)])
def test_a_frame_tells_the_whole_turn(spin):
    bodies = [Body(Sphere(1), spin=spin), Body(Sphere(1), position=(5, 0, 0), spin=spin, last_frame=1)]
    turn = simulate(Scene(bodies=bodies, frames=3)).turn
    assert turn[:, 0] == pytest.approx(np.outer([0, 1, 1, 1], spin) / FPS)
    assert turn[:, 1] == pytest.approx(np.outer([0, 1, 0, 0], spin) / FPS)


def test_a_new_pose_ends_the_waypoints_and_a_saved_state_keeps_them():
    with Simulation(carried(6.0)) as simulation:
        simulation.step()
        state, expected = simulation.save(), simulation.step()
        simulation.set_body(0, position=(0, 0, -0.1))
        simulation.remove_body(1)
        probe = simulation.add(Body(Sphere(0.01), position=(1.015, 0, -0.1), gravity_scale=0))
        assert not [simulation.step() for _ in range(6)][-1].velocity[probe].any()
        simulation.restore(state)
        assert simulation.step().position.tobytes() == expected.position.tobytes()


def test_files_hold_waypoints_and_a_cache_grows_with_them(tmp_path):
    short, long = carried(4.0, frames=5), carried(4.0, frames=9)
    save_scene(long, tmp_path / "shot.npz")
    assert_same(load_scene(tmp_path / "shot.npz"), long)
    simulate_to_cache(short, tmp_path / "cache")
    starts = []
    simulate_to_cache(long, tmp_path / "cache", progress=lambda done, _: starts.append(done))
    assert starts[0] == 5
    assert_same_bits(load_cache(tmp_path / "cache", long), simulate(long))
    long.bodies[0].waypoints.position[-1, 0] += 0.01
    with pytest.raises(FileError, match="another scene"):
        load_cache(tmp_path / "cache", long)


@pytest.mark.parametrize(
    "change",
    [
        {"frames": [0.5, 1.0]},
        {"frames": [0.75, 0.25]},
        {"frames": [-0.5, 0.5]},
        {"frames": [0.5, np.nan]},
        {"frames": [0.5]},
        {"position": [(0, 0, 0), (0, np.inf, 0)]},
        {"position": [(0, 0, 0), (0, 0)]},
        {"rotation": np.zeros((2, 4))},
    ],
)
def test_bad_waypoints_are_refused_by_name(change):
    good = Waypoints([0.25, 0.5], np.zeros((2, 3)), [about_z(0)] * 2)
    with pytest.raises(SceneError, match='"Ram": its waypoints must'):
        Simulation(Scene(bodies=[Body(Sphere(1), name="Ram", waypoints=replace(good, **change))]))
