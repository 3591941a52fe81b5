"""Whether a body is ready to stop. Its island stops when all its bodies are."""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline
from ..jit.vectors import Vec3
from ..maths.algebra import TINY, length
from ..world.bodies import ASLEEP, DYNAMIC, RESTING, BodyState
from ..world.tolerances import REST_DRIFT, REST_DRIFT_IN_CROWD, REST_SECONDS, SLEEP_SECONDS
from ..world.world import World

NOISE = 1e-5  # sizes a second
BALANCED = 0.005  # of gravity


@inline
def is_balanced(w: World, body: BodyState, push: Vec3) -> bool:
    """After the first step, which is solved to convergence: whether it was still and has no cause to move.

    A large structure that is built to stand then rests at once, before PGS has time to let it sway.
    """
    motion = (
        length(body.velocity)
        + length(body.spin) * body.turn_radius
        + length(body.predicted_velocity)
        + body.surface_speed
    )
    motion += length(push) / w.h
    return w.may_rest and motion < BALANCED * length(w.gravity) * w.force_dt


@inline
def rest_mode(w: World, body: BodyState, is_approximate: bool) -> int:
    """At the end of a frame."""
    frame_time = w.elapsed + w.h
    speed, spin = length(body.velocity), length(body.spin)
    is_slow = speed < body.sleep_speed and spin < body.sleep_spin
    body.slow_seconds = body.slow_seconds + frame_time if is_slow else 0.0
    if body.slow_seconds >= SLEEP_SECONDS:
        return ASLEEP

    now, then, radius = body.rotation, body.still_rotation, max(body.turn_radius, body.size)
    angle = 2 * sqrt((now.w - then.w) ** 2 + (now.x - then.x) ** 2 + (now.y - then.y) ** 2 + (now.z - then.z) ** 2)
    drift = length(body.position - body.still_position) + angle * radius
    if drift > (REST_DRIFT_IN_CROWD if is_approximate else REST_DRIFT) * body.size or body.still_seconds == 0:
        body.still_position, body.still_rotation, body.still_seconds = body.position, body.rotation, TINY
    else:
        body.still_seconds += frame_time
    if body.still_seconds < REST_SECONDS or not w.may_rest or body.surface_speed > 0:
        return DYNAMIC
    # Something that is only beginning to topple has hardly moved, but is speeding up.
    is_steady = speed + spin * radius <= 1.05 * drift / body.still_seconds + NOISE * body.size
    return RESTING if is_approximate or is_steady else DYNAMIC
