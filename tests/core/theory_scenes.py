"""Seeded random scenes for the tests of the theory."""

import numpy as np

from cairn.core import FREE, LOCKED, Axis, Joint, Scene
from cairn.scenes.parts import ball, box, ground, quaternion


def random_stacks(seed, friction=0.0, height=4):
    """Two touching stacks of uneven boxes with a ball on each, all in slow motion."""
    random, bodies = np.random.default_rng(seed), [ground(5, friction=friction)]

    def settings():
        motion = dict(zip(("velocity", "spin"), random.normal(0, 0.02, (2, 3))))
        return {"mass": random.uniform(0.5, 3), "friction": friction, **motion}

    for x in (-1.5, 1.5):
        top = 0.0
        for _ in range(height):
            half = random.uniform((0.4, 0.4, 0.2), (0.6, 0.6, 0.4))
            at = (x + random.uniform(-0.1, 0.1), random.uniform(-0.1, 0.1), top + half[2])
            bodies.append(box(half, at, (0, 0, random.uniform(0, 3)), **settings()))
            top += 2 * half[2]
        bodies.append(ball(0.3, (x, 0.1, top + 0.3), **settings()))
    return Scene(bodies=bodies)


def random_chain(seed, links=5):
    """Every kind of axis, with limits that are at their stops and motors that are too weak."""
    random = np.random.default_rng(seed)
    drives = Axis(stiffness=40, damping=2), Axis(motor_speed=1, motor_force=3)
    axes = FREE, LOCKED, LOCKED, Axis(lower=0), Axis(upper=0), *drives
    bodies, joints = [box((0.2, 0.2, 0.2), (0, 0, 0), mass=0, layers=0)], []
    for link in range(1, links + 1):
        half, (turn, frame, velocity, spin) = random.uniform(0.2, 0.4, 3), random.normal(0, 1, (4, 3))
        motion = {"velocity": 0.05 * velocity, "spin": 0.05 * spin}
        bodies.append(box(half, (link, 0, 0), turn, mass=random.uniform(0.5, 3), layers=0, **motion))
        chosen = tuple(axes[k] for k in random.integers(len(axes), size=6))
        at = random.uniform(-0.2, 0.2, 3) + (link - 0.5, 0, 0)
        joints.append(
            Joint(link - 1, link, position=at, rotation=quaternion(frame), linear=chosen[:3], angular=chosen[3:])
        )
    return Scene(bodies=bodies, joints=joints)
