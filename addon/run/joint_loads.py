"""The joints' loads, from the last bake or Check Loads, for the overlay. They last until the file is closed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.shot import Shot
from ..common.transforms import Array


@dataclass(frozen=True)
class JointLoads:
    names: list[str]
    first_frame: int
    shares: Array  # (frame, joint): load over strength
    broken: Array  # (frame, joint)

    def at(self, frame: int) -> tuple[Array, Array]:
        # The first frame of a bake has no step behind it, and so no load.
        row = int(np.clip(frame - self.first_frame, 0, len(self.shares) - 1))
        return self.shares[min(max(row, 1), len(self.shares) - 1)], self.broken[row]


_by_scene: dict[int, JointLoads] = {}


def remember(scene: Any, shot: Shot, shares: Array, broken: Array) -> None:
    names = [joint.name for joint in shot.scene.joints]
    _by_scene[scene.session_uid] = JointLoads(names, shot.first_frame, shares, broken)


def recall(scene: Any) -> JointLoads | None:
    return _by_scene.get(scene.session_uid)


def forget(scene: Any) -> None:
    _by_scene.pop(scene.session_uid, None)


def forget_all() -> None:
    _by_scene.clear()
