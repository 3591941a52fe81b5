"""Finds the batches whose overlaps or joint gaps are large enough to mend."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..maths import TINY
from ..state import Batch, World
from ..tolerances import FLAW


@inline
def _is_flawed(w: World, batch: Batch) -> bool:
    for index in range(batch.first_tie, batch.first_tie + batch.ties):
        tie = w.ties[index]
        for k in range(tie.points):
            manifold = w.manifolds[tie.item]
            if manifold.points[k].gap * manifold.is_accident < -FLAW * manifold.size:
                return True
        for k in range(0 if tie.points else w.groups[tie.item].count):
            row = w.groups[tie.item].rows[k]
            error = (abs(row.lag) if row.lower < 0 else -row.lag) * w.h
            if row.push_cap > TINY and error > 2 * FLAW * (w.groups[tie.item].size if row.axis < 3 else 1.0):
                return True
    return False


@kernel
def find_flaws(w: World, start: int, stop: int) -> None:
    w.mended_count = 0
    for index in range(w.batch_count):
        batch = w.batches[index]
        batch.is_flawed = _is_flawed(w, batch)
        batch.is_done = not batch.is_flawed
        w.mended_count += batch.is_flawed
