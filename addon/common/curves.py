"""Finds the F-curves that animate a data-block."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any


def channelbags(action: Any) -> Iterator[Any]:
    for layer in action.layers:
        for strip in layer.strips:
            yield from strip.channelbags


def slot_curves(player: Any) -> Iterator[Any]:
    """The curves of the action and slot on some animation data, or on an NLA strip."""
    if player.action and player.action_slot:
        for layer in player.action.layers:
            for strip in layer.strips:
                if bag := strip.channelbag(player.action_slot):
                    yield from bag.fcurves


def players(animation: Any) -> Iterator[Any]:
    """Whatever can play an action: the animation data itself, and its NLA strips."""
    yield animation
    for track in animation.nla_tracks:
        yield from _nested(track.strips)


def _nested(strips: Iterable[Any]) -> Iterator[Any]:
    for strip in strips:
        yield strip
        yield from _nested(strip.strips)


def all_curves(owner: Any) -> Iterator[Any]:
    """Keys in the active action and the NLA, then drivers."""
    if animation := owner.animation_data:
        for player in players(animation):
            yield from slot_curves(player)
        yield from animation.drivers


def animated_paths(owner: Any) -> set[str]:
    return {curve.data_path for curve in all_curves(owner) if not curve.mute}
