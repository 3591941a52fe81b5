"""The curves that animated bodies follow within the present frame."""

from __future__ import annotations

from ..jit.records import Record
from ..jit.vectors import Vec3
from ..maths.algebra import Quat


class Knot(Record):
    time: float  # as a share of the frame
    origin: Vec3
    rotation: Quat
    turn: Vec3  # the sum of the rotation vectors from knot to knot, so far


class Path(Record):
    body: int
    first_knot: int
    knot_count: int
    mean_velocity: Vec3  # over the frame
    # As the base step left the body, while shorter steps see it elsewhere.
    position: Vec3
    rotation: Quat
    velocity: Vec3
    spin: Vec3
