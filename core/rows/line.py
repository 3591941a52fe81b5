"""What all rows share: J = (direction, torque on a, -direction, torque on b). Scalars and lanes alike.

Angular parts are scaled by the root of the inverse inertia, so one vector is both Jacobian and response.
"""

from __future__ import annotations

from typing import NamedTuple

from ..jit.kernels import inline
from ..jit.vectors import Vec3, dot
from ..maths import Mat3, apply_transposed
from ..state import Manifold, Solid, World
from ..tolerances import HASTE, MOST_MENDING, PUSH_SPEED


class Side(NamedTuple):
    """A `Solid` in registers."""

    root: Mat3
    inverse_mass: Vec3
    velocity: Vec3
    spin: Vec3


class Line(NamedTuple):
    direction: Vec3
    turn_a: Vec3
    turn_b: Vec3
    speed: float  # J v at the free velocities


@inline
def side_of(solid: Solid) -> Side:
    return Side(solid.root, solid.inverse_mass, solid.velocity, solid.spin)


@inline
def line_of(a: Side, b: Side, direction: Vec3, torque_a: Vec3, torque_b: Vec3, drift: Vec3) -> Line:
    speed = dot(direction, a.velocity - b.velocity + drift) + dot(torque_a, a.spin) + dot(torque_b, b.spin)
    return Line(direction, apply_transposed(a.root, torque_a), apply_transposed(b.root, torque_b), speed)


@inline
def coupling(first: Line, second: Line, inverse_masses: Vec3) -> float:
    """An entry of K = J M⁻¹ Jᵀ, given the sum of the two bodies' inverse masses."""
    linear = dot(first.direction * inverse_masses, second.direction)
    return linear + dot(first.turn_a, second.turn_a) + dot(first.turn_b, second.turn_b)


@inline
def push_cap(a: Side, b: Side, size: float) -> float:
    """The fastest push. Bodies in motion may be pushed faster, because it does not show."""
    speeds = abs(a.velocity) + abs(b.velocity)
    return PUSH_SPEED * size + 0.5 * (speeds.x + speeds.y + speeds.z)


@inline
def contact_push_cap(w: World, a: Side, b: Side, manifold: Manifold) -> float:
    """What overlapped from the start eases apart slowly, and is never mended."""
    size, is_accident = manifold.size, manifold.is_accident
    if w.is_mending:
        return size * is_accident * (MOST_MENDING / w.h)
    return push_cap(a, b, size + size * is_accident * (HASTE - 1))


@inline
def contact_push(w: World, opening: float, slop: float, cap: float) -> float:
    """The push's target at a contact. `opening` is the gap at the step's end and, like `slop`, is over h."""
    return min(max(-w.push_share * (opening + slop), min(-opening, 0.0)), cap)
