"""Every pair of shapes, against a brute-force reference and in motion."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.core import Body, Scene, simulate
from cairn.tests.core.support import (
    CONVEX_KINDS,
    FLOORS,
    KINDS,
    any_rotation,
    energy,
    first_contacts,
    floor,
    lowest,
    matrices,
    sample,
    separation,
)

SEEDS = st.integers(0, 2**32 - 1)
SIZES = st.sampled_from([0.01, 1.0, 100.0])


def quick(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


def check_gap(kinds, seed, size):
    rng = np.random.default_rng(seed)
    a, b = (sample(kind, rng, size) for kind in kinds)
    turns = any_rotation(rng), any_rotation(rng)
    ours, theirs = (item.points @ matrices(turn).T for item, turn in zip((a, b), turns, strict=True))
    ours = np.vstack([ours, ours[:1] + rng.normal(size=(4, 3)) * 1e-7 * size])  # Qhull needs some volume
    away = matrices(any_rotation(rng))[0] * 3 * size
    distance, direction = separation(ours + away, theirs)
    offset = away - direction * (distance - a.radius - b.radius - rng.choice([-0.0003, -0.005, -0.01, -0.05]) * size)
    expected = separation(ours + offset, theirs)[0] - a.radius - b.radius

    found = first_contacts([Body(a.shape, position=offset, rotation=turns[0]), Body(b.shape, rotation=turns[1])])
    if expected > 0 and not found:  # it was moved right past a thin edge
        return
    gap = min(manifold["points"]["gap"].min() for manifold in found)
    padding = 0.0015 * size * kinds.count("shard")  # a flat body is given a little thickness
    facets = 5e-4 * size * (1 + kinds.count("cylinder") + kinds.count("cone"))  # the reference's rims are polygons
    deepest = min(expected, expected / 0.9)  # the way out may be a tenth longer than the shortest
    assert deepest - padding - facets < gap < expected + 3e-4 * size


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(CONVEX_KINDS, 2)), ids="-".join)
@quick(6)
@given(SEEDS, SIZES)
def test_the_gap_is_that_of_the_minkowski_difference(kinds, seed, size):
    check_gap(kinds, seed, size)


def check_landing(kind, ground, seed):
    rng = np.random.default_rng(seed)
    item = sample(kind, rng)
    body = Body(
        item.shape,
        position=(*rng.uniform(-1, 1, 2), 1.5),
        rotation=any_rotation(rng),
        velocity=(0, 0, -rng.choice([0, 5, 40])),
        spin=rng.normal(size=3) * 3,
        linear_damping=0.5,
        angular_damping=0.9,
        centre_of_mass="VOLUME",
    )
    scene = Scene(bodies=[floor(ground, friction=1), body], frames=120)
    motion = simulate(scene)
    heights, energies = lowest(item, motion, 1), energy(scene, motion)
    assert heights.min() > -0.02
    assert abs(heights[-1]) < 0.002
    assert np.diff(energies).max() < 0.01 * energies[0]


@pytest.mark.parametrize("ground", FLOORS)
@pytest.mark.parametrize("kind", KINDS)
@quick(3)
@given(SEEDS)
def test_a_thrown_shape_lands_flush(kind, ground, seed):
    check_landing(kind, ground, seed)


def check_collision(kinds, seed):
    rng = np.random.default_rng(seed)
    speed, masses = rng.choice([2, 20, 200]), rng.uniform(1, 5, 2)
    bodies = [
        Body(
            sample(kind, rng).shape,
            position=(-side * rng.uniform(1, 2), 0, 0),
            rotation=any_rotation(rng),
            velocity=(side * speed, 0, 0),
            mass=mass,
            centre_of_mass="ORIGIN",
        )
        for kind, side, mass in zip(kinds, (1, -1), masses, strict=True)
    ]
    scene = Scene(bodies=bodies, gravity=(0, 0, 0), frames=30)
    motion = simulate(scene)
    momentum, energies = masses @ motion.velocity, energy(scene, motion)
    assert np.abs(momentum - momentum[0]).max() < 1e-5 * speed * masses.sum()
    assert energies.max() < 1.001 * energies[0]
    assert motion.velocity[-1, 0, 0] < 0.97 * speed, "they passed through each other"


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(KINDS, 2)), ids="-".join)
@quick(3)
@given(SEEDS)
def test_a_head_on_collision_keeps_momentum_and_gains_no_energy(kinds, seed):
    check_collision(kinds, seed)
