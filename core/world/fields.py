"""The records of force fields."""

from __future__ import annotations

from ..jit.records import Array, Record
from ..jit.vectors import Vec3
from ..maths.algebra import Mat3

FORCE, WIND, VORTEX, MAGNET, HARMONIC, DRAG, TURBULENCE, GRID = range(8)  # Source.kind
POINT, LINE, PLANE, POINTS, SURFACE = range(5)  # Source.shape
SPHERE, TUBE, CONE = range(3)  # Source.falloff_shape


class Fade(Record):
    power: float
    start: float
    end: float


class Source(Record):
    """A field on one frame."""

    kind: int
    shape: int
    falloff_shape: int
    side: int  # the sign of q·n where it acts, or 0 for both
    body: int  # that carries it, or -1
    own_position: Vec3  # in the axes of that body
    own_axes: Mat3
    position: Vec3
    axes: Mat3
    strength: float
    weight: float
    flow: float
    damping: float
    inflow: float
    rest_length: float
    size: float
    lead_time: float
    falloff: Fade
    radial_falloff: Fade
    is_off: bool  # the body that carries it is absent
    inverse_square: bool
    world_pattern: bool
    first_point: int  # into Fields.points: each vertex and its normal, or the corners of each triangle
    point_count: int  # of vertices
    first_cluster: int
    cluster_count: int
    first_sample: int  # into Fields.points: the grid, Z fastest
    grid_low: Vec3
    grid_step: Vec3
    grid_last: Vec3  # the last index along each axis


class Cluster(Record):
    """A ball around some neighbouring triangles."""

    centre: Vec3
    radius: float
    first_point: int
    triangle_count: int


class Fields(Record):
    sources: Array[Source]
    points: Array[Vec3]  # in the axes of their field
    clusters: Array[Cluster]
    permutation: Array[int]
