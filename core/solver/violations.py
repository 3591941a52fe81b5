"""Finds the islands whose overlaps or joint gaps are large enough to project out, and notes those that remain."""

from __future__ import annotations

from ..constraints.axes import Reading, read_joint
from ..constraints.jacobian import squeeze
from ..constraints.joints import is_far, joint_error, violation
from ..jit.kernels import inline, kernel
from ..jit.records import local
from ..world.bodies import DYNAMIC
from ..world.contacts import Manifold
from ..world.islands import ConstraintRef
from ..world.joints import RowGroup
from ..world.problems import GAP, OVERLAP, UNSOLVED, note_problem
from ..world.tolerances import JOINT_VIOLATION, TROUBLE, VIOLATION
from ..world.world import World, worker_of


@inline
def _depth(manifold: Manifold) -> float:
    """In sizes."""
    least = 0.0
    for k in range(manifold.count):
        least = min(least, manifold.points[k].gap)
    return -least / manifold.size


@kernel
def _gap(w: World, group: RowGroup) -> float:
    """The widest that a projection may close, in sizes or radians."""
    joint, reading, widest = w.joints[group.joint], local(Reading), 0.0
    a, b = w.bodies[joint.a], w.bodies[joint.b]
    read_joint(joint, b.position - a.position, a.rotation, b.rotation, reading)
    for k in range(group.count):
        row = group.rows[k]
        error, unit_size = joint_error(w, row, reading), group.size if row.axis < 3 else 1.0
        if not is_far(joint, row, error, unit_size):
            widest = max(widest, violation(row, error) / unit_size)
    return widest


@inline
def _note(w: World, constraint: ConstraintRef, kind: int) -> None:
    note_problem(w.problems[constraint.a], kind, w.frame)
    note_problem(w.problems[constraint.b], kind, w.frame)


@kernel
def find_violations(w: World, is_last: bool) -> bool:
    """Marks the selected islands that want a projection, and returns whether any does. The last round gives up."""
    is_any = False
    for thread in range(len(w.workers)):
        worker = worker_of(w, thread)
        for k in range(worker.constraint_count):
            constraint = worker.constraints[k]
            a, b = w.island_nodes[constraint.a], w.island_nodes[constraint.b]
            if DYNAMIC not in (a.mode, b.mode):
                continue
            if constraint.points:
                manifold = w.manifolds[constraint.item]
                depth = _depth(manifold)
                is_violated = depth * manifold.is_projected > VIOLATION + squeeze(w, manifold) * w.h / manifold.size
                if depth > TROUBLE and (is_last or not is_violated):
                    _note(w, constraint, OVERLAP)
                    continue
            else:
                is_violated = _gap(w, w.groups[constraint.item]) > JOINT_VIOLATION
                if w.joints[w.groups[constraint.item].joint].is_troubled:
                    _note(w, constraint, GAP)
            if is_violated and is_last:
                _note(w, constraint, UNSOLVED)
            elif is_violated:
                w.islands[a.island if a.mode == DYNAMIC else b.island].is_wanted = is_any = True
    return is_any
