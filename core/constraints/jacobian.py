"""What all rows share: J = (direction, torque on a, -direction, torque on b). Scalars and lanes alike.

Angular parts are scaled by the root of the inverse inertia, so one vector is both Jacobian and response.
"""

from __future__ import annotations

from typing import NamedTuple

from ..jit.kernels import inline
from ..jit.vectors import Vec3, dot
from ..maths.algebra import TINY, Mat3, apply_transposed
from ..world.bodies import SolverBody
from ..world.contacts import Manifold
from ..world.tolerances import HIT_SPEEDUP, MOST_PROJECTION, SPLIT_SPEED
from ..world.world import World


class SolverValues(NamedTuple):
    """A `SolverBody` in registers."""

    sqrt_inv_inertia: Mat3
    inverse_mass: Vec3
    velocity: Vec3
    spin: Vec3
    force_dt: float
    height: float
    give: float


class Jacobian(NamedTuple):
    direction: Vec3
    turn_a: Vec3
    turn_b: Vec3
    speed: float  # J v at the free velocities


@inline
def values_of(solver_body: SolverBody) -> SolverValues:
    return SolverValues(
        solver_body.sqrt_inv_inertia,
        solver_body.inverse_mass,
        solver_body.velocity,
        solver_body.spin,
        solver_body.force_dt,
        solver_body.height,
        solver_body.give,
    )


@inline
def jacobian_of(
    a: SolverValues, b: SolverValues, direction: Vec3, torque_a: Vec3, torque_b: Vec3, drift: Vec3
) -> Jacobian:
    speed = dot(direction, a.velocity - b.velocity + drift) + dot(torque_a, a.spin) + dot(torque_b, b.spin)
    return Jacobian(
        direction, apply_transposed(a.sqrt_inv_inertia, torque_a), apply_transposed(b.sqrt_inv_inertia, torque_b), speed
    )


@inline
def coupling(first: Jacobian, second: Jacobian, inverse_masses: Vec3) -> float:
    """An entry of K = J M⁻¹ Jᵀ, given the sum of the two bodies' inverse masses."""
    linear = dot(first.direction * inverse_masses, second.direction)
    return linear + dot(first.turn_a, second.turn_a) + dot(first.turn_b, second.turn_b)


@inline
def warm_scale(w: World, a: SolverValues, b: SolverValues, manifold: Manifold) -> float:
    """Of a manifold's last impulses: forces may act for longer in this step than in that one."""
    return max(a.force_dt, b.force_dt) / (manifold.force_dt + TINY) * (0.0 if w.is_projecting else 1.0)


@inline
def split_cap(a: SolverValues, b: SolverValues, size: float) -> float:
    """The greatest speed of a split impulse. Bodies in motion may be moved faster, because it does not show."""
    speeds = abs(a.velocity) + abs(b.velocity)
    return SPLIT_SPEED * size + 0.5 * (speeds.x + speeds.y + speeds.z)


@inline
def contact_split_cap(w: World, a: SolverValues, b: SolverValues, manifold: Manifold) -> float:
    """An initial overlap eases apart slowly, and is never projected out."""
    size, is_projected = manifold.size, manifold.is_projected
    if w.is_projecting:
        return size * is_projected * (MOST_PROJECTION / w.h)
    return split_cap(a, b, size + size * is_projected * (HIT_SPEEDUP - 1))


@inline
def squeeze(w: World, manifold: Manifold) -> float:
    """The overlap, over h, that a contact's load accounts for. To undo it would spit a block out of a vice."""
    points, give = manifold.points, max(w.solver_bodies[manifold.a].give, w.solver_bodies[manifold.b].give)
    return (points[0].impulse + points[1].impulse + points[2].impulse + points[3].impulse) * give


@inline
def contact_split_target(w: World, end_gap: float, slop: float, cap: float) -> float:
    """The split impulse's target at a contact. `end_gap` is the gap at the step's end and, like `slop`, is over h."""
    return min(max(-w.split_share * (end_gap + slop), min(-end_gap, 0.0)), cap)
