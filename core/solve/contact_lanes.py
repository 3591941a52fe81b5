"""Gauss-Seidel on eight manifolds at once: λ ← clamp(λ + (target - J Δv) / K)."""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline, kernel
from ..jit.vectors import Vec3, dot, if_positive, total
from ..maths import TINY, largest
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
    within,
)
from ..rows.line import contact_push, contact_push_cap, coupling, side_of
from ..tolerances import SLOP
from .bundles import ConeRows, Lineup, Loom, store

MOST_UNEVEN = 1e4  # beyond this, rounding would keep the residual up


@inline
def _spread(turns: ConeRows, impulse: Vec3, angular_a: Vec3, angular_b: Vec3) -> tuple[Vec3, Vec3]:
    a, b = turns.turns_a, turns.turns_b
    angular_a += a[0] * impulse.x + a[1] * impulse.y + a[2] * impulse.z
    angular_b += b[0] * impulse.x + b[1] * impulse.y + b[2] * impulse.z
    return angular_a, angular_b


@inline
def _load_cone(rows: ConeRows, cone: Cone, inverse_masses: Vec3, impulse: Vec3, coefficient: float) -> None:
    rows.turns_a[0], rows.turns_a[1], rows.turns_a[2] = cone.x.turn_a, cone.y.turn_a, cone.z.turn_a
    rows.turns_b[0], rows.turns_b[1], rows.turns_b[2] = cone.x.turn_b, cone.y.turn_b, cone.z.turn_b
    rows.target, rows.mass = -Vec3(cone.x.speed, cone.y.speed, cone.z.speed), cone_mass(cone, inverse_masses)
    rows.impulse, rows.previous, rows.coefficient = impulse, impulse, coefficient


@kernel
def load_contacts(loom: Loom, lineup: Lineup) -> None:
    """Builds the rows, and applies the last step's impulses (the warm start)."""
    w, bundle = loom.world[0], loom.contacts[lineup.bundle]
    manifold, rate = w.manifolds[lineup.items], 1.0 / w.h
    a, b = side_of(w.solids[manifold.a]), side_of(w.solids[manifold.b])
    normal, offset, drift, size = manifold.normal, manifold.offset, manifold.drift, manifold.size
    filled, inverse_masses = manifold.filled, a.inverse_mass + b.inverse_mass
    change_a, change_b = w.changes[lineup.a], w.changes[lineup.b]
    angular_a, angular_b, load = change_a.angular, change_b.angular, size * 0.0
    bundle.shared.normal, bundle.shared.inverse_mass_a, bundle.shared.inverse_mass_b = (
        normal,
        a.inverse_mass,
        b.inverse_mass,
    )
    bundle.slop, bundle.push_cap = size * (SLOP * rate), contact_push_cap(w, a, b, manifold)
    # Under a heavy body each sweep changes little, however far it has to go, so there a change counts for more.
    light, heavy = largest(max(a.inverse_mass, b.inverse_mass)), largest(min(a.inverse_mass, b.inverse_mass))
    unevenness = sqrt(if_positive(heavy, min(light / heavy, MOST_UNEVEN), 1.0))
    bundle.shared.sensitivity = largest(inverse_masses) * unevenness / (bundle.slop + TINY)
    for k in range(lineup.points):
        point, rows = manifold.points[k], bundle.points[k]
        gap, rebound, impulse = point.gap, point.rebound, point.impulse * w.warm_scale
        line = point_line(a, b, normal, point.arm, offset, drift)
        response = coupling(line, line, inverse_masses)
        rows.turn_a, rows.turn_b, rows.impulse, rows.previous = line.turn_a, line.turn_b, impulse, impulse
        rows.mass = if_positive(min(filled - k, response - TINY), 1.0 / response, 0.0)
        rows.target, bundle.openings[k] = least_speed(gap, rebound, rate) - line.speed, gap * rate + line.speed
        angular_a, angular_b, load = (
            angular_a + line.turn_a * impulse,
            angular_b + line.turn_b * impulse,
            load + impulse,
        )

    centre, radius = pressure_patch(manifold)
    cone, friction = friction_cone(a, b, manifold, centre, radius), manifold.friction
    grip = within(kept_friction(manifold) * w.warm_scale, friction * load)
    _load_cone(bundle.friction, cone, inverse_masses, grip, friction)
    bundle.shared.first_tangent, bundle.shared.second_tangent = cone.x.direction, cone.y.direction
    angular_a, angular_b = _spread(bundle.friction, grip, angular_a, angular_b)
    if w.has_rolling:
        rolling, roll = loom.rolling[lineup.bundle], in_contact_axes(manifold.roll, normal) * w.warm_scale
        _load_cone(rolling, rolling_cone(a, b, normal), inverse_masses, roll, manifold.rolling)
        angular_a, angular_b = _spread(rolling, roll, angular_a, angular_b)

    push = normal * load + cone.x.direction * grip.x + cone.y.direction * grip.y
    linear_a, linear_b = change_a.linear + push * a.inverse_mass, change_b.linear - push * b.inverse_mass
    store(change_a, lineup.a, linear_a, angular_a)
    store(change_b, lineup.b, linear_b, angular_b)


@inline
def _relax_cone(rows: ConeRows, sliding: Vec3, angular_a: Vec3, angular_b: Vec3, load: float, momentum: float) -> Vec3:
    """Returns the change in the impulse."""
    a, b, impulse = rows.turns_a, rows.turns_b, rows.impulse
    speed = sliding + Vec3(
        dot(a[0], angular_a) + dot(b[0], angular_b),
        dot(a[1], angular_a) + dot(b[1], angular_b),
        dot(a[2], angular_a) + dot(b[2], angular_b),
    )
    start = impulse + (impulse - rows.previous) * momentum
    result = within(start + (rows.target - speed) * rows.mass, rows.coefficient * load)
    rows.previous, rows.impulse = impulse, result
    return result - start


@inline
def relax_contacts(loom: Loom, lineup: Lineup, with_friction: bool) -> float:
    """Returns the sum of the squared changes, in slops a step."""
    bundle, momentum = loom.contacts[lineup.bundle], loom.momentum
    a, b = loom.changes[lineup.a], loom.changes[lineup.b]
    linear_a, angular_a, linear_b, angular_b = a.linear, a.angular, b.linear, b.angular
    normal, velocity = bundle.shared.normal, linear_a - linear_b
    response = normal * (bundle.shared.inverse_mass_a + bundle.shared.inverse_mass_b)
    opening, stiffness = dot(normal, velocity), dot(normal, response)
    added = load = squares = bundle.shared.sensitivity * 0.0
    for k in range(lineup.points):
        rows = bundle.points[k]
        impulse = rows.impulse
        start = impulse + (impulse - rows.previous) * momentum
        speed = (opening + added * stiffness) + (dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b))
        result = max(start + (rows.target - speed) * rows.mass, 0.0)
        change, rows.previous, rows.impulse = result - start, impulse, result
        angular_a, angular_b = angular_a + rows.turn_a * change, angular_b + rows.turn_b * change
        added, load, squares = added + change, load + result, squares + change * change
    push = normal * added
    if with_friction:
        velocity += response * added
        sliding = Vec3(dot(bundle.shared.first_tangent, velocity), dot(bundle.shared.second_tangent, velocity), 0.0)
        grip = _relax_cone(bundle.friction, sliding, angular_a, angular_b, load, momentum)
        angular_a, angular_b = _spread(bundle.friction, grip, angular_a, angular_b)
        push += bundle.shared.first_tangent * grip.x + bundle.shared.second_tangent * grip.y
        squares += dot(grip, grip)
        if len(loom.rolling):
            rolling = loom.rolling[lineup.bundle]
            roll = _relax_cone(rolling, sliding * 0.0, angular_a, angular_b, load, momentum)
            angular_a, angular_b = _spread(rolling, roll, angular_a, angular_b)
    store(a, lineup.a, linear_a + push * bundle.shared.inverse_mass_a, angular_a)
    store(b, lineup.b, linear_b - push * bundle.shared.inverse_mass_b, angular_b)
    return total(squares * bundle.shared.sensitivity * bundle.shared.sensitivity)


@kernel
def unload_contacts(loom: Loom, lineup: Lineup) -> float:
    """Keeps the impulses for the next step, and turns the rows into those of the push. Returns how much is to push."""
    w, bundle = loom.world[0], loom.contacts[lineup.bundle]
    manifold, a, b = w.manifolds[lineup.items], w.changes[lineup.a], w.changes[lineup.b]
    opening, angular_a, angular_b = dot(bundle.shared.normal, a.linear - b.linear), a.angular, b.angular
    wanted = bundle.slop * 0.0
    for k in range(lineup.points):
        rows = bundle.points[k]
        if not w.is_mending:
            manifold.points[k].impulse = rows.impulse
        speed = opening + dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b)
        rows.target = contact_push(w, bundle.openings[k] + speed, bundle.slop, bundle.push_cap)
        rows.impulse, rows.previous = 0.0, 0.0
        wanted = max(wanted, if_positive(rows.mass, rows.target / bundle.slop, 0.0))
    if not w.is_mending:
        keep_friction(manifold, bundle.friction.impulse)
        if w.has_rolling:
            manifold.roll = in_world_axes(loom.rolling[lineup.bundle].impulse, bundle.shared.normal)
    return total(wanted * wanted)
