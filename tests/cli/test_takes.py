from math import inf

import numpy as np
import pytest

from cairn.cli.surfaces import normals, placed, surface
from cairn.cli.takes import list_takes, parse_variation, scene_of_take, take_name
from cairn.core import Box, Capsule, Compound, Cone, Cylinder, Keyed, Part, SceneError, Sphere
from cairn.scenes import accuracy
from cairn.tests.core.files.samples import assert_same, commotion, everything


def test_every_combination_is_a_take_whatever_the_order_of_the_flags():
    variations = [parse_variation("quality=Draft,fine"), parse_variation("mass=2,0.5,2.0")]
    names = [take_name(take) for take in list_takes(variations, seeds=2)]
    assert len(set(names)) == len(names) == 8
    assert names[0] == "mass-2_quality-draft_seed-1"
    assert list_takes(variations[::-1], 2) == list_takes(variations, 2)
    with pytest.raises(SceneError, match="varied twice"):
        list_takes(variations * 2, None)


def test_a_take_changes_only_what_it_should_and_never_the_scene():
    scene = commotion()
    take = scene_of_take(scene, {"friction": 0.1, "mass": 3.0, "strength": 7.0, "quality": "fine"})
    assert {body.friction for body in take.bodies} == {0.1}
    assert [body.mass for body in take.bodies] == [0, 3, 3, 3, 3, 3, 3, 0]
    assert ([joint.strength for joint in take.joints], take.quality) == ([inf, 7], "FINE")
    assert_same(scene, commotion())
    with pytest.raises(SceneError, match="no breakable joint"):
        scene_of_take(accuracy.pendulum().scene, {"strength": 1.0})


@pytest.mark.parametrize("size", [0.01, 100])
def test_a_seed_nudges_free_bodies_in_proportion_to_their_size(size):
    scene = accuracy.tower(count=20, size=size).scene
    scene.bodies[1].lock_position = scene.bodies[1].lock_rotation = True, True, True
    scene.bodies[2].animated = Keyed([True, False])

    def poses(take):
        return np.array([(*np.divide(b.position, size), *b.rotation) for b in scene_of_take(scene, take).bodies])

    moved = np.abs(poses({"seed": 1}) - poses({}))
    assert not moved[:3].any()
    assert moved[3:, :3].max(1).min() > 1e-5 and moved[3:, 4:].max(1).min() > 1e-5 and moved.max() <= 1e-3
    assert np.array_equal(poses({"seed": 1}), poses({"seed": 1}))
    assert not np.array_equal(poses({"seed": 1}), poses({"seed": 2}))


def test_a_seed_copes_with_every_shape_and_keeps_later_keys():
    scene = everything()
    scene.bodies[2].animated = Keyed([False, True])
    nudged = scene_of_take(scene, {"seed": 3}).bodies[2].position.values
    assert (nudged != scene.bodies[2].position.values).any(1).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        (Box((1, 2, 3)), 48),
        (Sphere(1), 4 / 3 * np.pi),
        (Capsule(1, 2), 16 / 3 * np.pi),
        (Cylinder(1, 2), 4 * np.pi),
        (Cone(1, 3), 2 * np.pi),
        (Compound([Part(Box((1, 1, 1)), position=(5, 0, 0), scale=(-1, 1, 2))]), 16),
    ],
)
def test_drawn_surfaces_face_outwards_and_enclose_nearly_their_volume(shape, volume):
    (triangles,) = placed(surface(shape, 0), [(1, 2, 3)], [(0.5, 0.5, 0.5, 0.5)], [(1, -1, 1)])
    assert 0.88 <= (normals(triangles) * triangles[:, 0]).sum() / 6 / volume <= 1 + 1e-9


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Friction=0.2,0.5", ("friction", [0.2, 0.5])),
        (" friction = 0.2, 0.5, ", ("friction", [0.2, 0.5])),
        ("linear-damping=0.1", ("linear_damping", [0.1])),
        ("'Gravity Scale=-1'", ("gravity_scale", [-1])),
        ("Bounciness=.5", ("restitution", [0.5])),
        ("QUALITY=Fine,", ("quality", ["fine"])),
    ],
)
def test_a_variation_is_read_as_people_type_it(typed, meant):
    assert parse_variation(typed) == meant


@pytest.mark.parametrize("typed", ["friction", "friction=,", "quality=", "friction=0,2;0,5", "frictions=1"])
def test_a_variation_without_a_clear_meaning_is_refused(typed):
    with pytest.raises(ValueError, match=r"takes|cannot be varied"):
        parse_variation(typed)
