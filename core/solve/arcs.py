"""Rows are straight, but a joint's anchors move on arcs. These correct a solved island for that."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..jit.vectors import Vec3, dot
from ..maths import apply, length, turned
from ..rows.axes import Reading, read_joint
from ..rows.joints import joint_line
from ..rows.line import side_of
from ..state import LOCK, Batch, Joint
from ..tolerances import SLOP
from .exact_rows import batch_ties, set_jacobian
from .newton import minimise, row_speed, stop_all
from .system import ExactRow, System

GAPE = 4 * SLOP  # of the size, or radians: what a step may leave open
MOST_CLOSINGS = 4


@inline
def _motion(system: System, body: int, place: int, is_pushing: bool) -> tuple[Vec3, Vec3]:
    """The body's velocity and spin in this step."""
    w, unknown = system.world[0], system.unknowns[place]
    u, solid = unknown.change, w.solids[body]
    linear, angular = Vec3(u[0], u[1], u[2]) * unknown.weight, Vec3(u[3], u[4], u[5])
    if is_pushing and place < system.body_count:
        solved = w.changes[w.members[body].slot]
        linear, angular = linear + solved.linear, angular + solved.angular
    return solid.velocity + linear, solid.spin + apply(solid.root, angular)


@kernel
def _read_at_end(system: System, joint: Joint, row: ExactRow, is_pushing: bool, least: float, reading: Reading) -> bool:
    """False, with nothing read, if the anchors leave their straight paths by less than `least`."""
    w = system.world[0]
    (velocity_a, spin_a), (velocity_b, spin_b) = (
        _motion(system, joint.a, row.a, is_pushing),
        _motion(system, joint.b, row.b, is_pushing),
    )
    swerve = dot(spin_a, spin_a) * length(joint.arm_a) + dot(spin_b, spin_b) * length(joint.arm_b)
    if 0.5 * swerve * w.h * w.h < least:
        return False
    a, b = w.bodies[joint.a], w.bodies[joint.b]
    offset = b.position - a.position + (velocity_b - velocity_a) * w.h
    read_joint(joint, offset, turned(a.rotation, spin_a * w.h), turned(b.rotation, spin_b * w.h), reading)
    return True


@inline
def _speed(system: System, row: ExactRow) -> float:
    return row_speed(row, system.unknowns[row.a].change, system.unknowns[row.b].change)


@kernel
def _find_excess(system: System, batch: Batch, is_pushing: bool) -> bool:
    """Notes how much more each lock will gape than its row foresees. Returns whether any is too much."""
    w, ties, reading, first, gapes = system.world[0], batch_ties(system, batch), local(Reading), 0, False
    for tie_index in range(batch.joint_ties):
        group = w.groups[ties[tie_index].item]
        is_read = _read_at_end(system, w.joints[group.joint], system.rows[first], is_pushing, GAPE * group.size, reading)
        for k in range(group.count):
            source, row = group.rows[k], system.rows[first + k]
            row.excess = 0.0
            if is_read and source.kind == LOCK and row.lower < row.impulse < row.upper:
                foreseen = source.next_lag if is_pushing else source.lag + _speed(system, row) - row.target
                row.excess = (reading.coordinates[source.axis] - source.limit) / w.h - foreseen
                gapes |= abs(row.excess) * w.h > GAPE * (group.size if source.axis < 3 else 1.0)
        first += group.count
    return gapes


@kernel
def aim_along_arcs(system: System, batch: Batch) -> bool:
    """Corrects the targets, as in SHAKE. Returns whether there was no need."""
    if not _find_excess(system, batch, False):
        return True
    for index in range(system.row_count - system.contact_rows):
        system.rows[index].target -= system.rows[index].excess
    return False


@kernel
def close_joints(system: System, batch: Batch) -> None:
    """In a whip a link turns too far for that. The push then closes the joints, linearised where the step ends."""
    w, ties, reading = system.world[0], batch_ties(system, batch), local(Reading)
    for _ in range(MOST_CLOSINGS if w.ends_frame else 0):
        if not _find_excess(system, batch, True):
            return
        first = 0
        for tie_index in range(batch.joint_ties):
            group = w.groups[ties[tie_index].item]
            a, b = side_of(w.solids[group.a]), side_of(w.solids[group.b])
            _read_at_end(system, w.joints[group.joint], system.rows[first], True, 0.0, reading)
            for k in range(group.count):
                source, row = group.rows[k], system.rows[first + k]
                if source.kind == LOCK:
                    set_jacobian(system, row, joint_line(source, reading, a, b))
                    error = (reading.coordinates[source.axis] - source.limit) / w.h
                    source.next_lag = source.next_lag if abs(source.lag) > source.push_cap else 0.0
                    row.target, row.base, row.impulse = _speed(system, row) + source.next_lag - error, 0.0, 0.0
            first += group.count
        for body in range(system.body_count):
            system.unknowns[body].given = system.unknowns[body].change
        system.is_factored = False
        if not minimise(system):
            stop_all(system)
            return
