"""Writes channels into actions in bulk: one slot for each object, linear keys, none inside a resting span."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..common.record import LABEL, mark
from ..common.transforms import Array
from .channels import Channels

LINEAR = 1
SLOTS_IN_ACTION = 1000  # Blender searches them for every object on every frame
NO_CHANGE = 1e-12  # what converting an unchanged rotation may round to


class ActionWriter:
    """Makes its actions as the keys come."""

    def __init__(self, first_frame: int, frames: int) -> None:
        self._stand_in: Any = None
        self._bags = 0
        self._times = np.arange(first_frame, first_frame + frames, dtype=np.float32)
        self._linear = np.full(frames, LINEAR, np.uint8)

    def write(self, names: Sequence[str], channels: Channels, *, skip_constant: bool) -> list[Any]:
        """Returns each object's slot, or None if it needs no keys."""
        bags: list[Any] = [None] * len(names)
        for path, values in channels.items():
            by_curve = np.ascontiguousarray(values.transpose(1, 2, 0), np.float32)
            wanted = np.ptp(by_curve, axis=2) > NO_CHANGE if skip_constant else np.ones(by_curve.shape[:2], bool)
            if path.endswith("quaternion"):  # the NLA resets the components that have no curve
                wanted[:] = wanted.any(axis=1, keepdims=True)
            points, counts = self._points(by_curve[wanted])
            end = 0
            for (index, component), count in zip(np.argwhere(wanted).tolist(), counts, strict=True):
                if bags[index] is None:
                    bags[index] = self._new_bag(names[index])
                # The keys are in order and need no handles, so the curve needs no `update()`.
                keys = bags[index].fcurves.new(path, index=component).keyframe_points
                keys.add(count)
                start, end = end, end + 2 * count
                keys.foreach_set("co", points[start:end])
                keys.foreach_set("interpolation", self._linear[:count])
        return [bag and bag.slot for bag in bags]

    def _points(self, curves: Array) -> tuple[Array, list[int]]:
        """The (frame, value) pairs of all curves in one flat array, and the number in each curve."""
        changes = curves[:, 1:] != curves[:, :-1]
        kept = np.zeros(curves.shape, bool)
        kept[:, 1:] = changes
        kept[:, :-1] |= changes
        kept[:, 0] = True
        points = np.empty((np.count_nonzero(kept), 2), np.float32)
        points[:, 0] = np.broadcast_to(self._times[: curves.shape[1]], curves.shape)[kept]
        points[:, 1] = curves[kept]
        return points.ravel(), kept.sum(axis=1).tolist()

    def _new_bag(self, name: str) -> Any:
        if self._bags % SLOTS_IN_ACTION == 0:
            self._start_action()
        self._bags += 1
        # `slots.new` visits every data-block in the file. Keying an object makes a slot without that.
        animation = self._stand_in.animation_data
        animation.action_slot, animation.last_slot_identifier = None, f"OB{name}"
        curve = animation.action.fcurve_ensure_for_datablock(self._stand_in, "location")
        bag = animation.action.layers[0].strips[0].channelbag(animation.action_slot)
        bag.fcurves.remove(curve)
        return bag

    def _start_action(self) -> None:
        action = bpy.data.actions.new(LABEL)
        mark(action)
        # Without a set range, every new NLA strip would search all curves for one.
        action.use_frame_range = True
        action.frame_range = self._times[0], max(self._times[-1], self._times[0] + 1)
        self._stand_in = self._stand_in or new_empty("")
        self._stand_in.animation_data_create().action = action


def new_empty(name: str) -> Any:
    """In no collection. `delete_unused_keys` deletes it unless a record holds it."""
    empty = bpy.data.objects.new(f"{LABEL} {name}", None)
    mark(empty, is_guide=True)
    return empty
