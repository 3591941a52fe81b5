"""Gauss-Seidel on eight groups of joint rows at once: λ ← clamp(λ + (target - J Δv - γ λ) / (K + γ))."""

from __future__ import annotations

from ...constraints.jacobian import Jacobian, coupling
from ...jit.kernels import inline, kernel
from ...jit.records import lanes_of
from ...jit.vectors import LANES, Vec3, dot, if_positive, total
from ...maths.algebra import HUGE, TINY, clamp, largest
from ...world.tolerances import SLOP
from .wide import JointRows, LaneIndices, PgsContext, store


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
    wide.inverse_mass_a, wide.inverse_mass_b = (
        w.solver_bodies[group.a].inverse_mass,
        w.solver_bodies[group.b].inverse_mass,
    )
    inverse_masses, angular_a, angular_b = wide.inverse_mass_a + wide.inverse_mass_b, a.angular, b.angular
    wide.sensitivity = largest(inverse_masses) / (group.size * (SLOP / w.h) + TINY)
    push = angular_a * 0.0
    for k in range(wide.count):
        row, rows = group.rows[k], wide.rows[k]
        jacobian, impulse, softness = (
            Jacobian(row.direction, row.turn_a, row.turn_b, row.target),
            row.impulse,
            row.softness,
        )
        if w.is_projecting:
            impulse *= 0.0
        response = coupling(jacobian, jacobian, inverse_masses)
        rows.direction, rows.turn_a, rows.turn_b, rows.target = jacobian
        rows.mass, rows.softness = if_positive(response - TINY, 1.0 / (response + softness), 0.0), softness
        rows.lower, rows.upper, rows.impulse, rows.previous = row.lower, row.upper, impulse, impulse
        push += jacobian.direction * impulse
        angular_a, angular_b = angular_a + jacobian.turn_a * impulse, angular_b + jacobian.turn_b * impulse
    linear_a, linear_b = a.linear + push * wide.inverse_mass_a, b.linear - push * wide.inverse_mass_b
    store(a, lanes.a, linear_a, angular_a)
    store(b, lanes.b, linear_b, angular_b)


@inline
def relax_joints(pgs: PgsContext, lanes: LaneIndices) -> float:
    """Returns the sum of the squared changes, in slops a step."""
    wide, a, b = pgs.joints[lanes.wide], pgs.deltas[lanes.a], pgs.deltas[lanes.b]
    linear_a, angular_a, linear_b, angular_b = a.linear, a.angular, b.linear, b.angular
    squares = wide.sensitivity * 0.0
    for k in range(wide.count):
        rows = wide.rows[k]
        impulse = rows.impulse
        start = impulse + (impulse - rows.previous) * pgs.momentum
        error = rows.target - _speed(rows, linear_a - linear_b, angular_a, angular_b) - rows.softness * start
        result = clamp(start + error * rows.mass, rows.lower, rows.upper)
        change, rows.previous, rows.impulse = result - start, impulse, result
        push = rows.direction * change
        linear_a, linear_b = linear_a + push * wide.inverse_mass_a, linear_b - push * wide.inverse_mass_b
        angular_a, angular_b = angular_a + rows.turn_a * change, angular_b + rows.turn_b * change
        squares += change * change / (rows.mass + TINY)
    store(a, lanes.a, linear_a, angular_a)
    store(b, lanes.b, linear_b, angular_b)
    inverse_mass = largest(wide.inverse_mass_a + wide.inverse_mass_b) + TINY
    return total(squares / inverse_mass * wide.sensitivity * wide.sensitivity)


@kernel
def unload_joints(pgs: PgsContext, lanes: LaneIndices) -> float:
    """Keeps the impulses and the lags, and turns the rows into those of the push. Returns how much is to push."""
    w, wide = pgs.world[0], pgs.joints[lanes.wide]
    group, a, b = w.groups[lanes.items], w.deltas[lanes.a], w.deltas[lanes.b]
    velocity, angular_a, angular_b, wanted = a.linear - b.linear, a.angular, b.angular, wide.sensitivity * 0.0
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
    return total(wanted * wanted)


@kernel
def note_joint_split(pgs: PgsContext, lanes: LaneIndices) -> None:
    w, wide = pgs.world[0], pgs.joints[lanes.wide]
    group, a, b = w.groups[lanes.items], w.split_deltas[lanes.a], w.split_deltas[lanes.b]
    for k in range(wide.count):
        group.rows[k].next_error_rate += _speed(wide.rows[k], a.linear - b.linear, a.angular, b.angular)
