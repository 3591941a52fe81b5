"""Gauss-Seidel on eight groups of joint rows at once: λ ← clamp(λ + (target - J Δv - γ λ) / (K + γ))."""

from __future__ import annotations

from math import sqrt

from ...constraints.jacobian import Jacobian, coupling, values_of
from ...jit.kernels import inline, kernel
from ...jit.records import lanes_of
from ...jit.vectors import LANES, Vec3, dot, if_positive
from ...maths.algebra import HUGE, TINY, clamp, largest
from ...world.tolerances import SLOP
from .errors import note_errors, set_scales
from .wide import JointRows, LaneErrors, LaneIndices, PgsContext, store


@inline
def _speed(rows: JointRows, velocity: Vec3, angular_a: Vec3, angular_b: Vec3) -> float:
    return dot(rows.direction, velocity) + dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b)


@kernel
def load_joints(pgs: PgsContext, lanes: LaneIndices) -> None:
    """Copies the rows into lanes, and applies the last step's impulses."""
    w, wide = pgs.world[0], pgs.joints[lanes.wide]
    group, a, b = w.groups[lanes.items], w.deltas[lanes.a], w.deltas[lanes.b]
    wide.count = 0
    for lane in range(LANES):
        wide.count = max(wide.count, w.groups[lanes_of(lanes, "items")[lane]].count)
    body_a, body_b = values_of(w.solver_bodies[group.a]), values_of(w.solver_bodies[group.b])
    wide.inverse_mass_a, wide.inverse_mass_b = body_a.inverse_mass, body_b.inverse_mass
    inverse_masses, angular_a, angular_b = wide.inverse_mass_a + wide.inverse_mass_b, a.angular, b.angular
    set_scales(w, wide.scales, body_a, body_b, group.size, 0.0)
    wide.scales.by_burden *= 1.0 - group.is_exact  # the exact solve will follow again
    wide.scales.by_height *= 1.0 - group.is_exact
    linear = angular_a * 0.0
    for k in range(wide.count):
        row, rows = group.rows[k], wide.rows[k]
        jacobian = Jacobian(row.direction, row.turn_a, row.turn_b, row.target)
        impulse, softness = row.impulse, row.softness
        if w.is_projecting:
            impulse *= 0.0
        response = coupling(jacobian, jacobian, inverse_masses)
        rows.direction, rows.turn_a, rows.turn_b, rows.target = jacobian
        rows.mass, rows.softness = if_positive(response - TINY, 1.0 / (response + softness), 0.0), softness
        rows.lower, rows.upper, rows.impulse, rows.previous = row.lower, row.upper, impulse, impulse
        linear += jacobian.direction * impulse
        angular_a, angular_b = angular_a + jacobian.turn_a * impulse, angular_b + jacobian.turn_b * impulse
    linear_a, linear_b = a.linear + linear * wide.inverse_mass_a, b.linear - linear * wide.inverse_mass_b
    store(a, lanes.a, linear_a, angular_a)
    store(b, lanes.b, linear_b, angular_b)


@inline
def relax_joints(pgs: PgsContext, lanes: LaneIndices, errors: LaneErrors) -> None:
    wide, a, b = pgs.joints[lanes.wide], pgs.deltas[lanes.a], pgs.deltas[lanes.b]
    linear_a, angular_a, linear_b, angular_b = a.linear, a.angular, b.linear, b.angular
    squares = loads = lanes.is_on * 0.0
    for k in range(wide.count):
        rows = wide.rows[k]
        impulse = rows.impulse
        start = impulse + (impulse - rows.previous) * pgs.momentum
        error = rows.target - _speed(rows, linear_a - linear_b, angular_a, angular_b) - rows.softness * start
        result = if_positive(lanes.is_on, clamp(start + error * rows.mass, rows.lower, rows.upper), impulse)
        change, rows.previous, rows.impulse = result - start, impulse, result
        linear = rows.direction * change
        linear_a, linear_b = linear_a + linear * wide.inverse_mass_a, linear_b - linear * wide.inverse_mass_b
        angular_a, angular_b = angular_a + rows.turn_a * change, angular_b + rows.turn_b * change
        if pgs.is_measured:
            response = 1.0 / (rows.mass + TINY)
            squares, loads = squares + change * change * response, loads + result * result * response
    store(a, lanes.a, linear_a, angular_a)
    store(b, lanes.b, linear_b, angular_b)
    if pgs.is_measured:
        inverse_mass = largest(wide.inverse_mass_a + wide.inverse_mass_b) + TINY
        note_errors(errors, wide.scales, squares / inverse_mass, sqrt(loads / inverse_mass))


@kernel
def unload_joints(pgs: PgsContext, lanes: LaneIndices, errors: LaneErrors) -> None:
    """As `unload_contacts`, and keeps the position errors too."""
    w, wide = pgs.world[0], pgs.joints[lanes.wide]
    group, a, b = w.groups[lanes.items], w.deltas[lanes.a], w.deltas[lanes.b]
    velocity, angular_a, angular_b, wanted = a.linear - b.linear, a.angular, b.angular, lanes.is_on * 0.0
    slop = group.size * (SLOP / w.h) + TINY
    for k in range(wide.count):
        row, rows = group.rows[k], wide.rows[k]
        cap, error_rate = row.split_cap, row.error_rate + _speed(rows, velocity, angular_a, angular_b) - rows.target
        row.next_error_rate = error_rate
        if not w.is_projecting:
            row.impulse = rows.impulse
        rows.target, rows.upper = clamp(-w.split_share * error_rate, -cap, cap), if_positive(cap, HUGE, 0.0)
        rows.lower = if_positive(-rows.lower, -rows.upper, 0.0)
        rows.softness, rows.impulse, rows.previous = 0.0, 0.0, 0.0
        wanted = max(wanted, if_positive(-rows.lower, abs(rows.target), rows.target) / slop)
    errors.change, errors.excess, group.is_exact = min(wanted * wanted, HUGE), 0.0, 0.0


@kernel
def note_joint_split(pgs: PgsContext, lanes: LaneIndices) -> None:
    w, wide = pgs.world[0], pgs.joints[lanes.wide]
    group, a, b = w.groups[lanes.items], w.split_deltas[lanes.a], w.split_deltas[lanes.b]
    for k in range(wide.count):
        group.rows[k].next_error_rate += _speed(wide.rows[k], a.linear - b.linear, a.angular, b.angular)
