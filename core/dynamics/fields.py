"""Force fields. `Field` gives their equations, in the same symbols."""

from __future__ import annotations

from math import acos, degrees, expm1, floor, sqrt

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, local
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL, TINY, Mat3, apply, apply_transposed, clamp, length, unit
from ..narrowphase.separation import nearest_on_triangle
from ..world.fields import (
    CONE,
    DRAG,
    FORCE,
    HARMONIC,
    LINE,
    MAGNET,
    PLANE,
    POINT,
    POINTS,
    SPHERE,
    SURFACE,
    TURBULENCE,
    VORTEX,
    WIND,
    Fade,
    Fields,
    Source,
)
from .noise import turbulence

NEAREST = 1e-7  # an inverse-square force is left out nearer than this, as in Blender
FASTEST_GROWTH = 20.0  # e-folds in a step, by negative drag; keeps the speed finite until the body is stopped


class Pull(Record):
    """The sum of the fields on a body: force - drag v + v × magnetism."""

    force: Vec3
    magnetism: Vec3
    drag: float
    drag_slope: float  # what quadratic drag adds to d(drag v)/dv
    stiffness: float  # N/m, of the forces that pull towards a place


@inline
def _faded(fade: Fade, t: float) -> float:
    if t > fade.end:
        return 0.0
    return 1.0 if t < fade.start or fade.power == 0 else (1.0 + t - fade.start) ** -fade.power


@inline
def _weight(source: Source, q: Vec3, r: Vec3, n: Vec3) -> float:
    height = dot(q, n)
    if height * source.side < 0:
        return 0.0
    if source.falloff_shape == SPHERE:
        return source.weight * _faded(source.falloff, length(r))
    across = length(q - n * height)
    if source.falloff_shape == CONE:
        across = degrees(acos(clamp(height / (length(q) + TINY), -1.0, 1.0)))
    return source.weight * _faded(source.falloff, abs(height)) * _faded(source.radial_falloff, across)


@inline
def _mirrored(index: float, last: float) -> float:
    return last - abs(index % (2.0 * last) - last)


@kernel
def _grid_vector(fields: Fields, source: Source, point: Vec3) -> Vec3:
    """Trilinear."""
    at, last = (point - source.grid_low) / source.grid_step, source.grid_last
    at = Vec3(_mirrored(at.x, last.x), _mirrored(at.y, last.y), _mirrored(at.z, last.z))
    # In this order `max` turns a coordinate that is not a number into 0, which is a safe index.
    cell = min(max(at, NULL), last - 1.0)
    cell = Vec3(floor(cell.x), floor(cell.y), floor(cell.z))
    result = NULL
    for corner in range(8):
        node = cell + Vec3(corner & 1, corner >> 1 & 1, corner >> 2)
        share = -abs(at - node) + 1.0
        index = int((node.x * (last.y + 1.0) + node.y) * (last.z + 1.0) + node.z)
        result += fields.points[source.first_sample + index] * (share.x * share.y * share.z)
    return result


@kernel
def _add_pull(fields: Fields, source: Source, point: Vec3, r: Vec3, n: Vec3, speed: float, pull: Pull) -> None:
    q, z, kind = point - source.position, source.axes.z, source.kind
    w = _weight(source, q, r, n)
    if not w > 0:
        return
    size, distance = source.strength * w, length(r)
    pull.drag += source.flow * w + source.damping
    if kind == FORCE:
        if source.inverse_square:
            size = size / (distance * distance) if distance > NEAREST else 0.0
        pull.force += unit(r) * size
    elif kind == WIND:
        pull.force += n * size
    elif kind == VORTEX and source.shape == POINT:
        pull.force += unit(cross(n, r)) * (size * distance)
    elif kind == VORTEX:
        around = cross(z, q)
        pull.force += around * size + cross(z, around) * (source.inflow * w * w)
        pull.stiffness += source.inflow * w * w
    elif kind == MAGNET:
        pull.magnetism += (unit(cross(n, r)) if source.shape <= LINE else n) * size
    elif kind == HARMONIC:
        pull.force -= unit(r) * (size * (distance - source.rest_length))
        pull.stiffness += size
    elif kind == DRAG:
        pull.drag += size * speed
        pull.drag_slope += size * speed
    elif kind == TURBULENCE:
        pull.force += turbulence(fields.permutation, (point if source.world_pattern else q + z) / source.size) * size
    else:
        pattern = point if source.world_pattern else apply_transposed(source.axes, q)
        pull.force += _grid_vector(fields, source, pattern) * size


@kernel
def _nearest_triangle(fields: Fields, source: Source, point: Vec3) -> int:
    """The index of its first corner. The cluster with the nearest centre goes first, to rule most others out."""
    likeliest, least = 0, HUGE
    for index in range(source.cluster_count):
        distance = length(fields.clusters[source.first_cluster + index].centre - point)
        if distance < least:
            likeliest, least = index, distance
    nearest, least = source.first_point, HUGE
    for index in range(source.cluster_count):
        cluster = fields.clusters[source.first_cluster + (likeliest + index) % source.cluster_count]
        if length(cluster.centre - point) - cluster.radius < least:
            for first in range(cluster.first_point, cluster.first_point + 3 * cluster.triangle_count, 3):
                distance = length(_nearest_point(fields.points, first, point) - point)
                if distance < least:
                    nearest, least = first, distance
    return nearest


@inline
def _nearest_point(corners: Array[Vec3], first: int, point: Vec3) -> Vec3:
    a, b, c = corners[first], corners[first + 1], corners[first + 2]
    return apply(Mat3(a, b, c), nearest_on_triangle(a - point, b - point, c - point))


@inline
def _add_source(fields: Fields, source: Source, point: Vec3, velocity: Vec3, pull: Pull) -> None:
    q, n, axes, points = point - source.position, source.axes.z, source.axes, fields.points
    if source.shape == POINTS:
        for first in range(source.first_point, source.first_point + 2 * source.point_count, 2):
            r, n = q - apply(axes, points[first]), apply(axes, points[first + 1])
            _add_pull(fields, source, point, r, n, length(velocity), pull)
        return
    r = q
    if source.shape == SURFACE:
        ahead = apply_transposed(axes, q + velocity * source.lead_time)
        first = _nearest_triangle(fields, source, ahead)
        r = q - apply(axes, _nearest_point(points, first, ahead))
        n = apply(axes, unit(cross(points[first + 1] - points[first], points[first + 2] - points[first])))
    elif source.shape == PLANE:
        r = n * dot(q, n)
    elif source.shape == LINE:
        r = q - n * dot(q, n)
    _add_pull(fields, source, point, r, n, length(velocity), pull)


@kernel
def velocity_by_fields(
    fields: Fields, origin: Vec3, velocity: Vec3, gravity: Vec3, inverse_mass: float, time: float
) -> Vec3:
    """What the fields add to a body's velocity in `time`, beyond `gravity` times that. Exactly zero out of their reach.

    The lightest body stays calm at any step: with a = g + F/m - k v, drag gives Δv = a (1 - exp(-k t)) / k; a spring
    of frequency ω is softened by √(1 + 4 (ω t)⁴), which keeps its rest point; and magnetism only turns v.
    """
    pull = local(Pull)
    pull.force = pull.magnetism = NULL
    pull.drag = pull.drag_slope = pull.stiffness = 0.0
    for index in range(len(fields.sources)):
        if not fields.sources[index].is_off:
            _add_source(fields, fields.sources[index], origin, velocity, pull)
    if dot(pull.force, pull.force) == 0 and dot(velocity, velocity) == 0:
        return NULL  # drag alone must not wake a body

    reach = inverse_mass * time
    decay = max((pull.drag + pull.drag_slope) * reach, -FASTEST_GROWTH)
    share = -expm1(-decay) / decay if decay != 0 else 1.0
    softness = sqrt(1.0 + (2.0 * max(pull.stiffness, 0.0) * reach * time) ** 2)
    change = ((pull.force * reach + gravity * time) / softness - velocity * (pull.drag * reach)) * share
    change -= gravity * time

    half_turn = pull.magnetism * (0.5 * reach)
    middle = velocity + (change + gravity * time) * 0.5
    return change + cross(middle + cross(middle, half_turn), half_turn) * (2.0 / (1.0 + dot(half_turn, half_turn)))
