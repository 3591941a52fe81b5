"""Takes up the solver's result and moves the bodies."""

from __future__ import annotations

from math import ceil

from ..broadphase.prediction import count_motion, predict, surface_speed
from ..jit.atomics import atomic_add
from ..jit.kernels import inline, kernel
from ..jit.records import prefetch
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import (
    NULL,
    Quat,
    apply,
    apply_transposed,
    compose,
    length,
    matrix,
    normalised,
    tangent_ratio,
    turned,
)
from ..world.bodies import ANIMATED, DYNAMIC, RESTING, STATIC, BodyState
from ..world.tolerances import MANY_BODIES, RUNAWAY
from ..world.world import CCD_MISSES, RUNAWAYS, World
from .forces import is_runaway
from .rest import is_balanced, rest_mode

PIECE_ANGLE = 0.25  # radians that one piece of a tumble may turn
MAX_PIECES = 64
TUMBLE = 0.001  # radians a step
MOST_PROJECTED = 4.0  # sizes; a longer move is no mend, but a solve gone wrong
CCD_DEVIATION = 0.3  # of its thickness; a body that goes this far off its heading could pass through something


@inline
def _tumble(body: BodyState, h: float) -> None:
    """Euler's equations by the midpoint rule, with a matching turn: energy and angular momentum are both kept."""
    inertia, angle = body.inertia, length(body.spin) * h
    spin = apply_transposed(body.inertia_axes, apply_transposed(body.axes, body.spin))
    pieces = min(max(ceil(angle / PIECE_ANGLE), 1), MAX_PIECES)
    if angle > PIECE_ANGLE * MAX_PIECES:
        spin, angle = spin * (PIECE_ANGLE * MAX_PIECES / angle), PIECE_ANGLE * MAX_PIECES
    half_step = h / pieces * tangent_ratio((angle / pieces) ** 2)
    gain, rotation = half_step / inertia, body.rotation
    for _ in range(pieces):
        middle = spin
        for _ in range(16):
            last, middle = middle, spin + cross(middle * inertia, middle) * gain
            if dot(middle - last, middle - last) <= 1e-12 * dot(spin, spin):
                break
        axis = apply(body.inertia_axes, middle * half_step)
        spin, rotation = middle * 2.0 - spin, normalised(compose(rotation, Quat(1.0, axis.x, axis.y, axis.z)))
    body.rotation, body.axes = rotation, matrix(rotation)
    body.spin = apply(body.axes, apply(body.inertia_axes, spin))


@inline
def _solved(w: World, index: int) -> tuple[Vec3, Vec3]:
    body, slot = w.bodies[index], w.island_nodes[index].slot
    if slot < 0:
        return body.free_velocity, body.free_spin
    change = w.deltas[slot]
    return body.free_velocity + change.linear, body.free_spin + apply(
        w.solver_bodies[index].sqrt_inv_inertia, change.angular
    )


@inline
def _split_motion(w: World, index: int) -> tuple[Vec3, Vec3]:
    """The shift and the turn that the push makes."""
    if w.island_nodes[index].slot < 0:
        return NULL, NULL
    push = w.split_deltas[w.island_nodes[index].slot]
    return push.linear * w.h, apply(w.solver_bodies[index].sqrt_inv_inertia, push.angular) * w.h


@kernel
def project_bodies(w: World, start: int, stop: int) -> None:
    for index in range(start, stop):
        body, motion, batch = w.bodies[index], w.motions[index], w.island_nodes[index].batch
        motion.moved, motion.twisted = NULL, NULL
        if batch >= 0 and w.batches[batch].is_violated:
            shift, twist = _split_motion(w, index)
            if 0 < length(shift) + length(twist) * body.size < MOST_PROJECTED * body.size:
                motion.moved, motion.twisted = shift, twist
                body.position, body.rotation = body.position + shift, turned(body.rotation, twist)
                body.axes, body.motion_bound = (
                    matrix(body.rotation),
                    body.motion_bound + length(twist) * body.turn_radius,
                )
                count_motion(w, predict(w, index, True), 0.0)


@kernel
def find_ccd_misses(w: World, start: int, stop: int) -> None:
    """Gives a new heading to each body that the solver has sent far off its old one."""
    for index in range(start, stop):
        body, motion = w.bodies[index], w.motions[index]
        motion.is_ccd_miss = False
        if w.island_nodes[index].slot >= 0:
            velocity, spin = _solved(w, index)
            swerve = length(velocity - body.predicted_velocity) * w.h
            if CCD_DEVIATION * body.thickness < min(swerve, length(velocity) * w.h) and swerve < RUNAWAY * body.size:
                body.predicted_velocity, body.predicted_spin, motion.is_ccd_miss = velocity, spin, True
                count_motion(w, predict(w, index, True), 0.0)
                atomic_add(w.counters, CCD_MISSES, 1)


@inline
def _move_dynamic(w: World, index: int) -> None:
    body, motion, node = w.bodies[index], w.motions[index], w.island_nodes[index]
    velocity, spin = _solved(w, index)
    shift, twist = _split_motion(w, index)
    motion.moved, motion.twisted = velocity * w.h + shift, spin * w.h + twist
    turn = length(motion.twisted)
    if body.is_lost or is_runaway(body, length(motion.moved), turn):
        node.mode, body.is_lost = STATIC, True
        body.velocity, body.spin, body.field_pull, motion.moved, motion.twisted = NULL, NULL, NULL, NULL, NULL
        atomic_add(w.counters, RUNAWAYS, 1)
        return
    body.position += velocity * w.h + shift
    body.velocity, body.spin = velocity, spin
    if body.is_round or dot(body.can_turn, body.can_turn) < 3:
        twist += spin * w.h
    else:
        _tumble(body, w.h)
    if dot(twist, twist) > 0:
        body.rotation = turned(body.rotation, twist)
        body.axes = matrix(body.rotation)
    body.mean_spin += (body.spin - body.mean_spin) * 0.25
    batch = w.batches[max(node.batch, 0)]
    is_swept = node.batch >= 0 and not batch.is_exact
    motion.is_approximate = is_swept and (batch.is_large or w.awake_count >= MANY_BODIES)
    node.is_tumbling = turn > TUMBLE
    if w.ends_frame:
        node.rest_mode = rest_mode(w, body, is_swept and batch.is_large)
    elif w.step == 0 and node.batch >= 0 and batch.is_large and is_balanced(w, body, shift):
        node.rest_mode = RESTING
    else:  # its island is awake, and may only stop between frames
        node.rest_mode = DYNAMIC


@inline
def _fetch_ahead(w: World, index: int, last: int) -> None:
    coming, following = min(index + 3, last), w.bodies[min(index + 1, last)]
    slot = max(w.island_nodes[coming].slot, 0)
    prefetch(w.bodies[coming])
    prefetch(w.solver_bodies[coming])
    prefetch(w.deltas[slot])
    prefetch(w.split_deltas[slot])
    if following.part_count:
        prefetch(w.parts[w.parts_of_bodies[following.first_part]])
        prefetch(w.proxies[w.parts_of_bodies[following.first_part]])


@kernel
def move_bodies(w: World, start: int, stop: int) -> None:
    enlarged, fastest = 0, 0.0
    for index in range(start, stop):
        body, motion, mode = w.bodies[index], w.motions[index], w.island_nodes[index].mode
        _fetch_ahead(w, index, stop)
        if mode == DYNAMIC:
            _move_dynamic(w, index)
        elif mode == ANIMATED:
            motion.moved, motion.twisted = body.velocity * w.h, body.spin * w.h
            body.position, body.rotation = body.position + body.velocity * w.h, turned(body.rotation, body.spin * w.h)
            body.axes = matrix(body.rotation)
        else:
            continue
        body.motion_bound += length(motion.twisted) * body.turn_radius + body.surface_speed * w.h
        body.predicted_velocity, body.predicted_spin = body.velocity, body.spin
        enlarged += predict(w, index, False)
        fastest = max(fastest, surface_speed(body))
    count_motion(w, enlarged, fastest)
