"""Notes on what the solver could not do, with the bodies and the frames."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..jit.kernels import kernel
from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..model.motion import Note
from ..world.bodies import DYNAMIC
from ..world.tolerances import TROUBLE
from ..world.world import RUNAWAYS, World

NAMES_SHOWN = 6
LASTING = 2  # frames; a single one, in a hard hit, is not worth a warning
OVERLAP, GAP, LOST = range(3)
MESSAGES = {
    OVERLAP: "{} overlapped by more than a tenth of their size. Move them apart at the start, or raise the quality.",
    GAP: "The joints of {} opened by more than a tenth of their size. "
    "Look for joints that contradict each other or the animation, or raise the quality.",
    LOST: "{} ran away at an impossible speed and had to be stopped. Check the forces and masses around them.",
}


@kernel
def find_overlaps(w: World, start: int, stop: int) -> None:
    for index in range(start, stop):
        pair = w.pairs[index]
        for k in range(pair.first_manifold, pair.first_manifold + pair.manifold_count):
            manifold = w.manifolds[k]
            for j in range(manifold.count):
                is_deep = manifold.points[j].gap < -TROUBLE * manifold.size
                if is_deep and DYNAMIC in (w.island_nodes[pair.body_a].mode, w.island_nodes[pair.body_b].mode):
                    w.bodies[pair.body_a].is_troubled = w.bodies[pair.body_b].is_troubled = True


class Report:
    def __init__(self, names: Sequence[str], recentred: Sequence[int]) -> None:
        self._names, self._recentred = names, recentred
        self.spans = np.zeros((len(MESSAGES), len(names), 3), np.int32)  # first and last frame, and how many

    def review(self, world: TableOwner, pool: Pool) -> None:
        """At the end of a frame."""
        pool.run(find_overlaps, world, world["pair_count"], 2048)
        bodies, joints = world["bodies"], world["joints"]
        self._add(OVERLAP, np.flatnonzero(bodies["is_troubled"][:-1]), world["frame"])
        bodies["is_troubled"] = False
        if joints["is_troubled"].any():
            gaping = joints[joints["is_troubled"]]
            self._add(GAP, np.concatenate([gaping["a"], gaping["b"]]), world["frame"])
            joints["is_troubled"] = False
        if world["counters"][RUNAWAYS]:
            world["counters"][RUNAWAYS] = 0
            self._add(LOST, np.flatnonzero(bodies["is_lost"][:-1] & (self.spans[LOST, :, 0] == 0)), world["frame"])

    def _add(self, kind: int, bodies: np.ndarray, frame: int) -> None:
        if len(bodies):
            first, last, count = self.spans[kind].T
            count[bodies] += 1
            first[bodies], last[bodies] = np.where(first[bodies], first[bodies], frame), frame

    def notes(self) -> Iterator[Note]:
        if self._recentred:
            message = "The origin of {} is not well inside the shape, so the centre of volume is the centre of mass."
            yield Note(level="INFO", message=message.format(self._list(self._recentred)), bodies=(*self._recentred,))
        for kind, message in MESSAGES.items():
            bodies = np.flatnonzero(self.spans[kind, :, 2] >= (1 if kind == LOST else LASTING))
            bodies = bodies[np.argsort(self.spans[kind, bodies, 0], kind="stable")]
            first, last, _ = self.spans[kind, bodies].T
            # Spans that meet make one note.
            for run in np.split(bodies, 1 + np.flatnonzero(first[1:] > np.maximum.accumulate(last)[:-1] + 1)):
                if len(run):
                    frames = int(self.spans[kind, run, 0].min()), int(self.spans[kind, run, 1].max())
                    text = message.format(self._list(run.tolist()))
                    yield Note(level="WARNING", message=text, bodies=tuple(sorted(run.tolist())), frames=frames)

    def _list(self, bodies: Sequence[int]) -> str:
        shown = ", ".join(
            f'"{self._names[body]}"' if self._names[body] else f"body {body}" for body in bodies[:NAMES_SHOWN]
        )
        return shown if len(bodies) <= NAMES_SHOWN else f"{shown} and {len(bodies) - NAMES_SHOWN} more"
