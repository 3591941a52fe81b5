"""Where objects stand, frame by frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core import SceneError
from ..common.messages import listed
from ..common.transforms import MATRIX_NOISE, SMALLEST_SCALE, Array, Placement, decompose, without_sign_jumps
from .sampler import FrameSampler


class Matrices:
    """One matrix property of some objects. `moving` are followed; the others are read at the start."""

    def __init__(self, sampler: FrameSampler, name: str, objects: Sequence[Any], moving: Sequence[Any]) -> None:
        self._name = name
        # Reading all objects of the file at once is far quicker than a loop over some of them.
        self._rows = rows = {obj: row for row, obj in enumerate(bpy.data.objects)}
        self._buffer = np.empty((len(rows), 4, 4), np.float32)
        self.index = {obj: index for index, obj in enumerate(objects)}
        self.start = self._read([rows[obj] for obj in objects], objects)
        self._columns = {obj: column for column, obj in enumerate(moving)}
        self._frames = [self.start[[self.index[obj] for obj in moving]]]
        self._stack: Array | None = None
        if moving:
            moving_rows = [rows[obj] for obj in moving]
            sampler.follow(moving, lambda: self._frames.append(self._read(moving_rows, moving)))

    def _present(self, rows: list[int]) -> Array:
        bpy.data.objects.foreach_get(self._name, self._buffer.ravel())
        return self._buffer[rows].swapaxes(1, 2)

    def _read(self, rows: list[int], objects: Sequence[Any]) -> Array:
        matrices = self._present(rows)
        if not np.isfinite(matrices).all():
            names = [obj.name for obj, matrix in zip(objects, matrices, strict=True) if not np.isfinite(matrix).all()]
            raise SceneError(f"{listed(names)}: the transform is not a finite number. Check its values and drivers.")
        return matrices

    def now(self, objects: Sequence[Any]) -> Array:
        """At the present time, unchecked."""
        return self._present([self._rows[obj] for obj in objects])

    def of(self, obj: Any) -> Array:
        """(frame, 4, 4), with a single frame if the object never moves. Call it after the walk."""
        if obj in self._columns:
            if self._stack is None:
                self._stack, self._frames = np.stack(self._frames, axis=1), []
            track: Array = self._stack[self._columns[obj]]
            if (track != track[0]).any():
                return track
        index = self.index[obj]
        return self.start[index : index + 1]


class ObjectPoses:
    def __init__(self, sampler: FrameSampler, objects: Sequence[Any], moving: Sequence[Any]) -> None:
        self.world = Matrices(sampler, "matrix_world", objects, moving)
        self._start = decompose(self.world.start)
        self._is_sheared = self._start.is_sheared().tolist()

    def shear(self, obj: Any) -> Array | None:
        """At the start; a rigid body keeps it."""
        index = self.world.index[obj]
        return self._start.shear[index] if self._is_sheared[index] else None

    def at_start(self, obj: Any) -> Placement:
        """With a first axis of length 1."""
        row = slice(self.world.index[obj], self.world.index[obj] + 1)
        position, rotation, scale, shear = self._start
        return Placement(position[row], rotation[row], scale[row], shear[row])

    def over_time(self, obj: Any) -> Placement:
        """Each array has a row for each frame, or a single one."""
        matrices = self.world.of(obj)
        if len(matrices) == 1:
            return self.at_start(obj)
        position, rotation, scale, shear = decompose(matrices)
        # With two axes collapsed a matrix tells no rotation, so take that of the next frame that does.
        telling = np.flatnonzero((np.abs(scale) > SMALLEST_SCALE).sum(axis=1) >= 2)
        if 0 < len(telling) < len(scale):
            rotation = rotation[telling[np.minimum(np.searchsorted(telling, range(len(scale))), len(telling) - 1)]]
        if np.allclose(scale, scale[0], rtol=MATRIX_NOISE, atol=0):
            scale = scale[:1]
        return Placement(position, without_sign_jumps(rotation), scale, shear[:1])
