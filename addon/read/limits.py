"""Refuses a bake that would not fit in memory, before any is spent on it."""

from __future__ import annotations

from ...core import SceneError

MOST_KEYED = 50_000_000  # bodies × frames; keys take up to 900 bytes for each, so about 45 GB
MOST_SOLVED = 400_000_000  # with instances; the motion and its stored copy take about 100 bytes for each


def check_size(objects: int, instances: int, frames: int) -> None:
    for bodies, most in ((objects, MOST_KEYED), (objects + instances, MOST_SOLVED)):
        if bodies * frames > most:
            raise SceneError(
                f"{bodies:,} bodies × {frames:,} frames is more than a bake can hold ({most:,}). "
                "Shorten the range under Rigid Body World > Cache, or use fewer bodies."
            )
