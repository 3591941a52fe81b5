"""What a bake tells the user. Objects with the same problem share one message."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bpy.types import ID

Level = Literal["INFO", "WARNING"]

NAMES_SHOWN = 5


@dataclass(frozen=True)
class Message:
    level: Level
    text: str  # starts with the objects' names
    objects: tuple[str, ...] = ()


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:NAMES_SHOWN])
    return shown + (f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else "")


class Report:
    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def warn(self, owner: ID, text: str) -> None:
        self._names.setdefault(text, {})[owner.name] = None

    def messages(self) -> list[Message]:
        return [Message("WARNING", f"{listed([*names])}: {text}", (*names,)) for text, names in self._names.items()]
