"""What a bake tells the user. Objects with the same problem share one message."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bpy.types import ID

Level = Literal["INFO", "WARNING", "ERROR"]

NAMES_SHOWN = 5


@dataclass(frozen=True)
class Message:
    level: Level
    text: str  # starts with the objects' names
    objects: tuple[str, ...] = ()
    fix: str = ""  # a key of `tools.fixes.FIXES`


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:NAMES_SHOWN])
    return shown + (f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def warning(names: Sequence[str], text: str, fix: str = "") -> Message:
    return Message("WARNING", f"{listed(names)}: {text}", (*names,), fix)


def info(names: Sequence[str], text: str) -> Message:
    return Message("INFO", f"{listed(names)}: {text}", (*names,))


class WarningLog:
    def __init__(self) -> None:
        self._names: dict[tuple[str, str], dict[str, None]] = {}

    def warn(self, owner: ID, text: str, fix: str = "") -> None:
        self._names.setdefault((text, fix), {})[owner.name] = None

    def messages(self) -> list[Message]:
        return [warning([*names], text, fix) for (text, fix), names in self._names.items()]
