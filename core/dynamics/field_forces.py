"""Lets the force fields act on the bodies."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record
from ..jit.vectors import Vec3, dot
from ..maths import apply, length, product
from ..state import DYNAMIC, Body, World
from .fields import Fields, field_kick
from .forces import is_runaway


class Weather(Record):
    world: Array[World]  # one
    fields: Array[Fields]  # one


@inline
def _origin(body: Body) -> Vec3:
    return body.position - apply(body.axes, body.centre * body.scale)


@kernel
def carry_fields(weather: Weather, start: int, stop: int) -> None:
    for index in range(start, stop):
        source = weather.fields[0].sources[index]
        if source.body >= 0:
            body = weather.world[0].bodies[source.body]
            source.position = _origin(body) + apply(body.axes, source.own_position)
            source.axes = product(body.axes, source.own_axes)


@kernel
def apply_fields(weather: Weather, start: int, stop: int) -> None:
    """Any force wakes a body, as in Blender."""
    w = weather.world[0]
    for index in range(start, stop):
        body, member = w.bodies[index], w.members[index]
        if member.mode >= DYNAMIC and body.feels_fields:
            gravity = w.gravity * body.gravity_scale
            change = field_kick(weather.fields[0], _origin(body), body.velocity, gravity, body.inverse_mass, w.kick)
            body.field_pull = change * body.can_move / w.kick
            if dot(change, change) != 0:
                body.velocity += change * body.can_move
                body.is_lost |= is_runaway(body, length(body.velocity) * w.h, 0.0)  # damping could hide it
                member.mode, member.drowsy_mode = DYNAMIC, DYNAMIC
