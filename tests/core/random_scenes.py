"""Seeded scenes with a little of everything. Run as a module, it checks as many as it is asked to."""

import sys

import numpy as np

from cairn.core import FREE, LOCKED, Axis, Body, Joint, Scene, simulate
from cairn.tests.core import wild_scenes
from cairn.tests.core.support import FLOORS, KINDS, G, any_rotation, energy, floor, sample

AXES = [FREE, LOCKED, LOCKED, Axis(lower=-0.3, upper=0.2), Axis(damping=2.0), Axis(motor_force=1.0)]


def random_scene(seed):
    """Nothing overlaps at the start, and nothing drives it, so its energy can only fall."""
    rng = np.random.default_rng(seed)
    size, count = rng.choice([0.02, 1.0, 30.0]), rng.choice([2, 5, 12, 70], p=[0.3, 0.35, 0.3, 0.05])
    shapes = [sample(kind, rng, size).shape for kind in rng.choice(KINDS, 4)]
    bodies = [floor(rng.choice(FLOORS), reach=30 * size, restitution=1)]
    for cell in list(np.ndindex(20, 2, 2))[:count]:
        body = Body(rng.choice(shapes), position=(np.multiply(cell[::-1], 2.2) + (0, 0, 1.1)) * size)
        body.rotation, body.scale = any_rotation(rng), rng.choice([1, -1, 0.7], 3)
        body.velocity, body.spin = rng.normal(size=3) * size * 2 - body.position * (2, 2, 2), rng.normal(size=3) * 3
        body.mass, body.friction = 10 ** rng.uniform(-1, rng.choice([0, 3])), rng.choice([0, 0.5, 2])
        body.restitution, body.rolling_resistance = rng.choice([0, 0, 0.8]), rng.choice([0, 0, 0.05])
        body.lock_rotation = tuple(rng.random(3) < 0.05)
        bodies.append(body)
    joints = []
    for b in rng.choice(np.arange(1, count + 1), rng.integers(0, min(count, 8)), replace=False):
        a = rng.integers(max(b - 4, 0), b)
        axes = [AXES[k] for k in rng.integers(len(AXES), size=6)]
        where = (bodies[b].position + bodies[a if a else b].position) / 2
        joint = Joint(a, b, position=where, rotation=any_rotation(rng), linear=tuple(axes[:3]), angular=tuple(axes[3:]))
        joint.strength = rng.choice([np.inf, 100 * size])
        joints.append(joint)
    return Scene(bodies=bodies, joints=joints, gravity=(0, 0, -G * size), frames=24)


def check(seed, threads=(1,)):
    scene = random_scene(seed)
    motion, *others = (simulate(scene, threads=count) for count in threads)
    assert np.isfinite(motion.position).all() and np.isfinite(motion.rotation).all()
    energies = energy(scene, motion)
    assert energies.max() < 1.01 * energies[0], f"seed {seed} gains energy"
    for other in others:
        assert motion.position.tobytes() == other.position.tobytes(), f"seed {seed} depends on the threads"


if __name__ == "__main__":
    for number in range(int(sys.argv[1])):
        (wild_scenes.check if "--wild" in sys.argv else check)(number)
    print(f"{sys.argv[1]} random scenes passed")
