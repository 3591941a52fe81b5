"""Copies an island's rows into the exact solver's form, and its results back."""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline, kernel
from ..jit.records import Array, view
from ..jit.vectors import Vec3, Vec6, dot, total
from ..maths import HUGE, NULL, TINY, clamp, largest
from ..rows.contacts import (
    Cone,
    cone_mass,
    friction_cone,
    in_contact_axes,
    in_world_axes,
    keep_friction,
    kept_friction,
    least_speed,
    point_line,
    pressure_patch,
    rolling_cone,
)
from ..rows.line import Line, contact_push, contact_push_cap, side_of
from ..state import Batch, Change, Manifold, Tie
from ..tolerances import SLOP
from .newton import TOLERANCE, cone_impulse, row_change, stop_all
from .system import ExactRow, System

STIFFNESS = 1e8  # D K. Much less lets a cantilever sag; much more drowns a heavy chain in rounding
PUSH_STIFFNESS = 1e5  # lower, so that joints which contradict each other settle for a compromise
FRICTION_STIFFNESS = 10.0  # times the island's mass over the lighter body's; more only adds iterations


@inline
def _begin_row(system: System, row: ExactRow, batch: Batch, tie_index: int, line: Line, size: float) -> None:
    tie = system.world[0].ties[batch.first_tie + tie_index]
    row.a = tie.a - batch.first_slot if tie.a >= 0 else batch.bodies
    row.b = tie.b - batch.first_slot if tie.b >= 0 else batch.bodies
    row.edge, row.tolerance, row.memory = system.tie_edges[tie_index], TOLERANCE * size, 1.0
    row.jacobian_a = Vec6(line.direction * system.unknowns[row.a].weight, line.turn_a)
    row.jacobian_b = Vec6(-line.direction * system.unknowns[row.b].weight, line.turn_b)
    response = total(row.jacobian_a * row.jacobian_a + row.jacobian_b * row.jacobian_b)
    row.mass = 1.0 / response if response > TINY else 0.0
    row.stiffness, row.target = STIFFNESS * row.mass, -line.speed


@inline
def _add_cone(system: System, batch: Batch, tie_index: int, lines: Cone, mass: float, impulse: Vec3) -> None:
    cone = system.cones[system.cone_count]
    cone.first_row = system.first_cone_row + 3 * system.cone_count
    for k in range(3):
        row = system.rows[cone.first_row + k]
        _begin_row(system, row, batch, tie_index, lines[k], 1.0)
        lighter = max(largest(system.unknowns[row.a].weight), largest(system.unknowns[row.b].weight)) ** 2
        row.mass, row.impulse = mass, impulse[k] * system.world[0].warm_scale
        row.stiffness = (1.0 if batch.is_tumbling else FRICTION_STIFFNESS) * max(batch.mass * lighter, 1.0) * mass
    system.cone_count += 1


@kernel
def _add_manifold(system: System, batch: Batch, tie_index: int, manifold: Manifold) -> None:
    w, first = system.world[0], system.row_count
    a, b = side_of(w.solids[manifold.a]), side_of(w.solids[manifold.b])
    for k in range(manifold.count):
        point, row = manifold.points[k], system.rows[first + k]
        line = point_line(a, b, manifold.normal, point.arm, manifold.offset, manifold.drift)
        _begin_row(system, row, batch, tie_index, line, manifold.size)
        row.target += least_speed(point.gap, point.rebound, 1.0 / w.h)
        row.lower, row.upper, row.impulse = 0.0, HUGE, point.impulse * w.warm_scale
        row.opening = point.gap / w.h + line.speed
    system.row_count += manifold.count
    system.contact_rows += manifold.count
    centre, radius = pressure_patch(manifold)
    for is_rolling in range(2 if manifold.rolling > 0 else 1):
        lines = rolling_cone(a, b, manifold.normal) if is_rolling else friction_cone(a, b, manifold, centre, radius)
        impulse = in_contact_axes(manifold.roll, manifold.normal) if is_rolling else kept_friction(manifold)
        cone = system.cones[system.cone_count]
        cone.first_normal, cone.normal_count = first, manifold.count
        cone.coefficient = manifold.rolling if is_rolling else manifold.friction
        _add_cone(system, batch, tie_index, lines, cone_mass(lines, a.inverse_mass + b.inverse_mass), impulse)


@inline
def batch_ties(system: System, batch: Batch) -> Array[Tie]:
    return view(system.world[0].ties, batch.first_tie, system.tie_count)


@kernel
def load_rows(system: System, batch: Batch) -> None:
    w, ties = system.world[0], batch_ties(system, batch)
    for body in range(batch.bodies):
        index, unknown = w.slot_bodies[batch.first_slot + body], system.unknowns[body]
        inverse_mass = w.solids[index].inverse_mass
        unknown.weight = Vec3(sqrt(inverse_mass.x), sqrt(inverse_mass.y), sqrt(inverse_mass.z))
        unknown.sensitivity = w.bodies[index].inverse_mass / w.bodies[index].size ** 2
    system.unknowns[batch.bodies].weight = NULL
    stop_all(system)
    system.row_count, system.contact_rows, system.cone_count, system.first_cone_row = 0, 0, 0, 6 * len(ties)
    system.factorisations, system.is_factored = 0, False
    for tie_index in range(len(ties)):
        if ties[tie_index].points:
            _add_manifold(system, batch, tie_index, w.manifolds[ties[tie_index].item])
            continue
        group = w.groups[ties[tie_index].item]
        for k in range(group.count):
            source, row = group.rows[k], system.rows[system.row_count + k]
            line = Line(source.direction, source.turn_a, source.turn_b, -source.target)
            _begin_row(system, row, batch, tie_index, line, group.size if source.axis < 3 else 1.0)
            row.lower, row.upper, row.impulse = source.lower, source.upper, source.impulse
            row.memory = 1.0 / (1.0 + row.stiffness * source.softness)
            row.stiffness *= row.memory
        system.row_count += group.count


@inline
def write_changes(system: System, batch: Batch, changes: Array[Change]) -> None:
    for body in range(batch.bodies):
        unknown, change = system.unknowns[body], changes[batch.first_slot + body]
        u = unknown.change
        change.linear, change.angular = Vec3(u[0], u[1], u[2]) * unknown.weight, Vec3(u[3], u[4], u[5])


@inline
def read_changes(system: System, batch: Batch, changes: Array[Change]) -> None:
    for body in range(batch.bodies):
        unknown, change = system.unknowns[body], changes[batch.first_slot + body]
        unknown.change = Vec6(change.linear / (unknown.weight + TINY), change.angular)


@inline
def _aim_push(row: ExactRow, target: float, lower: float, upper: float) -> None:
    row.target, row.lower, row.upper, row.base = target, lower, upper, 0.0
    row.stiffness = PUSH_STIFFNESS * row.mass
    row.impulse = min(TINY, upper) if target > 0 or lower < 0 else 0.0


@inline
def _keep_contact(system: System, tie: Tie, first_row: int, first_cone: int) -> None:
    w = system.world[0]
    manifold = w.manifolds[tie.item]
    for k in range(manifold.count):
        point, impulse = manifold.points[k], system.rows[first_row + k].impulse
        point.impulse = impulse
        if tie.a >= 0:
            w.bodies[manifold.a].tension += max(dot(point.arm, manifold.normal), 0.0) * impulse / w.kick
        if tie.b >= 0:
            w.bodies[manifold.b].tension += (
                max(-dot(point.arm + manifold.offset, manifold.normal), 0.0) * impulse / w.kick
            )
    keep_friction(manifold, cone_impulse(system.rows, system.cones[first_cone]))
    if manifold.rolling > 0:
        manifold.roll = in_world_axes(cone_impulse(system.rows, system.cones[first_cone + 1]), manifold.normal)


@kernel
def unload_rows(system: System, batch: Batch, allowed_gap: float) -> bool:
    """Keeps the results, and turns the rows into those of the push. Returns whether there is anything to push.

    That is so if a joint is to move by more than `allowed_gap`, in sizes or radians.
    """
    w, ties, index, cones, wants_push = system.world[0], batch_ties(system, batch), 0, 0, False
    write_changes(system, batch, w.changes)
    for tie_index in range(len(ties)):
        tie = ties[tie_index]
        if tie.points:
            manifold = w.manifolds[tie.item]
            if not w.is_mending:
                _keep_contact(system, tie, index, cones)
            slop = SLOP * manifold.size / w.h
            a, b = side_of(w.solids[manifold.a]), side_of(w.solids[manifold.b])
            cap = contact_push_cap(w, a, b, manifold)
            for k in range(manifold.count):
                row = system.rows[index + k]
                _aim_push(row, contact_push(w, row.opening + row_change(system, row), slop, cap), 0.0, HUGE)
                wants_push |= row.target > 0.1 * slop
            index, cones = index + manifold.count, cones + (2 if manifold.rolling > 0 else 1)
            continue
        group = w.groups[tie.item]
        for k in range(group.count):
            source, row = group.rows[k], system.rows[index + k]
            source.next_lag = source.lag + row_change(system, row) - row.target
            source.impulse = source.impulse if w.is_mending else row.impulse
            cap, upper = source.push_cap, HUGE if source.push_cap > 0 else 0.0
            _aim_push(
                row, clamp(-w.push_share * source.next_lag, -cap, cap), -upper if source.lower < 0 else 0.0, upper
            )
            wanted = abs(row.target) if row.lower < 0 else row.target
            wants_push |= wanted * w.h > allowed_gap * row.tolerance / TOLERANCE
        index += group.count
    system.cone_count, system.factorisations, system.is_factored = 0, 0, False
    stop_all(system)
    return wants_push


@kernel
def note_push(system: System, batch: Batch) -> None:
    """Takes what the push does to the joints off their lags."""
    w, ties, index = system.world[0], batch_ties(system, batch), 0
    for tie_index in range(batch.joint_ties):
        group = w.groups[ties[tie_index].item]
        for k in range(group.count):
            group.rows[k].next_lag += row_change(system, system.rows[index + k])
        index += group.count
