"""What reading a Blender scene yields. It holds no Blender data, so it stays valid whatever the user does next."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ...core import Scene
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
    may_curve: bool = False  # it is Animated for a while, and its own animation may curve while it is not


class Instancer(NamedTuple):
    """An object whose instances are bodies."""

    uid: int
    name: str
    bodies: range  # in `Scene.bodies`, after those of all objects
    is_simulated: bool
    scale: Array  # (frame, instance, 3), up to its last change
    shear: Array | None  # (instance, 3, 3)
    space: Array | None  # (4, 4), from the world into the object's own space; None if the object moves


@dataclass(frozen=True, kw_only=True)
class Shot:
    scene: Scene
    first_frame: int  # Blender's number for the scene's frame 0
    messages: list[Message]
    targets: list[Target]
    instancers: list[Instancer]
    entangled: set[int]  # the `session_uid` of each body that hangs on an Active one
    has_entangled_fields: bool  # whether a field does

    @property
    def simulated_count(self) -> int:
        return len(self.targets) + sum(len(each.bodies) for each in self.instancers if each.is_simulated)

    def object_names(self, bodies: Iterable[int]) -> tuple[str, ...]:
        """The objects that these bodies are, or are instances of, each once."""
        return tuple(dict.fromkeys(map(self._object_name, bodies)))

    def _object_name(self, body: int) -> str:
        return next((each.name for each in self.instancers if body in each.bodies), self.scene.bodies[body].name)
