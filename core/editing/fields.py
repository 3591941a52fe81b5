"""Checks a scene's fields and lays them out for the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dynamics.noise import PERMUTATION
from ..jit.tables import TableOwner, new_table
from ..model.field import Falloff, Field, Grid
from ..model.keyed import Keyed
from ..model.scene import Scene, SceneError
from ..world import fields as codes
from ..world.fields import Cluster, Fields, Source

NUMBERS = ("strength", "weight", "flow", "damping", "inflow", "rest_length", "size", "lead_time")
CHOICES = {
    "kind": {
        name: getattr(codes, name)
        for name in ("FORCE", "WIND", "VORTEX", "MAGNET", "HARMONIC", "DRAG", "TURBULENCE", "GRID")
    },
    "shape": {name: getattr(codes, name) for name in ("POINT", "LINE", "PLANE", "POINTS", "SURFACE")},
    "falloff_shape": {name: getattr(codes, name) for name in ("SPHERE", "TUBE", "CONE")},
    "side": {"BOTH": 0, "POSITIVE": 1, "NEGATIVE": -1},
}


class FieldTables:
    """`memory` is a `Fields` record. It is written afresh for each frame, so the copies of a world share it."""

    def __init__(self, scene: Scene) -> None:
        self.memory = TableOwner(Fields)
        self._points: list[NDArray[Any]] = [np.empty((0, 3))]
        self._clusters: list[tuple[Any, ...]] = []
        frames = max(map(_longest_track, scene.fields))
        self._frames = new_table(Source, frames * len(scene.fields)).reshape(frames, -1)
        for index, field in enumerate(scene.fields):
            try:
                _fill(self._frames[:, index], field, len(scene.bodies))
                self._add_geometry(self._frames[:, index], field)
            except (TypeError, ValueError) as error:
                name = f'"{field.name}"' if field.name else index
                raise SceneError(f"Field {name}: {error}.") from None
        self.memory["points"] = np.concatenate(self._points)
        self.memory["clusters"] = np.array(self._clusters, new_table(Cluster, 0).dtype)
        self.memory["permutation"] = PERMUTATION
        self.memory["sources"] = self._frames[0]
        self.carriers = self._frames[0]["body"][self._frames[0]["body"] >= 0]

    def __deepcopy__(self, memo: Any) -> FieldTables:
        return self

    def changes_at(self, frame: int) -> bool:
        return 0 < frame < len(self._frames) and not np.array_equal(self._frames[frame], self._frames[frame - 1])

    def set_frame(self, frame: int) -> None:
        """For the step that ends at this frame."""
        self.memory["sources"][...] = self._frames[min(frame, len(self._frames) - 1)]

    def _add_points(self, points: NDArray[Any]) -> int:
        first = sum(map(len, self._points))
        self._points.append(points.reshape(-1, 3))
        return first

    def _add_geometry(self, source: NDArray[Any], field: Field) -> None:
        if field.kind == "GRID":
            self._add_grid(source, field.grid)
        if field.shape == "POINTS":
            vertices, normals = _vectors(field.vertices, "vertices"), _vectors(field.normals, "normals")
            if vertices.shape != normals.shape:
                raise ValueError("give one of its normals for each of its vertices")
            normals = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
            source["first_point"] = self._add_points(np.stack([vertices, normals], axis=1))
            source["point_count"] = len(vertices)
        elif field.shape == "SURFACE":
            vertices, triangles = _vectors(field.vertices, "vertices"), _vectors(field.triangles, "triangles")
            if triangles.min() < 0 or triangles.max() >= len(vertices):
                raise ValueError("its triangles must be indices of its vertices")
            self._add_surface(source, vertices[triangles.astype(int)])

    def _add_grid(self, source: NDArray[Any], grid: Grid | None) -> None:
        if grid is None or np.ndim(grid.vectors) != 4 or min(np.shape(grid.vectors)[:3]) < 2:
            raise ValueError("give it a grid with at least two vectors along each axis")
        low, high = _vectors([grid.low, grid.high], "grid corners")
        if not (high > low).all():
            raise ValueError("its grid's high corner must lie above the low one along each axis")
        *counts, width = np.shape(grid.vectors)
        last = np.array(counts) - 1
        source["first_sample"] = self._add_points(_vectors(np.reshape(grid.vectors, (-1, width)), "grid vectors"))
        source["grid_low"], source["grid_step"], source["grid_last"] = low, (high - low) / last, last

    def _add_surface(self, source: NDArray[Any], corners: NDArray[Any]) -> None:
        """About √n clusters of √n triangles make a search cost √n."""
        groups = [corners]
        while len(groups[0]) > max(len(groups), 4):
            groups = [half for group in groups for half in _halves(group)]
        source["first_cluster"], source["cluster_count"] = len(self._clusters), len(groups)
        source["first_point"] = first = self._add_points(np.concatenate(groups))
        for group in groups:
            centre = group.mean(axis=(0, 1))
            self._clusters.append((centre, np.linalg.norm(group - centre, axis=2).max(), first, len(group)))
            first += 3 * len(group)


def _longest_track(setting: Any) -> int:
    if isinstance(setting, Keyed):
        return max((*setting.values.shape[:1], 1))
    return max(map(_longest_track, vars(setting).values())) if isinstance(setting, Field | Falloff) else 1


def _halves(corners: NDArray[Any]) -> list[NDArray[Any]]:
    middles = corners.mean(axis=1)
    return np.array_split(corners[np.argsort(middles[:, np.ptp(middles, axis=0).argmax()], kind="stable")], 2)


def _vectors(value: Any, name: str) -> NDArray[Any]:
    rows = np.asarray(value, float)
    if rows.ndim != 2 or rows.shape[1] != 3 or not len(rows) or not np.isfinite(rows).all():
        raise ValueError(f"its {name} must be one or more rows of three finite numbers")
    return rows


def _per_frame(value: Any, frames: int, name: str, shape: tuple[int, ...] = ()) -> NDArray[Any]:
    rows = np.asarray(value.values if isinstance(value, Keyed) else [value], float)
    is_usable = ~np.isnan(rows) if name.endswith("end") else np.isfinite(rows)
    if rows.shape[1:] != shape or not rows.size or not is_usable.all():
        raise ValueError(f"its {name} must be {f'{shape[0]} finite numbers' if shape else 'a finite number'}")
    return rows[np.minimum(np.arange(frames), len(rows) - 1)]


def _axes(rotations: NDArray[Any]) -> NDArray[Any]:
    """The image of each axis: e + 2 w (u × e) + 2 u × (u × e) for a unit quaternion (w, u)."""
    sizes = np.linalg.norm(rotations, axis=1, keepdims=True)
    if not sizes.all():
        raise ValueError("its rotation must not be all zeros")
    w, u = np.split((rotations / sizes)[:, None], [1], axis=2)
    twice = 2 * np.cross(u, np.eye(3))
    return np.asarray(np.eye(3) + w * twice + np.cross(u, twice))


def _fill(source: NDArray[Any], field: Field, bodies: int) -> None:
    frames = len(source)
    for name, known in CHOICES.items():
        if getattr(field, name) not in known:
            raise ValueError(f"its {name} must be one of {', '.join(known)}")
        source[name] = known[getattr(field, name)]
    if field.body is not None and field.body not in range(bodies):
        raise ValueError("its body must be None or an index into the scene's bodies")
    source["body"] = -1 if field.body is None else field.body
    source["position"] = source["own_position"] = _per_frame(field.position, frames, "position", (3,))
    source["axes"] = source["own_axes"] = _axes(_per_frame(field.rotation, frames, "rotation", (4,)))
    for name in NUMBERS:
        source[name] = _per_frame(getattr(field, name), frames, name)
    if not source["size"].all():
        raise ValueError("its size must not be zero")
    for name in ("falloff", "radial_falloff"):
        for part in ("power", "start", "end"):
            source[name][part] = _per_frame(getattr(getattr(field, name), part), frames, f"{name}.{part}")
    source["inverse_square"], source["world_pattern"] = field.inverse_square, field.world_pattern
