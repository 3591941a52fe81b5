"""Reads the overlaps at the start off a simulation's first step, which saves building a second world."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..model.motion import Floats
from ..simulation import Simulation, engine_of
from ..world.bodies import ANIMATED, DYNAMIC
from .touches import Ints


class Overlaps(NamedTuple):
    """As in `Touches`, except that a pair may come more than once."""

    bodies: Ints
    depth: Floats
    size: Floats


class FirstStep:
    """Make it before stepping. `overlaps` stays None if the step leaves out bodies that are asleep or frozen."""

    def __init__(self, simulation: Simulation) -> None:
        self.overlaps: Overlaps | None = None
        engine = engine_of(simulation)
        self._world, self._stepper = engine.world, engine.stepper
        self._stepper.observers.append(self._observe)

    def _observe(self) -> None:
        self._stepper.observers = [observer for observer in self._stepper.observers if observer != self._observe]
        world, island_nodes = self._world, self._world["island_nodes"][:-1]
        if (
            world["frame"] != 1
            or not np.isin(island_nodes["mode"][island_nodes["mass"] > 0], (DYNAMIC, ANIMATED)).all()
        ):
            return
        pairs, manifolds = world["pairs"][: world["pair_count"]], world["manifolds"]
        counts = pairs["manifold_count"]
        rows = np.repeat(pairs["first_manifold"] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        gaps = manifolds["points"]["gap"][rows]
        depth = -np.where(np.arange(gaps.shape[1]) < manifolds["count"][rows, None], gaps, np.inf).min(axis=1)
        rows, depth = rows[depth > 0], depth[depth > 0]
        bodies = np.sort(np.column_stack([manifolds["a"][rows], manifolds["b"][rows]]), axis=1)
        self.overlaps = Overlaps(bodies, depth, manifolds["size"][rows])
