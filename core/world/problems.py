"""What the solver could not do for each body, and when."""

from __future__ import annotations

from typing import Annotated

from ..jit.kernels import inline
from ..jit.records import Array, Record

OVERLAP, GAP, LOST, UNSOLVED = range(4)


class FrameSpan(Record):
    first: int
    last: int
    count: int  # of the frames in it that had the problem


class ProblemSpans(Record):
    kinds: Annotated[Array[FrameSpan], UNSOLVED + 1]


@inline
def note_problem(spans: ProblemSpans, kind: int, frame: int) -> None:
    span = spans.kinds[kind]
    if span.last != frame:
        span.first, span.last, span.count = span.first if span.count else frame, frame, span.count + 1
