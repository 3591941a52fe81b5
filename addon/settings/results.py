"""The list in the panel: what the last bake, check or tool had to say."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from ..common.messages import Message
from .properties import settings_of


def show_messages(scene: Any, messages: Sequence[Message]) -> None:
    entries = settings_of(scene).messages
    entries.clear()
    for message in sorted(messages, key=lambda message: ("ERROR", "WARNING", "INFO").index(message.level)):
        entry = entries.add()
        entry.level, entry.text, entry.fix = message.level, message.text, message.fix
        entry.objects = json.dumps(message.objects)


def message_of(entry: Any) -> Message:
    return Message(entry.level, entry.text, tuple(json.loads(entry.objects or "[]")), entry.fix)
