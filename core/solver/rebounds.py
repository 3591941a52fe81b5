"""Keeps the bounces of jointed bodies from adding energy.

A pair bounces as if both bodies were free, and the main solve then keeps that speed against the joints. That is exact
for one point, but several may ask for more than the hit brought. An impulse P does the work P (u₀ + u₁) / 2, with u₀
and u₁ the speeds before and after, and over an island's contacts that must not be positive.
"""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline, kernel
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE
from ..world.bodies import DYNAMIC
from ..world.contacts import Manifold
from ..world.islands import Batch
from ..world.world import World, solved_velocity

MOST_GAIN = 0.02  # of the work that the main solve does to keep the rebounds


@inline
def _speed_sum(w: World, index: int, arm: Vec3) -> Vec3:
    """Of a point, before the step and after its solve."""
    body = w.bodies[index]
    before = body.velocity + cross(body.spin, arm)
    if w.island_nodes[index].mode != DYNAMIC:
        return before * 2.0
    velocity, spin = solved_velocity(w, index)
    return before + velocity + cross(spin, arm)


@inline
def _work(w: World, manifold: Manifold) -> float:
    work = 0.0
    for k in range(manifold.count):
        point = manifold.points[k]
        speeds = _speed_sum(w, manifold.a, point.arm) - _speed_sum(w, manifold.b, point.arm + manifold.offset)
        work += (point.impulse + point.restitution_impulse) * dot(speeds * 0.5 + manifold.drift, manifold.normal)
    return work


@kernel
def lower_rebounds(w: World, batch: Batch, is_last: bool) -> bool:
    """Whether the solved batch gained energy by them, and needs another solve. The last time, it drops them."""
    first, stop, kept, gain = batch.first_constraint, batch.first_constraint + batch.constraints, 0.0, 0.0
    for index in range(first, stop):
        if w.constraints[index].may_bounce:
            manifold = w.manifolds[w.constraints[index].item]
            for k in range(manifold.count):
                kept += 0.5 * manifold.points[k].impulse * max(manifold.points[k].rebound, 0.0)
    if not kept > 0:
        return False
    for index in range(first, stop):
        if w.constraints[index].points:
            gain += _work(w, w.manifolds[w.constraints[index].item])
    if not gain > MOST_GAIN * kept:
        return False
    share = 0.0 if is_last else sqrt(max(1 - gain / kept, 0.0))
    for index in range(first, stop):
        if w.constraints[index].may_bounce:
            manifold = w.manifolds[w.constraints[index].item]
            for k in range(manifold.count):
                point = manifold.points[k]
                point.rebound = point.rebound * share if point.rebound > -HUGE / 2 else point.rebound
    return True
