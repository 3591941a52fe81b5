"""The description of a force field."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(eq=False, kw_only=True)
class Field:
    name: str = ""
