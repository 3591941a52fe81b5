"""What reading a Blender scene yields. It holds no Blender data, so it stays valid whatever the user does next."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..core import Scene
from .messages import Message
from .transforms import Array


class Target(NamedTuple):
    """A simulated object as it stands without a bake. Arrays have a row for each frame, or one if it is still."""

    body: int  # the index in `Scene.bodies`
    uid: int  # the object's `session_uid`
    radius: float
    position: Array  # (frame, 3), in world axes
    rotation: Array  # (frame, 4)
    scale: Array  # (frame, 3)
    shear: Array | None  # (3, 3)
    parent_space: Array | None  # (frame, 4, 4), what parents multiply its own transform by; None without a parent
    is_led: bool  # its own pose hangs on constraints or on other simulated bodies


@dataclass(frozen=True, kw_only=True)
class Shot:
    scene: Scene
    first_frame: int  # Blender's number for the scene's frame 0
    messages: list[Message]
    targets: list[Target]
    entangled: set[int]  # the `session_uid` of each body that hangs on an Active one
    has_entangled_fields: bool  # whether a field does
