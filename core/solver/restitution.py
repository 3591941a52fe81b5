"""Bounces, one pair at a time and before the main solve, so that an impact runs along a row of touching bodies.

A pair bounces in the step in which it would touch. With u its normal speed and a its normal acceleration, it leaves
at √(e² (u² - 2 a gap) + 2 a gap): the speed that it would have at the same gap after a bounce at the surface.
"""

from __future__ import annotations

from math import sqrt
from typing import Annotated

from ..constraints.contacts import cone_mass, friction_cone, least_speed, point_jacobian, within
from ..constraints.jacobian import Jacobian, coupling, values_of
from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, local, view
from ..jit.vectors import Vec3, dot, lowest_bit
from ..maths.algebra import HUGE, NULL, TINY, apply, length
from ..maths.lists import append, append_keyed, sort_by_key
from ..world.bodies import DYNAMIC
from ..world.contacts import MAX_POINTS, Manifold
from ..world.islands import COLOURS, Batch
from ..world.tolerances import BOUNCE_STEPS, SLOP
from ..world.world import Worker, World

MAX_ROUNDS = 256
PAIR_ITERATIONS = 24


class _Bounce(Record):
    targets: Annotated[Array[float], MAX_POINTS]
    impulses: Annotated[Array[float], MAX_POINTS]


@inline
def _jacobian(w: World, manifold: Manifold, k: int) -> Jacobian:
    a, b = values_of(w.solver_bodies[manifold.a]), values_of(w.solver_bodies[manifold.b])
    return point_jacobian(a, b, manifold.normal, manifold.points[k].arm, manifold.offset, manifold.drift)


@kernel
def _strike(w: World, index: int, linear: Vec3, angular: Vec3) -> None:
    if w.island_nodes[index].mode == DYNAMIC:
        body, solver_body = w.bodies[index], w.solver_bodies[index]
        body.free_velocity += linear * solver_body.inverse_mass
        body.free_spin += apply(solver_body.sqrt_inv_inertia, angular)
        solver_body.velocity, solver_body.spin = body.free_velocity, body.free_spin


@inline
def _apply(w: World, manifold: Manifold, jacobian: Jacobian, impulse: float) -> None:
    _strike(w, manifold.a, jacobian.direction * impulse, jacobian.turn_a * impulse)
    _strike(w, manifold.b, -jacobian.direction * impulse, jacobian.turn_b * impulse)


@inline
def _fall(w: World, index: int) -> Vec3:
    body = w.bodies[index]
    return w.gravity * body.can_move * body.gravity_scale if w.island_nodes[index].mode == DYNAMIC else NULL


@kernel
def _rub(w: World, manifold: Manifold, arm: Vec3, limit: float) -> None:
    """Friction on its own can only take energy away, which friction mixed into a bounce cannot promise."""
    friction_impulse = NULL
    for _ in range(PAIR_ITERATIONS):
        a, b = values_of(w.solver_bodies[manifold.a]), values_of(w.solver_bodies[manifold.b])
        cone = friction_cone(a, b, manifold, arm, 0.0)
        mass = cone_mass(cone, a.inverse_mass + b.inverse_mass)
        change = within(friction_impulse - Vec3(cone.x.speed, cone.y.speed, 0.0) * mass, limit) - friction_impulse
        _apply(w, manifold, cone.x, change.x)
        _apply(w, manifold, cone.y, change.y)
        friction_impulse += change
        if length(change) <= 1e-4 * length(friction_impulse):
            break


@inline
def slowest_impact(w: World, manifold: Manifold) -> float:
    return max(BOUNCE_STEPS * length(w.gravity) * w.h, 0.1 * SLOP * manifold.size / w.h)


@inline
def _slowest_bounce(w: World, manifold: Manifold) -> float:
    """What nothing presses together, such as two balls on a table, may bounce however gently."""
    load, pull = 0.0, abs(dot(w.gravity, manifold.normal))
    for k in range(manifold.count):
        load += manifold.points[k].impulse
    if load > 0:
        return slowest_impact(w, manifold)
    pull += abs(dot(w.bodies[manifold.a].field_pull - w.bodies[manifold.b].field_pull, manifold.normal))
    return max(BOUNCE_STEPS * min(pull, length(w.gravity)) * w.h, 0.1 * SLOP * manifold.size / w.h)


@kernel
def _bounce(w: World, manifold: Manifold) -> bool:
    """Returns whether it bounced."""
    bounce, has_bounced = local(_Bounce), False
    fall = dot(_fall(w, manifold.a) - _fall(w, manifold.b), manifold.normal)
    slowest = _slowest_bounce(w, manifold)
    for k in range(manifold.count):
        point, speed = manifold.points[k], _jacobian(w, manifold, k).speed
        gap, approach = max(point.gap, 0.0), speed - fall * w.h / 2
        bounce.targets[k], bounce.impulses[k] = least_speed(gap, -HUGE, 1.0 / w.h), 0.0
        squared = manifold.restitution**2 * (approach * approach - 2 * fall * gap) + 2 * fall * gap
        if speed < bounce.targets[k] and -approach > slowest and squared > 0:
            bounce.targets[k] = point.rebound = sqrt(squared) + fall * w.h / 2
            has_bounced = True
    if not has_bounced:
        return False

    inverse_masses = w.solver_bodies[manifold.a].inverse_mass + w.solver_bodies[manifold.b].inverse_mass
    for _ in range(PAIR_ITERATIONS if manifold.count > 1 else 1):
        for k in range(manifold.count):
            jacobian = _jacobian(w, manifold, k)
            response = coupling(jacobian, jacobian, inverse_masses)
            change = (
                max((bounce.targets[k] - jacobian.speed) / response, -bounce.impulses[k]) if response > TINY else 0.0
            )
            bounce.impulses[k] += change
            _apply(w, manifold, jacobian, change)
    load, centre = TINY, NULL
    for k in range(manifold.count):
        manifold.points[k].restitution_impulse += bounce.impulses[k]
        load, centre = load + bounce.impulses[k], centre + manifold.points[k].arm * bounce.impulses[k]
    _rub(w, manifold, centre / load, manifold.friction * load)
    return True


@inline
def _list_bouncy(worker: Worker, batch: Batch) -> None:
    """Colour by colour, as the order within one does not matter; and those without a colour by their keys."""
    w, bouncy, uncoloured, colours = worker.world[0], worker.pairs, worker.changes, 0
    constraints, found = view(w.constraints, batch.first_constraint, batch.constraints), worker.new_pairs
    bouncy.count, found.count = 0, 0
    for k in range(batch.constraints):
        constraint = constraints[k]
        if constraint.points and w.manifolds[constraint.item].restitution > 0:
            if constraint.colour < COLOURS:
                colours |= 1 << constraint.colour
                append(found, k)
            else:
                append_keyed(uncoloured, w.manifolds[constraint.item].key, constraint.item)
    while colours:
        colour, colours = lowest_bit(colours), colours & colours - 1
        for k in range(found.count):
            if constraints[found.items[k]].colour == colour:
                append(bouncy, constraints[found.items[k]].item)
    sort_by_key(uncoloured)
    for k in range(uncoloured.count):
        append(bouncy, uncoloured.items[k].item)
    uncoloured.count = 0


@kernel
def bounce_batches(worker: Worker, start: int, stop: int) -> None:
    w, bouncy = worker.world[0], worker.pairs
    for index in range(start, stop):
        batch, rounds, has_bounced = w.batches[index], 0, True
        _list_bouncy(worker, batch)
        for slot in range(batch.first_slot, batch.first_slot + (batch.bodies if bouncy.count else 0)):
            w.island_nodes[w.slot_bodies[slot]].bounced_in = -1
        while has_bounced and rounds < MAX_ROUNDS:
            has_bounced = False
            for k in range(bouncy.count):
                manifold = w.manifolds[bouncy.items[k]]
                a, b = w.island_nodes[manifold.a], w.island_nodes[manifold.b]
                bounced_in = max(a.bounced_in if a.slot >= 0 else -1, b.bounced_in if b.slot >= 0 else -1)
                if bounced_in >= rounds - 1 and _bounce(w, manifold):
                    a.bounced_in, b.bounced_in, has_bounced = rounds, rounds, True
            rounds += 1

        # The main solve keeps what has been reached, so that a ball also bounces off a light thing on the ground.
        for k in range(bouncy.count if rounds > 1 else 0):
            manifold = w.manifolds[bouncy.items[k]]
            for j in range(manifold.count):
                point = manifold.points[j]
                if point.rebound > -HUGE / 2:
                    reached = min(point.rebound, _jacobian(w, manifold, j).speed)
                    point.rebound = reached if reached > 0 else -HUGE
