"""The output of a simulation. Bodies and joints are numbered as in the scene."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class Note:
    """Something that the user should know. The message names the bodies but not the frames."""

    level: Literal["INFO", "WARNING"]
    message: str
    bodies: tuple[int, ...] = ()
    frames: tuple[int, int] | None = None  # the first and the last


@dataclass(frozen=True, kw_only=True)
class Frame:
    index: int  # 0 is the start
    position: Floats  # (body, 3), of the origin
    rotation: Floats  # (body, 4), w first; its sign never jumps from frame to frame
    velocity: Floats  # (body, 3), of the centre of mass
    spin: Floats  # (body, 3), rad/s in world axes
    broken: NDArray[np.bool_]  # (joint,)


@dataclass(frozen=True, kw_only=True)
class Motion:
    """The arrays of every `Frame`, stacked along a first axis of length `Scene.frames + 1`."""

    position: Floats
    rotation: Floats
    velocity: Floats
    spin: Floats
    broken: NDArray[np.bool_]
    notes: tuple[Note, ...]
