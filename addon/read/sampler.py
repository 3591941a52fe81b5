"""The one walk along the timeline. Readers first say what they follow; if nothing can change, no frame is visited."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import bpy

from ..common.changes import Changes
from ..common.curves import animated_paths
from . import evaluation
from .dependencies import has_frame_handlers, moves_by_keys_alone
from .tracks import Track, Values

LEAST_STATIC_OBJECTS = 100  # fewer do not repay building a second scene


class FrameSampler:
    """Until `rewind` or `walk` it changes nothing, and readers see the present frame."""

    def __init__(self, scene: Any, frames: range) -> None:
        self.frames = frames
        self._scene = self._walked = scene
        self._samplers: list[Callable[[], None]] = []
        self._revisited: float | None = None
        self._owners: set[Any] = set()
        self._needs_real_scene = has_frame_handlers()
        self.depsgraph = evaluation.activate(scene)

    def rewind(self, changes: Changes) -> None:
        """Goes to the first frame. The undo returns to where the user left the scene."""
        changes.on_undo(self._return_to, self._scene.frame_current, self._scene.frame_subframe)
        evaluation.visit(self._scene, self.frames[0])

    def _return_to(self, frame: int, subframe: float) -> None:
        if self._samplers or (frame, subframe) != (self._scene.frame_current, self._scene.frame_subframe):
            self._scene.frame_set(frame, subframe=subframe)

    def follow(self, owners: Iterable[Any], sample: Callable[[], None], *, reads_meshes: bool = False) -> None:
        """Has `sample` called on every frame after the first."""
        self._owners.update(owners)
        self._samplers.append(sample)
        self._needs_real_scene |= reads_meshes

    def track(self, owner: Any, prefixes: tuple[str, ...], convert: Callable[[], Values]) -> Track:
        """Follows the settings of `owner` whose data paths start with one of `prefixes`."""
        paths = []
        if owner.animation_data:
            paths = [path for path in animated_paths(owner) if path.startswith(prefixes) and _exists(owner, path)]
        track = Track(convert, owner, paths)
        if paths:
            self.follow([owner], track.sample)
        return track

    def walk(self, changes: Changes) -> None:
        if not self._samplers:
            return
        if self._suits_temporary_scene():
            self._walked = evaluation.temporary_scene(changes, self._scene, self._owners)
        for frame in self.frames[1:]:
            evaluation.visit(self._walked, frame)
            for sample in self._samplers:
                sample()

    def revisit(self, time: float) -> None:
        """After the walk, whose even steps cloth and simulation nodes need, brings what is followed to any time."""
        if time != self._revisited:
            evaluation.visit(self._walked, time)
            self._revisited = time

    def _suits_temporary_scene(self) -> bool:
        static = len(self._scene.objects) - len(self._owners)
        return (
            not self._needs_real_scene
            and static >= max(LEAST_STATIC_OBJECTS, len(self._owners))
            and all(isinstance(owner, bpy.types.Object) and moves_by_keys_alone(owner) for owner in self._owners)
        )


def _exists(owner: Any, path: str) -> bool:
    try:
        owner.path_resolve(path)
    except ValueError:
        return False
    return True
