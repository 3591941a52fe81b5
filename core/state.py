"""The World's records. Units are SI, vectors are in world axes, and arms run from the centre of mass.

The last body, the first manifold and the first row group are blank. They fill the empty lanes of a bundle.
"""

from __future__ import annotations

from typing import Annotated

from .geometry import Leaf, Node, Shapes
from .jit.layouts import Long, Single, Single3
from .jit.pool import Job
from .jit.records import Array, Record
from .jit.vectors import Vec3
from .maths import Mat3, Quat, SingleMat3

# Member.mode. RESTING is Cairn's own idea and ASLEEP is the user's; the last three have mass.
STATIC, ANIMATED, DYNAMIC, RESTING, ASLEEP = range(5)
# Row.kind.
LOCK, LIMIT, SPRING, MOTOR = range(4)
# Joint.angle_form.
NO_ANGLES, ANY_ANGLES, X_LOCKED, Z_LOCKED = range(4)
# Places in World.tallies, which threads update atomically.
MANIFOLDS_USED, TIES_USED, ESCAPES, SURPRISES, FASTEST, RUNAWAYS, PAIRS_FOUND = range(7)
TALLIES = 8

MAX_POINTS = 4
GROUP_ROWS = 6
SPARE_SLOTS = 256  # stand in for bodies that do not move; many, so that threads do not fight over one


class Body(Record):
    position: Vec3  # of the centre of mass
    rotation: Quat
    axes: Mat3  # the rotation as a matrix
    velocity: Vec3  # half a step behind the position (leapfrog)
    spin: Vec3
    free_velocity: Vec3  # after this step's forces and bounces, before its rows
    free_spin: Vec3
    heading: Vec3  # the velocity and spin that collision detection expects for this step
    heading_spin: Vec3
    scale: Vec3  # at the start of the frame
    growth: Vec3  # of the scale, a second
    centre: Vec3  # of mass, from the origin, in the body's own unscaled axes
    inertia: Vec3  # principal moments
    inertia_axes: Mat3  # the principal axes in the body's own
    inverse_mass: float
    gravity_scale: float
    linear_keep: float  # the share of velocity that damping leaves after a step
    angular_keep: float
    can_move: Single3  # 0 on a locked world axis, else 1
    can_turn: Single3
    field_pull: Single3  # the acceleration by force fields in the last step
    mean_spin: Single3  # a running mean, which steadies taut joints
    size: Single
    thickness: Single  # the least half extent, but at least a fifth of the size
    turn_radius: Single  # how far the surface moves for each radian; 0 for a centred sphere
    surface_speed: Single  # the most that growth or deformation adds
    tension: Single  # Σ force × arm of the contacts that pulled on it in the last step
    leeway: float  # the least room that its parts had in their boxes, less its motion since
    odometer: float  # surface motion by turning and deforming, so far
    friction: Single
    restitution: Single
    rolling_resistance: Single
    layers: int
    first_part: int  # into World.parts_of_bodies
    part_count: int
    first_joint: int  # into World.joints_of_bodies
    joint_count: int
    sleep_speed: Single
    sleep_spin: Single
    slow_seconds: Single
    still_seconds: Single
    still_position: Vec3  # where it was when it last counted as moving
    still_rotation: Quat
    feels_fields: bool
    is_round: bool  # its three moments are equal
    is_lost: bool  # it ran away and was stopped
    is_troubled: bool  # it was deep in another at the end of this frame


class Trace(Record):
    """The little of a body that every one of its pairs reads in every step."""

    ahead: Vec3  # where its heading takes it in this step
    odometer: float  # likewise
    moved: Single3  # in the last step
    twisted: Single3
    is_moving: bool
    is_driven: bool  # moved by keys, growth or deformation
    is_crowded: bool  # one of many that PGS solves
    is_surprised: bool  # the solver sent it far off its heading


class Member(Record):
    """The little of a body that sorting into islands reads."""

    mode: int
    parent: int  # of the union-find forest
    ties: int
    points: int  # of its ties
    island: int
    batch: int
    slot: int  # into World.changes, or -1 if it is not solved
    mass: Single
    is_grounded: bool  # touches something that has no mass
    is_stirred: bool  # by something animated
    is_jointed: bool
    is_tumbling: bool
    drowsy_mode: int  # DYNAMIC, or the mode in which it is ready to stop
    struck_in: int  # the last pass of bounces that changed its velocity


class Solid(Record):
    """A body as rows see it. With S = `root`, S Sᵀ is the inverse inertia, and Sᵀ scales an angular Jacobian."""

    root: SingleMat3
    inverse_mass: Single3  # along each world axis
    velocity: Single3  # the free ones
    spin: Single3


class Change(Record):
    """What impulses have added to a body's velocity. The spin changes by `Solid.root` times `angular`."""

    linear: Single3
    angular: Single3


class Part(Record):
    """A convex shape or a mesh on a body. Parts are sorted with small before large, and meshes last."""

    body: int
    geometry: int
    basis: Mat3  # from the geometry's coordinates to the body's unscaled ones
    offset: Vec3  # from the centre of mass, likewise
    padding: float
    size: float
    centre: Single3  # of its box in the body's axes, scaled and without padding
    half: Single3
    radius: Single  # around that centre
    reach: Single  # from the centre of mass, with padding
    middle: Single3  # a point well inside it, in the same axes


class Bounds(Record):
    """A part's box in the broad phase, with room to move. Boxes only grow until the tree is rebuilt."""

    low: Single3
    high: Single3
    old_low: Single3  # before it grew
    old_high: Single3
    body: int
    rank: int  # in the tree's order
    first_pair: int  # heads a chain of the last tree's pairs
    has_escaped: bool


class Pair(Record):
    """Two parts whose boxes overlap; a comes first among the parts."""

    body_a: int
    body_b: int
    offset: Vec3  # of a's centre from b's, at the last look
    odometer: float  # the sum of theirs, likewise
    slack: Single  # how far they may move from there before the next look; negative if it is due
    manifold_count: int
    first_manifold: int
    guard: int  # a joint that keeps them from touching until it breaks, or -1
    is_parting: bool  # they were joined inside each other, and do not touch until they have come apart
    is_new: bool
    began_deep: bool  # they overlapped when first seen, and still do
    has_axis: bool  # only motion along `axis` uses up the slack
    axis: Single3
    part_a: int
    part_b: int
    manifold_room: int
    seen_in: int  # the last pass that updated it
    next_pair: int
    simplex_count: int
    simplex: Annotated[Array[int], 6]  # the vertices of a and b at which the last search ended


class Point(Record):
    arm: Single3  # on a
    gap: Single
    impulse: Single
    struck: Single  # the impulse of this step's bounces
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
    is_accident: Single  # 0 if the pair has overlapped since the start, else 1
    is_active: bool
    normal: Single3
    offset: Single3  # b's arm is a's plus this
    drift: Single3  # of a's surface against b's, by growth or deformation
    grip: Single3  # the friction impulse
    roll: Single3  # the angular impulse of rolling resistance
    twist: Single  # the angular friction impulse about the normal, over the patch's radius
    points: Annotated[Array[Point], MAX_POINTS]


class Row(Record):
    """A joint's row: J = (direction, turn_a, -direction, turn_b), with the angular parts scaled as in `Solid`."""

    direction: Vec3
    turn_a: Vec3
    turn_b: Vec3
    target: float  # for J Δv
    impulse: float
    lower: float
    upper: float
    softness: float  # J Δv + softness × impulse = target
    lag: float  # the error that earlier steps left, over h; it is for the push to remove
    next_lag: float  # after this step's solve and push
    leftover: float  # the last step's `next_lag`, times its h
    push_cap: float  # 0 for springs and motors
    speed: float  # J v at the free velocities
    load: float  # the impulse in the last breaking interval
    limit: float  # C = sign × (coordinate - limit)
    sign: Single
    kind: int
    axis: int  # 0 to 2 linear, 3 to 5 angular
    stiffness: Single
    damping: Single
    motor_speed: Single
    motor_force: Single


class RowGroup(Record):
    a: int
    b: int
    joint: int
    count: int
    size: Single
    rows: Annotated[Array[Row], GROUP_ROWS]


class Joint(Record):
    a: int
    b: int
    first_group: int
    group_count: int
    arm_a: Vec3  # to the anchor, in the body's own axes
    arm_b: Vec3
    frame_a: Quat  # likewise
    frame_b: Quat
    angles: Vec3  # the last ones, so that whole turns count
    strength: float
    force: float  # the size of the last step's
    is_enabled: bool
    is_yielding: bool  # it will have broken at the end of this step
    is_broken: bool
    is_tracking: bool  # its rows' lags are up to date
    is_pinned: bool  # its three linear rows are locks, and may as well lie along the world's axes
    angle_form: int
    is_troubled: bool  # it gaped in this frame
    collides: bool
    may_break: bool


class Tie(Record):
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
    ties: int
    batch: int  # -1 while it sleeps
    drowsy_mode: int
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
    first_tie: int
    ties: int
    joint_ties: int  # they come first
    allowance: int  # block products that an exact solve may cost; 0 rules it out
    mass: float
    residual: float  # the last sweep's root mean square change, in slops a step
    is_masonry: bool  # it stands on faces, as a wall does and a heap does not
    is_opening: bool  # a wall in its first step
    is_flawed: bool  # it needs mending
    is_exact: bool  # all its rows were solved exactly
    is_crowd: bool
    is_jointed: bool
    is_uneven: bool
    is_tumbling: bool
    is_done: bool


class World(Record):
    job: Array[Job]  # one
    shapes: Array[Shapes]  # one
    tallies: Array[Long]

    h: float  # the step
    kick: float  # how long forces act: the mean of this step and the last
    warm_scale: float  # of the last impulses, for a change in `kick`
    elapsed: float  # since the frame began
    break_interval: float
    fastest: float  # the greatest surface speed
    sag: float  # twice the distance that gravity adds in a step
    gravity: Vec3
    origin: Vec3  # of the broad phase's float32 boxes: amid the bodies
    frame: int
    step: int
    passes: int  # of collision detection
    is_second_look: bool
    ends_frame: bool  # this step's result will be seen
    is_mending: bool  # no time passes and no velocity changes: only the push acts
    follows_mending: bool
    push_share: float  # of an overlap or a joint's lag, removed in this step
    may_rest: bool
    has_rolling: bool
    has_bounce: bool
    effort: int  # doubles with each level of quality

    body_count: int  # the blank body follows them
    bodies: Array[Body]
    traces: Array[Trace]
    members: Array[Member]
    solids: Array[Solid]
    body_order: Array[int]  # neighbours in space are neighbours here

    parts: Array[Part]
    parts_of_bodies: Array[int]
    bounds: Array[Bounds]
    leaves: Array[Leaf]
    nodes: Array[Node]
    escapes_left: int  # before the tree is rebuilt
    searcher_count: int
    searchers: Array[int]  # parts that look for new pairs
    finds: Array[Span]  # where each one's pairs go

    pair_count: int
    pairs: Array[Pair]
    manifolds: Array[Manifold]
    old_pair_count: int
    old_pairs: Array[Pair]
    old_manifolds: Array[Manifold]

    joints: Array[Joint]
    joints_of_bodies: Array[int]
    groups: Array[RowGroup]

    tie_block_count: int
    tie_blocks: Array[Span]  # of `loose_ties`, in the order of the pairs
    loose_ties: Array[Tie]
    islands: Array[Island]
    batch_count: int
    batches: Array[Batch]
    ties: Array[Tie]  # by batch
    mended_count: int  # of batches
    slot_bodies: Array[int]
    changes: Array[Change]
    pushes: Array[Change]  # velocities that move the bodies for one step and are then dropped
    awake_count: int
