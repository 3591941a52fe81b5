"""Reads the overlaps at the start off a simulation's first step, which saves building a second world."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.motion import Floats
from ..shapes.tables import ranges
from ..stepping.engine import EngineHolder, engine_of
from ..stepping.stages import FORCES
from ..world.bodies import ANIMATED, DYNAMIC
from .touches import Ints


class Overlaps(NamedTuple):
    """As in `Touches`, except that a pair may come more than once."""

    bodies: Ints
    depth: Floats
    size: Floats


class FirstStep:
    """Make it before stepping. `overlaps` stays None if the step leaves out bodies that are asleep or frozen."""

    def __init__(self, simulation: EngineHolder) -> None:
        self.overlaps: Overlaps | None = None
        self._engine = engine_of(simulation)
        self._engine.observers[self._observe] = 1 << FORCES

    def _observe(self, stage: int) -> None:
        del self._engine.observers[self._observe]
        world, island_nodes = self._engine.world, self._engine.world["island_nodes"]
        if (
            world["frame"] != 1
            or not np.isin(island_nodes["mode"][island_nodes["mass"] > 0], (DYNAMIC, ANIMATED)).all()
        ):
            return
        pairs, manifolds = world["pairs"][: world["pair_count"]], world["manifolds"]
        rows = ranges(pairs["first_manifold"], pairs["manifold_count"])
        rows = rows[np.argsort(manifolds["key"][rows])]
        gaps = manifolds["points"]["gap"][rows]
        depth = -np.where(np.arange(gaps.shape[1]) < manifolds["count"][rows, None], gaps, np.inf).min(axis=1)
        rows, depth = rows[depth > 0], depth[depth > 0]
        bodies = np.sort(np.column_stack([manifolds["a"][rows], manifolds["b"][rows]]), axis=1)
        self.overlaps = Overlaps(bodies, depth, manifolds["size"][rows])
