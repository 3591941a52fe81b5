"""The bodies' parts at a given scale, and the sizes, centres of mass and inertias that follow from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..model.motion import Floats
from ..model.scene import Body, SceneError, Sphere
from ..shapes.catalogue import Catalogue
from ..shapes.geometry import MESH, POINT, SEGMENT
from ..shapes.moments import capsule_moments
from ..shapes.surface import Ints, hull_surface
from ..shapes.tables import ShapeTables, firsts
from ..world.tolerances import SLOP, THINNEST

SLENDER = 0.05  # for its size, a shape counts as at least this thick against its length
LEAST_MOMENT = 1e-4  # of the largest; a line still has some inertia about itself
WELL_INSIDE = 0.1  # of the way from the hull to the centre of volume
GHOST = Sphere(0.5)  # gives a compound without parts its inertia


@dataclass(frozen=True, eq=False)
class Measures:
    """Of some parts, in their bodies' scaled axes and from their origins."""

    basis: Floats
    offset: Floats
    radius: Floats
    weight: Floats
    centroid: Floats
    spread: Floats
    extents: Floats  # half extents of the box that has the same spread, rising


def _size(extents: Floats) -> Floats:
    return np.cbrt(np.maximum(extents, SLENDER * extents[:, 2:]).prod(1))


def _extents(spread: Floats) -> Floats:
    return np.sqrt(3 * np.maximum(np.linalg.eigvalsh(spread), 1e-30))


def _times(basis: Floats, vectors: Floats) -> Floats:
    return (basis * vectors[:, None]).sum(2)


class Parts:
    """Its arrays have a row for each part, body by body."""

    def __init__(self, bodies: list[Body], owner: Callable[[int], str], pool: Pool) -> None:
        catalogue, lists = Catalogue(), []
        for index, body in enumerate(bodies):
            try:
                lists.append(catalogue.pieces(body.shape))
            except (TypeError, ValueError) as error:
                raise SceneError(f"{owner(index)}: {error}.") from None
        self.is_ghost = np.array([not pieces for pieces in lists], bool)
        self._lists = [pieces or catalogue.pieces(GHOST) for pieces in lists]
        self.shapes = ShapeTables(catalogue.entries, pool)
        self.counts = np.array([len(pieces) for pieces in self._lists], int)
        self.body = np.repeat(np.arange(len(bodies)), self.counts)
        pieces = [piece for pieces in self._lists for piece in pieces]
        self.entry = np.array([piece.entry for piece in pieces], int)
        self._basis = np.array([piece.basis for piece in pieces]).reshape(-1, 3, 3)
        self._offset = np.array([piece.offset for piece in pieces]).reshape(-1, 3)
        self._radius = np.array([piece.radius for piece in pieces])
        self._radius_axis = np.array([piece.radius_axis for piece in pieces], int)
        self._margin = np.array([piece.margin for piece in pieces])
        self._place = np.arange(len(pieces))  # in the world's table

    def _measure(self, parts: Ints, scale: Floats) -> Measures:
        """`scale` has a row for every body."""
        shapes, entry, scale = self.shapes, self.entry[parts], scale[self.body[parts]]
        basis, offset = scale[:, :, None] * self._basis[parts], scale * self._offset[parts]
        radius = self._radius[parts] * np.abs(scale[np.arange(len(parts)), self._radius_axis[parts]])
        volume = shapes.volume[entry] * np.abs(np.linalg.det(basis))
        spread = basis @ shapes.spread[entry] @ basis.transpose(0, 2, 1)
        if (is_round := shapes.kind[entry] <= SEGMENT).any():
            axis = basis[is_round, :, 2] * (shapes.kind[entry[is_round]] == SEGMENT)[:, None]
            half_length = np.linalg.norm(axis, axis=1)
            volume[is_round], across, along = capsule_moments(radius[is_round], half_length)
            axis /= np.maximum(half_length, 1e-300)[:, None]
            lengthwise = (along - across)[:, None, None] * axis[:, :, None] * axis[:, None]
            spread[is_round] = across[:, None, None] * np.eye(3) + lengthwise
        extents = _extents(spread)
        weight = np.maximum(volume, 0.08 * extents[:, 2] * extents[:, 1] ** 2 + 1e-200)  # a shell still weighs
        return Measures(basis, offset, radius, weight, offset + _times(basis, shapes.centroid[entry]), spread, extents)

    def _whole(self, measures: Measures, counts: Ints) -> tuple[Floats, Floats]:
        """Each body's centre of volume, and its spread about that."""
        starts, weight = firsts(counts), measures.weight
        share = weight / np.repeat(np.add.reduceat(weight, starts), counts)
        centroid = np.add.reduceat(share[:, None] * measures.centroid, starts)
        arm = measures.centroid - np.repeat(centroid, counts, axis=0)
        return centroid, np.add.reduceat(
            share[:, None, None] * (measures.spread + arm[:, :, None] * arm[:, None]), starts
        )

    def centres_of_volume(self, scale: Floats) -> tuple[Floats, Floats]:
        """In unscaled axes; and how far each is from the origin, in half extents of its body."""
        centroid, spread = self._whole(self._measure(np.arange(len(self.body)), scale), self.counts)
        moments, axes = np.linalg.eigh(spread)
        extents = np.sqrt(3 * np.maximum(moments, 1e-10 * moments[:, 2:]))
        return centroid / scale, np.linalg.norm(_times(axes.transpose(0, 2, 1), centroid) / extents, axis=1)

    def holds_origin(self, body: int, centre: Floats) -> bool:
        """Whether the origin lies well inside the hull of the body's shape."""
        outlines = []
        for piece in self._lists[body]:
            points = self.shapes.entries[piece.entry].surface.vertices @ piece.basis.T + piece.offset
            if piece.radius:
                star = np.vstack([np.eye(3), -np.eye(3), self.shapes.entries[2].surface.vertices / np.sqrt(3)])
                points = (points[:, None] + piece.radius * star).reshape(-1, 3)
            outlines.append(points)
        hull = hull_surface(np.concatenate(outlines))
        assert hull.normals is not None
        depth = (hull.normals * hull.vertices[hull.triangles[:, 0]]).sum(1)
        rounding = 1e-6 * np.ptp(hull.vertices, axis=0).max()
        return bool((depth + rounding >= WELL_INSIDE * (depth - hull.normals @ centre)).all())

    def lay_out(self, world: TableOwner, scale: Floats) -> None:
        """Writes what never changes. Needs the bodies' centres of mass."""
        count = len(self.body)
        size = self._measure(np.arange(count), scale).extents[:, 2]
        order = np.lexsort((size, self.shapes.kind[self.entry] == MESH))
        self._place[order] = np.arange(count)
        table = world.allocate("parts", count)
        table["body"], table["geometry"] = self.body[order], self.entry[order]
        table["basis"] = self._basis[order].transpose(0, 2, 1)
        table["offset"] = (self._offset - world["bodies"]["centre"][self.body])[order]
        world["parts_of_bodies"] = self._place
        world["bodies"]["first_part"][:-1], world["bodies"]["part_count"][:-1] = firsts(self.counts), self.counts

    def fit(self, world: TableOwner, bodies: Ints, scales: tuple[Floats, Floats], mass: Floats, margin: Floats) -> None:
        """Sizes some bodies, in rising order, for a frame in which their scale goes from one value to another."""
        shapes, rows, table, counts = self.shapes, world["bodies"], world["parts"], self.counts[bodies]
        parts = np.flatnonzero(np.isin(self.body, bodies))
        body, entry, place, starts = self.body[parts], self.entry[parts], self._place[parts], firsts(counts)
        end = self._measure(parts, scales[1])
        start = end if scales[0] is scales[1] else self._measure(parts, scales[0])
        ends = [(start, rows["centre"][body] * scales[0][body]), (end, rows["centre"][body] * scales[1][body])]

        size, padding = _size(end.extents), self._margin[parts] + margin[body]
        is_open_mesh = (shapes.kind[entry] == MESH) & (shapes.memory["geometries"]["winding"][entry] == 0)
        least = np.maximum(THINNEST * size - end.extents[:, 0], 2 * SLOP * size * is_open_mesh)
        padding = np.maximum(padding, least * (mass[body] > 0)) + end.radius
        middles = [at.offset + _times(at.basis, shapes.middle[entry]) - centre for at, centre in ends]
        middle, shift = (middles[0] + middles[1]) / 2, np.abs(middles[1] - middles[0]) / 2
        basis = np.maximum(np.abs(start.basis), np.abs(end.basis))
        half = _times(basis, shapes.half[entry]) + shift
        stretch = np.sqrt((basis.transpose(0, 2, 1) @ basis).sum(2).max(1))  # at least the largest singular value
        radius = np.minimum(
            np.linalg.norm(half, axis=1), stretch * shapes.radius[entry] + np.linalg.norm(shift, axis=1)
        )
        turn_radius = np.linalg.norm(middle, axis=1) + radius
        table["padding"][place], table["size"][place] = padding, size
        table["centre"][place, :3], table["half"][place, :3] = middle, half
        table["radius"][place], table["reach"][place] = radius, turn_radius + padding
        table["middle"][place, :3] = start.centroid - ends[0][1]

        _, spread = self._whole(end, counts)
        moments, axes = np.linalg.eigh(spread)
        axes[:, :, 0] *= np.sign(np.linalg.det(axes))[:, None]
        inertia = moments.sum(1, keepdims=True) - moments
        inertia = np.maximum(inertia, LEAST_MOMENT * inertia[:, :1])
        rows["inertia"][bodies] = inertia * np.where(mass[bodies] > 0, mass[bodies], 1.0)[:, None]
        rows["inertia_axes"][bodies] = axes.transpose(0, 2, 1)
        rows["is_round"][bodies] = np.ptp(inertia, axis=1) < 1e-9 * inertia[:, 0]
        rows["size"][bodies] = _size(np.sqrt(3 * np.maximum(moments, 1e-30)))
        thickness = np.maximum(end.extents[:, 0] * (shapes.kind[entry] != MESH), np.maximum(padding, 0.2 * size))
        rows["thickness"][bodies] = np.minimum.reduceat(thickness, starts)
        is_centred_ball = (shapes.kind[entry] == POINT) & (turn_radius < 1e-9 * size)
        rows["turn_radius"][bodies] = np.maximum.reduceat(turn_radius * ~is_centred_ball, starts)
        growth = (np.abs(rows["growth"][body]) / np.maximum(np.abs(scales[0]), np.abs(scales[1]))[body]).max(1)
        speed = stretch * shapes.speed[entry] + growth * (turn_radius + padding)
        rows["surface_speed"][bodies] = np.maximum.reduceat(speed, starts)
