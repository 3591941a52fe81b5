"""The collision shape of each instance."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core import Compound, Hull, Part
from ..instances.geometry import Instances, meshes_in
from ..messages import Report
from ..transforms import Array, Placement
from .meshes import triangles_of, vertices_of
from .shapes import NO_TRIANGLES, ShapeReader, Solid

NOTHING = Solid(Compound([]), 0.0)
MANY_SHEARED = 1000

NO_MESH = "some instances have no mesh, so they stay where they are. Give them one, or move them to another object."
SHEARED = (
    "many instances are sheared, so each needs a shape of its own, which is slow. "
    "Apply the object's scale, or scale it evenly."
)

Piece = tuple[Array, Array]  # vertices, and triangles where the shape needs them


def solids_of(
    obj: Any, instances: Instances, kind: str, start: Placement, shapes: ShapeReader, report: Report
) -> list[Solid]:
    """Unsheared instances of one geometry share theirs."""

    def fit(pieces: list[Piece], shear: Array | None) -> Solid:
        if not pieces:
            report.warn(obj, NO_MESH)
            return NOTHING
        if kind == "COMPOUND":
            return _hulls([points if shear is None else points @ shear.T for points, _ in pieces])
        solid, problem = shapes.fit(kind, *_joined(pieces), shear)
        if problem:
            report.warn(obj, problem)
        return solid

    references, choices = instances.references(), instances.choices().tolist()
    contents = {choice: _pieces(references[choice], kind, obj.name) for choice in sorted(set(choices))}
    plain = {choice: fit(pieces, None) for choice, pieces in contents.items()}
    solids = [plain[choice] for choice in choices]
    sheared = np.flatnonzero(start.is_sheared())
    for index in sheared:
        solids[index] = fit(contents[choices[index]], start.shear[index])
    if len({id(solids[index]) for index in sheared}) > MANY_SHEARED:
        report.warn(obj, SHEARED)
    return solids


def _pieces(reference: Any, kind: str, name: str) -> list[Piece]:
    return [
        (
            (vertices_of(mesh, name) @ place[:3, :3].T + place[:3, 3]).astype(np.float32),
            triangles_of(mesh) if kind == "MESH" else NO_TRIANGLES,
        )
        for mesh, place in meshes_in(reference, np.eye(4))
    ]


def _joined(pieces: list[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces[:-1])])
    triangles = [triangles + int(start) for (_, triangles), start in zip(pieces, starts, strict=True)]
    return np.concatenate([vertices for vertices, _ in pieces]), np.concatenate(triangles)


def _hulls(clouds: list[Array]) -> Solid:
    radius = max(float(np.abs(points).max()) for points in clouds)
    return Solid(Compound([Part(Hull(points)) for points in clouds]), radius)
