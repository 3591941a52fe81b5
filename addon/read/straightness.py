"""Tells from an object's keys in which frames it surely goes straight, so that nobody need look between them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..common.curves import is_muted, slot_curves
from ..common.transforms import Array
from .dependencies import TRANSFORM_PATHS, may_move, moves_by_keys_alone

CONSTANT, LINEAR, BEZIER = range(3)


def may_curve(obj: Any, frames: range) -> Array:
    """For the way to each frame after the first. In doubt the answer is yes."""
    doubtful = np.zeros(len(frames) - 1, bool)
    if not may_move(obj):
        return doubtful
    if not moves_by_keys_alone(obj):
        return ~doubtful
    while obj:
        if animation := obj.animation_data:
            if any(track.strips and not is_muted(track) for track in animation.nla_tracks):
                return np.ones_like(doubtful)
            for curve in slot_curves(animation):
                if curve.data_path.startswith(TRANSFORM_PATHS) and not curve.mute:
                    doubtful |= _bends(curve, frames)
        obj = obj.parent
    return doubtful


def _bends(curve: Any, frames: range) -> Array:
    """A location may change at a steady rate. Anything else must stand still, or jump."""
    keys, is_location = curve.keyframe_points, curve.data_path.endswith("location")
    if curve.modifiers or not keys:
        return np.ones(len(frames) - 1, bool)
    points, left, right = (
        _read(keys, name, (len(keys), 2), np.float32) for name in ("co", "handle_left", "handle_right")
    )
    easing, (times, values) = _read(keys, "interpolation", (len(keys),), np.uint8)[:-1], points.T
    is_bent = (values[:-1] != values[1:]) & (easing != CONSTANT) & ~((easing == LINEAR) & is_location)
    is_bent |= (easing >= BEZIER) & ((right[:-1, 1] != values[:-1]) | (left[1:, 1] != values[1:]))
    goes_on = curve.extrapolation != "CONSTANT" and not is_location
    is_bent = np.r_[goes_on, is_bent, goes_on]
    starts = np.array(frames[:-1])
    span = np.searchsorted(times, starts, "right")
    holds_a_key = np.searchsorted(times, starts + 1, "left") > span
    return np.asarray(is_bent[span] | holds_a_key)


def _read(keys: Any, name: str, shape: tuple[int, ...], kind: type) -> Array:
    values: Array = np.empty(shape, kind)
    keys.foreach_get(name, values.ravel())
    return values
