"""Follows two convex shapes through the step to where they first touch (conservative advancement).

Contacts made there stop a fast body at a thin wall, and leave alone one that only passes near.
"""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Record
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import apply, length
from ..world.tolerances import SLOP, SWEEP_STRIDE
from ..world.world import World
from .convex import Convex, pose
from .separation import GjkState, separate

MAX_ADVANCES = 48


class Sweep(Record):
    travel: Vec3  # of a against b in this step
    turning: float  # the most that turning and deforming add
    margin: float
    clearance: float  # the gap at the step's start, or less
    axis: Vec3  # along which that was measured


@inline
def _motion_of_part(w: World, convex: Convex) -> tuple[Vec3, float]:
    """The velocity of its centre, and the most that turning adds. Of a long compound, a part may hardly move."""
    body, part = w.bodies[convex.body], w.parts[convex.part]
    arm, spin = apply(body.axes, part.centre), length(body.predicted_spin)
    return body.predicted_velocity + cross(body.predicted_spin, arm), spin * (part.radius + length(arm) * spin * w.h)


@inline
def begin_sweep(w: World, e: GjkState, sweep: Sweep) -> None:
    a, b = w.bodies[e.a.body], w.bodies[e.b.body]
    (velocity_a, turning_a), (velocity_b, turning_b) = _motion_of_part(w, e.a), _motion_of_part(w, e.b)
    # b's turning counts only as far out as a can be.
    reach = length(a.position - b.position) + w.parts[e.a.part].reach + length(velocity_a - b.predicted_velocity) * w.h
    if length(b.predicted_spin) * reach < turning_b:
        velocity_b, turning_b = b.predicted_velocity, length(b.predicted_spin) * reach
    sweep.travel = (velocity_a - velocity_b) * w.h
    sweep.turning = (turning_a + turning_b + a.surface_speed + b.surface_speed) * w.h


@inline
def pose_both(w: World, e: GjkState, delay: float) -> None:
    origin = w.bodies[e.a.body].position
    pose(w, e.a, origin, delay)
    pose(w, e.b, origin, delay)


@kernel
def meet(w: World, e: GjkState, sweep: Sweep) -> bool:
    """Whether the shapes come within the margin. If so they are left posed there, with their normal."""
    padding, time = e.a.padding + e.b.padding, 0.0
    for advance in range(MAX_ADVANCES):
        left = 1.0 - time
        separate(w.shapes[0], e, padding + 3 * sweep.margin + (length(sweep.travel) + sweep.turning) * left)
        gap = e.separation - padding
        closing = max(-dot(sweep.travel, e.normal), 0.0) + sweep.turning
        if advance == 0:
            sweep.clearance, sweep.axis = gap, e.normal
        if gap - closing * left > sweep.margin:
            return False
        stride = SWEEP_STRIDE * e.size
        if gap < SLOP * e.size or closing * left < max(gap, stride) or advance == MAX_ADVANCES - 1:
            break
        time += max(gap, stride) / closing
        pose_both(w, e, time * w.h)
        e.count = 0
    return True
