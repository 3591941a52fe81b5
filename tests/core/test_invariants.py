"""What must hold in any scene, tried on seeded ones with flawed meshes, loops of joints, limits and keyed bodies."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from cairn.core import (
    FREE,
    LOCKED,
    Axis,
    Body,
    Box,
    Capsule,
    Compound,
    Cone,
    Cylinder,
    Joint,
    Keyed,
    Part,
    Scene,
    Sphere,
    simulate,
)
from cairn.scenes.measures import joint_gaps
from cairn.scenes.parts import DAMPING
from cairn.tests.core.support import (
    CONVEX_KINDS,
    FLAWS,
    G,
    about,
    any_rotation,
    corners,
    energy,
    flawed,
    hull_mesh,
    matrices,
    sample,
    separation,
)

SEEDS = range(12)
ROOMS = [("slabs", False)]
ROOM = np.array([1.5, 1.5, 2.5])  # half extents, in sizes


def boxed(rng, size, count=6, walls="mesh", has_meshes=True, **settings):
    """Shapes thrown about in a room, which comes last. Also returns their `Sample`s."""
    items = [sample("mesh" if has_meshes and k % 3 < 2 else rng.choice(CONVEX_KINDS), rng, size) for k in range(count)]
    bodies = []
    for item, cell in zip(items, np.ndindex(2, 2, 2)):
        shape = flawed(item.shape, rng.choice(FLAWS), rng) if hasattr(item.shape, "triangles") else item.shape
        body = Body(shape, position=(np.array(cell) - 0.5) * (1.5, 1.5, 2) * size, rotation=any_rotation(rng))
        if isinstance(shape, Box | Cylinder | Cone | Capsule):
            body.rotation = about((0, 0, 1), 0.2)  # so that its corners fit the cell
        body.velocity, body.spin = rng.normal(size=3) * 3 * size, rng.normal(size=3) * 3
        bodies.append(replace(body, mass=10 ** rng.uniform(-1, 1), **settings))
    room = Body(flawed(hull_mesh(corners(ROOM * size)), rng.choice(FLAWS[:3]), rng), mass=0, restitution=1)
    if walls == "slabs":
        offsets = np.vstack([np.diag(ROOM + 0.1), -np.diag(ROOM + 0.1)]) * size
        room.shape = Compound(
            [Part(Box(np.where(offset, 0.1, ROOM + 0.2) * size), position=offset) for offset in offsets]
        )
    return Scene(bodies=[*bodies, room], gravity=(0, 0, -G * size), frames=36), items


def clouds(items, motion):
    """Each shape's points in the room's axes: (frame, point, 3)."""
    axes = matrices(motion.rotation)
    for k, item in enumerate(items):
        offset = motion.position[:, k] - motion.position[:, -1]
        yield (offset[:, None] + item.points @ axes[:, k].swapaxes(1, 2)) @ axes[:, -1]


def linkage(rng, size, has_limits, **settings):
    """A ring of bodies that hangs from a post, let go from rest. Its hinges are parallel, or mixed with ball joints."""
    count, is_planar, plane = rng.integers(4, 8), rng.random() < 0.5, any_rotation(rng)
    angles = (np.arange(count) + rng.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
    pins = np.column_stack([np.cos(angles), np.sin(angles), rng.normal(size=count) / 5]) @ matrices(plane).T * 2 * size
    bodies, joints = [], []
    for k, pin in enumerate(pins):
        shape = sample(rng.choice(["box", "hull", "mesh"]), rng, size).shape
        body = Body(shape, position=(pin + pins[k - 1]) / 2, rotation=any_rotation(rng), layers=0, **settings)
        bodies.append(replace(body, mass=10 ** rng.uniform(0, 1) * (k > 0)))
        axes = [Axis(lower=-rng.uniform(0.1, 2), upper=rng.uniform(0.1, 2)) if has_limits else FREE for _ in range(3)]
        is_hinge = is_planar or k == 0
        axes[:2] = (LOCKED, LOCKED) if is_hinge else axes[:2]
        rotation = plane if is_planar else any_rotation(rng)
        joints.append(Joint(k, (k + 1) % count, position=pin, rotation=rotation, angular=tuple(axes)))
    return Scene(bodies=bodies, joints=joints, gravity=(0, 0, -G * size), frames=72)


def seeded(seed):
    rng = np.random.default_rng(seed)
    return rng, rng.choice([0.05, 1.0, 20.0])


def relative_energy(scene, motion, size):
    """In units of the work that lifts everything by one size."""
    energies = energy(scene, motion)
    return (energies - energies[0]) / (sum(body.mass for body in scene.bodies) * G * size**2)


def growth(energies):
    return (energies - np.minimum.accumulate(energies)).max()


@pytest.mark.parametrize("seed", SEEDS)
def test_meshes_that_bounce_gain_no_energy(seed):
    rng, size = seeded(seed)
    scene, _ = boxed(rng, size, restitution=rng.choice([0, 0.7]), friction=rng.choice([0, 0.6]))
    assert growth(relative_energy(scene, simulate(scene), size)) < 0.02


@pytest.mark.parametrize("seed", SEEDS)
def test_a_free_loop_keeps_its_energy(seed):
    rng, size = seeded(seed)
    scene = linkage(rng, size, has_limits=False)
    motion = simulate(scene)
    assert np.ptp(motion.position, axis=0).max() > 0.05 * size
    assert np.abs(relative_energy(scene, motion, size)).max() < 0.05


def test_a_chain_that_lands_on_several_points_at_once_gains_no_energy():
    gains = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        bodies = [
            Body(
                Box((0.3, 0.3, 0.1)),
                position=(k, 0, 0.15 + rng.uniform(0, 0.02)),
                rotation=about(rng.normal(size=3), 0.05),
                velocity=(0, 0, -8),
                mass=10 ** rng.uniform(0, 1),
            )
            for k in range(3)
        ]
        bodies.append(Body(Box((9, 9, 1)), position=(0, 0, -1), mass=0))
        joints = [Joint(k, k + 1, position=(k + 0.5, *rng.uniform(0.1, 1, 2)), angular=(FREE,) * 3) for k in range(2)]
        bodies = [replace(body, restitution=1, friction=0) for body in bodies]
        scene = Scene(bodies=bodies, joints=joints, gravity=(0, 0, 0), frames=2)
        energies = energy(scene, simulate(scene))
        gains.append(energies[-1] / energies[0] - 1)
    assert max(gains) < 0.03
    assert np.median(gains) > -0.3


@pytest.mark.parametrize("seed", SEEDS)
def test_frictionless_elastic_bounces_keep_their_energy(seed):
    rng, size = seeded(seed)
    scene, _ = boxed(rng, size, count=3, restitution=1, friction=0)
    assert np.abs(relative_energy(scene, simulate(scene), size)).max() < 0.1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("walls", "has_meshes"), ROOMS)
def test_nothing_crosses_a_surface_in_a_shaken_box(seed, walls, has_meshes):
    rng, size = seeded(seed)
    scene, items = boxed(rng, size, walls=walls, has_meshes=has_meshes)
    time, axis, room = np.arange(37) / 24, matrices(any_rotation(rng))[0], scene.bodies[-1]
    room.position = Keyed(size * rng.uniform(0.5, 1.5, 3) * np.sin(np.outer(time, rng.uniform(3, 12, 3))))
    room.rotation, room.animated = Keyed([about(axis, angle) for angle in time * rng.uniform(1, 8)]), True
    points = list(clouds(items, simulate(scene)))
    beyond = max((np.abs(cloud) + item.radius - ROOM * size).max() for cloud, item in zip(points, items))
    assert abs(beyond) < 0.02 * size
    for a, b in combinations(range(len(items)), 2):
        if len(items[a].points) + len(items[b].points) > 8 and max(len(items[a].points), len(items[b].points)) > 2:
            assert separation(points[a][-1], points[b][-1])[0] - items[a].radius - items[b].radius > -0.02 * size


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("walls", "has_meshes"), ROOMS)
def test_a_damped_pile_comes_to_rest(seed, walls, has_meshes):
    rng, size = seeded(seed)
    scene, _ = boxed(rng, size, walls=walls, has_meshes=has_meshes, rolling_resistance=0.05, **DAMPING)
    motion = simulate(replace(scene, frames=240))
    assert not motion.velocity[-1].any() and not motion.spin[-1].any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("reach", [0, 15])
def test_a_loop_is_reported_if_and_only_if_a_keyed_body_tears_it_open(seed, reach):
    rng, size = seeded(seed)
    scene = linkage(rng, size, has_limits=True, **DAMPING)
    held, hand = scene.bodies[2].position, len(scene.bodies)
    keys = Keyed(held + np.outer(np.linspace(0, reach * size, 25), matrices(any_rotation(rng))[0]))
    scene.bodies.append(Body(Sphere(size), position=keys, mass=0, animated=True, layers=0))
    scene.joints.append(Joint(2, hand, position=held, angular=(FREE, FREE, FREE)))
    motion = simulate(scene)
    opened = joint_gaps(motion, scene)[-1] / size
    named = {body for note in motion.notes if note.level == "WARNING" for body in note.bodies}
    assert opened.max() > 1 if reach else opened.max() < 0.01 and not named
    assert all({joint.a, joint.b} & named for joint, gap in zip(scene.joints, opened) if gap > 0.2)
