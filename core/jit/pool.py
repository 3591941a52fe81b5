"""Runs a stage over a range on several threads.

The range is cut into blocks that do not depend on the thread count. Each thread has a share of them, which keeps
its data in its own cache, and then takes from the far end of the others'. A job ends when its blocks are done,
not when all threads have arrived, so a thread that gets no core holds nobody up.
"""

from __future__ import annotations

import ctypes
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from .atomics import atomic_add, atomic_load, atomic_replace, atomic_store, call_stage, yield_thread
from .denormals import flush_denormals, restore_mode
from .kernels import inline, kernel
from .layouts import Long
from .records import Array, Record
from .tables import TableOwner

# Places in Job.words, which lie two cache lines apart.
SPACING = 16
IS_OPEN, BLOCKS_DONE, FIRST_SHARE = 0, SPACING, 2 * SPACING
SPINS_BEFORE_YIELD = 200
WHOLE = 1 << 40  # a block size that keeps a range in one piece


class Job(Record):
    words: Array[Long]  # a share's word holds its next block in the low half and its end in the high half
    threads: int  # how many are at work
    failed: bool
    stage: Long
    root: Long
    start: Long
    stop: Long
    block_size: Long


@inline
def _work(job: Job, thread: int) -> int:
    """Runs blocks until none is left to claim, and returns how many."""
    done, threads = 0, job.threads
    for offset in range(threads):
        place = FIRST_SHARE + SPACING * ((thread + offset) % threads)
        while True:
            word = atomic_load(job.words, place)
            first, end = word & 0xFFFFFFFF, word >> 32
            if first >= end:
                break
            block, rest = (first, word + 1) if offset == 0 else (end - 1, word - (1 << 32))
            # The job is read only after the claim, which keeps it from ending.
            if atomic_replace(job.words, place, word, rest):
                start = job.start + block * job.block_size
                if not call_stage(job.stage, job.root, start, min(start + job.block_size, job.stop)):
                    job.failed = True
                done += 1
    if done:
        atomic_add(job.words, BLOCKS_DONE, done)
    return done


@kernel
def parallel_for(job: Job, stage: int, root: int, start: int, stop: int, block_size: int) -> None:
    """Returns when the whole range is done. Only the pool's owner may pass a range of several blocks."""
    blocks = (stop - start + block_size - 1) // block_size
    if blocks <= 1 or job.threads == 1:
        for first in range(start, stop, block_size):
            if not call_stage(stage, root, first, min(first + block_size, stop)):
                job.failed = True
        return
    job.stage, job.root, job.start, job.stop, job.block_size = stage, root, start, stop, block_size
    atomic_store(job.words, BLOCKS_DONE, 0)
    for thread in range(job.threads):
        first, end = blocks * thread // job.threads, blocks * (thread + 1) // job.threads
        atomic_store(job.words, FIRST_SHARE + SPACING * thread, first | end << 32)
    _work(job, 0)
    spins = 0
    while atomic_load(job.words, BLOCKS_DONE) < blocks:
        spins += 1
        if spins > 10 * SPINS_BEFORE_YIELD:
            yield_thread()


@kernel
def _run(job: Job, root: int, stage: int, start: int, stop: int, block_size: int) -> bool:
    mode = flush_denormals()
    parallel_for(job, stage, root, start, stop, block_size)
    restore_mode(mode)
    return job.failed


@kernel
def _serve(job: Job, thread: int) -> None:
    spins, mode = 0, flush_denormals()
    while atomic_load(job.words, IS_OPEN):
        spins = 0 if _work(job, thread) else spins + 1
        if spins > SPINS_BEFORE_YIELD:
            yield_thread()
    restore_mode(mode)


@cache
def _callable(function: Any, integers: int) -> Any:
    """Numba's convention: addresses for the result and for an exception come first. ctypes drops the GIL."""
    return ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * (3 + integers))(function.address)


class Pool:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.seconds: dict[str, float] = defaultdict(float)  # by the module of the stage
        self.job = TableOwner(Job)
        self.job.allocate("words", FIRST_SHARE + SPACING * threads)
        self.job["threads"] = 1
        self._results = (ctypes.c_int64 * 2)()
        self._head = ctypes.addressof(self._results), ctypes.addressof(self._results) + 8, self.job.address
        self._launch = _callable(_run, 5)
        self._workers: list[threading.Thread] = []
        self._wake = threading.Condition()
        self._shift = 0  # counts the wakings; -1 sends the workers home

    def run(
        self, stage: Callable[..., None], root: TableOwner, stop: int, block_size: int = WHOLE, start: int = 0
    ) -> None:
        compiled: Any = stage
        address = compiled.address
        began = time.perf_counter()
        self._launch(*self._head, root.address, address, int(start), int(stop), block_size)
        self.seconds[compiled.topic] += time.perf_counter() - began
        if self._results[0] & 0xFF:
            raise IndexError(f"an index was out of bounds in {compiled.__name__}")

    @contextmanager
    def awake(self) -> Iterator[None]:
        """Outside this block the workers sleep, and stages run on the caller's thread."""
        for thread in range(len(self._workers) + 1, self.threads):
            arguments = thread, _callable(_serve, 1)
            self._workers.append(threading.Thread(target=self._wait, args=arguments, name="cairn", daemon=True))
            self._workers[-1].start()
        self.job["threads"], self.job["words"][IS_OPEN] = self.threads, 1
        self._begin_shift(self._shift + 1)
        try:
            yield
        finally:
            self.job["threads"], self.job["words"][IS_OPEN] = 1, 0

    def close(self) -> None:
        self._begin_shift(-1)
        for worker in self._workers:
            worker.join()
        self._workers, self._shift = [], 0

    def _begin_shift(self, shift: int) -> None:
        with self._wake:
            self._shift = shift
            self._wake.notify_all()

    def _wait(self, thread: int, serve: Any) -> None:
        results, served = (ctypes.c_int64 * 2)(), 0
        while True:
            with self._wake:
                while self._shift == served:
                    self._wake.wait()
                served = self._shift
            if served < 0:
                return
            serve(ctypes.addressof(results), ctypes.addressof(results) + 8, self.job.address, thread)
