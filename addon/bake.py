"""A bake from start to end: read, step, write. The scene changes only in the last stage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from .keys.free import free_keys
from .keys.write import write_keys
from .messages import Message
from .properties import settings_of
from .read.scene import read_shot
from .solving import Solving, note_messages


def bake(scene: Any, progress: Callable[[int, int], None] | None = None) -> list[Message]:
    """Calls `progress(frames done, frames in all)` as it goes. Raises `SceneError` for a scene it must refuse."""
    start, settings = perf_counter(), settings_of(scene)
    shot = read_shot(scene)
    with Solving(shot, settings.threads) as solving:
        while solving.done < solving.total:
            solving.step()
            if progress:
                progress(solving.done, solving.total)
        motion = solving.motion()
    write_keys(scene, shot, motion)

    messages = shot.messages + note_messages(shot, motion)
    bodies = f"{len(shot.targets):,} {'body' if len(shot.targets) == 1 else 'bodies'}"
    frames = f"frames {shot.first_frame} to {shot.first_frame + solving.done}"
    settings.solve_seconds = solving.seconds
    _show(scene, f"{bodies}, {frames}, in {perf_counter() - start:.1f} s", messages)
    return messages


def free(scene: Any) -> None:
    free_keys(scene)
    _show(scene, "", [])


def _show(scene: Any, summary: str, messages: Sequence[Message]) -> None:
    settings = settings_of(scene)
    settings.summary = summary
    settings.messages.clear()
    for message in messages:
        entry = settings.messages.add()
        entry.level, entry.text = message.level, message.text
