"""Takes up the solver's result and moves the bodies."""

from __future__ import annotations

from math import ceil

from ..collide.foresight import foresee, surface_speed, tally
from ..jit.atomics import atomic_add
from ..jit.kernels import inline, kernel
from ..jit.records import prefetch
from ..jit.vectors import Vec3, cross, dot
from ..maths import NULL, Quat, apply, apply_transposed, compose, length, matrix, normalised, tangent_ratio, turned
from ..state import ANIMATED, DYNAMIC, RESTING, RUNAWAYS, STATIC, SURPRISES, Body, World
from ..tolerances import MANY_BODIES, RUNAWAY
from .forces import is_runaway
from .rest import drowsy_mode, is_balanced

PIECE_ANGLE = 0.25  # radians that one piece of a tumble may turn
MAX_PIECES = 64
TUMBLE = 0.001  # radians a step
MOST_MENDED = 4.0  # sizes; a longer move is no mend, but a solve gone wrong
SURPRISE = 0.3  # of its thickness; a body that goes this far off its heading could pass through something


@inline
def _tumble(body: Body, h: float) -> None:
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
    body, slot = w.bodies[index], w.members[index].slot
    if slot < 0:
        return body.free_velocity, body.free_spin
    change = w.changes[slot]
    return body.free_velocity + change.linear, body.free_spin + apply(w.solids[index].root, change.angular)


@inline
def _pushed(w: World, index: int) -> tuple[Vec3, Vec3]:
    """The shift and the turn that the push makes."""
    if w.members[index].slot < 0:
        return NULL, NULL
    push = w.pushes[w.members[index].slot]
    return push.linear * w.h, apply(w.solids[index].root, push.angular) * w.h


@kernel
def mend_bodies(w: World, start: int, stop: int) -> None:
    for index in range(start, stop):
        body, trace, batch = w.bodies[index], w.traces[index], w.members[index].batch
        trace.moved, trace.twisted = NULL, NULL
        if batch >= 0 and w.batches[batch].is_flawed:
            shift, twist = _pushed(w, index)
            if 0 < length(shift) + length(twist) * body.size < MOST_MENDED * body.size:
                trace.moved, trace.twisted = shift, twist
                body.position, body.rotation = body.position + shift, turned(body.rotation, twist)
                body.axes, body.odometer = matrix(body.rotation), body.odometer + length(twist) * body.turn_radius
                tally(w, foresee(w, index, True), 0.0)


@kernel
def find_surprises(w: World, start: int, stop: int) -> None:
    """Gives a new heading to each body that the solver has sent far off its old one."""
    for index in range(start, stop):
        body, trace = w.bodies[index], w.traces[index]
        trace.is_surprised = False
        if w.members[index].slot >= 0:
            velocity, spin = _solved(w, index)
            swerve = length(velocity - body.heading) * w.h
            if SURPRISE * body.thickness < min(swerve, length(velocity) * w.h) and swerve < RUNAWAY * body.size:
                body.heading, body.heading_spin, trace.is_surprised = velocity, spin, True
                tally(w, foresee(w, index, True), 0.0)
                atomic_add(w.tallies, SURPRISES, 1)


@inline
def _move_dynamic(w: World, index: int) -> None:
    body, trace, member = w.bodies[index], w.traces[index], w.members[index]
    velocity, spin = _solved(w, index)
    shift, twist = _pushed(w, index)
    trace.moved, trace.twisted = velocity * w.h + shift, spin * w.h + twist
    turn = length(trace.twisted)
    if body.is_lost or is_runaway(body, length(trace.moved), turn):
        member.mode, body.is_lost = STATIC, True
        body.velocity, body.spin, body.field_pull, trace.moved, trace.twisted = NULL, NULL, NULL, NULL, NULL
        atomic_add(w.tallies, RUNAWAYS, 1)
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
    batch = w.batches[max(member.batch, 0)]
    is_swept = member.batch >= 0 and not batch.is_exact
    trace.is_crowded = is_swept and (batch.is_crowd or w.awake_count >= MANY_BODIES)
    member.is_tumbling = turn > TUMBLE
    if w.ends_frame:
        member.drowsy_mode = drowsy_mode(w, body, is_swept and batch.is_crowd)
    elif w.step == 0 and member.batch >= 0 and batch.is_crowd and is_balanced(w, body, shift):
        member.drowsy_mode = RESTING
    else:  # its island is awake, and may only stop between frames
        member.drowsy_mode = DYNAMIC


@inline
def _fetch_ahead(w: World, index: int, last: int) -> None:
    coming, following = min(index + 3, last), w.bodies[min(index + 1, last)]
    slot = max(w.members[coming].slot, 0)
    prefetch(w.bodies[coming])
    prefetch(w.solids[coming])
    prefetch(w.changes[slot])
    prefetch(w.pushes[slot])
    if following.part_count:
        prefetch(w.parts[w.parts_of_bodies[following.first_part]])
        prefetch(w.bounds[w.parts_of_bodies[following.first_part]])


@kernel
def move_bodies(w: World, start: int, stop: int) -> None:
    escapes, fastest = 0, 0.0
    for index in range(start, stop):
        body, trace, mode = w.bodies[index], w.traces[index], w.members[index].mode
        _fetch_ahead(w, index, stop)
        if mode == DYNAMIC:
            _move_dynamic(w, index)
        elif mode == ANIMATED:
            trace.moved, trace.twisted = body.velocity * w.h, body.spin * w.h
            body.position, body.rotation = body.position + body.velocity * w.h, turned(body.rotation, body.spin * w.h)
            body.axes = matrix(body.rotation)
        else:
            continue
        body.odometer += length(trace.twisted) * body.turn_radius + body.surface_speed * w.h
        body.heading, body.heading_spin = body.velocity, body.spin
        escapes += foresee(w, index, False)
        fastest = max(fastest, surface_speed(body))
    tally(w, escapes, fastest)
