"""What λ may be: an interval for each single row, and a ball for each three rows of friction."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.motion import Floats

Ints = NDArray[np.integer[Any]]


class Bounds:
    """A ball's radius is its `friction` times the load, which is the sum of λ over the single rows of its `patch`."""

    def __init__(self, lower: Floats, upper: Floats, patch: Ints, friction: Floats) -> None:
        self.lower, self.upper, self.patch, self.friction = lower, upper, patch, friction
        self.cones = np.flatnonzero(friction > 0).reshape(-1, 3)
        self._normals = np.flatnonzero((patch >= 0) & (friction == 0))
        self._patch_of_normal, self._patch_of_cone = patch[self._normals], patch[self.cones[:, 0]]
        self._coefficients, self._patches = friction[self.cones[:, 0]], int(patch.max(initial=-1)) + 1

    def of(self, rows: Ints) -> Bounds:
        return Bounds(self.lower[rows], self.upper[rows], self.patch[rows], self.friction[rows])

    def radii(self, impulse: Floats) -> Floats:
        load = np.bincount(self._patch_of_normal, impulse[self._normals], self._patches)
        return self._coefficients * np.maximum(load[self._patch_of_cone], 0.0)

    def project(self, impulse: Floats, radii: Floats | None = None) -> Floats:
        """The radii follow from the clamped loads, unless they are given."""
        result = np.minimum(np.maximum(impulse, self.lower), self.upper)
        if len(self.cones):
            grip, radii = result[self.cones], self.radii(result) if radii is None else radii
            size = np.sqrt(np.einsum("ij,ij->i", grip, grip))
            result[self.cones] = grip * (np.minimum(size, radii) / (size + 1e-300))[:, None]
        return result

    def masses(self, diagonal: Floats) -> Floats:
        """1 / K for each row. A cone's rows share 1 / trace K, so that the clamp favours no direction."""
        response = diagonal.copy()
        response[self.cones] = diagonal[self.cones].sum(1, keepdims=True)
        return (response > 0) / np.where(response > 0, response, 1.0)

    def violations(self, impulse: Floats, excess: Floats, masses: Floats) -> Floats:
        """For each row, K |λ - clamp(λ - w / K)|, where `excess` is w. That is zero just where KKT holds."""
        change = impulse - self.project(impulse - masses * excess, self.radii(impulse))
        return np.abs(change) * (masses > 0) / np.where(masses > 0, masses, 1.0)

    def blocks(self) -> Iterator[tuple[slice, Ints | None]]:
        """The rows that are updated at once, in order, and for a cone the rows that load it."""
        normals: dict[int, list[int]] = {}
        for normal, patch in zip(self._normals.tolist(), self._patch_of_normal.tolist()):
            normals.setdefault(patch, []).append(normal)
        row = 0
        while row < len(self.patch):
            is_cone = self.friction[row] > 0
            stop = row + (3 if is_cone else 1)
            yield slice(row, stop), np.array(normals.get(int(self.patch[row]), []), int) if is_cone else None
            row = stop

    def clamp(self, block: slice, normals: Ints | None, wanted: Floats, impulse: Floats) -> Floats:
        """`project`, for one of the `blocks`."""
        if normals is None:
            return np.minimum(np.maximum(wanted, self.lower[block]), self.upper[block])
        size, radius = np.sqrt(wanted @ wanted), self.friction[block.start] * max(impulse[normals].sum(), 0.0)
        return wanted if size <= radius else wanted * (radius / size)
