"""Works out which rows a joint's six axes need, and in which form its angles are read."""

from __future__ import annotations

from math import inf, radians
from typing import Any, NamedTuple

import numpy as np

from ..model.keyed import Keyed
from ..model.motion import Floats
from ..model.scene import Axis
from ..world.joints import (
    ANY_ANGLES,
    LIMIT,
    LOCK,
    MOTOR,
    NO_ANGLES,
    NO_LIMIT,
    SPRING,
    TWISTS,
    X_LOCKED,
    X_NARROW,
    Y_NARROW,
    Z_LOCKED,
    Z_NARROW,
)

SAFE_Y = radians(65)  # within this, plain Euler angles are well behaved
NARROW = radians(120) + 1e-6  # the widest range of X or Z whose limits can funnel a body through Y = 90°


class RowPlan(NamedTuple):
    kind: int
    axis: int
    sign: float
    limit: float | Keyed
    source: Axis  # where its drive is set


class JointPlan(NamedTuple):
    rows: list[RowPlan]
    angle_form: int
    azimuth: float
    motors_follow_angles: bool
    is_pinned: bool
    locks: int


def _is_on(setting: Any) -> bool:
    return isinstance(setting, Keyed) or setting != 0


def _limits(axis: Axis) -> tuple[Floats, Floats]:
    """For each frame up to the last key of either."""
    ends = [np.asarray(end.values if isinstance(end, Keyed) else [end], float) for end in (axis.lower, axis.upper)]
    if any(end.ndim != 1 or not len(end) for end in ends):
        raise ValueError("an axis's limits must be numbers")
    lower, upper = (np.pad(end, (0, max(map(len, ends)) - len(end)), "edge") for end in ends)
    if not ((lower <= upper) & (lower < inf) & (upper > -inf)).all():
        raise ValueError("an axis's lower limit must be a number no greater than its upper one")
    return lower, upper


def _setting(limits: Floats) -> float | Keyed:
    limits = limits.clip(-NO_LIMIT, NO_LIMIT)
    return Keyed(limits) if (limits != limits[0]).any() else float(limits[0])


def _angle_form(lowest: Floats, highest: Floats) -> tuple[int, float]:
    """From the ranges of the three angles over all frames. With the middle of a narrow range."""
    at_zero, is_narrow = (lowest == 0) & (highest == 0), highest - lowest <= NARROW
    if at_zero[0] or at_zero[2]:
        return X_LOCKED if at_zero[0] else Z_LOCKED, 0.0
    if max(-lowest[1], highest[1]) <= SAFE_Y:
        return Y_NARROW, 0.0
    for axis, form in ((2, Z_NARROW), (0, X_NARROW)):
        if is_narrow[axis]:
            return form, (lowest[axis] + highest[axis]) / 2
    return ANY_ANGLES, 0.0


def plan_joint(axes: tuple[Axis, ...]) -> JointPlan:
    """Rows that must hold come last, and so have the last word. Raises ValueError, with a phrase about the joint."""
    if len(axes) != 6 or not all(isinstance(axis, Axis) for axis in axes):
        raise ValueError("its linear and angular must be three Axis each")
    drives: list[RowPlan] = []
    holds: list[RowPlan] = []
    lowest, highest = np.empty(6), np.empty(6)
    for index in (3, 4, 5, 0, 1, 2):
        axis = axes[index]
        lower, upper = _limits(axis)
        lowest[index], highest[index] = lower.min(), upper.max()
        if _is_on(axis.motor_force):
            drives.append(RowPlan(MOTOR, index, 1.0, 0.0, axis))
        if (lower == upper).all():
            holds.append(RowPlan(LOCK, index, 1.0, _setting(lower), axis))
            continue
        if _is_on(axis.stiffness) or _is_on(axis.damping):
            drives.append(RowPlan(SPRING, index, 1.0, 0.0, axis))
        ends = (1.0, lower), (-1.0, upper)
        holds += [RowPlan(LIMIT, index, sign, _setting(end), axis) for sign, end in ends if np.isfinite(end).any()]
    rows = drives + holds
    kinds = [row.kind for row in rows if row.axis >= 3]
    form, azimuth = _angle_form(lowest[3:], highest[3:]) if kinds else (NO_ANGLES, 0.0)
    is_pinned = not (lowest[:3].any() or highest[:3].any() or any(row.axis < 3 for row in drives))
    is_twist = kinds == [MOTOR]
    locks = sum(row.kind == LOCK for row in rows)
    return JointPlan(rows, TWISTS if is_twist else form, azimuth, is_twist or LOCK in kinds, is_pinned, locks)
