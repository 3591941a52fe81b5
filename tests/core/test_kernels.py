"""Kernels can be called from here, grow their tables, and pass their errors up."""

import os
import signal

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core.jit.calls import call
from cairn.core.jit.kernels import address_of, kernel
from cairn.core.jit.pool import Job, Pool, notify, parallel_for
from cairn.core.jit.records import Array, Record, place_of
from cairn.core.jit.tables import TableOwner
from cairn.core.maths.algebra import turned
from cairn.core.maths.lists import IntList, KeyedList, append, sort_by_key
from cairn.core.narrowphase.separation import nearest_on_triangle


class Root(Record):
    job: Array[Job]
    numbers: IntList
    bad: int


@kernel
def _check(root: Root, index: int) -> None:
    if index == root.bad:
        raise AssertionError("an unlucky number")
    if index == -root.bad:
        raise ValueError("a negative one")


@kernel
def _check_all(root: Root, start: int, stop: int) -> None:
    for index in range(start, stop):
        _check(root, index)


@kernel
def _check_and_count(root: Root, start: int, stop: int) -> None:
    parallel_for(root.job[0], address_of(_check_all), place_of(root), start, stop, 8)
    for index in range(start, stop):
        append(root.numbers, index)
        notify(root.job[0], index)


def counted(pool, bad, stop, observer=None):
    root = TableOwner(Root)
    root.attach("job", pool.job.root)
    root["bad"] = bad
    with pool.awake():
        pool.run(_check_and_count, root, stop, observer=observer)
    return root["numbers.items"][: root["numbers.count"]].tolist()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("bad", "kind", "text"), [(990, AssertionError, "unlucky"), (-500, ValueError, "negative")])
def test_an_error_deep_in_a_stage_reaches_the_caller_as_itself(threads, bad, kind, text):
    pool = Pool(threads)
    with pytest.raises(kind, match=text) as caught:
        counted(pool, bad, 1000)
    assert "_check" in caught.value.__notes__[0]
    assert counted(pool, 5000, 1000) == list(range(1000))
    pool.close()


def test_an_observers_error_stops_the_stage():
    seen = []
    with pytest.raises(ZeroDivisionError):
        counted(Pool(1), 99, 9, lambda index: seen.append(1 / (3 - index)))
    assert len(seen) == 3


@pytest.mark.skipif(os.name != "posix", reason="only there can a process interrupt itself")
def test_ctrl_c_within_a_stage_is_raised_after_it():
    seen = []
    with pytest.raises(KeyboardInterrupt):
        counted(Pool(1), 99, 9, lambda index: seen.append(os.kill(os.getpid(), signal.SIGINT)))
    assert len(seen) == 9


def test_a_kernel_is_called_with_numbers_vectors_and_records():
    assert call(nearest_on_triangle, (-1, -1, 2), (3, -1, 2), (-1, 3, 2)) == pytest.approx((0.5, 0.25, 0.25))
    expected = Rotation.from_rotvec((1, 2, -2)).as_quat(scalar_first=True)
    assert call(turned, (1, 0, 0, 0), (1, 2, -2)) == pytest.approx(expected, abs=1e-7)
    root = TableOwner(Root)
    root["bad"] = 4
    with pytest.raises(AssertionError, match="unlucky"):
        call(_check, root, 4)


@pytest.mark.parametrize("count", [0, 1, 2, 7, 64, 1000])
def test_sorting_by_key_is_stable(count):
    values, keys = TableOwner(KeyedList), np.random.default_rng(count).integers(-9, 9, count) << 35
    items, values["count"] = values.allocate("items", count), count
    items["key"], items["item"] = keys, np.arange(count)
    call(sort_by_key, values)
    assert values["items"]["item"][:count].tolist() == np.argsort(keys, kind="stable").tolist()
