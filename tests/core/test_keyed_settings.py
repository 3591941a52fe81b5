"""Keys are followed where a field's type allows them, and refused everywhere else."""

from dataclasses import replace

import pytest

from cairn.core import (
    Body,
    Box,
    Compound,
    Field,
    Grid,
    Joint,
    Keyed,
    Part,
    Scene,
    SceneError,
    Simulation,
    Sphere,
    simulate,
)
from cairn.core.files import save_scene

BALL, VECTORS, FLAGS = Sphere(1), Keyed([(0, 0, 0), (1, 0, 0)]), Keyed([False, True])
OF_BODY = {
    "velocity": {"velocity": VECTORS},
    "spin": {"spin": VECTORS},
    "centre_of_mass": {"centre_of_mass": VECTORS},
    "lock_rotation": {"lock_rotation": VECTORS},
    "starts_asleep": {"starts_asleep": FLAGS},
    "first_frame": {"first_frame": Keyed([0, 1])},
    "shape.half_extents": {"shape": Box(VECTORS)},
    "shape.parts.shape.radius": {"shape": Compound([Part(BALL), Part(Sphere(Keyed([1, 2])))])},
}


def pair(**settings):
    return Scene(bodies=[Body(BALL), Body(BALL, name="Ball", position=(5, 0, 0))], **settings)


@pytest.mark.parametrize("path", OF_BODY)
def test_a_body_is_refused_in_a_scene_a_file_and_an_edit(path, tmp_path):
    scene, message = pair(), f'"Ball": its {path} must be a single value, not Keyed'
    bad = replace(scene.bodies[1], **OF_BODY[path])
    with Simulation(scene) as simulation:
        for attempt in (
            lambda: simulation.add(bad),
            lambda: simulation.set_body(1, **OF_BODY[path]),
            lambda: Simulation(replace(scene, bodies=[scene.bodies[0], bad])),
            lambda: save_scene(replace(scene, bodies=[bad]), tmp_path / "shot.npz"),
        ):
            with pytest.raises(SceneError, match=message):
                attempt()
        assert len(simulation.step().position) == 2
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        ("Joint 0: its position", {"joints": [Joint(0, 1, position=VECTORS)]}),
        ("Joint 0: its collide", {"joints": [Joint(0, 1, collide=FLAGS)]}),
        ("Field 0: its inverse_square", {"fields": [Field("FORCE", inverse_square=FLAGS)]}),
        ("Field 0: its grid.low", {"fields": [Field("GRID", grid=Grid(VECTORS.values, VECTORS, (1, 1, 1)))]}),
        ("The scene: its quality", {"quality": Keyed(["DRAFT", "FINE"])}),
    ],
)
def test_joints_fields_and_the_scene_are_refused_too(message, settings):
    with pytest.raises(SceneError, match=f"{message} must be a single value, not Keyed"):
        Simulation(pair(**settings))


@pytest.mark.parametrize(("later_speed", "falling_frames"), [(0.0, 8), (0.2, 0)])
def test_a_sleeper_wakes_when_its_sleep_is_keyed_off(later_speed, falling_frames):
    sleeper = Body(BALL, starts_asleep=True, sleep_speed=Keyed([0.4] * 5 + [later_speed]), sleep_spin=0.5)
    motion = simulate(Scene(bodies=[sleeper], frames=12))
    assert motion.position[-1, 0, 2] == pytest.approx(-9.81 * (falling_frames / 24) ** 2 / 2)


def test_looking_for_keys_copes_with_deeply_nested_compounds():
    shape = BALL
    for _ in range(300):
        shape = Compound([Part(shape)])
    assert simulate(Scene(bodies=[Body(shape)], frames=24)).position[-1, 0, 2] == pytest.approx(-9.81 / 2)
