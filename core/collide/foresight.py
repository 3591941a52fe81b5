"""Where each body is about to go, and whether that takes its parts out of their broad-phase boxes."""

from __future__ import annotations

from ..jit.atomics import atomic_add, atomic_max
from ..jit.kernels import inline, kernel
from ..jit.vectors import Vec3
from ..maths import HUGE, TINY, apply, largest, length, matrix
from ..state import ANIMATED, DYNAMIC, ESCAPES, FASTEST, Body, Part, World
from ..tolerances import MARGIN
from .tree import ROUNDING

ROOM = 0.08  # of a part's size, on every side of its box
LOOKAHEAD_STEPS = 10
LOOKAHEAD_SIZES = 2.0  # a longer box would meet too many others
SPEED_TICKS = 1e6  # for each m/s; an atomic maximum needs integers


@inline
def swept_box(w: World, part: Part, body: Body, steps: float, room: float) -> tuple[Vec3, Vec3]:
    """Holds the part, and `room` around it, for so many steps along its heading."""
    axes, half, arm = body.axes, part.half, apply(body.axes, part.centre)
    turn = length(body.heading_spin) * w.h * steps
    extent = abs(axes.x) * half.x + abs(axes.y) * half.y + abs(axes.z) * half.z
    extent = min(extent + turn * part.radius, Vec3(part.radius, part.radius, part.radius))
    centre, travel = body.position - w.origin + arm, body.heading * (w.h * steps)
    extent += part.padding + min(turn, 2.0) * length(arm) + room + largest(abs(centre)) * ROUNDING
    return min(centre, centre + travel) - extent, max(centre, centre + travel) + extent


@inline
def roomy_box(w: World, part: Part, body: Body) -> tuple[Vec3, Vec3]:
    steps = LOOKAHEAD_SIZES * part.size / (length(body.heading) * w.h + TINY)
    return swept_box(w, part, body, min(max(steps, 1.0), LOOKAHEAD_STEPS), ROOM * part.size)


@kernel
def _test_boxes(w: World, body: Body) -> int:
    escapes, body.leeway = 0, HUGE
    for k in range(body.first_part, body.first_part + body.part_count):
        part, bounds = w.parts[w.parts_of_bodies[k]], w.bounds[w.parts_of_bodies[k]]
        low, high = swept_box(w, part, body, 1.0, MARGIN * part.size)
        excess = largest(max(bounds.low - low, high - bounds.high))
        body.leeway, bounds.has_escaped = min(body.leeway, -excess), bounds.has_escaped or excess > 0
        escapes += excess > 0
    return escapes


@inline
def foresee(w: World, index: int, has_swerved: bool) -> int:
    """Follows up a new heading. Returns how many of the body's parts have escaped."""
    body, trace, mode = w.bodies[index], w.traces[index], w.members[index].mode
    turning = length(body.heading_spin) * body.turn_radius + body.surface_speed
    ahead, odometer = body.position + body.heading * w.h, body.odometer + turning * w.h
    body.leeway -= largest(abs(ahead - trace.ahead)) + abs(odometer - trace.odometer)
    trace.ahead, trace.odometer = ahead, odometer
    has_motion = largest(abs(body.heading) + abs(body.heading_spin)) > 0
    trace.is_driven = body.surface_speed > 0 or (mode == ANIMATED and has_motion)
    trace.is_moving = trace.is_driven or mode == DYNAMIC
    return _test_boxes(w, body) if has_swerved or body.leeway < 0 else 0


@inline
def surface_speed(body: Body) -> float:
    return length(body.heading) + length(body.heading_spin) * body.turn_radius + body.surface_speed


@inline
def tally(w: World, escapes: int, fastest: float) -> None:
    if escapes:
        atomic_add(w.tallies, ESCAPES, escapes)
    atomic_max(w.tallies, FASTEST, int(min(fastest, 1e12) * SPEED_TICKS))


@kernel
def foresee_all(w: World, start: int, stop: int) -> None:
    escapes, fastest = 0, 0.0
    for index in range(start, stop):
        body = w.bodies[index]
        body.heading, body.heading_spin, body.axes = body.velocity, body.spin, matrix(body.rotation)
        escapes += foresee(w, index, True)
        fastest = max(fastest, surface_speed(body))
    tally(w, escapes, fastest)
