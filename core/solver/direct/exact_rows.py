"""Copies an island's rows into the exact solver's form, and its results back."""

from __future__ import annotations

from math import sqrt

from ...constraints.contacts import (
    ConeJacobian,
    cone_mass,
    friction_cone,
    in_contact_axes,
    in_world_axes,
    keep_friction,
    kept_friction,
    least_speed,
    point_jacobian,
    pressure_patch,
    rolling_cone,
)
from ...constraints.jacobian import Jacobian, contact_split_cap, contact_split_target, values_of
from ...jit.kernels import inline, kernel
from ...jit.records import Array, view
from ...jit.vectors import Vec3, Vec6, dot, total
from ...maths.algebra import HUGE, NULL, TINY, clamp, largest
from ...world.bodies import DeltaVelocity
from ...world.contacts import Manifold
from ...world.islands import Batch, ConstraintRef
from ...world.tolerances import SLOP
from .newton import TOLERANCE, cone_impulse, row_change, stop_all
from .system import ExactRow, System

STIFFNESS = 1e8  # D K. Much less lets a cantilever sag; much more drowns a heavy chain in rounding
SPLIT_STIFFNESS = 1e5  # lower, so that joints which contradict each other settle for a compromise
FRICTION_STIFFNESS = 10.0  # times the island's mass over the lighter body's; more only adds iterations


@inline
def _begin_row(
    system: System, row: ExactRow, batch: Batch, constraint_index: int, jacobian: Jacobian, size: float
) -> None:
    constraint = system.world[0].constraints[batch.first_constraint + constraint_index]
    row.a = constraint.a - batch.first_slot if constraint.a >= 0 else batch.bodies
    row.b = constraint.b - batch.first_slot if constraint.b >= 0 else batch.bodies
    row.edge, row.tolerance, row.memory = system.constraint_edges[constraint_index], TOLERANCE * size, 1.0
    row.jacobian_a = Vec6(jacobian.direction * system.unknowns[row.a].weight, jacobian.turn_a)
    row.jacobian_b = Vec6(-jacobian.direction * system.unknowns[row.b].weight, jacobian.turn_b)
    response = total(row.jacobian_a * row.jacobian_a + row.jacobian_b * row.jacobian_b)
    row.mass = 1.0 / response if response > TINY else 0.0
    row.stiffness, row.target = STIFFNESS * row.mass, -jacobian.speed


@inline
def _add_cone(
    system: System, batch: Batch, constraint_index: int, lines: ConeJacobian, mass: float, impulse: Vec3
) -> None:
    cone = system.cones[system.cone_count]
    cone.first_row = system.first_cone_row + 3 * system.cone_count
    for k in range(3):
        row = system.rows[cone.first_row + k]
        _begin_row(system, row, batch, constraint_index, lines[k], 1.0)
        lighter = max(largest(system.unknowns[row.a].weight), largest(system.unknowns[row.b].weight)) ** 2
        row.mass, row.impulse = mass, impulse[k] * system.world[0].warm_scale
        row.stiffness = (1.0 if batch.is_tumbling else FRICTION_STIFFNESS) * max(batch.mass * lighter, 1.0) * mass
    system.cone_count += 1


@kernel
def _add_manifold(system: System, batch: Batch, constraint_index: int, manifold: Manifold) -> None:
    w, first = system.world[0], system.row_count
    a, b = values_of(w.solver_bodies[manifold.a]), values_of(w.solver_bodies[manifold.b])
    for k in range(manifold.count):
        point, row = manifold.points[k], system.rows[first + k]
        jacobian = point_jacobian(a, b, manifold.normal, point.arm, manifold.offset, manifold.drift)
        _begin_row(system, row, batch, constraint_index, jacobian, manifold.size)
        row.target += least_speed(point.gap, point.rebound, 1.0 / w.h)
        row.lower, row.upper, row.impulse = 0.0, HUGE, point.impulse * w.warm_scale
        row.end_gap = point.gap / w.h + jacobian.speed
    system.row_count += manifold.count
    system.contact_rows += manifold.count
    centre, radius = pressure_patch(manifold)
    for is_rolling in range(2 if manifold.rolling > 0 else 1):
        lines = rolling_cone(a, b, manifold.normal) if is_rolling else friction_cone(a, b, manifold, centre, radius)
        impulse = in_contact_axes(manifold.roll, manifold.normal) if is_rolling else kept_friction(manifold)
        cone = system.cones[system.cone_count]
        cone.first_normal, cone.normal_count = first, manifold.count
        cone.coefficient = manifold.rolling if is_rolling else manifold.friction
        _add_cone(system, batch, constraint_index, lines, cone_mass(lines, a.inverse_mass + b.inverse_mass), impulse)


@inline
def batch_constraints(system: System, batch: Batch) -> Array[ConstraintRef]:
    return view(system.world[0].constraints, batch.first_constraint, system.constraint_count)


@kernel
def load_rows(system: System, batch: Batch) -> None:
    w, constraints = system.world[0], batch_constraints(system, batch)
    for body in range(batch.bodies):
        index, unknown = w.slot_bodies[batch.first_slot + body], system.unknowns[body]
        inverse_mass = w.solver_bodies[index].inverse_mass
        unknown.weight = Vec3(sqrt(inverse_mass.x), sqrt(inverse_mass.y), sqrt(inverse_mass.z))
        unknown.sensitivity = w.bodies[index].inverse_mass / w.bodies[index].size ** 2
    system.unknowns[batch.bodies].weight = NULL
    stop_all(system)
    system.row_count, system.contact_rows, system.cone_count, system.first_cone_row = 0, 0, 0, 6 * len(constraints)
    system.factorisations, system.is_factored = 0, False
    for constraint_index in range(len(constraints)):
        if constraints[constraint_index].points:
            _add_manifold(system, batch, constraint_index, w.manifolds[constraints[constraint_index].item])
            continue
        group = w.groups[constraints[constraint_index].item]
        for k in range(group.count):
            source, row = group.rows[k], system.rows[system.row_count + k]
            jacobian = Jacobian(source.direction, source.turn_a, source.turn_b, -source.target)
            _begin_row(system, row, batch, constraint_index, jacobian, group.size if source.axis < 3 else 1.0)
            row.lower, row.upper, row.impulse = source.lower, source.upper, source.impulse
            row.memory = 1.0 / (1.0 + row.stiffness * source.softness)
            row.stiffness *= row.memory
        system.row_count += group.count


@inline
def write_deltas(system: System, batch: Batch, deltas: Array[DeltaVelocity]) -> None:
    for body in range(batch.bodies):
        unknown, change = system.unknowns[body], deltas[batch.first_slot + body]
        u = unknown.change
        change.linear, change.angular = Vec3(u[0], u[1], u[2]) * unknown.weight, Vec3(u[3], u[4], u[5])


@inline
def read_deltas(system: System, batch: Batch, deltas: Array[DeltaVelocity]) -> None:
    for body in range(batch.bodies):
        unknown, change = system.unknowns[body], deltas[batch.first_slot + body]
        unknown.change = Vec6(change.linear / (unknown.weight + TINY), change.angular)


@inline
def _aim_split(row: ExactRow, target: float, lower: float, upper: float) -> None:
    row.target, row.lower, row.upper, row.base = target, lower, upper, 0.0
    row.stiffness = SPLIT_STIFFNESS * row.mass
    row.impulse = min(TINY, upper) if target > 0 or lower < 0 else 0.0


@inline
def _keep_contact(system: System, constraint: ConstraintRef, first_row: int, first_cone: int) -> None:
    w = system.world[0]
    manifold = w.manifolds[constraint.item]
    for k in range(manifold.count):
        point, impulse = manifold.points[k], system.rows[first_row + k].impulse
        point.impulse = impulse
        if constraint.a >= 0:
            w.bodies[manifold.a].tension += max(dot(point.arm, manifold.normal), 0.0) * impulse / w.force_dt
        if constraint.b >= 0:
            w.bodies[manifold.b].tension += (
                max(-dot(point.arm + manifold.offset, manifold.normal), 0.0) * impulse / w.force_dt
            )
    keep_friction(manifold, cone_impulse(system.rows, system.cones[first_cone]))
    if manifold.rolling > 0:
        manifold.roll = in_world_axes(cone_impulse(system.rows, system.cones[first_cone + 1]), manifold.normal)


@kernel
def unload_rows(system: System, batch: Batch, allowed_gap: float) -> bool:
    """Keeps the results, and turns the rows into those of the push. Returns whether there is anything to push.

    That is so if a joint is to move by more than `allowed_gap`, in sizes or radians.
    """
    w, constraints, index, cones, wants_split = system.world[0], batch_constraints(system, batch), 0, 0, False
    write_deltas(system, batch, w.deltas)
    for constraint_index in range(len(constraints)):
        constraint = constraints[constraint_index]
        if constraint.points:
            manifold = w.manifolds[constraint.item]
            if not w.is_projecting:
                _keep_contact(system, constraint, index, cones)
            slop = SLOP * manifold.size / w.h
            a, b = values_of(w.solver_bodies[manifold.a]), values_of(w.solver_bodies[manifold.b])
            cap = contact_split_cap(w, a, b, manifold)
            for k in range(manifold.count):
                row = system.rows[index + k]
                _aim_split(row, contact_split_target(w, row.end_gap + row_change(system, row), slop, cap), 0.0, HUGE)
                wants_split |= row.target > 0.1 * slop
            index, cones = index + manifold.count, cones + (2 if manifold.rolling > 0 else 1)
            continue
        group = w.groups[constraint.item]
        for k in range(group.count):
            source, row = group.rows[k], system.rows[index + k]
            source.next_error_rate = source.error_rate + row_change(system, row) - row.target
            source.impulse = source.impulse if w.is_projecting else row.impulse
            cap, upper = source.split_cap, HUGE if source.split_cap > 0 else 0.0
            _aim_split(
                row,
                clamp(-w.split_share * source.next_error_rate, -cap, cap),
                -upper if source.lower < 0 else 0.0,
                upper,
            )
            wanted = abs(row.target) if row.lower < 0 else row.target
            wants_split |= wanted * w.h > allowed_gap * row.tolerance / TOLERANCE
        index += group.count
    system.cone_count, system.factorisations, system.is_factored = 0, 0, False
    stop_all(system)
    return wants_split


@kernel
def note_split(system: System, batch: Batch) -> None:
    """Takes what the push does to the joints off their lags."""
    w, constraints, index = system.world[0], batch_constraints(system, batch), 0
    for constraint_index in range(batch.joint_constraints):
        group = w.groups[constraints[constraint_index].item]
        for k in range(group.count):
            group.rows[k].next_error_rate += row_change(system, system.rows[index + k])
        index += group.count
