"""Things to put beside a scene that should make no difference to it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from cairn.core import LOCKED, Axis, Falloff, Field, Joint, Keyed
from cairn.scenes.parts import ball, box, cube


def with_distant_commotion(scene, seed, count=200):
    """Tumbling crates that arrive throughout, grit, a gusty field and a keyed motor, all 3 km away."""
    rng, there, first = np.random.default_rng(seed), np.array([3000.0, 0, 0]), len(scene.bodies)
    slab = box((40, 40, 1), there - (0, 0, 1), mass=0.0)
    rotor = box((1, 0.1, 0.1), there + (20, 20, 2))
    crates = [
        cube(0.5, there + np.multiply(cell[::-1], 0.9) + (0, 0, 1), rng.normal(size=3), spin=rng.normal(size=3) * 5)
        for cell in list(np.ndindex(count, 7, 7))[:count]
    ]
    grit = [ball(0.001, there + (-10, 0.01 * k, 0.05), velocity=(0.1, 0, 0)) for k in range(40)]
    speeds = Keyed(rng.uniform(1, 150, scene.frames + 1))
    motor = Joint(
        first, first + 1, position=rotor.position, angular=(LOCKED, LOCKED, Axis(motor_speed=speeds, motor_force=1e4))
    )
    gusts = Field("TURBULENCE", position=there, strength=Keyed(rng.uniform(0, 2, 30)), falloff=Falloff(end=8.0))
    bodies = [*scene.bodies, slab, rotor, *crates, *grit]
    return replace(scene, bodies=bodies, joints=[*scene.joints, motor], fields=[*scene.fields, gusts])


def begun_at(scene, frame):
    """Until then there is only what is passive."""
    bodies = [replace(body, first_frame=frame if body.mass else 0) for body in scene.bodies]
    return replace(scene, bodies=bodies, frames=scene.frames + frame)


def with_heap_beside(scene, index, half_width, edge):
    """A heap of crates that never comes to rest, whose first crate lies against one body's -Y side without friction."""
    start = np.array(scene.bodies[index].position) - (0, half_width + 0.5002 * edge, 0)
    slab = box(np.multiply((20, 20, 1), edge), start - (0, 0, 1.5 * edge), mass=0.0, layers=2)
    crates = [
        cube(edge, start + edge * np.array([1.001 * x + z % 2 / 2, -1.001 * y - z % 2 / 2, z]), layers=2)
        for x, y, z in np.ndindex(7, 7, 3)
    ]
    crates[0].friction, crates[0].layers = 0.0, 6
    top = ball(0.2 * edge, np.add(crates[-1].position, (0, 0, 0.7 * edge)), friction=0.0, spin=(0, 0, 3), layers=2)
    top.angular_damping = 0.0
    bodies = [replace(body, layers=5) if k == index else body for k, body in enumerate(scene.bodies)]
    return replace(scene, bodies=[*bodies, *crates, top, slab])


def part_of(motion, scene, first_frame=0):
    """The motion of a scene's own bodies, within that of a larger one."""
    own = np.s_[first_frame:, : len(scene.bodies)]
    return SimpleNamespace(position=motion.position[own], rotation=motion.rotation[own])
