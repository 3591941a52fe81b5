"""A simulation's state between two frames, as named arrays.

Kernels check no bounds, so nothing in a checkpoint is trusted. A whole number in it must be what building the scene
gives, unless it is listed here. Other values cannot lead a kernel outside its tables.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .collide.broad import fill_tree
from .collide.patches import MAX_PATCHES
from .geometry import MESH
from .jit.memory import Memory
from .maths import HUGE
from .simulation import Simulation, timeline_of
from .state import ASLEEP, MANIFOLDS_USED, MAX_POINTS

Arrays = Mapping[str, NDArray[Any]]

# All others are fixed, or are written in each step before they are read.
TABLES = ("bodies", "traces", "members", "parts", "bounds", "leaves", "joints", "groups", "tallies")
GROWING_TABLES = ("pairs", "manifolds")
VALUES = (
    *("frame", "step", "passes", "escapes_left", "pair_count"),
    *("h", "kick", "warm_scale", "elapsed", "break_interval", "fastest", "sag", "gravity"),
    *("ends_frame", "follows_mending", "has_rolling", "has_bounce"),
)
# Whole numbers that change: those that `_check_indices` looks at, and those that no kernel uses as it finds them.
CHECKED = {*GROWING_TABLES, "frame", "pair_count", "tallies", "report", "leaves.item", "members.mode"}
CHECKED |= {"members.drowsy_mode", "members.slot"}
HARMLESS = {"step", "passes", "escapes_left", "bodies.layers", "bounds.rank", "bounds.first_pair"}
HARMLESS |= {f"members.{name}" for name in ("parent", "ties", "points", "island", "batch", "struck_in")}


def capture(simulation: Simulation) -> dict[str, NDArray[Any]]:
    timeline = timeline_of(simulation)
    arrays = {name: np.array(timeline.world[name]) for name in (*TABLES, *GROWING_TABLES, *VALUES)}
    return arrays | {"report": timeline.report.spans.copy()}


def restore(simulation: Simulation, checkpoint: Arrays) -> None:
    """Takes a new simulation to a checkpoint of its scene, or of the same with fewer frames.

    Raises ValueError, with nothing changed, for one that this scene cannot have left.
    """
    timeline = timeline_of(simulation)
    world = timeline.world
    _check_fixed(checkpoint, capture(simulation))
    _check_step_inputs(checkpoint["bodies"][:-1])
    _check_indices(checkpoint, world, timeline.bodies.parts.shapes.memory["geometries"])
    for name in TABLES:
        world[name][...] = checkpoint[name]
    for name in (*GROWING_TABLES, *VALUES):
        world[name] = checkpoint[name] if checkpoint[name].ndim else checkpoint[name].item()
    timeline.report.spans[...] = checkpoint["report"]
    timeline.pool.run(fill_tree, world, 1)


def _require(holds: Any, name: str) -> None:
    if not np.all(holds):
        raise ValueError(f"its checkpoint has impossible values in {name}")


def _within(values: NDArray[Any], least: Any, stop: Any) -> NDArray[np.bool_]:
    return (values >= least) & (values < stop)


def _changing_or_same(name: str, found: NDArray[Any], built: NDArray[Any]) -> Iterator[tuple[bool, str]]:
    if name in CHECKED or name in HARMLESS:
        return
    for field in found.dtype.names or ():
        yield from _changing_or_same(f"{name}.{field}", found[field], built[field])
    if found.dtype.kind == "i":
        yield np.array_equal(found, built), name


def _check_fixed(checkpoint: Arrays, built: Arrays) -> None:
    for name, own in built.items():
        _require(name in checkpoint and checkpoint[name].dtype == own.dtype, name)
        found = checkpoint[name]
        _require(found.ndim == 1 if name in GROWING_TABLES else found.shape == own.shape, name)
        for holds, field in _changing_or_same(name, found, own):
            _require(holds, field)


def _check_step_inputs(bodies: NDArray[Any]) -> None:
    """The number of steps in a frame follows from these."""
    _require((np.abs(bodies["spin"]) < HUGE).all(axis=1) & (bodies["size"] >= 0), "bodies")


def _check_indices(checkpoint: Arrays, world: Memory, geometries: NDArray[Any]) -> None:
    members, frame = checkpoint["members"], checkpoint["frame"]
    _require(_within(frame, 0, 2**31 - 1), "frame")
    _require(_within(checkpoint["report"], 0, frame + 1), "report")
    _require(np.sort(checkpoint["leaves"]["item"]) == np.arange(len(world["parts"])), "leaves")
    _require(_within(members["mode"], 0, ASLEEP + 1) & _within(members["drowsy_mode"], 0, ASLEEP + 1), "members")
    _require(_within(members["slot"], -1, len(world["changes"])), "members")
    _require(_within(checkpoint["pair_count"], 0, len(checkpoint["pairs"]) + 1), "pair_count")
    pairs = checkpoint["pairs"][: checkpoint["pair_count"]]
    _check_pairs(pairs, world, geometries)
    _check_manifolds(checkpoint["manifolds"], int(checkpoint["tallies"][MANIFOLDS_USED]), pairs, world)


def _check_pairs(pairs: NDArray[Any], world: Memory, geometries: NDArray[Any]) -> None:
    parts = world["parts"]
    _require(_within(pairs["part_a"], 0, pairs["part_b"]) & (pairs["part_b"] < len(parts)), "pairs")
    a, b = parts[pairs["part_a"]], parts[pairs["part_b"]]
    _require((pairs["body_a"] == a["body"]) & (pairs["body_b"] == b["body"]) & (a["body"] != b["body"]), "pairs")
    _require(_within(pairs["guard"], -1, len(world["joints"])) & _within(pairs["simplex_count"], 0, 4), "pairs")

    is_recalled = ~pairs["is_new"] & (geometries["kind"][b["geometry"]] != MESH)
    is_read = is_recalled[:, None] & (np.arange(3) < np.maximum(pairs["simplex_count"], 1)[:, None])
    for part, corners in ((a, pairs["simplex"][:, :3]), (b, pairs["simplex"][:, 3:])):
        first, count = (geometries[name][part["geometry"], None] for name in ("first_vertex", "vertex_count"))
        _require(_within(corners, first, first + count)[is_read], "pairs")


def _check_manifolds(manifolds: NDArray[Any], used: int, pairs: NDArray[Any], world: Memory) -> None:
    _require(0 < used <= len(manifolds), "tallies")
    _require([manifolds[name][0] == world["manifolds"][name][0] for name in ("a", "b", "count")], "manifolds")
    first, count, room = (
        pairs[name].astype(np.int64) for name in ("first_manifold", "manifold_count", "manifold_room")
    )
    _require(_within(room, 0, 2 * MAX_PATCHES + 1) & _within(count, 0, room + 1) & _within(first, 0, used + 1), "pairs")
    order = np.flatnonzero(room)[np.argsort(first[room > 0])]
    _require(np.append(first[order], used) >= np.append(1, (first + room)[order]), "pairs")  # no two share a place

    live = manifolds[np.repeat(first - np.cumsum(count) + count, count) + np.arange(count.sum())]
    _require((live["a"] == np.repeat(pairs["body_a"], count)), "manifolds")
    _require((live["b"] == np.repeat(pairs["body_b"], count)), "manifolds")
    _require(_within(live["count"], 1, MAX_POINTS + 1), "manifolds")
