"""Records a simulation's impacts, breaks and appearances, for dust, sparks and sound."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .model.motion import Floats
from .simulation import Simulation
from .stepping.engine import engine_of

Ints = NDArray[np.int64]


@dataclass(frozen=True, kw_only=True)
class Impacts:
    """In the order of time."""

    frame: Ints  # (n,), the first that shows it
    bodies: Ints  # (n, 2), a before b
    point: Floats  # (n, 3)
    normal: Floats  # (n, 3), from b to a
    impulse: Floats  # (n,), N s along the normal
    speed: Floats  # (n,), at which the surfaces met


@dataclass(frozen=True, kw_only=True)
class Breaks:
    """In the order of time."""

    frame: Ints  # (n,), the first that shows it
    joint: Ints  # (n,)
    point: Floats  # (n, 3)


@dataclass(frozen=True, kw_only=True)
class Appearances:
    """Bodies that came or went, in the order of time."""

    frame: Ints  # (n,), the first that shows it
    body: Ints  # (n,)
    present: NDArray[np.bool_]  # (n,), true if it came
    point: Floats  # (n, 3), its origin


class EventLog:
    """Records from the simulation's current frame on, and can be read at any time. It does not change the motion.

    A restore takes the log back too.
    """

    def __init__(self, simulation: Simulation) -> None:
        engine, self._simulation = engine_of(simulation), simulation
        self._first_frame, self._first_appearance = engine.world["frame"] + 1, len(engine.bodies.appearances)
        engine.world["logs_hits"] = True

    @property
    def appearances(self) -> Appearances:
        groups = engine_of(self._simulation).bodies.appearances[self._first_appearance :]
        counts = [len(group.bodies) for group in groups]
        return Appearances(
            frame=np.repeat(np.array([group.frame for group in groups], np.int64), counts),
            body=np.concatenate([np.empty(0, np.int64), *(group.bodies for group in groups)]),
            present=np.repeat(np.array([group.is_present for group in groups], bool), counts),
            point=np.concatenate([np.empty((0, 3)), *(group.points for group in groups)]),
        )

    @property
    def breaks(self) -> Breaks:
        breaks = engine_of(self._simulation).world["breaks"]
        joint = np.flatnonzero(breaks["frame"] >= self._first_frame)
        joint = joint[np.lexsort((breaks["tick"][joint], breaks["frame"][joint]))]
        return Breaks(frame=breaks["frame"][joint].astype(np.int64), joint=joint, point=breaks["point"][joint])

    @property
    def impacts(self) -> Impacts:
        """A hit can take several steps and manifolds. Those of one pair with no step between them are one impact."""
        world = engine_of(self._simulation).world
        hits = world["hits"][: world["hit_count"]]
        hits = hits[hits["frame"] >= self._first_frame]
        hits = hits[np.lexsort((hits["key"], hits["end"], hits["start"], hits["b"], hits["a"]))]
        is_first = np.ones(len(hits), bool)
        is_first[1:] = (np.diff(hits["a"]) != 0) | (np.diff(hits["b"]) != 0) | (hits["start"][1:] > hits["end"][:-1])
        starts = np.flatnonzero(is_first)
        order = np.argsort(hits["start"][starts], kind="stable")
        first, impulse = hits[starts[order]], np.add.reduceat(hits["impulse"], starts)[order]
        point, normal = (
            np.add.reduceat(hits[name] * hits["impulse"][:, None], starts)[order] for name in ("point", "normal")
        )
        size = np.linalg.norm(normal, axis=1, keepdims=True)
        is_pinched = size < 0.1 * impulse[:, None]  # hit from both sides, so that the normals cancel
        return Impacts(
            frame=first["frame"].astype(np.int64),
            bodies=np.column_stack([first["a"], first["b"]]).astype(np.int64),
            point=point / impulse[:, None],
            normal=np.where(is_pinched, first["normal"], normal / np.where(is_pinched, 1.0, size)),
            impulse=impulse,
            speed=np.maximum.reduceat(hits["speed"], starts)[order],
        )
