"""The records of joints and their rows."""

from __future__ import annotations

from typing import Annotated

from ..jit.layouts import Single
from ..jit.records import Array, Record
from ..jit.vectors import Vec3
from ..maths.algebra import Quat

# Row.kind.
LOCK, LIMIT, SPRING, MOTOR = range(4)
# JointState.angle_form.
NO_ANGLES, ANY_ANGLES, X_LOCKED, Z_LOCKED = range(4)
GROUP_ROWS = 6


class Row(Record):
    """A joint's row: J = (direction, turn_a, -direction, turn_b), with the angular parts scaled as in `SolverBody`."""

    direction: Vec3
    turn_a: Vec3
    turn_b: Vec3
    target: float  # for J Δv
    impulse: float
    lower: float
    upper: float
    softness: float  # J Δv + softness × impulse = target
    error_rate: float  # the error that earlier steps left, over h; it is for the push to remove
    next_error_rate: float  # after this step's solve and push
    position_error: float  # the last step's `next_error_rate`, times its h
    split_cap: float  # 0 for springs and motors
    speed: float  # J v at the free velocities
    load: float  # the impulse in the last breaking interval
    limit: float  # C = sign × (coordinate - limit)
    sign: Single
    kind: int
    axis: int  # 0 to 2 linear, 3 to 5 angular
    stiffness: Single
    damping: Single
    motor_speed: Single
    motor_force: Single


class RowGroup(Record):
    a: int
    b: int
    joint: int
    count: int
    size: Single
    rows: Annotated[Array[Row], GROUP_ROWS]


class JointState(Record):
    a: int
    b: int
    first_group: int
    group_count: int
    arm_a: Vec3  # to the anchor, in the body's own axes
    arm_b: Vec3
    frame_a: Quat  # likewise
    frame_b: Quat
    angles: Vec3  # the last ones, so that whole turns count
    strength: float
    force: float  # the size of the last step's
    is_enabled: bool
    is_yielding: bool  # it will have broken at the end of this step
    is_broken: bool
    is_tracking: bool  # its rows' lags are up to date
    is_pinned: bool  # its three linear rows are locks, and may as well lie along the world's axes
    angle_form: int
    is_troubled: bool  # it gaped in this frame
    collides: bool
    may_break: bool
