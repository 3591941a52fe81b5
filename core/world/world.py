"""The World's records. Units are SI, vectors are in world axes, and arms run from the centre of mass.

The last body, the first manifold and the first row group are blank. They fill the empty lanes of a bundle.
"""

from __future__ import annotations

from ..jit.layouts import Long
from ..jit.pool import Job
from ..jit.records import Array, Record
from ..jit.vectors import Vec3
from ..maths.tree import Leaf, Node
from ..shapes.geometry import Shapes
from .bodies import BodyMotion, BodyState, DeltaVelocity, PartState, SolverBody
from .contacts import Manifold, Pair, Proxy
from .islands import Batch, ConstraintRef, Island, IslandNode, Span
from .joints import JointState, RowGroup

# Places in World.counters, which threads update atomically.
MANIFOLDS_USED, CONSTRAINTS_USED, ENLARGED, CCD_MISSES, FASTEST, RUNAWAYS, PAIRS_FOUND = range(7)
COUNTERS = 8


class World(Record):
    job: Array[Job]  # one
    shapes: Array[Shapes]  # one
    counters: Array[Long]

    h: float  # the step
    force_dt: float  # how long forces act: the mean of this step and the last
    warm_scale: float  # of the last impulses, for a change in `force_dt`
    elapsed: float  # since the frame began
    break_interval: float
    fastest: float  # the greatest surface speed
    gravity_margin: float  # twice the distance that gravity adds in a step
    gravity: Vec3
    origin: Vec3  # of the broad phase's float32 boxes: amid the bodies
    frame: int
    step: int
    passes: int  # of collision detection
    is_ccd_pass: bool
    ends_frame: bool  # this step's result will be seen
    is_projecting: bool  # no time passes and no velocity changes: only the push acts
    follows_projection: bool
    split_share: float  # of an overlap or a joint's lag, removed in this step
    may_rest: bool
    has_rolling: bool
    has_bounce: bool
    quality_scale: int  # doubles with each level of quality

    body_count: int  # the blank body follows them
    bodies: Array[BodyState]
    motions: Array[BodyMotion]
    island_nodes: Array[IslandNode]
    solver_bodies: Array[SolverBody]
    body_order: Array[int]  # neighbours in space are neighbours here

    parts: Array[PartState]
    parts_of_bodies: Array[int]
    proxies: Array[Proxy]
    leaves: Array[Leaf]
    nodes: Array[Node]
    moves_left: int  # before the tree is rebuilt
    moved_count: int
    moved_proxies: Array[int]  # parts that look for new pairs
    finds: Array[Span]  # where each one's pairs go

    pair_count: int
    pairs: Array[Pair]
    manifolds: Array[Manifold]
    old_pair_count: int
    old_pairs: Array[Pair]
    old_manifolds: Array[Manifold]

    joints: Array[JointState]
    joints_of_bodies: Array[int]
    groups: Array[RowGroup]

    constraint_block_count: int
    constraint_blocks: Array[Span]  # of `loose_constraints`, in the order of the pairs
    loose_constraints: Array[ConstraintRef]
    islands: Array[Island]
    batch_count: int
    batches: Array[Batch]
    constraints: Array[ConstraintRef]  # by batch
    projected_count: int  # of batches
    slot_bodies: Array[int]
    deltas: Array[DeltaVelocity]
    split_deltas: Array[DeltaVelocity]  # velocities that move the bodies for one step and are then dropped
    awake_count: int
