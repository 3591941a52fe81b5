"""Checks waypoints, and gives them as rows of a time, a position and a rotation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .keyed import Waypoints
from .limits import LARGEST
from .motion import Floats
from .scene import SceneError

WIDTH = 8


def parse_waypoints(given: Sequence[Any], owner: Callable[[int], str]) -> dict[int, Floats]:
    """The rows of those that have any, by their place in the list."""
    parsed = {}
    for index, waypoints in enumerate(given):
        try:
            if waypoints is not None:
                parsed[index] = _rows(waypoints)
        except ValueError as error:
            raise SceneError(f"{owner(index)}: its waypoints {error}. Correct them.") from None
    return parsed


def _rows(waypoints: Any) -> Floats:
    if not isinstance(waypoints, Waypoints):
        raise ValueError("must be Waypoints or None")
    try:
        frames, position, rotation = (np.array(value, float) for value in vars(waypoints).values())
    except (TypeError, ValueError):
        raise ValueError("must be numbers, in rows of equal length") from None
    if frames.ndim != 1 or position.shape != (len(frames), 3) or rotation.shape != (len(frames), 4):
        raise ValueError("must have a position of 3 numbers and a rotation of 4 for each of their frames")
    if not ((frames < LARGEST).all() and (np.diff(frames, prepend=0) > 0).all() and (frames % 1).all()):
        raise ValueError("must be at rising times, above 0 and between whole frames")
    if not ((np.abs(np.c_[position, rotation]) < LARGEST).all() and (np.abs(rotation) > 1e-12).any(1).all()):
        raise ValueError("must be finite, with no rotation of all zeros")
    return np.column_stack([frames, position, rotation])
