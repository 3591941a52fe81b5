"""A bake from start to end: read, check, step, write. The scene changes only in the last stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from time import perf_counter
from typing import Any

from ...core import Motion
from ..check.overlaps import overlap_messages
from ..check.surfaces import surface_messages
from ..common.messages import Message, counted
from ..common.shot import Shot
from ..settings.properties import settings_of
from ..settings.results import show_messages
from ..write import events
from ..write.free import free_keys
from ..write.keys import write_keys
from . import joint_loads
from .fingerprint import fingerprint
from .reading import read_shot
from .solving import SolverRun, note_messages

Progress = Callable[[int, int], None]


class BakeJob:
    """Reads the scene when it is made. Raises `SceneError` for a scene that it must refuse."""

    def __init__(self, scene: Any) -> None:
        self._start, settings = perf_counter(), settings_of(scene)
        self.shot = read_shot(scene)
        self.is_stopped = False
        self.solving = SolverRun(
            self.shot, settings.threads, logs_events=settings.use_events, logs_loads=settings.show_loads
        )
        self._fingerprint = fingerprint(scene)
        self._problems = _set_up_problems(scene, self.shot)

    def solve(self, progress: Progress | None = None) -> None:
        """Until the last frame, or until `is_stopped` is set. Any thread may call it."""
        with closing(self.solving.steps()) as steps:
            for done in steps:
                if progress:
                    progress(done, self.solving.total)
                if self.is_stopped:
                    break
        self._problems += overlap_messages(self.shot, self.solving.overlaps)

    def finish(self, scene: Any) -> list[Message]:
        solving, motion = self.solving, self.solving.motion()
        write_keys(scene, self.shot, motion)
        messages = _record(scene, self.shot, motion, perf_counter() - self._start, self._problems)
        settings = settings_of(scene)
        settings.solve_seconds, settings.fingerprint = solving.seconds, self._fingerprint
        if solving.events:
            events.write_events(scene, self.shot, *solving.events, least_speed=settings.event_speed)
        if solving.shares is not None:
            joint_loads.remember(scene, self.shot, solving.shares[: solving.done + 1], motion.broken)
        return messages


def bake(scene: Any, progress: Progress | None = None) -> list[Message]:
    """Calls `progress(frames done, frames in all)` as it goes. Raises `SceneError` for a scene it must refuse."""
    job = BakeJob(scene)
    job.solve(progress)
    return job.finish(scene)


def keep(scene: Any, shot: Shot, motion: Motion, seconds: float) -> list[Message]:
    """Makes a bake of a motion that was solved elsewhere."""
    write_keys(scene, shot, motion)
    settings_of(scene).fingerprint = fingerprint(scene)
    return _record(scene, shot, motion, seconds, [])


def check(scene: Any) -> list[Message]:
    shot = read_shot(scene)
    return shot.messages + _set_up_problems(scene, shot) + overlap_messages(shot)


def free(scene: Any) -> None:
    free_keys(scene)
    _forget(scene)
    settings = settings_of(scene)
    settings.summary = settings.fingerprint = ""
    show_messages(scene, [])


def is_outdated(scene: Any) -> bool:
    """Whether the scene has changed since its bake."""
    baked = settings_of(scene).fingerprint
    return bool(baked) and baked != fingerprint(scene)


def _set_up_problems(scene: Any, shot: Shot) -> list[Message]:
    if not shot.simulated_count:
        return [Message("WARNING", "Nothing moves, since every body is Passive or Animated. Make one Active.")]
    return surface_messages(scene, shot)


def _record(scene: Any, shot: Shot, motion: Motion, seconds: float, problems: Sequence[Message]) -> list[Message]:
    _forget(scene)
    done = len(motion.position) - 1
    frames = f"frames {shot.first_frame} to {shot.first_frame + done}"
    settings_of(scene).summary = f"{counted(shot.simulated_count, 'body', 'bodies')}, {frames}, in {seconds:.1f} s"
    messages = [*shot.messages, *problems, *note_messages(shot, motion)]
    if done < shot.scene.frames:
        text = f"Stopped early. Bodies hold still after frame {shot.first_frame + done}."
        messages.insert(0, Message("INFO", text))
    show_messages(scene, messages)
    return messages


def _forget(scene: Any) -> None:
    """What an earlier bake has left beside its keys."""
    events.clear_events(scene)
    joint_loads.forget(scene)
