"""Whether a body is ready to stop. Its island stops when all its bodies are."""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline
from ..maths import length
from ..state import ASLEEP, DYNAMIC, RESTING, Body, World
from ..tolerances import REST_DRIFT, REST_DRIFT_IN_CROWD, REST_SECONDS, SLEEP_SECONDS

NOISE = 1e-5  # sizes a second


@inline
def drowsy_mode(w: World, body: Body, is_crowded: bool) -> int:
    speed, spin = length(body.velocity), length(body.spin)
    is_slow = speed < body.sleep_speed and spin < body.sleep_spin
    body.slow_seconds = body.slow_seconds + w.h if is_slow else 0.0
    if body.slow_seconds >= SLEEP_SECONDS:
        return ASLEEP

    now, then, radius = body.rotation, body.still_rotation, max(body.turn_radius, body.size)
    angle = 2 * sqrt((now.w - then.w) ** 2 + (now.x - then.x) ** 2 + (now.y - then.y) ** 2 + (now.z - then.z) ** 2)
    drift = length(body.position - body.still_position) + angle * radius
    body.still_seconds += w.h
    if drift > (REST_DRIFT_IN_CROWD if is_crowded else REST_DRIFT) * body.size or body.still_seconds <= w.h * 1.5:
        body.still_position, body.still_rotation, body.still_seconds = body.position, body.rotation, w.h
    if body.still_seconds < REST_SECONDS or not w.may_rest or body.surface_speed > 0:
        return DYNAMIC
    # Something that is only beginning to topple has hardly moved, but is speeding up.
    is_steady = speed + spin * radius <= 1.05 * drift / body.still_seconds + NOISE * body.size
    return RESTING if is_crowded or is_steady else DYNAMIC
