"""Where each body is about to go, and whether that takes its parts out of their broad-phase boxes."""

from __future__ import annotations

from ..jit.atomics import atomic_add, atomic_max
from ..jit.kernels import inline, kernel
from ..jit.vectors import Vec3
from ..maths.algebra import HUGE, TINY, apply, largest, length, matrix
from ..maths.tree import ROUNDING
from ..world.bodies import ANIMATED, DYNAMIC, BodyState, PartState
from ..world.tolerances import MARGIN
from ..world.world import ENLARGED, FASTEST, World

ROOM = 0.08  # of a part's size, on every side of its box
LOOKAHEAD_STEPS = 10
LOOKAHEAD_SIZES = 2.0  # a longer box would meet too many others
SPEED_TICKS = 1e6  # for each m/s; an atomic maximum needs integers


@inline
def swept_box(w: World, part: PartState, body: BodyState, steps: float, room: float) -> tuple[Vec3, Vec3]:
    """Holds the part, and `room` around it, for so many steps along its heading."""
    axes, half, arm = body.axes, part.half, apply(body.axes, part.centre)
    turn = length(body.predicted_spin) * w.h * steps
    extent = abs(axes.x) * half.x + abs(axes.y) * half.y + abs(axes.z) * half.z
    extent = min(extent + turn * part.radius, Vec3(part.radius, part.radius, part.radius))
    centre, travel = body.position - w.origin + arm, body.predicted_velocity * (w.h * steps)
    extent += part.padding + min(turn, 2.0) * length(arm) + room + largest(abs(centre)) * ROUNDING
    return min(centre, centre + travel) - extent, max(centre, centre + travel) + extent


@inline
def roomy_box(w: World, part: PartState, body: BodyState) -> tuple[Vec3, Vec3]:
    steps = LOOKAHEAD_SIZES * part.size / (length(body.predicted_velocity) * w.h + TINY)
    return swept_box(w, part, body, min(max(steps, 1.0), LOOKAHEAD_STEPS), ROOM * part.size)


@kernel
def _test_boxes(w: World, body: BodyState) -> int:
    enlarged, body.aabb_slack = 0, HUGE
    for k in range(body.first_part, body.first_part + body.part_count):
        part, proxy = w.parts[w.parts_of_bodies[k]], w.proxies[w.parts_of_bodies[k]]
        low, high = swept_box(w, part, body, 1.0, MARGIN * part.size)
        excess = largest(max(proxy.low - low, high - proxy.high))
        body.aabb_slack, proxy.is_enlarged = min(body.aabb_slack, -excess), proxy.is_enlarged or excess > 0
        enlarged += excess > 0
    return enlarged


@inline
def predict(w: World, index: int, has_swerved: bool) -> int:
    """Follows up a new heading. Returns how many of the body's parts have escaped."""
    body, motion, mode = w.bodies[index], w.motions[index], w.island_nodes[index].mode
    turning = length(body.predicted_spin) * body.turn_radius + body.surface_speed
    ahead, motion_bound = body.position + body.predicted_velocity * w.h, body.motion_bound + turning * w.h
    body.aabb_slack -= largest(abs(ahead - motion.ahead)) + abs(motion_bound - motion.motion_bound)
    motion.ahead, motion.motion_bound = ahead, motion_bound
    has_motion = largest(abs(body.predicted_velocity) + abs(body.predicted_spin)) > 0
    motion.is_driven = body.surface_speed > 0 or (mode == ANIMATED and has_motion)
    motion.is_moving = motion.is_driven or mode == DYNAMIC
    return _test_boxes(w, body) if has_swerved or body.aabb_slack < 0 else 0


@inline
def surface_speed(body: BodyState) -> float:
    return length(body.predicted_velocity) + length(body.predicted_spin) * body.turn_radius + body.surface_speed


@inline
def count_motion(w: World, enlarged: int, fastest: float) -> None:
    if enlarged:
        atomic_add(w.counters, ENLARGED, enlarged)
    atomic_max(w.counters, FASTEST, int(min(fastest, 1e12) * SPEED_TICKS))


@kernel
def predict_all(w: World, start: int, stop: int) -> None:
    enlarged, fastest = 0, 0.0
    for index in range(start, stop):
        body = w.bodies[index]
        body.predicted_velocity, body.predicted_spin, body.axes = body.velocity, body.spin, matrix(body.rotation)
        enlarged += predict(w, index, True)
        fastest = max(fastest, surface_speed(body))
    count_motion(w, enlarged, fastest)
