"""Builds the rows of locks, limits, springs and motors, and judges them after the solve.

A joint's error has two parts. What the last step's curved path added is undone by the velocity, which keeps a
swing's energy. What the solver left (the lag) is undone by the push, which cannot add any.
"""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..jit.vectors import Vec3, cross
from ..maths.algebra import HUGE, NULL, TINY, column, length
from ..world.bodies import DYNAMIC
from ..world.joints import LIMIT, LOCK, MOTOR, SPRING, JointState, Row
from ..world.tolerances import TROUBLE
from ..world.world import World
from .axes import Reading, read_joint
from .jacobian import Jacobian, SolverValues, coupling, jacobian_of, split_cap, values_of

STRAIN = 30.0  # a row gives way at this many times the momentum that its island can have
JUMP = 0.5  # of the size, or radians; a larger new error is a leap, not a curve


@inline
def is_working(w: World, joint: JointState) -> bool:
    has_mover = w.island_nodes[joint.a].mode == DYNAMIC or w.island_nodes[joint.b].mode == DYNAMIC
    return joint.is_enabled and not joint.is_broken and has_mover


@inline
def joint_jacobian(row: Row, reading: Reading, a: SolverValues, b: SolverValues) -> Jacobian:
    directions = reading.linear if row.axis < 3 else reading.frame if row.kind == MOTOR else reading.angular
    axis = column(directions, row.axis % 3) * row.sign
    if row.axis < 3:
        return jacobian_of(a, b, -axis, cross(axis, reading.arm_a), cross(reading.arm_b, axis), NULL)
    return jacobian_of(a, b, NULL, -axis, axis, NULL)


@inline
def _aim_spring(w: World, row: Row, stretch: float, response: float) -> float:
    """λ = -kick (k (x + θ h v) + c v). It is implicit (θ = 1) only as far as stability needs, as that damps."""
    implicit = min(max(4 * row.stiffness * w.h * w.h * response, 1e-4), 1.0)
    resistance = row.stiffness * implicit * w.h + row.damping
    if resistance * w.force_dt * response < 1e-20:
        row.lower, row.upper = 0.0, 0.0
        return 0.0
    row.softness = 1.0 / (w.force_dt * resistance)
    return -row.stiffness * stretch / resistance


@inline
def _kept_load(w: World, row: Row) -> float:
    return row.load * max(1.0 - w.h / w.break_interval, 0.0)


@inline
def _aim_projection(w: World, row: Row, error: float, unit_size: float) -> None:
    """A large lag is not mended: it comes from joints that contradict each other, or have just been turned on."""
    is_far = abs(row.position_error) > JUMP * unit_size or (row.kind == LIMIT and error < -JUMP * unit_size)
    row.target, row.softness, row.error_rate = 0.0, 0.0, error / w.h
    row.lower, row.upper, row.next_error_rate = 0.0 if row.kind == LIMIT else -HUGE, HUGE, row.error_rate
    row.split_cap = 0.0 if row.kind > LIMIT else TINY if is_far else JUMP * unit_size / w.h


@kernel
def note_projection(w: World, start: int, stop: int) -> None:
    """What mending moved counts as lag, so the velocity still gets the arc's correction, and the swing its energy."""
    for index in range(start, stop):
        joint = w.joints[index]
        for group_index in range(joint.first_group, joint.first_group + joint.group_count * is_working(w, joint)):
            group = w.groups[group_index]
            for k in range(group.count):
                group.rows[k].position_error += (group.rows[k].next_error_rate - group.rows[k].error_rate) * w.h


@kernel
def build_joint_rows(w: World, start: int, stop: int) -> None:
    reading = local(Reading)
    for index in range(start, stop):
        joint = w.joints[index]
        if not is_working(w, joint):
            continue
        body_a, body_b = w.bodies[joint.a], w.bodies[joint.b]
        read_joint(joint, body_b.position - body_a.position, body_a.rotation, body_b.rotation, reading)
        joint.angles = Vec3(reading.coordinates[3], reading.coordinates[4], reading.coordinates[5])
        a, b = values_of(w.solver_bodies[joint.a]), values_of(w.solver_bodies[joint.b])
        island = w.islands[w.island_nodes[joint.a if w.island_nodes[joint.a].mode == DYNAMIC else joint.b].island]
        breaking = joint.strength * max(w.break_interval, w.h)
        for group_index in range(joint.first_group, joint.first_group + joint.group_count):
            group = w.groups[group_index]
            cap = split_cap(a, b, group.size)
            most = STRAIN * island.mass * (w.fastest + 10 * w.gravity_margin / w.h + group.size)
            lever = group.size * island.bodies + length(reading.arm_a) + length(reading.arm_b)
            for k in range(group.count):
                row = group.rows[k]
                jacobian, unit_size = joint_jacobian(row, reading, a, b), group.size if row.axis < 3 else 1.0
                row.direction, row.turn_a, row.turn_b, row.speed = jacobian
                error = row.sign * (reading.coordinates[row.axis] - row.limit)
                if w.is_projecting:
                    _aim_projection(w, row, error, unit_size)
                    continue
                row.upper = most if row.axis < 3 else most * lever
                row.lower, row.softness, row.error_rate, row.split_cap = (
                    -row.upper,
                    0.0,
                    0.0,
                    cap * unit_size / group.size,
                )
                if row.kind == LOCK:
                    is_curve = joint.is_tracking and abs(error - row.position_error) < JUMP * unit_size
                    row.error_rate = (row.position_error if is_curve else error) / w.h
                    speed = row.error_rate - error / w.h
                elif row.kind == LIMIT:
                    row.lower, row.error_rate, speed = 0.0, min(error, 0.0) / w.h, -max(error, 0.0) / w.h
                elif row.kind == SPRING:
                    response = coupling(jacobian, jacobian, a.inverse_mass + b.inverse_mass)
                    row.split_cap, speed = 0.0, _aim_spring(w, row, error, response)
                else:
                    row.upper = min(row.upper, row.motor_force * w.force_dt)
                    row.split_cap, row.lower, speed = 0.0, -row.upper, row.motor_speed
                row.target = speed - jacobian.speed
                row.lower = max(row.lower, -breaking - _kept_load(w, row))
                row.upper = min(row.upper, breaking - _kept_load(w, row))
                row.impulse = min(max(row.impulse * w.warm_scale, row.lower), row.upper)


@inline
def _reaches_strength(w: World, joint: JointState) -> bool:
    """Rows are bounded by the joint's strength, and it breaks when one reaches the bound."""
    breaking, reaches = joint.strength * max(w.break_interval, w.h) * (1 - 1e-4), False
    for group_index in range(joint.first_group, joint.first_group + joint.group_count):
        group = w.groups[group_index]
        for k in range(group.count):
            reaches |= abs(_kept_load(w, group.rows[k]) + group.rows[k].impulse) > max(breaking, TINY)
    return reaches


@kernel
def predict_breaks(w: World, start: int, stop: int) -> None:
    """Before a second look, which then sees the bodies of a breaking joint meet."""
    for index in range(start, stop):
        joint = w.joints[index]
        if joint.may_break and is_working(w, joint):
            joint.is_yielding |= _reaches_strength(w, joint)


@kernel
def judge_joints(w: World, start: int, stop: int) -> None:
    for index in range(start, stop):
        joint = w.joints[index]
        if not is_working(w, joint):
            joint.is_tracking = False
            continue
        joint.is_broken = joint.is_yielding = joint.is_yielding or (joint.may_break and _reaches_strength(w, joint))
        squared = 0.0
        for group_index in range(joint.first_group, joint.first_group + joint.group_count):
            group = w.groups[group_index]
            for k in range(group.count):
                row = group.rows[k]
                row.load, row.position_error = _kept_load(w, row) + row.impulse, row.next_error_rate * w.h
                squared += row.impulse * row.impulse if row.axis < 3 else 0.0
                gapes = abs(row.position_error) > TROUBLE * (group.size if row.axis < 3 else 1.0)
                if gapes and row.kind == LOCK and w.ends_frame and not joint.is_broken:
                    joint.is_troubled = True
        joint.force, joint.is_tracking = sqrt(squared) / w.force_dt, True
