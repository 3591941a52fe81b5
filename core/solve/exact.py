"""Solves a thin island (a stack, a chain, a bridge) to convergence, whatever its masses.

Each round minimises with fixed friction limits, then takes the impulses as the next round's bases, sets the limits
from them, and corrects joints that would gape at the step's end.
"""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..jit.vectors import Vec3, dot
from ..maths import Quat, apply, length, turned
from ..rows.axes import Reading, read_joint
from ..rows.contacts import within
from ..state import LOCK, Batch
from ..tolerances import SLOP
from .exact_rows import batch_ties, load_rows, unload_push, unload_rows
from .newton import TOLERANCE, cone_impulse, find_descent, minimise, row_speed, set_cone_impulse, stop_all
from .ordering import order_bodies
from .system import ExactCone, ExactRow, System

FIRST_SWEEPS = 8
ROUNDS = 4
SETTLED_FRICTION = 0.01  # the share by which a limit may still change


@inline
def _error(system: System, row: ExactRow) -> float:
    return row_speed(row, system.unknowns[row.a].change, system.unknowns[row.b].change) - row.target


@inline
def _set_impulse(system: System, row: ExactRow, impulse: float) -> float:
    change, row.impulse = impulse - row.impulse, impulse
    system.unknowns[row.a].change += row.jacobian_a * change
    system.unknowns[row.b].change += row.jacobian_b * change
    return abs(change)


@inline
def _radius(system: System, cone: ExactCone) -> float:
    load = 0.0
    for index in range(cone.first_normal, cone.first_normal + cone.normal_count):
        load += system.rows[index].impulse
    return cone.coefficient * load


@kernel
def _sweep_contacts(system: System) -> bool:
    """Finds out which contacts carry load. Returns whether nothing changed."""
    rows, is_settled = system.rows, True
    for index in range(system.row_count - system.contact_rows, system.row_count):
        row = rows[index]
        change = _set_impulse(system, row, max(row.impulse - row.mass * _error(system, row), 0.0))
        is_settled &= change <= 1e-3 * row.tolerance * row.mass
    for index in range(system.cone_count):
        cone = system.cones[index]
        x, y, z = rows[cone.first_row], rows[cone.first_row + 1], rows[cone.first_row + 2]
        errors = Vec3(_error(system, x), _error(system, y), _error(system, z))
        impulse = within(cone_impulse(rows, cone) - errors * x.mass, _radius(system, cone))
        for k in range(3):
            change = _set_impulse(system, rows[cone.first_row + k], impulse[k])
            is_settled &= change <= 1e-3 * rows[cone.first_normal].tolerance * x.mass
    return is_settled


@kernel
def _rebase(system: System) -> bool:
    """Returns whether the rows hold and the friction limits have settled."""
    rows, is_settled = system.rows, True
    for index in range(system.row_count):
        row = rows[index]
        base = row.impulse * row.memory
        is_settled &= abs(base - row.base) <= row.tolerance * row.stiffness
        row.base = base
    for index in range(system.cone_count):
        cone = system.cones[index]
        radius, impulse, normal = _radius(system, cone), cone_impulse(rows, cone), rows[cone.first_normal]
        if cone.is_sliding or length(impulse) > radius:
            is_settled &= abs(radius - cone.radius) <= SETTLED_FRICTION * radius + normal.tolerance * normal.mass
        if (radius == 0) != (cone.radius == 0):
            system.is_factored = False
        cone.radius = radius
        set_cone_impulse(rows, cone, within(impulse, radius))
        for k in range(cone.first_row, cone.first_row + 3):
            rows[k].base = rows[k].impulse
    return is_settled


@inline
def _end_pose(system: System, body: int, row_body: int) -> tuple[Vec3, Quat]:
    """The body's travel in this step, and its rotation at the end."""
    w, unknown = system.world[0], system.unknowns[row_body]
    u, solid = unknown.change, w.solids[body]
    velocity = solid.velocity + Vec3(u[0], u[1], u[2]) * unknown.weight
    spin = solid.spin + apply(solid.root, Vec3(u[3], u[4], u[5]))
    return velocity * w.h, turned(w.bodies[body].rotation, spin * w.h)


@inline
def _swerve(system: System, body: int, row_body: int, arm: Vec3) -> float:
    """About how far an anchor leaves its straight path in this step."""
    w, u = system.world[0], system.unknowns[row_body].change
    spin = w.solids[body].spin + apply(w.solids[body].root, Vec3(u[3], u[4], u[5]))
    return 0.5 * dot(spin, spin) * w.h * w.h * length(arm)


@kernel
def _foresee_joints(system: System, batch: Batch) -> bool:
    """Rows are linear, but anchors move on arcs. Returns whether no target had to be corrected for that."""
    w, ties, reading, first, is_settled = system.world[0], batch_ties(system, batch), local(Reading), 0, True
    for tie_index in range(len(ties)):
        if ties[tie_index].points:
            break
        group, a, b = w.groups[ties[tie_index].item], system.rows[first].a, system.rows[first].b
        joint, slop = w.joints[group.joint], system.tuning[2] * SLOP * group.size
        if _swerve(system, joint.a, a, joint.arm_a) + _swerve(system, joint.b, b, joint.arm_b) > slop:
            travel_a, rotation_a = _end_pose(system, joint.a, a)
            travel_b, rotation_b = _end_pose(system, joint.b, b)
            offset = w.bodies[joint.b].position - w.bodies[joint.a].position + travel_b - travel_a
            read_joint(joint, offset, rotation_a, rotation_b, reading)
            for k in range(group.count):
                source, row = group.rows[k], system.rows[first + k]
                if source.kind == LOCK:
                    excess = (reading.coordinates[source.axis] - source.limit) / w.h - source.lag - _error(system, row)
                    is_settled &= abs(excess) * w.h <= slop * row.tolerance / (TOLERANCE * group.size)
                    row.correction = excess
        first += group.count
    for index in range(first):
        row = system.rows[index]
        row.target, row.correction = row.target - (0.0 if is_settled else row.correction), 0.0
    return is_settled


@kernel
def solve_exactly(system: System, batch: Batch) -> bool:
    """False, with nothing changed, if the island is too dense or the solve does not converge."""
    if not order_bodies(system, batch):
        return False
    load_rows(system, batch)
    find_descent(system)
    for body in range(system.body_count):
        system.unknowns[body].change = system.unknowns[body].descent

    is_solved = False
    for _ in range(int(system.tuning[3]) if system.contact_rows else 0):
        if _sweep_contacts(system):
            is_solved = not batch.is_jointed
            break
    if not is_solved:
        _rebase(system)
        for round_index in range(ROUNDS):
            is_solved = minimise(system)
            batch.factorisations = system.factorisations
            if not is_solved:
                return False
            is_settled = _rebase(system)
            if round_index == ROUNDS - 1 or (_foresee_joints(system, batch) and is_settled):
                break

    if unload_rows(system, batch) and not minimise(system):
        stop_all(system)
    batch.factorisations += system.factorisations
    unload_push(system, batch)
    return True
