"""A bad scene is simulated sensibly, or refused with the culprit's name."""

from math import inf, nan

import numpy as np
import pytest

from cairn.core import (
    FREE,
    Axis,
    Body,
    Box,
    Compound,
    Hull,
    Joint,
    Keyed,
    Mesh,
    Part,
    Scene,
    SceneError,
    Simulation,
    Sphere,
    simulate,
)
from cairn.core.editing import bodies, parts
from cairn.core.shapes import catalogue
from cairn.core.stepping.engine import engine_of
from cairn.tests.core.support import G, corners, floor

CUBE = Box((0.5, 0.5, 0.5))
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"position": (0, nan, 0)}, "position"),
        ({"position": (0, 0)}, "position"),
        ({"position": Keyed([(0, 0, 0), (inf, 0, 0)])}, "position"),
        ({"position": Keyed([])}, "position"),
        ({"rotation": (0, 0, 0, 0)}, "rotation"),
        ({"scale": (0, 0, 0)}, "scale"),
        ({"mass": -1}, "mass"),
        ({"mass": "heavy"}, "mass"),
        ({"friction": nan}, "friction"),
        ({"linear_damping": 2}, "linear_damping"),
        ({"layers": -1}, "layers"),
        ({"centre_of_mass": "MIDDLE"}, "centre_of_mass"),
        ({"shape": Sphere(-1)}, "radius"),
        ({"shape": Box((1, nan, 1))}, "half extents"),
        ({"shape": Hull(np.empty((0, 3)))}, "empty"),
        ({"shape": Hull([(0, 0, inf)])}, "finite"),
        ({"shape": Mesh(TRIANGLE, [(0, 1, 3)])}, "indices"),
        ({"shape": Mesh(TRIANGLE, [(0, 1, -1)])}, "indices"),
        ({"shape": Compound([Part(CUBE, scale=(0, 0, 0))])}, "scale"),
        ({"shape": "cube"}, "shape"),
    ],
    ids=str,
)
def test_a_bad_body_is_named(settings, word):
    with pytest.raises(SceneError, match=f'Body "Сундук 箱": .*{word}'):
        simulate(Scene(bodies=[floor(), Body(**{"shape": CUBE, "name": "Сундук 箱", **settings})], frames=1))


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ({"b": 0}, "itself"),
        ({"b": 2}, "indices"),
        ({"b": -1}, "indices"),
        ({"position": (nan, 0, 0)}, "position"),
        ({"strength": -1}, "strength"),
        ({"linear": (FREE, FREE, Axis(lower=1, upper=0))}, "limit"),
        ({"linear": (FREE, FREE, Axis(stiffness=nan))}, "stiffness"),
        ({"angular": (FREE,)}, "three"),
    ],
    ids=str,
)
def test_a_bad_joint_is_named(settings, word):
    joint = Joint(**{"a": 0, "b": 1, "name": "Hinge", **settings})
    with pytest.raises(SceneError, match=f'Joint "Hinge": .*{word}'):
        simulate(Scene(bodies=[floor(), Body(CUBE)], joints=[joint], frames=1))


@pytest.mark.parametrize(
    "settings",
    [{"frames": -1}, {"frame_time": nan}, {"frame_time": 1e9}, {"gravity": (0, inf, 0)}, {"quality": "BEST"}],
)
def test_bad_settings_of_the_scene_are_refused(settings):
    with pytest.raises(SceneError, match="The scene"):
        simulate(Scene(bodies=[Body(CUBE)], **settings))


def test_no_bodies_and_no_frames_give_an_empty_motion():
    assert simulate(Scene(frames=3)).position.shape == (4, 0, 3)
    assert simulate(Scene(bodies=[Body(CUBE)], frames=0)).position.shape == (1, 1, 3)


@pytest.mark.parametrize(
    "shape",
    [
        Hull([(0, 0, 0)]),
        Hull([(-1, 0, 0), (0, 0, 0), (1, 0, 0)]),
        Hull(np.repeat(corners((1, 1, 0)), 3, axis=0)),
        Box((1, 0, 0)),
        Box((0, 0, 0)),
        Mesh(TRIANGLE, [(0, 1, 2), (0, 1, 2), (2, 1, 0), (0, 0, 1)]),
        Mesh(TRIANGLE, [(0, 0, 1)]),
        Mesh([*TRIANGLE, (0.5, 0, 0)], [(0, 1, 2), (0, 1, 3)]),
        Mesh([(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)]),
        Mesh([*TRIANGLE, (0, -1, 0), (0, 0, 0.5)], [(0, 1, 2), (0, 1, 3), (0, 1, 4)]),
    ],
    ids="point line doubled-points box-line box-point doubled-faces no-face zero-area only-zero-area fin".split(),
)
@pytest.mark.parametrize("ground", ["box", "sheet"])
def test_a_degenerate_shape_lands_on_the_floor(shape, ground):
    motion = simulate(Scene(bodies=[floor(ground), Body(shape, position=(0.1, 0.2, 0.5))], frames=24))
    assert motion.position[-1, 1] == pytest.approx((0.1, 0.2, 0), abs=5e-3)


@pytest.mark.parametrize("masses", [(1e9, 1e-3), (1e-3, 1e-3), (1e9, 1e9), (1e-3, 1e9)])
@pytest.mark.parametrize("ground", ["box", "sheet"])
def test_extreme_masses_stack(masses, ground):
    cubes = [Body(CUBE, position=(0, 0, 0.5 + k), mass=mass) for k, mass in enumerate(masses)]
    motion = simulate(Scene(bodies=[floor(ground), *cubes], frames=48))
    assert np.abs(motion.position - motion.position[0]).max() < 0.005


def test_a_thousand_bodies_in_one_spot_are_refused():
    with pytest.raises(SceneError, match=r'Body "Copy \d+" .* Move them apart'):
        simulate(Scene(bodies=[Body(CUBE, name=f"Copy {k}") for k in range(1000)], frames=1))


def test_a_few_bodies_in_one_spot_ease_apart_and_are_reported():
    motion = simulate(Scene(bodies=[Body(CUBE, name=f"Copy {k}") for k in range(3)], gravity=(0, 0, 0), frames=200))
    assert np.abs(motion.velocity).max() < 1e-6
    assert min(np.linalg.norm(motion.position[-1, k] - motion.position[-1, k - 1]) for k in range(3)) > 0.99
    assert [(note.bodies, note.frames[0]) for note in motion.notes] == [((0, 1, 2), 1)]


def test_a_runaway_is_stopped_and_reported_while_the_rest_go_on():
    bodies = [Body(CUBE, name="Rocket", gravity_scale=-1e12), Body(CUBE, position=(5, 0, 0))]
    motion = simulate(Scene(bodies=bodies, frames=24))
    assert np.isfinite(motion.position).all()
    assert motion.position[-1, 1, 2] == pytest.approx(-G / 2)
    assert [(note.bodies, "Rocket" in note.message) for note in motion.notes] == [((0,), True)]


def test_bounces_that_run_away_leave_the_other_bodies_alone():
    heap = [Body(CUBE, position=(0, 0, 0.5 + k), restitution=1e9, velocity=(0, 0, -5 * k)) for k in range(3)]
    motion = simulate(Scene(bodies=[floor(restitution=1), Body(CUBE, position=(9, 0, 0.5)), *heap], frames=6))
    assert np.isfinite(motion.position).all() and np.isfinite(motion.velocity).all()
    assert motion.position[-1, 1] == pytest.approx((9, 0, 0.5), abs=1e-3)
    assert {body for note in motion.notes if "ran away" in note.message for body in note.bodies} == {2, 3, 4}


@pytest.mark.parametrize(
    ("module", "limit", "word"),
    [
        (bodies, "MOST_BODIES", "bodies"),
        (parts, "MOST_PARTS", "parts"),
        (catalogue, "MOST_TRIANGLES", "triangles"),
        (catalogue, "MOST_VERTEX_FRAMES", "vertices × frames"),
    ],
)
def test_limits_are_refused(monkeypatch, module, limit, word):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(SceneError, match=word):
        simulate(Scene(bodies=[floor("sheet"), *(Body(CUBE) for _ in range(3))], frames=1))


def test_too_many_pairs_are_refused():
    with Simulation(Scene(bodies=[Body(CUBE, position=(0.6 * k, 0, 0)) for k in range(4)])) as simulation:
        engine_of(simulation).world["most_pairs"] = 2
        with pytest.raises(SceneError, match="apart"):
            simulation.step()


def test_too_many_frames_are_refused_before_memory_is_taken():
    with pytest.raises(SceneError, match="frames × bodies"):
        simulate(Scene(bodies=[Body(CUBE)], frames=10**10))
