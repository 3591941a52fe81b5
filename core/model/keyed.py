"""Values of a scene, and the wrapper for those that change from frame to frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = Sequence[float] | NDArray[Any]

ZERO = (0.0, 0.0, 0.0)
ONE = (1.0, 1.0, 1.0)
IDENTITY = (1.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False, init=False)
class Keyed:
    """A value for each frame from 0 on; the last one holds. The step that ends at frame f uses `values[f]`."""

    values: NDArray[Any]

    def __init__(self, values: ArrayLike) -> None:
        object.__setattr__(self, "values", np.asarray(values))


@dataclass(frozen=True, eq=False)
class Waypoints:
    """An animated body's poses between whole frames, such as at frame 2.5. Without any it goes straight.

    In a frame that has some, it follows the cubic through that frame's four nearest poses, ends included. It turns the
    short way from each pose to the next, so a fast spin needs them less than half a turn apart.
    """

    frames: Vector  # (n,), rising
    position: Sequence[Vector] | NDArray[Any]  # (n, 3)
    rotation: Sequence[Vector] | NDArray[Any]  # (n, 4)


def value_at(value: Any, frame: int) -> Any:
    """The value of a setting at a frame, whether it is keyed or not."""
    if isinstance(value, Keyed):
        return value.values[min(frame, len(value.values) - 1)]
    return value
