"""Finds contact points by clipping one shape's feature against the other's, as seen along the normal."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL, apply, apply_transposed, length, unit
from ..shapes.geometry import MESH, POINT, Shapes
from ..world.tolerances import SLOP
from ..world.world import World
from .convex import Convex, mesh_vertex
from .features import MAX_CORNERS, Feature, find_feature
from .patches import Patches, add_point
from .separation import GjkState, probe

NEARLY_FLUSH = 0.999  # the cosine within which a face's normal may replace the one that the search found
STEEPEST = 0.2  # the cosine beyond which heights above a face are too uncertain
VALLEY = 0.02  # of the pair's size
PARALLEL = 0.05  # the sine within which two edges lie side by side


@inline
def _cut(source: Feature, kept: Feature, origin: Vec3, inward: Vec3, give: float) -> None:
    """Keeps what lies on the inner side of a plane."""
    count, last = 0, source.corners[source.count - 1]
    last_height = dot(last - origin, inward) + give
    for k in range(source.count):
        corner = source.corners[k]
        height = dot(corner - origin, inward) + give
        if (height < 0) != (last_height < 0) and (k > 0 or source.count > 2):
            kept.corners[count] = last + (corner - last) * (last_height / (last_height - height))
            count += 1
        if height >= 0:
            kept.corners[count] = corner
            count += 1
        if count >= 2 * MAX_CORNERS:
            break
        last, last_height = corner, height
    kept.count = count


@kernel
def _surface_velocity(w: World, convex: Convex, point: Vec3) -> Vec3:
    """What growth and deformation add to the body's motion at a point."""
    body, shapes = w.bodies[convex.body], w.shapes[0]
    rate = body.growth / (body.scale + body.growth * convex.clock)
    velocity = apply(body.axes, apply_transposed(body.axes, point - convex.centre) * rate)
    if convex.deforms and convex.triangle >= 0:
        blend, weights = NULL, 1e-300
        for k in range(3):
            weight = length(cross(convex.corners[(k + 1) % 3] - point, convex.corners[(k + 2) % 3] - point))
            blend += shapes.vertex_velocities[shapes.triangles[convex.triangle].corners[k]] * weight
            weights += weight
        velocity += apply(convex.basis, blend / weights)
    return velocity


@kernel
def record_contact(w: World, e: GjkState, found: Patches, normal: Vec3, on_a: Vec3, separation: float) -> None:
    """Takes a point of the unpadded a. A gap found later in the step is traced back to the step's start."""
    a, b = w.bodies[e.a.body], w.bodies[e.b.body]
    point, gap, drift = on_a - normal * e.a.padding, separation - e.a.padding - e.b.padding, NULL
    if gap > found.reach:
        return
    if a.surface_speed + b.surface_speed > 0:
        drift = _surface_velocity(w, e.a, point) - _surface_velocity(w, e.b, point)
    arm, offset = point - e.a.centre, e.a.centre - e.b.centre
    if e.a.clock > w.elapsed:
        velocity = (
            a.predicted_velocity
            + cross(a.predicted_spin, arm)
            - b.predicted_velocity
            - cross(b.predicted_spin, arm + offset)
            + drift
        )
        gap -= dot(velocity, normal) * (e.a.clock - w.elapsed)
    add_point(found, normal, offset, drift, arm, gap, e.a.clock > w.elapsed)


@inline
def _snap_to_face(shapes: Shapes, e: GjkState, on_a: Feature, on_b: Feature) -> None:
    """Between nearly parallel faces the search may end on a pair of edges, whose normal is noisy."""
    for side in range(2):
        face = -on_a.normal if side else on_b.normal
        if dot(face, e.normal) > 1 - 1e-14:
            return
        if dot(face, e.normal) > NEARLY_FLUSH:
            separation = probe(shapes, e, face)
            if separation > e.separation - 0.05 * SLOP * e.size:
                e.normal, e.separation = face, separation
                return


@inline
def _is_valley(shapes: Shapes, mesh: Convex, edge: int, normal: Vec3) -> bool:
    """A corner that has sunk into one wall of a valley lies just beyond the other, which must still hold it."""
    opposite = shapes.triangles[mesh.triangle].opposites[edge]
    return opposite >= 0 and dot(unit(mesh_vertex(shapes, mesh, opposite) - mesh.corners[edge]), normal) > PARALLEL


@kernel
def clip_contacts(w: World, e: GjkState, found: Patches, is_true_normal: bool, floor: float) -> None:
    """Adds the points along `e.normal` whose separation is above `floor`. A true normal gives at least one."""
    if e.a.kind == POINT and is_true_normal:
        record_contact(w, e, found, e.normal, e.a.position, e.separation)
        return
    shapes, on_a, on_b, spare = w.shapes[0], local(Feature), local(Feature), local(Feature)
    find_feature(shapes, e.a, -e.normal, on_a)
    find_feature(shapes, e.b, e.normal, on_b)
    if is_true_normal:
        _snap_to_face(shapes, e, on_a, on_b)
    normal = e.normal
    a_is_base = -dot(on_a.normal, normal) > dot(on_b.normal, normal) + 1e-3
    base, points = (on_a, on_b) if a_is_base else (on_b, on_a)
    plane, sides = base.normal, base.count
    if abs(dot(plane, normal)) < STEEPEST:
        sides = 0
        if base.count == 2 and points.count == 2:
            along = unit(base.corners[1] - base.corners[0])
            if length(cross(along, unit(points.corners[1] - points.corners[0]))) < PARALLEL:
                plane, sides = normal - along * dot(along, normal), 2
    area = 0.0
    for k in range(2, sides):
        area += dot(cross(base.corners[k - 1] - base.corners[0], base.corners[k] - base.corners[0]), normal)
    winding = 1.0 if area > 0 else -1.0
    for k in range(sides):
        if not points.count:
            break
        edge = base.corners[k + 1 if k + 1 < sides else 0] - base.corners[k]
        inward = edge if sides == 2 else cross(normal, edge) * winding
        is_valley = not (is_true_normal or a_is_base) and e.b.kind == MESH and _is_valley(shapes, e.b, k, normal)
        give = (VALLEY if is_valley else 1e-6) * e.size
        _cut(points, spare, base.corners[k], inward, give * (abs(edge.x) + abs(edge.y) + abs(edge.z)))
        points, spare = spare, points

    least = HUGE
    for k in range(points.count if sides else 0):
        point = points.corners[k]
        height = dot(point - base.corners[0], plane) / dot(plane, normal)
        separation = -height if a_is_base else height
        if separation >= floor:
            least = min(least, separation)
            record_contact(w, e, found, normal, point - normal * height if a_is_base else point, separation)
    if is_true_normal and least > e.separation + 0.5 * SLOP * e.size:
        record_contact(w, e, found, normal, e.witness, e.separation)
