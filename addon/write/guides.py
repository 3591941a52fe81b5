"""Guides: keyed empties in no collection, whose transform an object copies where its own keys cannot show a motion."""

from __future__ import annotations

from functools import partial
from typing import Any

from mathutils import Matrix

from ..common.changes import Changes
from ..common.record import LABEL, mark, record_of
from ..common.shot import Target
from .action import new_empty, new_scratch
from .binding import Binding
from .cleanup import unused_guides
from .playback import play


def keyed_guide(changes: Changes, binding: Binding, target: Target, slot: Any, spares: list[Any]) -> Any:
    """The earlier bake's serves again unless a copy follows it too, since Blender is slow to delete objects."""
    guide = binding.record["guide"] if binding.constraints else None
    if not guide or guide.users > 1 or not guide.animation_data:
        guide = _blank(binding.obj.name, spares)
        guide.rotation_mode = "QUATERNION"
    play(changes, guide.animation_data_create(), slot.id_data, slot)
    if target.shear is None:
        return guide
    sheared = _blank(binding.obj.name, spares)  # keys cannot hold shear, but a parent inverse can
    changes.assign(sheared, "parent", guide)
    sheared.matrix_parent_inverse = Matrix(target.shear.tolist()).to_4x4()
    changes.on_undo(partial(mark, sheared, is_guide=True))
    mark(sheared, is_guide=True, parent=guide)  # a parent alone would not be saved
    return sheared


def spare_guides() -> list[Any]:
    """Those that an earlier bake has left, in the order for `pop`."""
    return [guide for guide in reversed(unused_guides()) if guide.type == "EMPTY" and guide.is_editable]


def _blank(name: str, spares: list[Any]) -> Any:
    if not spares:
        return new_empty(name)
    guide = spares.pop()
    guide.name, guide.matrix_basis = f"{LABEL} {name}", Matrix()
    return guide


def named_constraint() -> Any:
    """To copy from: naming a constraint makes Blender 4.5 search every curve in the file."""
    constraint = new_scratch().constraints.new("COPY_TRANSFORMS")
    constraint.name = LABEL
    return constraint


def follow(changes: Changes, binding: Binding, guide: Any, template: Any) -> None:
    """The constraint takes the earlier bake's place among the user's."""
    for constraint in binding.constraints:
        changes.assign(constraint, "target", guide)
    if binding.constraints:
        return
    stack, is_first = binding.obj.constraints, bool(binding.later_constraints())
    active = stack.active
    changes.before_adding_to(stack)
    stack.copy(template).target = guide
    if is_first:
        stack.move(len(stack) - 1, 0)
    if active:
        stack.active = active


def stop_following(changes: Changes, binding: Binding) -> None:
    for constraint in binding.constraints:
        changes.assign(constraint, "enabled", False)
        changes.assign(constraint, "target", None)  # in case the user has keyed the switch
        changes.on_commit(binding.obj.constraints.remove, constraint)


def preserve_guide(changes: Changes, obj: Any) -> None:
    """For an object that loses its record but keeps its constraint, which alone would not get the guide saved."""
    if (guide := record_of(obj).get("guide")) and guide.is_editable:
        if any(getattr(constraint, "target", None) == guide for constraint in obj.constraints):
            changes.assign(guide, "use_fake_user", True)
