"""Reads a scene as it would be without its bake."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..common import bullet
from ..common.shot import Shot
from ..read.sampler import FrameSampler
from ..read.scene import read_scene
from ..write.free import set_aside


def read_shot(scene: Any) -> Shot:
    """Raises `SceneError` if the scene cannot be simulated."""
    with set_aside(scene):
        return read_scene(scene)


@contextmanager
def at_start(scene: Any) -> Iterator[None]:
    """Inside, the bodies show their own start poses, free of any simulation."""
    with ExitStack() as undo:
        if world := scene.rigidbody_world:
            undo.enter_context(set_aside(scene))
            undo.enter_context(bullet.switched_off(scene))
            first = world.point_cache.frame_start
            undo.enter_context(FrameSampler(scene, range(first, first + 1)))
        yield
