"""Writes the scene's joints into the world as rows, and follows their keys."""

from __future__ import annotations

from functools import lru_cache
from math import inf, isnan
from typing import Any

import numpy as np

from ..jit.tables import TableOwner
from ..maths.rotations import compose, inverse, normalised, rotate
from ..model.keyed import Keyed
from ..model.scene import Axis, Joint, SceneError
from ..shapes.tables import firsts
from ..world.joints import ANY_ANGLES, GROUP_ROWS, LIMIT, LOCK, MOTOR, NO_ANGLES, SPRING, X_LOCKED, Z_LOCKED
from .columns import DIRECTION, FINITE, FRACTION, NOT_NEGATIVE, UP_TO_INFINITY, Column, label

DRIVES = {"stiffness": NOT_NEGATIVE, "damping": NOT_NEGATIVE, "motor_speed": FINITE, "motor_force": UP_TO_INFINITY}

RowPlan = tuple[int, int, float, float, Axis]  # kind, axis, sign, limit, and where its drive is set


def _is_locked(axis: Axis) -> bool:
    return axis.lower == axis.upper


def _is_on(setting: Any) -> bool:
    return isinstance(setting, Keyed) or setting != 0


def _plan(axes: tuple[Axis, ...]) -> tuple[list[RowPlan], int]:
    """The rows, and the form of the angles. Rows that must hold come last, and so have the last word."""
    if len(axes) != 6 or not all(isinstance(axis, Axis) for axis in axes):
        raise ValueError("its linear and angular must be three Axis each")
    drives: list[RowPlan] = []
    holds: list[RowPlan] = []
    for index in (3, 4, 5, 0, 1, 2):
        axis = axes[index]
        if isnan(axis.lower) or not axis.lower <= axis.upper or axis.lower == inf or axis.upper == -inf:
            raise ValueError("an axis's lower limit must be a number no greater than its upper one")
        if _is_on(axis.motor_force):
            drives.append((MOTOR, index, 1.0, 0.0, axis))
        if _is_locked(axis):
            holds.append((LOCK, index, 1.0, axis.lower, axis))
            continue
        if _is_on(axis.stiffness) or _is_on(axis.damping):
            drives.append((SPRING, index, 1.0, 0.0, axis))
        ends = (1.0, axis.lower), (-1.0, axis.upper)
        holds += [(LIMIT, index, sign, limit, axis) for sign, limit in ends if abs(limit) < inf]
    x, _, z = (axis.lower == axis.upper == 0 for axis in axes[3:])
    has_angles = any(row[1] >= 3 for row in drives + holds)
    return drives + holds, X_LOCKED if x else Z_LOCKED if z else ANY_ANGLES if has_angles else NO_ANGLES


class Joints:
    def __init__(self, joints: list[Joint], world: TableOwner) -> None:
        self._world, self.label = world, label("Joint", joints)
        body_count, plan, plans = int(world["body_count"]), lru_cache(None)(_plan), []
        for index, joint in enumerate(joints):
            try:
                if not all(isinstance(end, int | np.integer) and 0 <= end < body_count for end in (joint.a, joint.b)):
                    raise ValueError("its a and b must be indices into the scene's bodies")
                if joint.a == joint.b:
                    raise ValueError("it joins a body to itself; choose two different bodies")
                plans.append(plan((*joint.linear, *joint.angular)))
            except (TypeError, ValueError) as error:
                raise SceneError(f"{self.label(index)}: {error}.") from None

        def column(name: str, rule: Any, shape: tuple[int, ...] = ()) -> Column:
            return Column([getattr(joint, name) for joint in joints], name, rule, self.label, shape)

        self._strength, self._enabled = column("strength", UP_TO_INFINITY), column("enabled", FRACTION)
        table = world.allocate("joints", len(joints))
        table["a"], table["b"] = [joint.a for joint in joints], [joint.b for joint in joints]
        table["collides"] = column("collide", FRACTION).values
        rotation = normalised(column("rotation", DIRECTION, (4,)).values)
        table["angle_form"] = [form for _, form in plans]
        position, bodies = column("position", FINITE, (3,)).values, world["bodies"]
        for end in "ab":
            back = inverse(bodies["rotation"][table[end]])
            table[f"arm_{end}"] = rotate(back, position - bodies["position"][table[end]])
            table[f"frame_{end}"] = compose(back, rotation)

        ends = np.concatenate([table["a"], table["b"]])
        world["joints_of_bodies"] = np.argsort(ends, kind="stable") % max(len(joints), 1)
        bodies["joint_count"] = np.bincount(ends, minlength=len(bodies))
        bodies["first_joint"] = firsts(bodies["joint_count"])
        self._lay_out_rows([rows for rows, _ in plans])
        self._copy_settings(0)

    def _lay_out_rows(self, plans: list[list[RowPlan]]) -> None:
        world, table = self._world, self._world["joints"]
        counts = np.array([len(rows) for rows in plans], int)
        table["group_count"] = -(-counts // GROUP_ROWS)
        table["first_group"] = 1 + firsts(table["group_count"])
        groups = world.allocate("groups", 1 + int(table["group_count"].sum()))
        groups["joint"][1:] = joint = np.repeat(np.arange(len(table)), table["group_count"])
        groups["a"][1:], groups["b"][1:] = table["a"][joint], table["b"][joint]
        groups["a"][0] = groups["b"][0] = world["body_count"]
        sizes = np.where(world["island_nodes"]["mass"] > 0, world["bodies"]["size"], 1e9)
        groups["size"][1:] = np.minimum(sizes[groups["a"][1:]], sizes[groups["b"][1:]])

        owner = np.repeat(np.arange(len(table)), counts)
        group, place = np.divmod(np.arange(counts.sum()) - firsts(counts)[owner], GROUP_ROWS)
        self._places = group + table["first_group"][owner], place
        groups["count"] = np.bincount(self._places[0], minlength=len(groups))
        flat = [row for rows in plans for row in rows]
        kind, axis, sign, limit = np.array([row[:4] for row in flat]).reshape(-1, 4).T
        for name, values in {"kind": kind, "axis": axis, "sign": sign, "limit": limit}.items():
            groups["rows"][name][self._places] = values
        self._drives = {
            name: Column([getattr(row[4], name) for row in flat], name, rule, lambda row: self.label(owner[row]))
            for name, rule in DRIVES.items()
        }
        table["may_break"] = np.isfinite(self._strength.values)
        table["may_break"][self._strength.keyed] = True
        locks = np.bincount(owner, np.where(axis < 3, np.where((kind == LOCK) & (limit == 0), 1, 9), 0), len(table))
        table["is_pinned"] = (locks == 3) & ~table["may_break"]

    def _copy_settings(self, frame: int) -> None:
        table = self._world["joints"]
        table["strength"], table["is_enabled"] = self._strength.at(frame), self._enabled.at(frame)
        for name, column in self._drives.items():
            self._world["groups"]["rows"][name][self._places] = np.minimum(column.at(frame), 1e30)

    def follow(self, frame: int) -> bool:
        """Prepares the step that ends at this frame. Returns whether any setting has changed."""
        changed = any(column.changes_at(frame) for column in (self._strength, self._enabled, *self._drives.values()))
        if changed:
            self._copy_settings(frame)
        return changed
