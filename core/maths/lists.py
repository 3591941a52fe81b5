"""Lists that kernels append to, and their sorting."""

from __future__ import annotations

from ..jit.kernels import inline, kernel
from ..jit.layouts import Long
from ..jit.records import Array, Record, reserve


class IntList(Record):
    items: Array[int]
    count: int


class KeyedItem(Record):
    key: Long
    item: int


class KeyedList(Record):
    items: Array[KeyedItem]
    count: int


@inline
def append(values: IntList, value: int) -> None:
    reserve(values, "items", values.count + 1)
    values.items[values.count] = value
    values.count += 1


@inline
def append_keyed(values: KeyedList, key: int, item: int) -> None:
    reserve(values, "items", values.count + 1)
    values.items[values.count].key, values.items[values.count].item = key, item
    values.count += 1


@kernel
def sort_by_key(values: KeyedList) -> None:
    """Bottom-up merge sort, between the two halves of the table."""
    count, width, source = values.count, 1, 0
    reserve(values, "items", 2 * count)
    items = values.items
    while width < count:
        target = count - source
        for first in range(0, count, 2 * width):
            middle, stop = source + min(first + width, count), source + min(first + 2 * width, count)
            left, right = source + first, middle
            for place in range(target + first, target + stop - source):
                is_left = right == stop or (left < middle and items[left].key <= items[right].key)
                items[place] = items[left if is_left else right]
                left, right = left + is_left, right + (not is_left)
        width, source = 2 * width, target
    for place in range(source):
        items[place] = items[count + place]
