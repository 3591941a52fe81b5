"""Solves a thin island (a stack, a chain, a bridge) to convergence, whatever its masses.

Each round minimises with fixed friction limits, then takes the impulses as the next round's bases, sets the limits
from them, and corrects joints that would gape at the step's end.
"""

from __future__ import annotations

from math import sqrt

from ...constraints.contacts import within
from ...jit.kernels import inline, kernel
from ...jit.records import Array
from ...jit.vectors import Vec3
from ...maths.algebra import length
from ...world.bodies import DeltaVelocity
from ...world.islands import Batch
from ...world.tolerances import SLOP
from .arcs import aim_along_arcs
from .exact_rows import load_rows, note_split, read_deltas, unload_rows, write_deltas
from .newton import cone_impulse, find_descent, minimise, row_error, set_cone_impulse, stop_all
from .ordering import order_bodies
from .system import ExactCone, ExactRow, System

FIRST_ITERATIONS = 8
ROUNDS = 4
ARC_ROUNDS = 1
TUMBLING_LOOSENESS = 300.0  # what tumbles need not be solved as finely as what must stand
JOINT_GAP = 0.02 * SLOP  # left without a push
THRASHING_JOINT_GAP = 2 * SLOP  # the same after PGS, which has pushed already
SETTLED_FRICTION = 0.01  # the share by which a limit may still change


@inline
def _set_impulse(system: System, row: ExactRow, impulse: float) -> float:
    change, row.impulse = impulse - row.impulse, impulse
    system.unknowns[row.a].change += row.jacobian_a * change
    system.unknowns[row.b].change += row.jacobian_b * change
    return abs(change)


@inline
def _radius(system: System, cone: ExactCone) -> float:
    load = 0.0
    for index in range(cone.first_normal, cone.first_normal + cone.normal_count):
        load += system.rows[index].impulse
    return cone.coefficient * load


@kernel
def _relax_contacts(system: System) -> bool:
    """Finds out which contacts carry load. Returns whether nothing changed."""
    rows, is_settled = system.rows, True
    for index in range(system.row_count - system.contact_rows, system.row_count):
        row = rows[index]
        change = _set_impulse(system, row, max(row.impulse - row.mass * row_error(system, row), 0.0))
        is_settled &= change <= 1e-3 * row.tolerance * row.mass
    for index in range(system.cone_count):
        cone = system.cones[index]
        x, y, z = rows[cone.first_row], rows[cone.first_row + 1], rows[cone.first_row + 2]
        errors = Vec3(row_error(system, x), row_error(system, y), row_error(system, z))
        impulse = within(cone_impulse(rows, cone) - errors * x.mass, _radius(system, cone))
        for k in range(3):
            change = _set_impulse(system, rows[cone.first_row + k], impulse[k])
            is_settled &= change <= 1e-3 * rows[cone.first_normal].tolerance * x.mass
    return is_settled


@kernel
def _rebase(system: System) -> bool:
    """Returns whether the rows hold and the friction limits have settled."""
    rows, is_settled, share = system.rows, True, SETTLED_FRICTION * sqrt(system.looseness)
    for index in range(system.row_count):
        row = rows[index]
        base = row.impulse * row.memory
        is_settled &= abs(base - row.base) <= row.tolerance * row.stiffness * system.looseness
        row.base = base
    for index in range(system.cone_count):
        cone = system.cones[index]
        radius, impulse, normal = _radius(system, cone), cone_impulse(rows, cone), rows[cone.first_normal]
        if cone.is_sliding or length(impulse) > radius:
            is_settled &= (
                abs(radius - cone.radius) <= share * radius + normal.tolerance * normal.mass * system.looseness
            )
        if (radius == 0) != (cone.radius == 0):
            system.is_factored = False
        cone.radius = radius
        set_cone_impulse(rows, cone, within(impulse, radius))
        for k in range(cone.first_row, cone.first_row + 3):
            rows[k].base = rows[k].impulse
    return is_settled


@kernel
def _start_from_impulses(system: System) -> None:
    find_descent(system)
    for body in range(system.body_count):
        system.unknowns[body].change = system.unknowns[body].descent


@kernel
def _start_from_pgs(system: System, batch: Batch, deltas: Array[DeltaVelocity]) -> None:
    """Whatever the joints' impulses do not account for came from the contacts."""
    read_deltas(system, batch, deltas)
    find_descent(system)
    for body in range(system.body_count):
        system.unknowns[body].given = -system.unknowns[body].descent


@inline
def _converge(system: System, batch: Batch) -> bool:
    for _ in range(FIRST_ITERATIONS if system.contact_rows else 0):
        if _relax_contacts(system):
            if not batch.is_jointed:
                return True
            break
    _rebase(system)
    for round_index in range(ROUNDS):
        if not minimise(system):
            return False
        is_settled = _rebase(system)
        if round_index < ARC_ROUNDS:
            is_settled &= aim_along_arcs(system, batch)
        if is_settled:
            break
    return True


@kernel
def solve_exactly(system: System, batch: Batch, joints_only: bool) -> bool:
    """False, with nothing changed, if the island is too dense or the solve does not converge.

    With `joints_only` it follows PGS, and keeps the impulses that that found for the contacts.
    """
    w, system.constraint_count = system.world[0], batch.joint_constraints if joints_only else batch.constraints
    if not order_bodies(system, batch):
        return False
    load_rows(system, batch)
    system.looseness = TUMBLING_LOOSENESS if batch.is_tumbling else 1.0
    if not w.is_projecting:
        if joints_only:
            _start_from_pgs(system, batch, w.deltas)
        else:
            _start_from_impulses(system)
        if not _converge(system, batch):
            return False

    is_thrashing = joints_only and batch.is_tumbling and not w.is_projecting
    wants_split = unload_rows(system, batch, THRASHING_JOINT_GAP if is_thrashing else JOINT_GAP)
    if joints_only:
        _start_from_pgs(system, batch, w.split_deltas)
    if wants_split and not minimise(system):
        stop_all(system)
    note_split(system, batch)
    write_deltas(system, batch, w.split_deltas)
    return True
