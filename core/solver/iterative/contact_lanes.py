"""Gauss-Seidel on eight manifolds at once: λ ← clamp(λ + (target - J Δv) / K)."""

from __future__ import annotations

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
    within,
)
from ...constraints.jacobian import contact_split_cap, contact_split_target, coupling, values_of, warm_scale
from ...jit.kernels import inline, kernel
from ...jit.vectors import Vec3, dot, if_positive
from ...maths.algebra import HUGE, TINY
from ...world.tolerances import SLOP
from .errors import note_errors, set_scales
from .wide import ConeRows, LaneErrors, LaneIndices, PgsContext, choose, store

# A loaded contact that is open by less counts as closed. Closing it would feed the next warm start, and a tall stack
# would sway more and more.
CLOSED_GAP = 0.1 * SLOP


@inline
def _spread(turns: ConeRows, impulse: Vec3, angular_a: Vec3, angular_b: Vec3) -> tuple[Vec3, Vec3]:
    a, b = turns.turns_a, turns.turns_b
    angular_a += a[0] * impulse.x + a[1] * impulse.y + a[2] * impulse.z
    angular_b += b[0] * impulse.x + b[1] * impulse.y + b[2] * impulse.z
    return angular_a, angular_b


@inline
def _load_cone(rows: ConeRows, cone: ConeJacobian, inverse_masses: Vec3, impulse: Vec3, coefficient: float) -> None:
    rows.turns_a[0], rows.turns_a[1], rows.turns_a[2] = cone.x.turn_a, cone.y.turn_a, cone.z.turn_a
    rows.turns_b[0], rows.turns_b[1], rows.turns_b[2] = cone.x.turn_b, cone.y.turn_b, cone.z.turn_b
    rows.target, rows.mass = -Vec3(cone.x.speed, cone.y.speed, cone.z.speed), cone_mass(cone, inverse_masses)
    rows.impulse, rows.previous, rows.coefficient = impulse, impulse, coefficient


@kernel
def load_contacts(pgs: PgsContext, lanes: LaneIndices) -> None:
    """Builds the rows, and applies the last step's impulses (the warm start)."""
    w, wide = pgs.world[0], pgs.contacts[lanes.wide]
    manifold, rate = w.manifolds[lanes.items], 1.0 / w.h
    a, b = values_of(w.solver_bodies[manifold.a]), values_of(w.solver_bodies[manifold.b])
    normal, offset, drift, size = manifold.normal, manifold.offset, manifold.drift, manifold.size
    filled, inverse_masses = manifold.filled, a.inverse_mass + b.inverse_mass
    change_a, change_b = w.deltas[lanes.a], w.deltas[lanes.b]
    angular_a, angular_b, load, least = change_a.angular, change_b.angular, size * 0.0, size * 0.0
    shared, scale = wide.shared, warm_scale(w, a, b, manifold)
    shared.normal, shared.inverse_mass_a, shared.inverse_mass_b = normal, a.inverse_mass, b.inverse_mass
    wide.slop, wide.split_cap = size * (SLOP * rate), contact_split_cap(w, a, b, manifold)
    wide.give, wide.held_load = max(a.give, b.give), size * 0.0
    if w.is_projecting:
        for k in range(lanes.points):
            wide.held_load += manifold.points[k].impulse
    else:
        manifold.force_dt = max(a.force_dt, b.force_dt)
    for k in range(lanes.points):
        point, rows = manifold.points[k], wide.points[k]
        gap, rebound, impulse = point.gap, point.rebound, point.impulse * scale
        jacobian = point_jacobian(a, b, normal, point.arm, offset, drift)
        response = coupling(jacobian, jacobian, inverse_masses)
        rows.turn_a, rows.turn_b, rows.impulse, rows.previous = jacobian.turn_a, jacobian.turn_b, impulse, impulse
        rows.mass = if_positive(min(filled - k, response - TINY), 1.0 / response, 0.0)
        open_by = gap - if_positive(impulse, size * CLOSED_GAP, 0.0)
        rows.target = least_speed(open_by, rebound, rate) - jacobian.speed
        wide.end_gaps[k] = gap * rate + jacobian.speed
        angular_a, angular_b = angular_a + jacobian.turn_a * impulse, angular_b + jacobian.turn_b * impulse
        load, least = load + impulse, min(least, if_positive(filled - k, gap, 0.0))
    set_scales(w, shared.scales, a, b, size, least * manifold.is_projected / (size + TINY))

    centre, radius = pressure_patch(manifold, lanes.points)
    cone, friction = friction_cone(a, b, manifold, centre, radius), manifold.friction
    friction_impulse = within(kept_friction(manifold) * scale, friction * load)
    _load_cone(wide.friction, cone, inverse_masses, friction_impulse, friction)
    wide.shared.first_tangent, wide.shared.second_tangent = cone.x.direction, cone.y.direction
    angular_a, angular_b = _spread(wide.friction, friction_impulse, angular_a, angular_b)
    if w.has_rolling:
        rolling, roll = pgs.rolling[lanes.wide], in_contact_axes(manifold.roll, normal) * scale
        _load_cone(rolling, rolling_cone(a, b, normal), inverse_masses, roll, manifold.rolling)
        angular_a, angular_b = _spread(rolling, roll, angular_a, angular_b)

    linear = normal * load + cone.x.direction * friction_impulse.x + cone.y.direction * friction_impulse.y
    linear_a, linear_b = change_a.linear + linear * a.inverse_mass, change_b.linear - linear * b.inverse_mass
    store(change_a, lanes.a, linear_a, angular_a)
    store(change_b, lanes.b, linear_b, angular_b)


@inline
def _relax_cone(
    rows: ConeRows, speed: Vec3, angular: tuple[Vec3, Vec3], load: float, momentum: float, is_on: float
) -> Vec3:
    """Returns the change in the impulse. `speed` is the linear part of J Δv."""
    a, b, impulse, (angular_a, angular_b) = rows.turns_a, rows.turns_b, rows.impulse, angular
    speed += Vec3(
        dot(a[0], angular_a) + dot(b[0], angular_b),
        dot(a[1], angular_a) + dot(b[1], angular_b),
        dot(a[2], angular_a) + dot(b[2], angular_b),
    )
    start = impulse + (impulse - rows.previous) * momentum
    result = choose(is_on, within(start + (rows.target - speed) * rows.mass, rows.coefficient * load), impulse)
    rows.previous, rows.impulse = impulse, result
    return result - start


@inline
def relax_contacts(pgs: PgsContext, lanes: LaneIndices, errors: LaneErrors) -> None:
    w, wide, momentum, is_on = pgs.world[0], pgs.contacts[lanes.wide], pgs.momentum, lanes.is_on
    a, b, shared = pgs.deltas[lanes.a], pgs.deltas[lanes.b], wide.shared
    linear_a, angular_a, linear_b, angular_b = a.linear, a.angular, b.linear, b.angular
    normal, velocity = shared.normal, linear_a - linear_b
    response = normal * (shared.inverse_mass_a + shared.inverse_mass_b)
    parting, stiffness = dot(normal, velocity), dot(normal, response)
    added = load = squares = is_on * 0.0
    for k in range(lanes.points):
        rows = wide.points[k]
        impulse = rows.impulse
        start = impulse + (impulse - rows.previous) * momentum
        speed = (parting + added * stiffness) + (dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b))
        result = max(start + (rows.target - speed) * (rows.mass * is_on), 0.0)
        change, rows.previous, rows.impulse = result - start, impulse, result
        angular_a, angular_b = angular_a + rows.turn_a * change, angular_b + rows.turn_b * change
        added, load, squares = added + change, load + result, squares + change * change
    linear = normal * added
    if not pgs.is_split:
        velocity += response * added
        sliding = Vec3(dot(shared.first_tangent, velocity), dot(shared.second_tangent, velocity), 0.0)
        friction = _relax_cone(wide.friction, sliding, (angular_a, angular_b), load, momentum, is_on)
        angular_a, angular_b = _spread(wide.friction, friction, angular_a, angular_b)
        linear += shared.first_tangent * friction.x + shared.second_tangent * friction.y
        squares += dot(friction, friction)
        if w.has_rolling:
            rolling = pgs.rolling[lanes.wide]
            roll = _relax_cone(rolling, sliding * 0.0, (angular_a, angular_b), load, momentum, is_on)
            angular_a, angular_b = _spread(rolling, roll, angular_a, angular_b)
    store(a, lanes.a, linear_a + linear * shared.inverse_mass_a, angular_a)
    store(b, lanes.b, linear_b - linear * shared.inverse_mass_b, angular_b)
    if pgs.is_measured:
        note_errors(errors, shared.scales, squares, load)


@kernel
def unload_contacts(pgs: PgsContext, lanes: LaneIndices, errors: LaneErrors) -> None:
    """Keeps the impulses for the next step, and makes the rows those of the split impulse. Its targets are errors."""
    w, wide = pgs.world[0], pgs.contacts[lanes.wide]
    manifold, a, b = w.manifolds[lanes.items], w.deltas[lanes.a], w.deltas[lanes.b]
    parting, angular_a, angular_b = dot(wide.shared.normal, a.linear - b.linear), a.angular, b.angular
    load = wide.held_load
    for k in range(0 if w.is_projecting else lanes.points):
        manifold.points[k].impulse, load = wide.points[k].impulse, load + wide.points[k].impulse
    wanted, slop = wide.slop * 0.0, wide.slop + load * wide.give
    for k in range(lanes.points):
        rows = wide.points[k]
        speed = parting + dot(rows.turn_a, angular_a) + dot(rows.turn_b, angular_b)
        rows.target = contact_split_target(w, wide.end_gaps[k] + speed, slop, wide.split_cap)
        rows.impulse, rows.previous = 0.0, 0.0
        wanted = max(if_positive(rows.mass, rows.target / wide.slop, 0.0), wanted)
    if not w.is_projecting:
        keep_friction(manifold, wide.friction.impulse)
        if w.has_rolling:
            manifold.roll = in_world_axes(pgs.rolling[lanes.wide].impulse, wide.shared.normal)
    errors.change, errors.excess = min(wanted * wanted, HUGE), 0.0
