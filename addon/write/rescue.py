"""Keys that the user inserts while a bake is the active action land in that action. This moves them out."""

from __future__ import annotations

from typing import Any

from ..common.curves import channelbags, players
from ..common.record import DELTAS, is_marked, unmark


def rescue_user_keys(action: Any, freed: set[Any]) -> None:
    """Gives the user's curves an action of their own. Baked objects other than `freed` are left alone."""
    bags = [
        bag
        for bag in channelbags(action)
        if any(curve.data_path not in DELTAS for curve in bag.fcurves)
        and all(user in freed or not is_marked(user) for user in bag.slot.users())
    ]
    if not bags:
        return
    theirs = _copy_without_bake(action, {bag.slot.identifier for bag in bags})
    for bag in bags:
        for user in list(bag.slot.users()):
            for player in players(user.animation_data):
                if player.action == action:
                    player.action = theirs
                    player.action_slot = theirs.slots[bag.slot.identifier]
        _remove_curves(bag, of_bake=False)


def _copy_without_bake(action: Any, slots: set[str]) -> Any:
    # Copying the whole action keeps handles, modifiers and groups exactly.
    theirs = action.copy()
    unmark(theirs)
    theirs.name, theirs.use_frame_range = "Action", False
    for slot in [slot for slot in theirs.slots if slot.identifier not in slots]:
        theirs.slots.remove(slot)
    for bag in channelbags(theirs):
        _remove_curves(bag, of_bake=True)
    return theirs


def _remove_curves(bag: Any, *, of_bake: bool) -> None:
    for curve in [curve for curve in bag.fcurves if (curve.data_path in DELTAS) == of_bake]:
        bag.fcurves.remove(curve)
