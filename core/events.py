"""Records a simulation's impacts and breaks, for dust, sparks and sound."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit.kernels import inline, kernel
from .jit.records import Array, Record
from .jit.tables import TableOwner
from .jit.vectors import Vec3, cross, dot
from .maths.algebra import HUGE, NULL
from .model.motion import Floats
from .query.inspector import anchors
from .simulation import Simulation, engine_of
from .solver.restitution import slowest_impact
from .world.contacts import Manifold
from .world.world import World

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


class _Hit(Record):
    """One manifold's part in an impact, in one step."""

    step: int
    frame: int
    a: int
    b: int
    impulse: float
    speed: float
    point: Vec3
    normal: Vec3


class _Lookout(Record):
    world: Array[World]  # one
    hits: Array[_Hit]
    count: int  # goes on past the end of `hits`


@inline
def _note(lookout: _Lookout, w: World, manifold: Manifold) -> None:
    """A resting contact carries load too, but it neither bounces nor was closing."""
    a, b = w.bodies[manifold.a], w.bodies[manifold.b]
    impulse, bounce, speed, moment = 0.0, 0.0, 0.0, NULL
    for k in range(manifold.count):
        point = manifold.points[k]
        load = point.impulse + point.restitution_impulse
        if load > 0:
            velocity = a.velocity + cross(a.spin, point.arm) - b.velocity - cross(b.spin, point.arm + manifold.offset)
            speed = max(speed, -dot(velocity + manifold.drift, manifold.normal))
            impulse, bounce, moment = impulse + load, bounce + point.restitution_impulse, moment + point.arm * load
    if speed <= slowest_impact(w, manifold) and bounce == 0:
        return
    if not impulse < HUGE:  # its bodies are about to be stopped as runaways
        return
    if lookout.count < len(lookout.hits):
        hit, is_in_order = lookout.hits[lookout.count], manifold.a < manifold.b
        hit.step, hit.frame, hit.a, hit.b = w.step, w.frame, min(manifold.a, manifold.b), max(manifold.a, manifold.b)
        hit.impulse, hit.speed, hit.point = impulse, speed, a.position + moment / impulse
        hit.normal = manifold.normal * (1.0 if is_in_order else -1.0)
    lookout.count += 1


@kernel
def _find_hits(lookout: _Lookout, start: int, stop: int) -> None:
    w = lookout.world[0]
    for index in range(start, stop):
        batch = w.batches[index]
        for k in range(batch.first_constraint, batch.first_constraint + batch.constraints):
            if w.constraints[k].points:
                _note(lookout, w, w.manifolds[w.constraints[k].item])


class EventLog:
    """Records from the simulation's current frame on, and can be read at any time. It does not change the motion."""

    def __init__(self, simulation: Simulation) -> None:
        engine = engine_of(simulation)
        self._world, self._pool, self._lookout = engine.world, engine.pool, TableOwner(_Lookout)
        self._lookout.attach("world", self._world.root)
        self._is_broken, self._frame = self._world["joints"]["is_broken"].copy(), 0
        self._breaks: list[tuple[Any, ...]] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 3)))]
        engine.stepper.observers.append(self._observe)

    def _observe(self) -> None:
        self._note_breaks()
        self._frame, lookout, count = int(self._world["frame"]), self._lookout, int(self._lookout["count"])
        while True:
            self._pool.run(_find_hits, lookout, self._world["batch_count"])
            if lookout["count"] <= len(lookout["hits"]):
                return
            lookout.reserve("hits", lookout["count"], keep=True)
            lookout["count"] = count

    def _note_breaks(self) -> None:
        """Those of the last step that was observed, since joints are judged after it."""
        joints = np.flatnonzero(self._world["joints"]["is_broken"] != self._is_broken)
        if len(joints):
            self._is_broken[joints] = True
            self._breaks.append((np.full(len(joints), self._frame), joints, anchors(self._world, joints)))

    @property
    def breaks(self) -> Breaks:
        self._note_breaks()
        frame, joint, point = map(np.concatenate, zip(*self._breaks))
        return Breaks(frame=frame, joint=joint, point=point)

    @property
    def impacts(self) -> Impacts:
        """A hit can take several steps and manifolds. Those of one pair with no step between them are one impact."""
        hits = self._lookout["hits"][: self._lookout["count"]]
        hits = hits[np.lexsort((hits["step"], hits["b"], hits["a"]))]
        is_first = np.ones(len(hits), bool)
        is_first[1:] = (np.diff(hits["a"]) != 0) | (np.diff(hits["b"]) != 0) | (np.diff(hits["step"]) > 1)
        starts = np.flatnonzero(is_first)
        order = np.argsort(hits["step"][starts], kind="stable")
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
