"""The records of pairs and their contacts."""

from __future__ import annotations

from typing import Annotated

from ..jit.layouts import Single, Single3
from ..jit.records import Array, Record
from ..jit.vectors import Vec3

MAX_POINTS = 4


class Proxy(Record):
    """A part's box in the broad phase, with room to move. Boxes only grow until the tree is rebuilt."""

    low: Single3
    high: Single3
    old_low: Single3  # before it grew
    old_high: Single3
    body: int
    rank: int  # in the tree's order
    first_pair: int  # heads a chain of the last tree's pairs
    is_enlarged: bool


class Pair(Record):
    """Two parts whose boxes overlap; a comes first among the parts."""

    body_a: int
    body_b: int
    offset: Vec3  # of a's centre from b's, at the last look
    motion_bound: float  # the sum of theirs, likewise
    slack: Single  # how far they may move from there before the next look; negative if it is due
    manifold_count: int
    first_manifold: int
    filter_joint: int  # a joint that keeps them from touching until it breaks, or -1
    is_parting: bool  # they were joined inside each other, and do not touch until they have come apart
    is_new: bool
    has_initial_overlap: bool  # they overlapped when first seen, and still do
    has_axis: bool  # only motion along `axis` uses up the slack
    axis: Single3
    part_a: int
    part_b: int
    manifold_room: int
    seen_in: int  # the last pass that updated it
    next_pair: int
    simplex_count: int
    simplex: Annotated[Array[int], 6]  # the vertices of a and b at which the last search ended


class ManifoldPoint(Record):
    arm: Single3  # on a
    gap: Single
    impulse: Single
    restitution_impulse: Single  # the impulse of this step's bounces
    rebound: Single  # the least speed at which it must open, after a bounce


class Manifold(Record):
    """Up to four points that share a normal, which points from b to a, and one patch of friction."""

    a: int
    b: int
    count: int
    filled: Single  # the count again, for lanes
    size: Single
    friction: Single
    restitution: Single
    rolling: Single  # m; the greatest rolling torque for each unit of load
    is_projected: Single  # 0 if the pair has overlapped since the start, else 1
    is_active: bool
    normal: Single3
    offset: Single3  # b's arm is a's plus this
    drift: Single3  # of a's surface against b's, by growth or deformation
    friction_impulse: Single3  # the friction impulse
    roll: Single3  # the angular impulse of rolling resistance
    twist: Single  # the angular friction impulse about the normal, over the patch's radius
    points: Annotated[Array[ManifoldPoint], MAX_POINTS]
