"""Runs a scene, frame by frame or all at once."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import fields
from typing import Self

import numpy as np

from .jit.pool import Pool
from .model.limits import MOST_POSES, refuse_above
from .model.motion import Frame, Motion, Note
from .model.scene import Scene
from .stepping.engine import Engine
from .world.bodies import DYNAMIC

MOST_THREADS = 64
THREADED_BODIES = 64  # with fewer, waking the threads costs more than it saves


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Simulation:
    """A scene in motion. `threads=0` uses every core; the result is the same for any number.

    Raises `SceneError` if the scene cannot be simulated. Later changes to the scene's lists have no effect.
    """

    def __init__(self, scene: Scene, *, threads: int = 0) -> None:
        if threads < 0:
            raise ValueError("threads must be 0, for every core, or more")
        self._pool = Pool(min(threads or _usable_cores(), MOST_THREADS))
        weakref.finalize(self, self._pool.close)
        self._engine, self._last_frame = Engine(scene, self._pool), scene.frames
        self._world = self._engine.world

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        """The current frame, and then each one up to the scene's last."""
        yield self.frame
        while self._world["frame"] < self._last_frame:
            yield self.step()

    def close(self) -> None:
        """Ends the worker threads."""
        self._pool.close()

    def step(self) -> Frame:
        """Advances by one frame."""
        is_large = self._world["body_count"] >= THREADED_BODIES
        with self._pool.awake() if is_large and self._pool.threads > 1 else nullcontext():
            self._engine.advance()
        return self.frame

    @property
    def frame(self) -> Frame:
        world, index = self._world, int(self._world["frame"])
        bodies, island_nodes = world["bodies"][:-1], world["island_nodes"][:-1]
        # A falling body's velocity is brought level with its position; a held one's is as good as that already.
        falling = (island_nodes["mode"] == DYNAMIC) & (island_nodes["slot"] < 0)
        pull = bodies["gravity_scale"][:, None] * world["gravity"] + bodies["field_pull"][:, :3]
        catch_up = pull * (falling * (world["h"] / 2))[:, None]
        return Frame(
            index=index,
            position=self._engine.bodies.origins(index),
            rotation=bodies["rotation"].copy(),
            velocity=bodies["velocity"] + catch_up * bodies["can_move"][:, :3],
            spin=bodies["spin"].copy(),
            broken=world["joints"]["is_broken"].copy(),
        )

    @property
    def notes(self) -> tuple[Note, ...]:
        """About the frames so far."""
        return tuple(self._engine.report.notes())


def engine_of(simulation: Simulation) -> Engine:
    """The way in for Cairn's own tools."""
    return simulation._engine


def simulate(scene: Scene, *, threads: int = 0) -> Motion:
    """Every frame of a scene at once."""
    with Simulation(scene, threads=threads) as simulation:
        poses = (scene.frames + 1) * max(len(scene.bodies), 1)
        refuse_above(poses, MOST_POSES, "frames × bodies", "Take them one frame at a time, from a Simulation.")
        names = [field.name for field in fields(Frame) if field.name != "index"]
        first = simulation.frame
        start = {name: getattr(first, name) for name in names}
        arrays = {name: np.empty((scene.frames + 1, *array.shape), array.dtype) for name, array in start.items()}
        for frame in simulation:
            for name, array in arrays.items():
                array[frame.index] = getattr(frame, name)
        return Motion(**arrays, notes=simulation.notes)
