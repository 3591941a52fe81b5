"""The clock, gravity and field weights of the rigid body world."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...core import SceneError
from ..common.bullet import switch_curves
from ..common.curves import slot_curves
from ..common.messages import WarningLog
from .sampler import FrameSampler
from .tracks import Values, keyed_if_changing, per_frame

WEIGHTS = {
    "FORCE": "force",
    "WIND": "wind",
    "VORTEX": "vortex",
    "MAGNET": "magnetic",
    "HARMONIC": "harmonic",
    "CHARGE": "charge",
    "LENNARDJ": "lennardjones",
    "TEXTURE": "texture",
    "TURBULENCE": "turbulence",
    "DRAG": "drag",
}


def frame_range(scene: Any) -> range:
    world = scene.rigidbody_world
    if world is None:
        raise SceneError(f'The scene "{scene.name}" has no rigid body world. Add bodies with Object > Rigid Body.')
    if scene.library:
        raise SceneError(f'The scene "{scene.name}" is linked from a library. Make it local, or bake it in its file.')
    cache = world.point_cache
    if cache.frame_end <= cache.frame_start:
        raise SceneError(f'The scene "{scene.name}" simulates no frames. Set End under Rigid Body World > Cache.')
    return range(cache.frame_start, cache.frame_end + 1)


def last_scene_frame(scene: Any) -> int:
    """In the cache's time, which Time Stretching does not change."""
    return int(scene.frame_end * scene.render.frame_map_old / scene.render.frame_map_new)


def running_frames(scene: Any, frames: range, log: WarningLog) -> list[bool]:
    """Keys that switch the world off pause it. Ask before the bake mutes them."""
    curves = [curve for curve in switch_curves(scene) if not curve.mute]
    if not curves:
        return [True] * len(frames)
    if len(curves) == 1 and curves[0] in list(slot_curves(scene.animation_data)):
        return [bool(curves[0].evaluate(frame)) for frame in frames]
    log.warn(scene, "a driver or NLA strip switches the rigid body world, and is not followed. Key Speed instead.")
    return [True] * len(frames)


def world_settings(scene: Any) -> Values:
    world = scene.rigidbody_world
    weights = world.effector_weights
    pull = weights.gravity * weights.all if scene.use_gravity else 0.0
    frame_time = world.time_scale * scene.render.fps_base / scene.render.fps
    return {
        "frame_time": frame_time,
        "substep_time": frame_time / world.substeps_per_frame,
        "gravity": tuple(pull * component for component in scene.gravity),
        # Blender skips a field of negative weight, but two negative factors make a positive one.
        **{kind: weights.all * getattr(weights, name) for kind, name in WEIGHTS.items()},
    }


class WorldReader:
    def __init__(self, scene: Any, sampler: FrameSampler, running: list[bool], log: WarningLog) -> None:
        self._running = np.array(running)
        self._substeps = scene.rigidbody_world.substeps_per_frame
        prefixes = ("rigidbody_world.", "gravity", "use_gravity")
        self._track = sampler.track(scene, prefixes, partial(world_settings, scene))
        if sampler.frames[-1] < last_scene_frame(scene):
            log.warn(
                scene,
                f"the simulation ends at frame {sampler.frames[-1]}, before the scene does, so bodies freeze there. "
                "Press Extend Range.",
                "EXTEND_RANGE",
            )

    def finish(self) -> Values:
        values = self._track.result()
        frame_time = per_frame(values["frame_time"], len(self._running)) * self._running
        return {**values, "frame_time": keyed_if_changing(frame_time), "substeps": self._substeps}
