"""Force fields against closed-form motion."""

from math import cos, exp, inf, pi, sin, sqrt

import numpy as np
import pytest

from cairn.core import Body, Field, Keyed, Scene, SceneError, Simulation, Sphere, simulate
from cairn.core.model.field import Falloff, Grid

BALL = Sphere(0.1)
Z_TO_X = (cos(pi / 4), 0, sin(pi / 4), 0)


def ball(position=(0, 0, 0), **settings):
    return Body(BALL, position=position, layers=0, **settings)


def run(bodies, *fields, frames=24, gravity=(0, 0, 0)):
    return simulate(Scene(bodies=bodies, fields=list(fields), frames=frames, gravity=gravity))


def forces(field, points):
    """From the path of bodies too heavy to get anywhere."""
    path = run([ball(point, mass=1e4) for point in points], field, frames=2).position
    return np.diff(path, 2, axis=0)[0] * 1e4 * 24**2


def test_a_field_takes_no_memory_for_frames_without_keys():
    scene = Scene(bodies=[ball()], fields=[Field("WIND", strength=2)], frames=10**10, gravity=(0, 0, 0))
    with Simulation(scene) as simulation:
        assert simulation.step().velocity[0] == pytest.approx((0, 0, 2 / 24))


def test_wind_with_flow_brings_a_body_to_its_own_speed():
    motion = run([ball(mass=2)], Field("WIND", rotation=Z_TO_X, strength=6, flow=3))
    assert motion.velocity[-1, 0] == pytest.approx((2 * (1 - exp(-1.5)), 0, 0), abs=0.01)


@pytest.mark.parametrize("mass", [1e-6, 1e-3, 1])
def test_the_lightest_body_reaches_its_terminal_speed_calmly(mass):
    linear = run([ball(mass=mass)], Field("WIND", strength=0, flow=50), gravity=(0, 0, -10))
    assert linear.position[-1, 0, 2] - linear.position[-2, 0, 2] == pytest.approx(-mass * 10 / 50 / 24, rel=0.01)
    quadratic = run([ball(mass=mass)], Field("DRAG", strength=50), gravity=(0, 0, -10))
    assert np.diff(quadratic.position[-2:, 0, 2]) == pytest.approx(-sqrt(mass * 10 / 50) / 24, rel=0.01)


def test_a_harmonic_field_swings_about_its_rest_length():
    motion = run([ball((1.5, 0, 0), mass=2)], Field("HARMONIC", strength=18, rest_length=1), frames=48)
    assert motion.position[:, 0, 0] == pytest.approx(1 + 0.5 * np.cos(3 * np.arange(49) / 24), abs=0.005)


def test_a_harmonic_field_too_stiff_for_the_step_stays_bounded():
    motion = run([ball((1, 0, 0), mass=1e-3)], Field("HARMONIC", strength=1e3))
    assert 0.5 < np.abs(motion.position[1:, 0, 0]).max() < 2


def test_an_inverse_square_force_holds_a_circular_orbit():
    motion = run([ball((2, 0, 0), velocity=(0, 2, 0))], Field("FORCE", strength=-8, inverse_square=True), frames=72)
    assert motion.position[-1, 0] == pytest.approx((2 * cos(3), 2 * sin(3), 0), abs=0.02)


def test_a_magnet_turns_a_body_without_changing_its_speed():
    motion = run([ball(velocity=(3, 0, 0))], Field("MAGNET", shape="PLANE", strength=pi))
    assert motion.position[-1, 0] == pytest.approx((0, -6 / pi, 0), abs=0.02)
    stiff = run([ball(velocity=(3, 0, 0), mass=1e-3)], Field("MAGNET", shape="PLANE", strength=pi))
    assert np.linalg.norm(np.diff(stiff.position[:, 0], axis=0), axis=1).max() < 1.001 * 3 / 24


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"falloff": Falloff(power=2, start=1, end=6)}, [1, 1 / 25, 0, 1 / 4]),
        (
            {"falloff_shape": "TUBE", "falloff": Falloff(power=1), "radial_falloff": Falloff(end=2)},
            [2 / 3, 0, 1 / 8, 1 / 3],
        ),
        ({"falloff_shape": "CONE", "radial_falloff": Falloff(end=40)}, [1, 1, 1, 0]),
        ({"falloff_shape": "CONE", "radial_falloff": Falloff(end=35)}, [1, 0, 1, 0]),
        ({"side": "NEGATIVE"}, [0, 0, 0, 1]),
        ({"weight": -1}, [0, 0, 0, 0]),
    ],
)
def test_falloff(settings, expected):
    points = [(0, 0, 0.5), (3, 0, 4), (0, 0, 7), (0, 0, -2)]
    assert forces(Field("WIND", **settings), points)[:, 2] == pytest.approx(expected, abs=1e-4)


def test_a_surface_pushes_from_its_nearest_point():
    """Against a dense cloud of points on the same triangles."""
    rng = np.random.default_rng(4)
    corners = rng.uniform(-3, 3, (200, 1, 3)) + rng.uniform(-0.3, 0.3, (200, 3, 3))
    mixes = np.array([(a, b, 40 - a - b) for a in range(41) for b in range(41 - a)]) / 40
    cloud, points = (mixes @ corners).reshape(-1, 3), rng.uniform(-4, 4, (30, 3))
    triangles = np.arange(600).reshape(-1, 3)
    field = Field("HARMONIC", shape="SURFACE", vertices=corners.reshape(-1, 3), triangles=triangles)
    distances = [np.linalg.norm(cloud - point, axis=1).min() for point in points]
    assert np.linalg.norm(forces(field, points), axis=1) == pytest.approx(distances, abs=2e-3)


def test_a_grid_is_blended_inside_and_mirrored_outside():
    nodes = np.stack(np.meshgrid([0, 1, 2], [0, 3], [0, 1, 2, 3], indexing="ij"), axis=-1)
    field = Field("GRID", position=(10, 0, 0), grid=Grid(nodes, (0, 0, 0), (2, 3, 3)))
    points = [(10.3, 2.5, 1.7), (12.5, -1, 7)]
    assert forces(field, points) == pytest.approx(np.array([(0.3, 2.5, 1.7), (1.5, 1, 1)]), abs=1e-3)


def test_keys_and_bodies_that_feel_nothing():
    gust = Field("WIND", strength=Keyed([0] * 7 + [4] * 6 + [0]))
    motion = run([ball(), ball(feels_fields=False)], gust)
    assert motion.velocity[-1, :, 2] == pytest.approx([1, 0], abs=1e-3)
    assert motion.position[6, 0, 2] == 0


def test_a_field_turns_with_the_body_that_carries_it():
    carrier = ball(spin=(pi, 0, 0), feels_fields=False)
    motion = run([carrier, ball((5, 0, 0))], Field("WIND", body=0))
    assert motion.velocity[-1, 1] == pytest.approx((0, -2 / pi, 0), abs=0.02)


def test_only_a_field_that_pushes_wakes_a_sleeper():
    sleepers = [ball((x, 0, 0), sleep_speed=0.1, sleep_spin=0.1, starts_asleep=True) for x in (0, 5)]
    motion = run(
        sleepers, Field("WIND", falloff=Falloff(end=1)), Field("DRAG", strength=0.01, flow=0.01), gravity=(0, 0, -10)
    )
    assert motion.position[-1, 0, 2] < -3
    assert motion.position[-1, 1, 2] == 0


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"kind": "BREEZE"}, "kind must be one of"),
        ({"strength": inf}, "strength must be a finite number"),
        ({"position": Keyed([(0, 0)])}, "position must be 3 finite numbers"),
        ({"rotation": (0, 0, 0, 0)}, "rotation"),
        ({"body": 1}, "index"),
        ({"kind": "GRID"}, "grid"),
        ({"shape": "POINTS"}, "vertices"),
        ({"shape": "SURFACE", "vertices": np.eye(3), "triangles": [(0, 1, 3)]}, "triangles must be indices"),
    ],
)
def test_a_bad_field_is_refused_by_name(settings, words):
    with pytest.raises(SceneError, match=f'"Fan".*{words}'):
        run([ball()], Field(**{"kind": "WIND", "name": "Fan", **settings}))
