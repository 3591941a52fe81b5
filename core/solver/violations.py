"""Finds the batches whose overlaps or joint gaps are large enough to mend."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..maths.algebra import TINY
from ..world.islands import Batch
from ..world.tolerances import VIOLATION
from ..world.world import World


@inline
def _is_violated(w: World, batch: Batch) -> bool:
    for index in range(batch.first_constraint, batch.first_constraint + batch.constraints):
        constraint = w.constraints[index]
        for k in range(constraint.points):
            manifold = w.manifolds[constraint.item]
            if manifold.points[k].gap * manifold.is_projected < -VIOLATION * manifold.size:
                return True
        for k in range(0 if constraint.points else w.groups[constraint.item].count):
            row = w.groups[constraint.item].rows[k]
            error = (abs(row.error_rate) if row.lower < 0 else -row.error_rate) * w.h
            if row.split_cap > TINY and error > 2 * VIOLATION * (
                w.groups[constraint.item].size if row.axis < 3 else 1.0
            ):
                return True
    return False


@kernel
def find_violations(w: World, start: int, stop: int) -> None:
    w.projected_count = 0
    for index in range(w.batch_count):
        batch = w.batches[index]
        batch.is_violated = _is_violated(w, batch)
        batch.is_done = not batch.is_violated
        w.projected_count += batch.is_violated
