"""Fetches part of a record ahead of its use. A large world does not fit the processor's cache."""

from __future__ import annotations

from .kernels import inline
from .records import Record, place_of, prefetch, record_at

LINE = 64  # bytes that the processor fetches at once


class _Line(Record):
    first: int


@inline
def fetch_lines(record: Record, first: int, stop: int) -> None:
    for line in range(first, stop):
        prefetch(record_at(_Line, place_of(record) + LINE * line))
