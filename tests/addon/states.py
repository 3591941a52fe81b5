"""Everything about a file that an artist could miss, as plain values to compare."""

import bpy
import numpy as np

from cairn.addon.common.curves import channelbags
from cairn.tests.addon.helpers import assign

KINDS = ("objects", "actions", "meshes", "collections", "node_groups", "scenes")
SIMPLE = ("BOOLEAN", "INT", "FLOAT", "STRING", "ENUM")


def settings(struct, left_out=()):
    """Each plain value that can be set, and the name of each data-block that it points at."""
    found = {}
    for prop in struct.bl_rna.properties if struct else ():
        name = prop.identifier
        if prop.is_readonly or name in left_out:
            continue
        value = getattr(struct, name)
        if prop.type in SIMPLE:
            found[name] = np.array(value).tolist() if getattr(prop, "is_array", False) else value
        elif isinstance(value, bpy.types.ID):
            found[name] = value.name_full
    return found


def curve_state(curve):
    keys = [(*key.co, key.interpolation) for key in curve.keyframe_points]
    return curve.data_path, curve.array_index, curve.mute, [each.type for each in curve.modifiers], keys


def played_curves(player):
    bags = channelbags(player.action) if player.action else ()
    return sorted(curve_state(curve) for bag in bags if bag.slot == player.action_slot for curve in bag.fcurves)


def custom_properties(block):
    return {name: repr(value.to_dict() if hasattr(value, "to_dict") else value) for name, value in block.items()}


def object_state(obj):
    animation = obj.animation_data
    tracks = animation.nla_tracks if animation else ()
    return {
        "object": settings(obj, ("matrix_local", "dimensions", "tag")),
        "custom": custom_properties(obj),
        "body": settings(obj.rigid_body, ("collision_margin",)),
        "collections": [each.name for each in obj.users_collection],
        "stacks": [settings(each) for each in (*obj.constraints, *obj.modifiers)],
        "animation": animation and (settings(animation), played_curves(animation)),
        "tracks": [(settings(each), [(settings(s), played_curves(s)) for s in each.strips]) for each in tracks],
    }


def file_state():
    """It evaluates nothing, so matrices that are left stale show too."""
    scenes = {
        scene.name: (
            scene.frame_current,
            custom_properties(scene).get("cairn_bake"),
            (scene.cairn.summary, scene.cairn.fingerprint),
            settings(scene.rigidbody_world),
            [[path.id and path.id.name for path in each.paths] for each in scene.keying_sets],
            scene.keying_sets.active_index,
        )
        for scene in bpy.data.scenes
    }
    return {
        "names": {kind: getattr(bpy.data, kind).keys() for kind in KINDS},
        "members": {each.name: each.objects.keys() for each in bpy.data.collections},
        "scenes": scenes,
        **{f"object {obj.name_full}": object_state(obj) for obj in bpy.data.objects},
    }


def shown(obj, scene, frames=(1, 4, 9, 13)):
    """World matrices in that scene, as its keys give them."""
    window, poses = bpy.context.window, []
    before, frame, was_on = window.scene, scene.frame_current, scene.rigidbody_world.enabled
    window.scene, scene.rigidbody_world.enabled = scene, False
    for each in frames:
        scene.frame_set(each)
        poses.append(np.array(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world))
    scene.frame_set(frame)
    window.scene, scene.rigidbody_world.enabled = before, was_on
    return np.array(poses)


def pushed_down(obj, start=1, **values):
    """A strip in the place of the active action."""
    animation = obj.animation_data
    strip = animation.nla_tracks.new().strips.new("Mine", start, animation.action)
    strip.action_slot, animation.action = animation.action_slot, None
    return assign(strip, **values)


def stashed(obj):
    strip = pushed_down(obj)
    assign(obj.animation_data.nla_tracks[-1], name="[Action Stash]", mute=True, lock=True)
    return strip
