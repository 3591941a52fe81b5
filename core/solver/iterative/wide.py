"""The records of PGS: rows in bundles of eight lanes that share no moving body."""

from __future__ import annotations

from typing import Annotated

from ...jit.kernels import inline
from ...jit.layouts import Indices, Lanes, Lanes3, Long, Single
from ...jit.records import Array, Record
from ...jit.vectors import Vec3, as_floats, if_positive
from ...world.bodies import SPARE_SLOTS, DeltaVelocity
from ...world.contacts import MAX_POINTS
from ...world.joints import GROUP_ROWS
from ...world.world import World

COLOURS = 63  # a body with more ties than this has the rest solved one by one, as a last colour


class LaneIndices(Record):
    """Which manifolds or row groups a bundle holds, and the slots of their bodies."""

    items: Indices
    a: Indices
    b: Indices
    wide: int
    points: int  # the most in any lane; 0 for row groups


class PointRows(Record):
    turn_a: Lanes3
    turn_b: Lanes3
    mass: Lanes
    target: Lanes
    impulse: Lanes
    previous: Lanes  # the impulse a sweep earlier


class ConeRows(Record):
    turns_a: Annotated[Array[Lanes3], 3]
    turns_b: Annotated[Array[Lanes3], 3]
    target: Lanes3
    impulse: Lanes3
    previous: Lanes3
    mass: Lanes
    coefficient: Lanes


class SharedRows(Record):
    """What all of a manifold's rows have in common."""

    normal: Lanes3
    inverse_mass_a: Lanes3
    inverse_mass_b: Lanes3
    sensitivity: Lanes  # the change in slops a step that a unit of impulse makes
    first_tangent: Lanes3
    second_tangent: Lanes3


class WideContact(Record):
    shared: SharedRows
    friction: ConeRows
    points: Annotated[Array[PointRows], MAX_POINTS]
    end_gaps: Annotated[Array[Lanes], MAX_POINTS]  # the gap at the step's end, over h, if no impulse acted
    slop: Lanes  # over h
    split_cap: Lanes


class JointRows(Record):
    direction: Lanes3
    turn_a: Lanes3
    turn_b: Lanes3
    mass: Lanes
    target: Lanes
    softness: Lanes
    lower: Lanes
    upper: Lanes
    impulse: Lanes
    previous: Lanes


class WideJoint(Record):
    count: int
    inverse_mass_a: Lanes3
    inverse_mass_b: Lanes3
    sensitivity: Lanes
    rows: Annotated[Array[JointRows], GROUP_ROWS]


class PgsContext(Record):
    """One thread's room for PGS, or all threads' for a crowd."""

    world: Array[World]  # one
    deltas: Array[DeltaVelocity]  # what the sweeps now act on: the world's changes or its pushes
    delta_lanes: Array[Lanes]  # the same, each as one vector
    solved_lanes: Array[Lanes]  # the world's changes, likewise
    split_lanes: Array[Lanes]  # and its pushes
    previous_deltas: Array[Lanes]  # by slot, likewise
    momentum: float  # of the coming sweep
    residual: float  # of the last one: the sum of the squared changes, in slops a step
    is_split: bool
    is_vast: bool  # its rows are fetched ahead
    is_shared: bool  # all threads work on it
    colour_count: int
    colour_starts: Annotated[Array[int], COLOURS + 2]  # into `lane_indices`
    taken: Array[Long]  # by the batch's body: a bit for each colour that it is in
    keys: Array[int]  # by the batch's tie
    lane_indices: Array[LaneIndices]
    residuals: Array[Single]  # by lineup
    contacts: Array[WideContact]
    rolling: Array[ConeRows]  # beside `contacts`, if the world has any
    joints: Array[WideJoint]
    wanted_contacts: int
    wanted_joints: int


@inline
def _or_zero(test: float, value: Vec3) -> Vec3:
    return Vec3(if_positive(test, value.x, 0.0), if_positive(test, value.y, 0.0), if_positive(test, value.z, 0.0))


@inline
def store(change: DeltaVelocity, slots: int, linear: Vec3, angular: Vec3) -> None:
    """Spare slots stay zero. Islands share them, and one that overflows must not spoil the others."""
    moves = as_floats(slots) - (SPARE_SLOTS - 0.5)
    change.linear, change.angular = _or_zero(moves, linear), _or_zero(moves, angular)
