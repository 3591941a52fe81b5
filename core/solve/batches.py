"""Solves the batches: each on one thread, or on all of them if it would keep the others waiting.

Who solves a batch has no effect on the result.
"""

from __future__ import annotations

import numpy as np

from ..jit.atomics import atomic_add, atomic_load, atomic_replace, atomic_store
from ..jit.kernels import address_of, inline, kernel
from ..jit.layouts import Long
from ..jit.memory import Memory
from ..jit.pool import Pool, share
from ..jit.records import Array, Record, place_of
from ..jit.vectors import LANES
from ..state import Batch, World
from ..tolerances import CROWD
from .bundles import Loom
from .exact import solve_exactly
from .methods import starts_exactly
from .pgs import OPENING_SETTLED, solve_by_sweeps
from .system import System

LEAST_SHARED_TIES = 1024  # a smaller batch is quicker on one thread
MOST_UNSHARED_TIES = 4096  # bounds each thread's room
UNSOLVED = 0.02  # the residual, in slops a step, beyond which PGS has failed
ROWS_FOR_EACH_TIE = 12  # six of a joint or four points, and two cones


class Bench(Record):
    """One thread's room."""

    loom: Array[Loom]  # one
    system: Array[System]  # one


class Workshop(Record):
    world: Array[World]  # one
    benches: Array[Bench]
    in_use: Array[Long]  # by bench
    queue: Array[int]  # the crowds that one thread solves, largest first
    queue_length: int
    queue_cursor: Array[Long]  # one
    shared_ties: int  # from which a batch is solved on all threads
    wanted_ties: int  # by the largest batch that may be solved exactly
    wanted_allowance: int
    is_done: bool


@kernel
def _sweep(bench: Bench, batch: Batch, is_shared: bool) -> None:
    bench.loom[0].is_shared = is_shared
    batch.is_done = solve_by_sweeps(bench.loom[0], batch)
    if batch.is_done and batch.allowance:
        is_unsolved = batch.residual > (OPENING_SETTLED if batch.is_opening else UNSOLVED)
        if is_unsolved and not (batch.is_jointed or starts_exactly(batch)):
            batch.is_exact = solve_exactly(bench.system[0], batch, False)
        elif batch.is_jointed:
            solve_exactly(bench.system[0], batch, True)


@kernel
def _solve_on(shop: Workshop, bench: Bench, batch: Batch) -> None:
    if not batch.is_done and starts_exactly(batch):
        batch.is_done = batch.is_exact = solve_exactly(bench.system[0], batch, False)
    if not batch.is_done and batch.ties < shop.shared_ties:
        _sweep(bench, batch, False)


@inline
def _is_queued(shop: Workshop, batch: Batch) -> bool:
    return batch.is_crowd and batch.ties < shop.shared_ties


@kernel
def _solve_alone(shop: Workshop, start: int, stop: int) -> None:
    """The queue goes first, so that small batches are left to fill the gaps."""
    batches, seat = shop.world[0].batches, 0
    while not atomic_replace(shop.in_use, seat, 0, 1):
        seat = (seat + 1) % len(shop.benches)
    while atomic_load(shop.queue_cursor, 0) < shop.queue_length:
        place = atomic_add(shop.queue_cursor, 0, 1)
        if place < shop.queue_length:
            _solve_on(shop, shop.benches[seat], batches[shop.queue[place]])
    for index in range(start, stop):
        if not _is_queued(shop, batches[index]):
            _solve_on(shop, shop.benches[seat], batches[index])
    atomic_store(shop.in_use, seat, 0)


@inline
def _plan(shop: Workshop) -> None:
    w, waiting = shop.world[0], 0
    for index in range(w.batch_count):
        waiting += 0 if w.batches[index].is_done else w.batches[index].ties
    shop.shared_ties = min(max(waiting // w.job[0].threads, LEAST_SHARED_TIES), MOST_UNSHARED_TIES)
    shop.queue_length, shop.queue_cursor[0] = 0, 0
    for index in range(w.batch_count):
        if _is_queued(shop, w.batches[index]):
            place = shop.queue_length
            while place > 0 and w.batches[shop.queue[place - 1]].ties < w.batches[index].ties:
                shop.queue[place] = shop.queue[place - 1]
                place -= 1
            shop.queue[place], shop.queue_length = index, shop.queue_length + 1


@kernel
def solve_batches(shop: Workshop, start: int, stop: int) -> None:
    """Leaves undone what it has no room for."""
    w, shop.is_done = shop.world[0], False
    for index in range(w.batch_count):
        batch = w.batches[index]
        if batch.allowance:
            shop.wanted_ties = max(shop.wanted_ties, batch.ties + 1)
            shop.wanted_allowance = max(shop.wanted_allowance, batch.allowance + batch.ties)
    system = shop.benches[0].system[0]
    if shop.wanted_ties > len(system.tie_edges) or shop.wanted_allowance > len(system.blocks):
        return
    _plan(shop)
    share(w.job[0], address_of(_solve_alone), place_of(shop), 0, w.batch_count, 1 + w.batch_count // 256)
    shop.is_done = True
    for index in range(w.batch_count):
        batch = w.batches[index]
        if not batch.is_done and batch.ties >= shop.shared_ties:
            _sweep(shop.benches[0], batch, True)
        shop.is_done &= batch.is_done


class Solver:
    """Owns the scratch memory, none of which outlives a step."""

    def __init__(self, world: Memory, threads: int) -> None:
        self._world, self._shop = world, Memory(Workshop)
        self._looms = [Memory(Loom) for _ in range(threads)]
        self._systems = [Memory(System) for _ in range(threads)]
        for memory in (self._shop, *self._looms, *self._systems):
            memory.attach("world", world.root)
        self._shop.allocate("in_use", threads)
        self._shop.allocate("queue_cursor", 1)
        benches = self._shop.allocate("benches", threads)
        benches["loom"] = [(loom.address, 1) for loom in self._looms]
        benches["system"] = [(system.address, 1) for system in self._systems]
        lanes, push_lanes = (world[name].view(np.float32).reshape(-1, LANES) for name in ("changes", "pushes"))
        previous = self._looms[0].allocate("previous_changes", len(lanes))
        for loom in self._looms:
            loom.attach("solved_lanes", lanes)
            loom.attach("push_lanes", push_lanes)
            loom.attach("previous_changes", previous)
            loom.allocate("taken", len(lanes))
            loom.allocate("keys", MOST_UNSHARED_TIES)

    def solve(self, pool: Pool) -> None:
        if not self._world["batch_count"]:
            return
        self._looms[0].reserve("keys", len(self._world["ties"]))
        self._shop.reserve("queue", len(self._world["ties"]) // CROWD + 1)
        while True:
            pool.run(solve_batches, self._shop, 1)
            if self._shop["is_done"]:
                return
            self._grow()

    def _grow(self) -> None:
        for loom in self._looms:
            loom.reserve("contacts", loom["wanted_contacts"])
            loom.reserve("joints", loom["wanted_joints"])
            if self._world["has_rolling"] and len(loom["rolling"]) < len(loom["contacts"]):
                loom.allocate("rolling", len(loom["contacts"]))
            for name in ("lineups", "residuals"):
                loom.reserve(name, len(loom["contacts"]) + len(loom["joints"]))
        for system in self._systems:
            system.reserve("tie_edges", self._shop["wanted_ties"])
            system.reserve("blocks", self._shop["wanted_allowance"])
            ties, edges = len(system["tie_edges"]), len(system["blocks"])
            sizes = {"unknowns": ties + 1, "order": ties, "buckets": ties + 1, "cones": 2 * ties, "columns": edges}
            sizes |= {"rows": ROWS_FOR_EACH_TIE * ties, "links": 2 * edges, "bucket_links": edges, "updates": edges}
            for name, size in sizes.items():
                system.reserve(name, size)
