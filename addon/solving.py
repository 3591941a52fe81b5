"""Steps a shot through `core` one frame at a time, so that the caller can show progress or stop."""

from __future__ import annotations

from time import perf_counter

import numpy as np

from .. import core
from .messages import Message
from .shot import Shot

ARRAYS = ("position", "rotation", "velocity", "spin", "broken")


class Solving:
    """A context manager. `seconds` is the time spent in `core`, building its world included."""

    def __init__(self, shot: Shot, threads: int) -> None:
        self.done, self.total = 0, shot.scene.frames
        start = perf_counter()
        self._simulation = core.Simulation(shot.scene, threads=threads)
        self.seconds = perf_counter() - start
        self._arrays: dict[str, np.ndarray] = {}

    def __enter__(self) -> Solving:
        try:
            frame = self._simulation.frame
            for name in ARRAYS:
                first = getattr(frame, name)
                self._arrays[name] = np.empty((self.total + 1, *first.shape), first.dtype)
            self._keep(frame)
        except BaseException:
            self._simulation.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._simulation.close()

    def step(self) -> None:
        start = perf_counter()
        frame = self._simulation.step()
        self.seconds += perf_counter() - start
        self._keep(frame)

    def _keep(self, frame: core.Frame) -> None:
        for name, frames in self._arrays.items():
            frames[frame.index] = getattr(frame, name)
        self.done = frame.index

    def motion(self) -> core.Motion:
        """The frames so far."""
        arrays = {name: frames[: self.done + 1] for name, frames in self._arrays.items()}
        return core.Motion(**arrays, notes=self._simulation.notes)


def note_messages(shot: Shot, motion: core.Motion) -> list[Message]:
    """The solver's notes, with Blender's frame numbers."""
    messages = []
    for note in motion.notes:
        text = note.message
        if note.frames:
            first, last = (shot.first_frame + frame for frame in note.frames)
            text += f" (frame {first})" if first == last else f" (frames {first} to {last})"
        messages.append(Message(note.level, text, tuple(shot.scene.bodies[body].name for body in note.bodies)))
    return messages
