"""Solves the batches: each on one thread, or on all of them if it would keep the others waiting.

Who solves a batch has no effect on the result.
"""

from __future__ import annotations

import numpy as np

from ..islands.methods import starts_exactly
from ..jit.atomics import atomic_add, atomic_load, atomic_replace, atomic_store
from ..jit.kernels import address_of, inline, kernel
from ..jit.layouts import Long
from ..jit.pool import Pool, parallel_for
from ..jit.records import Array, Record, place_of
from ..jit.tables import TableOwner
from ..jit.vectors import LANES
from ..world.islands import Batch
from ..world.tolerances import LARGE_ISLAND
from ..world.world import World
from .direct.exact import solve_exactly
from .direct.system import System
from .iterative.pgs import OPENING_SETTLED, solve_by_pgs
from .iterative.wide import PgsContext

LEAST_SHARED_CONSTRAINTS = 1024  # a smaller batch is quicker on one thread
MOST_UNSHARED_CONSTRAINTS = 4096  # bounds each thread's room
UNSOLVED = 0.02  # the residual, in slops a step, beyond which PGS has failed
ROWS_FOR_EACH_CONSTRAINT = 12  # six of a joint or four points, and two cones


class Worker(Record):
    """One thread's room."""

    pgs: Array[PgsContext]  # one
    system: Array[System]  # one


class SolverContext(Record):
    world: Array[World]  # one
    workers: Array[Worker]
    in_use: Array[Long]  # by bench
    queue: Array[int]  # the crowds that one thread solves, largest first
    queue_length: int
    queue_cursor: Array[Long]  # one
    shared_constraints: int  # from which a batch is solved on all threads
    wanted_constraints: int  # by the largest batch that may be solved exactly
    wanted_budget: int
    is_done: bool


@kernel
def _iterate_once(worker: Worker, batch: Batch, is_shared: bool) -> None:
    worker.pgs[0].is_shared = is_shared
    batch.is_done = solve_by_pgs(worker.pgs[0], batch)
    if batch.is_done and batch.budget:
        is_unsolved = batch.residual > (OPENING_SETTLED if batch.is_opening else UNSOLVED)
        if is_unsolved and not (batch.is_jointed or starts_exactly(batch)):
            batch.is_exact = solve_exactly(worker.system[0], batch, False)
        elif batch.is_jointed:
            solve_exactly(worker.system[0], batch, True)


@kernel
def _solve_on(context: SolverContext, worker: Worker, batch: Batch) -> None:
    if not batch.is_done and starts_exactly(batch):
        batch.is_done = batch.is_exact = solve_exactly(worker.system[0], batch, False)
    if not batch.is_done and batch.constraints < context.shared_constraints:
        _iterate_once(worker, batch, False)


@inline
def _is_queued(context: SolverContext, batch: Batch) -> bool:
    return batch.is_large and batch.constraints < context.shared_constraints


@kernel
def _solve_alone(context: SolverContext, start: int, stop: int) -> None:
    """The queue goes first, so that small batches are left to fill the gaps."""
    batches, seat = context.world[0].batches, 0
    while not atomic_replace(context.in_use, seat, 0, 1):
        seat = (seat + 1) % len(context.workers)
    while atomic_load(context.queue_cursor, 0) < context.queue_length:
        place = atomic_add(context.queue_cursor, 0, 1)
        if place < context.queue_length:
            _solve_on(context, context.workers[seat], batches[context.queue[place]])
    for index in range(start, stop):
        if not _is_queued(context, batches[index]):
            _solve_on(context, context.workers[seat], batches[index])
    atomic_store(context.in_use, seat, 0)


@inline
def _plan(context: SolverContext) -> None:
    w, waiting = context.world[0], 0
    for index in range(w.batch_count):
        waiting += 0 if w.batches[index].is_done else w.batches[index].constraints
    context.shared_constraints = min(
        max(waiting // w.job[0].threads, LEAST_SHARED_CONSTRAINTS), MOST_UNSHARED_CONSTRAINTS
    )
    context.queue_length, context.queue_cursor[0] = 0, 0
    for index in range(w.batch_count):
        if _is_queued(context, w.batches[index]):
            place = context.queue_length
            while place > 0 and w.batches[context.queue[place - 1]].constraints < w.batches[index].constraints:
                context.queue[place] = context.queue[place - 1]
                place -= 1
            context.queue[place], context.queue_length = index, context.queue_length + 1


@kernel
def solve_batches(context: SolverContext, start: int, stop: int) -> None:
    """Leaves undone what it has no room for."""
    w, context.is_done = context.world[0], False
    for index in range(w.batch_count):
        batch = w.batches[index]
        if batch.budget:
            context.wanted_constraints = max(context.wanted_constraints, batch.constraints + 1)
            context.wanted_budget = max(context.wanted_budget, batch.budget + batch.constraints)
    system = context.workers[0].system[0]
    if context.wanted_constraints > len(system.constraint_edges) or context.wanted_budget > len(system.blocks):
        return
    _plan(context)
    parallel_for(w.job[0], address_of(_solve_alone), place_of(context), 0, w.batch_count, 1 + w.batch_count // 256)
    context.is_done = True
    for index in range(w.batch_count):
        batch = w.batches[index]
        if not batch.is_done and batch.constraints >= context.shared_constraints:
            _iterate_once(context.workers[0], batch, True)
        context.is_done &= batch.is_done


class Solver:
    """Owns the scratch memory, none of which outlives a step."""

    def __init__(self, world: TableOwner, threads: int) -> None:
        self._world, self._context = world, TableOwner(SolverContext)
        self._pgs_contexts = [TableOwner(PgsContext) for _ in range(threads)]
        self._systems = [TableOwner(System) for _ in range(threads)]
        for memory in (self._context, *self._pgs_contexts, *self._systems):
            memory.attach("world", world.root)
        self._context.allocate("in_use", threads)
        self._context.allocate("queue_cursor", 1)
        workers = self._context.allocate("workers", threads)
        workers["pgs"] = [(pgs.address, 1) for pgs in self._pgs_contexts]
        workers["system"] = [(system.address, 1) for system in self._systems]
        lanes, split_lanes = (world[name].view(np.float32).reshape(-1, LANES) for name in ("deltas", "split_deltas"))
        previous = self._pgs_contexts[0].allocate("previous_deltas", len(lanes))
        for pgs in self._pgs_contexts:
            pgs.attach("solved_lanes", lanes)
            pgs.attach("split_lanes", split_lanes)
            pgs.attach("previous_deltas", previous)
            pgs.allocate("taken", len(lanes))
            pgs.allocate("keys", MOST_UNSHARED_CONSTRAINTS)

    def solve(self, pool: Pool) -> None:
        if not self._world["batch_count"]:
            return
        self._pgs_contexts[0].reserve("keys", len(self._world["constraints"]))
        self._context.reserve("queue", len(self._world["constraints"]) // LARGE_ISLAND + 1)
        while True:
            pool.run(solve_batches, self._context, 1)
            if self._context["is_done"]:
                return
            self._grow()

    def _grow(self) -> None:
        for pgs in self._pgs_contexts:
            pgs.reserve("contacts", pgs["wanted_contacts"])
            pgs.reserve("joints", pgs["wanted_joints"])
            if self._world["has_rolling"] and len(pgs["rolling"]) < len(pgs["contacts"]):
                pgs.allocate("rolling", len(pgs["contacts"]))
            for name in ("lane_indices", "residuals"):
                pgs.reserve(name, len(pgs["contacts"]) + len(pgs["joints"]))
        for system in self._systems:
            system.reserve("constraint_edges", self._context["wanted_constraints"])
            system.reserve("blocks", self._context["wanted_budget"])
            constraints, edges = len(system["constraint_edges"]), len(system["blocks"])
            sizes = {
                "unknowns": constraints + 1,
                "order": constraints,
                "buckets": constraints + 1,
                "cones": 2 * constraints,
                "columns": edges,
            }
            sizes |= {
                "rows": ROWS_FOR_EACH_CONSTRAINT * constraints,
                "links": 2 * edges,
                "bucket_links": edges,
                "updates": edges,
            }
            for name, size in sizes.items():
                system.reserve(name, size)
