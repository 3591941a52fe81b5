"""What a new manifold learns from the one before it: its impulses, and how its rows are turning.

Velocities hold for the middle of a step, but J is that of its start. So J v gets half of what the last change of J
did to it. Without that, whatever rides a turntable creeps outwards, and whatever runs round a bowl loses energy.
"""

from __future__ import annotations

from ..jit.kernels import inline
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL, minmod
from ..world.contacts import Manifold
from ..world.tolerances import MARGIN, REUSE_DISTANCE, SLOP
from ..world.world import World

EVENING = 0.5  # of a sliding patch's unevenness, forgotten in a step


@inline
def inherit_impulses(old: Manifold, new: Manifold) -> None:
    new.force_dt, new.twist = old.force_dt, new.twist + old.twist
    new.friction_impulse, new.roll = new.friction_impulse + old.friction_impulse, new.roll + old.roll
    for k in range(old.count):
        nearest, least = -1, HUGE
        for j in range(new.count):
            way = new.points[j].arm - old.points[k].arm
            if dot(way, way) < least and new.points[j].gap < MARGIN * new.size:
                nearest, least = j, dot(way, way)
        if nearest >= 0:
            new.points[nearest].impulse += old.points[k].impulse


@inline
def _centre_of_load(manifold: Manifold) -> tuple[Vec3, float]:
    moment, load = NULL, 0.0
    for k in range(manifold.count):
        moment, load = moment + manifold.points[k].arm * manifold.points[k].impulse, load + manifold.points[k].impulse
    return moment / (load + 1e-300), load


@inline
def _even_out(w: World, manifold: Manifold, load: float) -> None:
    """Rigid bodies may share a load among many points in any way, and PGS would keep whichever it stumbles on.

    Where they slide, that decides how friction turns them. An even share is the elastic one, and keeps symmetry.
    """
    touching, slop = 0, SLOP * manifold.size
    for k in range(manifold.count):
        touching += manifold.points[k].gap < slop
    share = EVENING / (1 + max(w.island_nodes[manifold.a].height, w.island_nodes[manifold.b].height)) ** 2
    for k in range(manifold.count if touching > 1 else 0):
        point = manifold.points[k]
        point.impulse += ((load / touching if point.gap < slop else 0.0) - point.impulse) * share


@inline
def follow_turning(w: World, old: Manifold, new: Manifold, has_stepped: bool) -> None:
    """After `inherit_impulses`. With `has_stepped`, the bodies have taken a step since the old one was last used."""
    a, b = w.bodies[new.a], w.bodies[new.b]
    (old_arm, _), (arm, load) = _centre_of_load(old), _centre_of_load(new)
    new.drift -= new.curving
    if not has_stepped:
        new.turning, new.curving = old.turning, old.curving
    elif load > 0:
        linear = a.velocity - b.velocity
        before = linear + cross(a.spin - a.tumble, old_arm) - cross(b.spin - b.tumble, old_arm + old.offset)
        now = linear + cross(a.spin, arm) - cross(b.spin, arm + new.offset)
        new.turning = now - before + new.normal * dot(before, new.normal - old.normal)
        new.curving = minmod(old.turning, new.turning) * 0.5
        is_fine = max(w.motions[new.a].reuse, w.motions[new.b].reuse) < 2 * REUSE_DISTANCE
        if is_fine and dot(now, now) * w.h * w.h > (SLOP * new.size) ** 2:
            _even_out(w, new, load)
    new.drift += new.curving


@inline
def forget_turning(manifold: Manifold) -> None:
    """Of a manifold that is used again as it is."""
    manifold.drift -= manifold.curving
    manifold.turning, manifold.curving = NULL, NULL
