"""Gauss-Seidel on eight groups of joint rows at once: λ ← clamp(λ + (target - J Δv - γ λ) / (K + γ))."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import lanes_of
from ..jit.vectors import LANES, Vec3, dot, if_positive, total
from ..maths import HUGE, TINY, clamp, largest
from ..rows.line import Line, coupling
from ..tolerances import SLOP
from .bundles import JointRows, Lineup, Loom, store


@inline
def _speed(rows: JointRows, velocity: Vec3, angular_a: Vec3, angular_b: Vec3) -> float:
    return dot(rows.direction, velocity) + dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b)


@kernel
def load_joints(loom: Loom, lineup: Lineup) -> None:
    """Copies the rows into lanes, and applies the last step's impulses."""
    w, bundle = loom.world[0], loom.joints[lineup.bundle]
    group, a, b = w.groups[lineup.items], w.changes[lineup.a], w.changes[lineup.b]
    bundle.count = 0
    for lane in range(LANES):
        bundle.count = max(bundle.count, w.groups[lanes_of(lineup, "items")[lane]].count)
    bundle.inverse_mass_a, bundle.inverse_mass_b = w.solids[group.a].inverse_mass, w.solids[group.b].inverse_mass
    inverse_masses, angular_a, angular_b = bundle.inverse_mass_a + bundle.inverse_mass_b, a.angular, b.angular
    bundle.sensitivity = largest(inverse_masses) / (group.size * (SLOP / w.h) + TINY)
    push = angular_a * 0.0
    for k in range(bundle.count):
        row, rows = group.rows[k], bundle.rows[k]
        line, impulse, softness = Line(row.direction, row.turn_a, row.turn_b, row.target), row.impulse, row.softness
        if w.is_mending:
            impulse *= 0.0
        response = coupling(line, line, inverse_masses)
        rows.direction, rows.turn_a, rows.turn_b, rows.target = line
        rows.mass, rows.softness = if_positive(response - TINY, 1.0 / (response + softness), 0.0), softness
        rows.lower, rows.upper, rows.impulse, rows.previous = row.lower, row.upper, impulse, impulse
        push += line.direction * impulse
        angular_a, angular_b = angular_a + line.turn_a * impulse, angular_b + line.turn_b * impulse
    linear_a, linear_b = a.linear + push * bundle.inverse_mass_a, b.linear - push * bundle.inverse_mass_b
    store(a, lineup.a, linear_a, angular_a)
    store(b, lineup.b, linear_b, angular_b)


@inline
def relax_joints(loom: Loom, lineup: Lineup) -> float:
    """Returns the sum of the squared changes, in slops a step."""
    bundle, a, b = loom.joints[lineup.bundle], loom.changes[lineup.a], loom.changes[lineup.b]
    linear_a, angular_a, linear_b, angular_b = a.linear, a.angular, b.linear, b.angular
    squares = bundle.sensitivity * 0.0
    for k in range(bundle.count):
        rows = bundle.rows[k]
        impulse = rows.impulse
        start = impulse + (impulse - rows.previous) * loom.momentum
        error = rows.target - _speed(rows, linear_a - linear_b, angular_a, angular_b) - rows.softness * start
        result = clamp(start + error * rows.mass, rows.lower, rows.upper)
        change, rows.previous, rows.impulse = result - start, impulse, result
        push = rows.direction * change
        linear_a, linear_b = linear_a + push * bundle.inverse_mass_a, linear_b - push * bundle.inverse_mass_b
        angular_a, angular_b = angular_a + rows.turn_a * change, angular_b + rows.turn_b * change
        squares += change * change / (rows.mass + TINY)
    store(a, lineup.a, linear_a, angular_a)
    store(b, lineup.b, linear_b, angular_b)
    inverse_mass = largest(bundle.inverse_mass_a + bundle.inverse_mass_b) + TINY
    return total(squares / inverse_mass * bundle.sensitivity * bundle.sensitivity)


@kernel
def unload_joints(loom: Loom, lineup: Lineup) -> float:
    """Keeps the impulses and the lags, and turns the rows into those of the push. Returns how much is to push."""
    w, bundle = loom.world[0], loom.joints[lineup.bundle]
    group, a, b = w.groups[lineup.items], w.changes[lineup.a], w.changes[lineup.b]
    velocity, angular_a, angular_b, wanted = a.linear - b.linear, a.angular, b.angular, bundle.sensitivity * 0.0
    slop = group.size * (SLOP / w.h) + TINY
    for k in range(bundle.count):
        row, rows = group.rows[k], bundle.rows[k]
        cap, lag = row.push_cap, row.lag + _speed(rows, velocity, angular_a, angular_b) - rows.target
        row.next_lag = lag
        if not w.is_mending:
            row.impulse = rows.impulse
        rows.target, rows.upper = clamp(-w.push_share * lag, -cap, cap), if_positive(cap, HUGE, 0.0)
        rows.lower = if_positive(-rows.lower, -rows.upper, 0.0)
        rows.softness, rows.impulse, rows.previous = 0.0, 0.0, 0.0
        wanted = max(wanted, if_positive(-rows.lower, abs(rows.target), rows.target) / slop)
    return total(wanted * wanted)


@kernel
def note_joint_push(loom: Loom, lineup: Lineup) -> None:
    w, bundle = loom.world[0], loom.joints[lineup.bundle]
    group, a, b = w.groups[lineup.items], w.pushes[lineup.a], w.pushes[lineup.b]
    for k in range(bundle.count):
        group.rows[k].next_lag += _speed(bundle.rows[k], a.linear - b.linear, a.angular, b.angular)
