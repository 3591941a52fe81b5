"""The tables in docs/settings.md list every Blender property, and tell the truth about each."""

import re
from fnmatch import fnmatch
from pathlib import Path

import bpy
import pytest

from cairn.addon.read import textures
from cairn.core import SceneError
from cairn.tests.addon.helpers import animate, assign, cube, empty, field, joint, plain, read

MANUAL = (Path(__file__).parents[2] / "docs" / "settings.md").read_text(encoding="utf-8")


def rows(struct):
    """(pattern, use, meaning) for each name in the struct's table."""
    section = MANUAL.split(f"## {struct}\n")[1].split("\n## ")[0]
    found = re.findall(r"^\| (`.*`) \| (read|ignored) \| (.+) \|$", section, re.MULTILINE)
    return [(name, use, meaning) for names, use, meaning in found for name in re.findall(r"`(.+?)`", names)]


def magic():
    return bpy.data.textures.new("Magic", "MAGIC")


def world_and_contexts(scene):
    joint("FIXED", cube(), cube(), use_breaking=True)
    animate(scene.rigidbody_world, "enabled", {1: True})
    return scene.rigidbody_world, [{}]


def cache_and_contexts(scene):
    cube()
    return scene.rigidbody_world.point_cache, [{}]


def weights_and_contexts(scene):
    cube()
    for kind in ("FORCE", "WIND", "VORTEX", "MAGNET", "HARMONIC", "TURBULENCE", "DRAG", "CHARGE", "LENNARDJ", "BOID"):
        field(kind)
    field("TEXTURE", texture=magic())
    return scene.rigidbody_world.effector_weights, [{}]


def body_and_contexts(scene):
    body = cube(shape="MESH", use_margin=True, use_deactivation=True, mesh_source="DEFORM")
    body.modifiers.new("Ripple", "WAVE")
    return body.rigid_body, [{}]


def joint_and_contexts(scene):
    settings = joint("FIXED", cube(), cube()).rigid_body_constraint
    switches = [name for name in dir(settings) if re.match("use_(limit|spring|motor|breaking)", name)]
    assign(settings, **dict.fromkeys(switches, True))
    return settings, [{"type": "GENERIC_SPRING"}, {"type": "MOTOR"}]


def field_and_contexts(scene):
    cube()
    bounds = {"distance_min": 1, "distance_max": 5, "radial_min": 1, "radial_max": 5}
    switches = dict.fromkeys(("use_min_distance", "use_max_distance", "use_radial_min", "use_radial_max"), True)
    settings = field("FORCE", (1, 0, 0), noise=0.5, **bounds, **switches).field
    texture = {"type": "TEXTURE", "texture": magic(), "texture_mode": "CURL", "texture_nabla": 0.1}
    return settings, [{"type": "FORCE"}, {"type": "HARMONIC"}, texture]


SET_UPS = {
    "RigidBodyWorld": world_and_contexts,
    "PointCache": cache_and_contexts,
    "EffectorWeights": weights_and_contexts,
    "RigidBodyObject": body_and_contexts,
    "RigidBodyConstraint": joint_and_contexts,
    "FieldSettings": field_and_contexts,
}


def described():
    try:
        shot = read()
    except SceneError as error:
        return str(error)
    return plain([shot.scene, shot.first_frame])


def another_value(owner, prop):
    value = getattr(owner, prop.identifier)
    match prop.type:
        case "BOOLEAN":
            return [not flag for flag in value] if prop.is_array else not value
        case "INT" | "FLOAT":
            step = 1 if prop.type == "INT" else 0.125
            return value + step if value + step <= prop.hard_max else value - step
        case "ENUM":
            return next(item.identifier for item in prop.enum_items if item.identifier != value)
        case "POINTER":
            makers = {"Collection": lambda: bpy.data.collections.new("Unused"), "Object": empty, "Texture": magic}
            return None if value else makers[prop.fixed_type.identifier]()
    return value + "x"


def has_effect(owner, prop, context):
    assign(owner, **context)
    name = prop.identifier
    old = getattr(owner, name)
    old = old[:] if getattr(prop, "is_array", False) else old
    new = another_value(owner, prop)
    before = described()
    if name == "enabled" and isinstance(owner, bpy.types.RigidBodyWorld):
        animate(owner, name, {5: False})
    setattr(owner, name, new)
    after = described()
    setattr(owner, name, old)
    return after != before


@pytest.mark.parametrize("struct", SET_UPS)
def test_every_property_is_read_or_ignored_with_a_reason(scene, struct, monkeypatch):
    monkeypatch.setattr(textures, "SAMPLES", 27)
    owner, contexts = SET_UPS[struct](scene)
    table, wrong = rows(struct), {}
    for prop in owner.bl_rna.properties:
        uses = {use for pattern, use, _ in table if fnmatch(prop.identifier, pattern)}
        if prop.identifier != "rna_type" and len(uses) != 1:
            wrong[prop.identifier] = "is not listed exactly once"
        elif not prop.is_readonly and any(has_effect(owner, prop, c) for c in contexts) != (uses == {"read"}):
            wrong[prop.identifier] = f"is listed as {uses.pop()}, but is not"
    assert wrong == {}
