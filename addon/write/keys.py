"""Keys a motion onto the objects of a shot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core import Motion, SceneError
from ..common.messages import listed
from ..common.record import LABEL, is_marked, mark
from ..common.shot import Shot, Target
from .action import ActionWriter, new_empty
from .binding import Binding
from .channels import delta_channels, guide_channels, keep_angles, needs_guide
from .free import Bake, delete_unused_keys, put_on, refresh, take_off
from .instances import new_players

BATCH = 50_000  # body-frames converted at once: bounds the memory, and stays in the processor's cache

KeyedObject = tuple[Any, Target]


def write_keys(scene: Any, shot: Shot, motion: Motion) -> None:
    """Replaces any earlier bake, or leaves it as it was on an error. The motion may end before the shot does."""
    _check(scene, shot, motion)
    earlier = take_off(scene)
    try:
        put_on(scene, Bake(_bindings(shot, motion), holds_world=True, drops_fields=shot.has_entangled_fields))
    except BaseException:
        take_off(scene)
        put_on(scene, earlier)
        raise
    finally:
        delete_unused_keys()
    for action in [action for action in bpy.data.actions if is_marked(action) and not action.library]:
        action.name = LABEL  # takes the lowest number that is free, now that the earlier bake is gone
    refresh(scene)


def _check(scene: Any, shot: Shot, motion: Motion) -> None:
    frames, bodies = motion.position.shape[:2]
    if scene.rigidbody_world is None:
        raise SceneError(f'The scene "{scene.name}" has lost its rigid body world. Add one and bake again.')
    if bodies != len(shot.scene.bodies) or not 0 < frames <= shot.scene.frames + 1:
        raise SceneError(f'This motion was not simulated from the scene "{scene.name}" as it is now. Bake again.')
    finite = np.isfinite(motion.position.sum(axis=0)).all(axis=1) & np.isfinite(motion.rotation.sum(axis=0)).all(axis=1)
    if not finite.all():
        names = listed([shot.scene.bodies[body].name for body in np.flatnonzero(~finite)])
        raise SceneError(f"{names}: the motion is not finite. Check the masses, sizes and forces.")


def _bindings(shot: Shot, motion: Motion) -> list[Binding]:
    """Makes the actions, guides and players, and touches nothing of the user's. Deleted objects are passed over."""
    objects = {obj.session_uid: obj for obj in bpy.data.objects}
    frames = len(motion.position)
    groups = _grouped([(objects[target.uid], target) for target in shot.targets if target.uid in objects])
    bindings = {uid: Binding(objects[uid], player=player) for uid, player in new_players(shot, motion, objects).items()}

    deltas, guides = ActionWriter(shot.first_frame, frames), ActionWriter(shot.first_frame, frames)
    for mode, pairs in groups.items():
        for owners, targets in _batches(pairs, frames):
            names = [obj.name for obj in owners]
            if mode is None:
                slots = guides.write(names, guide_channels(targets, motion), skip_constant=False)
            else:
                slots = deltas.write(names, delta_channels(owners, targets, motion), skip_constant=True)
            for obj, target, slot in zip(owners, targets, slots, strict=True):
                if mode is None:
                    bindings[target.uid] = Binding(obj, guide=_new_guide(obj.name, target, slot))
                elif slot:
                    bindings[target.uid] = Binding(obj, slot.id_data, slot)

    for uid in shot.entangled & objects.keys():
        if not objects[uid].library:
            bindings.setdefault(uid, Binding(objects[uid])).leaves_world = True
    return list(bindings.values())


def _grouped(pairs: Sequence[KeyedObject]) -> dict[str | None, list[KeyedObject]]:
    """By rotation mode, with None for the objects that need a guide."""
    spaces = {target.uid: target.parent_space for _, target in pairs if target.parent_space is not None}
    is_even = dict(zip(spaces, keep_angles([*spaces.values()]), strict=True)) if spaces else {}
    groups: dict[str | None, list[KeyedObject]] = {}
    for obj, target in pairs:
        is_guided = needs_guide(obj, target) or not is_even.get(target.uid, True)
        groups.setdefault(None if is_guided else obj.rotation_mode, []).append((obj, target))
    return groups


def _batches(pairs: Sequence[KeyedObject], frames: int) -> Iterator[tuple[list[Any], list[Target]]]:
    size = max(1, BATCH // frames)
    for start in range(0, len(pairs), size):
        batch = pairs[start : start + size]
        yield [obj for obj, _ in batch], [target for _, target in batch]


def _new_guide(name: str, target: Target, slot: Any) -> Any:
    """An empty, in no collection, that is keyed with the body's world transform."""
    guide = new_empty(name)
    guide.rotation_mode = "QUATERNION"
    animation = guide.animation_data_create()
    animation.action, animation.action_slot = slot.id_data, slot
    if target.shear is None:
        return guide
    sheared = new_empty(name)  # keys cannot hold shear, but a parent inverse can
    sheared.parent = guide
    sheared.matrix_parent_inverse = Matrix(target.shear.tolist()).to_4x4()
    mark(sheared, is_guide=True, parent=guide)  # a parent alone would not be saved
    return sheared
