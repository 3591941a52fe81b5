"""The records of islands and their batches."""

from __future__ import annotations

from ..jit.layouts import Single
from ..jit.records import Record


class IslandNode(Record):
    """The little of a body that sorting into islands reads."""

    mode: int
    parent: int  # of the union-find forest
    constraints: int
    points: int  # of its ties
    island: int
    batch: int
    slot: int  # into World.deltas, or -1 if it is not solved
    mass: Single
    is_grounded: bool  # touches something that has no mass
    is_stirred: bool  # by something animated
    is_jointed: bool
    is_tumbling: bool
    rest_mode: int  # DYNAMIC, or the mode in which it is ready to stop
    bounced_in: int  # the last pass of bounces that changed its velocity


class ConstraintRef(Record):
    """A manifold or a row group, as islands and colours see it."""

    a: int  # bodies at first; slots, or -1, once it is in a batch
    b: int
    item: int
    points: int  # 0 for a row group


class Span(Record):
    first: int
    count: int


class Island(Record):
    bodies: int
    constraints: int
    batch: int  # -1 while it sleeps
    rest_mode: int
    points: int
    tumblers: int
    mass: float
    lightest: Single
    heaviest: Single
    is_awake: bool
    is_grounded: bool
    is_jointed: bool


class Batch(Record):
    """What is solved in one go: one island, or several small and easy ones."""

    first_slot: int
    bodies: int
    first_constraint: int
    constraints: int
    joint_constraints: int  # they come first
    budget: int  # block products that an exact solve may cost; 0 rules it out
    mass: float
    residual: float  # the last sweep's root mean square change, in slops a step
    is_masonry: bool  # it stands on faces, as a wall does and a heap does not
    is_opening: bool  # a wall in its first step
    is_violated: bool  # it needs mending
    is_exact: bool  # all its rows were solved exactly
    is_large: bool
    is_jointed: bool
    is_uneven: bool
    is_tumbling: bool
    is_done: bool
