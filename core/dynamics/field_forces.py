"""Lets the force fields act on the bodies."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record
from ..jit.vectors import Vec3, dot
from ..maths.algebra import apply, length, product
from ..world.bodies import DYNAMIC, BodyState
from ..world.world import World
from .fields import Fields, velocity_by_fields
from .forces import is_runaway


class FieldContext(Record):
    world: Array[World]  # one
    fields: Array[Fields]  # one


@inline
def _origin(body: BodyState) -> Vec3:
    return body.position - apply(body.axes, body.centre * body.scale)


@kernel
def carry_fields(field_context: FieldContext, start: int, stop: int) -> None:
    for index in range(start, stop):
        source = field_context.fields[0].sources[index]
        if source.body >= 0:
            body = field_context.world[0].bodies[source.body]
            source.position = _origin(body) + apply(body.axes, source.own_position)
            source.axes = product(body.axes, source.own_axes)


@kernel
def apply_fields(field_context: FieldContext, start: int, stop: int) -> None:
    """Any force wakes a body, as in Blender."""
    w = field_context.world[0]
    for index in range(start, stop):
        body, node = w.bodies[index], w.island_nodes[index]
        if node.mode >= DYNAMIC and body.feels_fields:
            gravity = w.gravity * body.gravity_scale
            change = velocity_by_fields(
                field_context.fields[0], _origin(body), body.velocity, gravity, body.inverse_mass, w.force_dt
            )
            body.field_pull = change * body.can_move / w.force_dt
            if dot(change, change) != 0:
                body.velocity += change * body.can_move
                body.is_lost |= is_runaway(body, length(body.velocity) * w.h, 0.0)  # damping could hide it
                node.mode, node.rest_mode = DYNAMIC, DYNAMIC
