"""A simulation's state between two frames, as named arrays.

Kernels check no bounds, so nothing in a checkpoint is trusted. A whole number in it must be what building the scene
gives, unless it is listed here. Other values cannot lead a kernel outside its tables.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..broadphase.pairs import fill_tree
from ..jit.tables import TableOwner
from ..maths.algebra import HUGE
from ..narrowphase.patches import MAX_PATCHES
from ..shapes.geometry import MESH
from ..simulation import Simulation, engine_of
from ..world.bodies import ASLEEP
from ..world.contacts import MAX_POINTS
from ..world.world import MANIFOLDS_USED

Arrays = Mapping[str, NDArray[Any]]

# All others are fixed, or are written in each step before they are read.
TABLES = ("bodies", "motions", "island_nodes", "parts", "proxies", "leaves", "joints", "groups", "counters")
GROWING_TABLES = ("pairs", "manifolds")
VALUES = (
    *("frame", "step", "passes", "moves_left", "pair_count"),
    *("h", "force_dt", "warm_scale", "elapsed", "break_interval", "fastest", "gravity_margin", "gravity"),
    *("ends_frame", "follows_projection", "has_rolling", "has_bounce"),
)
# Whole numbers that change: those that `_check_indices` looks at, and those that no kernel uses as it finds them.
CHECKED = {*GROWING_TABLES, "frame", "pair_count", "counters", "report", "leaves.item", "island_nodes.mode"}
CHECKED |= {"island_nodes.rest_mode", "island_nodes.slot"}
HARMLESS = {"step", "passes", "moves_left", "bodies.layers", "proxies.rank", "proxies.first_pair"}
HARMLESS |= {f"island_nodes.{name}" for name in ("parent", "constraints", "points", "island", "batch", "bounced_in")}


def capture(simulation: Simulation) -> dict[str, NDArray[Any]]:
    engine = engine_of(simulation)
    arrays = {name: np.array(engine.world[name]) for name in (*TABLES, *GROWING_TABLES, *VALUES)}
    return arrays | {"report": engine.report.spans.copy()}


def restore(simulation: Simulation, checkpoint: Arrays) -> None:
    """Takes a new simulation to a checkpoint of its scene, or of the same with fewer frames.

    Raises ValueError, with nothing changed, for one that this scene cannot have left.
    """
    engine = engine_of(simulation)
    world = engine.world
    _check_fixed(checkpoint, capture(simulation))
    _check_step_inputs(checkpoint["bodies"][:-1])
    _check_indices(checkpoint, world, engine.bodies.parts.shapes.memory["geometries"])
    for name in TABLES:
        world[name][...] = checkpoint[name]
    for name in (*GROWING_TABLES, *VALUES):
        world[name] = checkpoint[name] if checkpoint[name].ndim else checkpoint[name].item()
    engine.report.spans[...] = checkpoint["report"]
    engine.pool.run(fill_tree, world, 1)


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


def _check_indices(checkpoint: Arrays, world: TableOwner, geometries: NDArray[Any]) -> None:
    island_nodes, frame = checkpoint["island_nodes"], checkpoint["frame"]
    _require(_within(frame, 0, 2**31 - 1), "frame")
    _require(_within(checkpoint["report"], 0, frame + 1), "report")
    _require(np.sort(checkpoint["leaves"]["item"]) == np.arange(len(world["parts"])), "leaves")
    _require(
        _within(island_nodes["mode"], 0, ASLEEP + 1) & _within(island_nodes["rest_mode"], 0, ASLEEP + 1), "island_nodes"
    )
    _require(_within(island_nodes["slot"], -1, len(world["deltas"])), "island_nodes")
    _require(_within(checkpoint["pair_count"], 0, len(checkpoint["pairs"]) + 1), "pair_count")
    pairs = checkpoint["pairs"][: checkpoint["pair_count"]]
    _check_pairs(pairs, world, geometries)
    _check_manifolds(checkpoint["manifolds"], int(checkpoint["counters"][MANIFOLDS_USED]), pairs, world)


def _check_pairs(pairs: NDArray[Any], world: TableOwner, geometries: NDArray[Any]) -> None:
    parts = world["parts"]
    _require(_within(pairs["part_a"], 0, pairs["part_b"]) & (pairs["part_b"] < len(parts)), "pairs")
    a, b = parts[pairs["part_a"]], parts[pairs["part_b"]]
    _require((pairs["body_a"] == a["body"]) & (pairs["body_b"] == b["body"]) & (a["body"] != b["body"]), "pairs")
    _require(_within(pairs["filter_joint"], -1, len(world["joints"])) & _within(pairs["simplex_count"], 0, 4), "pairs")

    is_recalled = ~pairs["is_new"] & (geometries["kind"][b["geometry"]] != MESH)
    is_read = is_recalled[:, None] & (np.arange(3) < np.maximum(pairs["simplex_count"], 1)[:, None])
    for part, corners in ((a, pairs["simplex"][:, :3]), (b, pairs["simplex"][:, 3:])):
        first, count = (geometries[name][part["geometry"], None] for name in ("first_vertex", "vertex_count"))
        _require(_within(corners, first, first + count)[is_read], "pairs")


def _check_manifolds(manifolds: NDArray[Any], used: int, pairs: NDArray[Any], world: TableOwner) -> None:
    _require(0 < used <= len(manifolds), "counters")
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
