"""A manifold's rows: one for each point, and cones of three for friction and for rolling resistance.

    C = (p_a - p_b)·n ≥ 0        J = (n, r_a × n, -n, -(r_b × n))

Friction acts once, at the centre of pressure: two tangents, and a twist scaled by the patch's radius. The three
impulses together stay within a ball of radius μ Σλ, so friction is the same in every direction.
"""

from __future__ import annotations

from typing import NamedTuple

from ..jit.kernels import inline
from ..jit.vectors import Vec3, cross, dot, if_positive
from ..maths.algebra import TINY, length, tangents
from ..world.contacts import Manifold
from ..world.tolerances import SLOP
from .jacobian import Jacobian, SolverValues, coupling, jacobian_of


class ConeJacobian(NamedTuple):
    x: Jacobian
    y: Jacobian
    z: Jacobian


@inline
def point_jacobian(a: SolverValues, b: SolverValues, direction: Vec3, arm: Vec3, offset: Vec3, drift: Vec3) -> Jacobian:
    return jacobian_of(a, b, direction, cross(arm, direction), cross(direction, arm + offset), drift)


@inline
def least_speed(gap: float, rebound: float, rate: float) -> float:
    """An open contact may close within the step. Overlap is left to the split impulse, which adds no energy."""
    return max(-max(gap, 0.0) * rate, rebound)


@inline
def _share_of_load(manifold: Manifold, k: int, load: float) -> float:
    """By the last step's impulses or, before there are any, by nearness."""
    point, slop = manifold.points[k], SLOP * manifold.size
    nearness = slop / (slop + max(point.gap, 0.0) + TINY)
    return if_positive(manifold.filled - k, point.impulse / (load + TINY) + 1e-4 * nearness * nearness, 0.0)


@inline
def pressure_patch(manifold: Manifold, count: int) -> tuple[Vec3, float]:
    """The centre of pressure as an arm on a, and the mean distance of the load from it. No lane has more points."""
    points = manifold.points
    first, load = points[0].arm, points[0].impulse
    if count == 1:
        return first, load * 0.0
    for k in range(1, count):
        load += points[k].impulse
    share = total = _share_of_load(manifold, 0, load) + TINY
    shares, moment = (share, share, share), first * 0.0
    for k in range(1, count):
        shares = shares[1], shares[2], _share_of_load(manifold, k, load)
        moment, total = moment + (points[k].arm - first) * shares[2], total + shares[2]
    shift = moment * (1.0 / total)
    radius = length(shift) * share
    for k in range(1, count):
        radius += length(points[k].arm - first - shift) * shares[3 + k - count]
    return first + shift, radius / total


@inline
def friction_cone(a: SolverValues, b: SolverValues, manifold: Manifold, centre: Vec3, radius: float) -> ConeJacobian:
    normal, offset, drift = manifold.normal, manifold.offset, manifold.drift
    first, second = tangents(normal)
    twist = jacobian_of(a, b, normal * 0.0, normal * radius, -normal * radius, drift)
    return ConeJacobian(
        point_jacobian(a, b, first, centre, offset, drift), point_jacobian(a, b, second, centre, offset, drift), twist
    )


@inline
def rolling_cone(a: SolverValues, b: SolverValues, normal: Vec3) -> ConeJacobian:
    (first, second), none = tangents(normal), normal * 0.0
    return ConeJacobian(
        jacobian_of(a, b, none, first, -first, none),
        jacobian_of(a, b, none, second, -second, none),
        jacobian_of(a, b, none, normal, -normal, none),
    )


@inline
def cone_mass(cone: ConeJacobian, inverse_masses: Vec3) -> float:
    """One effective mass for all three rows, so that the clamp favours no direction. Small enough to converge."""
    xy, xz = abs(coupling(cone.x, cone.y, inverse_masses)), abs(coupling(cone.x, cone.z, inverse_masses))
    yz = abs(coupling(cone.y, cone.z, inverse_masses))
    x, y = coupling(cone.x, cone.x, inverse_masses), coupling(cone.y, cone.y, inverse_masses)
    stiffest = max(max(x + xy + xz, y + xy + yz), coupling(cone.z, cone.z, inverse_masses) + xz + yz)
    return if_positive(stiffest - TINY, 1.0 / stiffest, 0.0)


@inline
def within(impulse: Vec3, radius: float) -> Vec3:
    return impulse * min(radius / (length(impulse) + TINY), 1.0)


@inline
def in_contact_axes(vector: Vec3, normal: Vec3) -> Vec3:
    first, second = tangents(normal)
    return Vec3(dot(vector, first), dot(vector, second), dot(vector, normal))


@inline
def in_world_axes(vector: Vec3, normal: Vec3) -> Vec3:
    first, second = tangents(normal)
    return first * vector.x + second * vector.y + normal * vector.z


@inline
def kept_friction(manifold: Manifold) -> Vec3:
    friction_impulse = in_contact_axes(manifold.friction_impulse, manifold.normal)
    return Vec3(friction_impulse.x, friction_impulse.y, manifold.twist)


@inline
def keep_friction(manifold: Manifold, impulse: Vec3) -> None:
    manifold.friction_impulse, manifold.twist = in_world_axes(impulse * Vec3(1.0, 1.0, 0.0), manifold.normal), impulse.z
