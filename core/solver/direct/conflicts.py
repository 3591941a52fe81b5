"""Rows that repeat or contradict each other: a loop of hinges, a chain pulled past its reach, a block in a vice.

Some combinations of such rows move nothing. The exact solve answers the least error in one of them, even rounding,
with an enormous impulse. Here that error is shared out and left, and answered only as a stiff spring would answer it.
"""

from __future__ import annotations

from math import sqrt

from ...jit.kernels import inline, kernel
from ...jit.vectors import dot, total
from ...maths.algebra import TINY, clamp, largest, length
from ...world.joints import LOCK
from .newton import TOLERANCE, row_change, row_error
from .system import ExactRow, System

GIVE = 10.0  # the spring's stiffness, in the system's mass over h²
AXLE = 10.0  # times that, for each body: the stiffness of the axes in a loop
ALIGNED = 1e-4  # radians
AXLE_LEAK, ANCHOR_LEAK = 100.0, 2.0  # of the warm start, for each radian that the joints of a loop turn
LEVERAGE = 4.0  # impulses and energy both this many times what the targets call for mean a toggle at dead centre


@inline
def _inertia(system: System, row: ExactRow) -> float:
    """The row's effective mass, if its lighter body were as heavy as the whole system."""
    lighter = max(largest(system.unknowns[row.a].weight), largest(system.unknowns[row.b].weight)) ** 2
    return row.mass * max(system.mass * lighter, 1.0)


@inline
def _soften(system: System, row: ExactRow, share: float) -> None:
    row.stiffness, row.base = min(share * GIVE * _inertia(system, row), row.stiffness), row.warm
    system.is_factored = False


@kernel
def _greatest_change(system: System) -> float:
    """Of any body's velocity, in m/s."""
    squared = 0.0
    for place in range(system.body_count):
        unknown = system.unknowns[place]
        squared = max(squared, total(unknown.change * unknown.change) * largest(unknown.weight) ** 2)
    return sqrt(squared)


@kernel
def _has_surged(system: System, speed: float, may_fall: bool) -> bool:
    """Whether an impulse has changed by more than it takes to give the whole system this speed."""
    for index in range(system.row_count):
        row = system.rows[index]
        change = (abs(row.impulse - row.warm) if may_fall else abs(row.impulse) - abs(row.warm)) * row.lever
        if row.is_rigid and change > row.mass * speed and change > _inertia(system, row) * speed:
            return True
    return False


@inline
def may_conflict(system: System) -> bool:
    return _has_surged(system, _greatest_change(system), True)


@kernel
def is_at_dead_centre(system: System) -> bool:
    """There a small error asks for a turn so large that straight rows no longer hold."""
    w, asked, changed, had = system.world[0], 0.0, 0.0, 0.0
    for index in range(system.row_count):
        row = system.rows[index]
        asked = max(asked, abs(row.target) * row.lever if row.is_rigid and row.impulse != 0 else 0.0)
        changed -= 0.0 if row.is_rigid else row.impulse * row_change(system, row)  # the work of motors and springs
    for place in range(system.body_count):
        unknown = system.unknowns[place]
        index = w.slot_bodies[unknown.slot]
        own = unknown.change - unknown.given
        changed, had = changed + total(own * own), had + 4 * total(unknown.given * unknown.given)
        had += w.island_nodes[index].mass * dot(w.solver_bodies[index].velocity, w.solver_bodies[index].velocity)
    # Twice the kinetic energy of the change, against that of the bodies and that which the targets call for.
    return changed > 0.25 * had + LEVERAGE * system.mass * asked**2 and _has_surged(system, LEVERAGE * asked, False)


@kernel
def is_surging(system: System) -> bool:
    """Whether the last round has added a good part of what all have, so that the next would too."""
    last, whole = 0.0, 0.0
    for index in range(system.row_count):
        row = system.rows[index]
        if row.is_rigid:
            last = max(last, abs(row.stiffness * row_error(system, row)) * row.lever if row.impulse != 0 else 0.0)
            whole = max(whole, abs(row.impulse - row.warm) * row.lever)
    return last > 0.1 * whole


@kernel
def forgive(system: System) -> None:
    """Makes what has been reached the target, and goes back to the warm start, plus the spring's answer."""
    for index in range(system.row_count):
        row = system.rows[index]
        error, is_free = row_error(system, row), row.lower < row.impulse < row.upper
        if not row.is_rigid:
            continue
        # A row that is about to break keeps its error, unless that is only rounding.
        is_slight = abs(error) < TOLERANCE * row.size * row.looseness
        if row.impulse != 0 and (is_free or is_slight or not row.may_break):
            row.target, row.forgiven = row.target + error, row.forgiven + error
            row.base = clamp(row.warm - GIVE * _inertia(system, row) * error, row.lower, row.upper)
        else:
            row.base = row.warm


@inline
def _root(system: System, place: int) -> int:
    """Of a union-find forest, in which all that does not move is one node."""
    unknowns, place = system.unknowns, place if place >= 0 else system.body_count
    while unknowns[place].parent != place:
        unknowns[place].parent = unknowns[unknowns[place].parent].parent
        place = unknowns[place].parent
    return place


@kernel
def _has_loop(system: System) -> bool:
    w = system.world[0]
    for place in range(system.body_count + 1):
        system.unknowns[place].parent = place
    for k in range(system.joint_constraints):
        constraint = system.constraints[k]
        joint = w.joints[w.groups[constraint.item].joint]
        if joint.locks and joint.first_group == constraint.item:
            a, b = _root(system, constraint.a), _root(system, constraint.b)
            if a == b:
                return True
            system.unknowns[a].parent = b
    return False


@kernel
def ease_axles(system: System) -> None:
    """Hinges and sliders in a loop would jam at the least misalignment, with ever more stress between them.

    So their axes are made softer the more they are out of line, and they forget their load as they turn.
    """
    w, first, misalignment, turn = system.world[0], 0, TINY, 0.0
    for k in range(system.joint_constraints):
        group = w.groups[system.constraints[k].item]
        joint = w.joints[group.joint]
        if 3 < joint.locks < 6:
            turn = max(turn, (length(w.solver_bodies[group.a].spin) + length(w.solver_bodies[group.b].spin)) * w.h)
        for j in range(group.count if 3 < joint.locks < 6 else 0):
            is_axle = group.rows[j].axis >= 3 and group.rows[j].kind == LOCK
            misalignment = max(misalignment, abs(group.rows[j].position_error) if is_axle else 0.0)
    share = clamp(ALIGNED**2 / misalignment**2, 1.0 / AXLE / system.body_count, 1.0) * AXLE * system.body_count
    for k in range(system.joint_constraints if turn + misalignment > TINY and _has_loop(system) else 0):
        group = w.groups[system.constraints[k].item]
        for j in range(group.count if 3 < w.joints[group.joint].locks < 6 else 0):
            row, is_axle = system.rows[first + j], group.rows[j].axis >= 3
            if group.rows[j].kind == LOCK:
                leak = min(turn * (AXLE_LEAK * min(misalignment / ALIGNED, 1.0) if is_axle else ANCHOR_LEAK), 0.5)
                row.warm = row.impulse = row.warm * (1 - leak)
                if is_axle:
                    _soften(system, row, share)
        first += group.count


@kernel
def soften(system: System, share: float) -> None:
    """Makes every rigid row the spring, about its warm start."""
    for index in range(system.row_count):
        row = system.rows[index]
        if row.is_rigid:
            _soften(system, row, share)
