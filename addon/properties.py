"""The few settings that Blender lacks, and the result of the last bake. Enum numbers are stored in files."""

from typing import Any

import bpy
from bpy.props import CollectionProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty
from bpy.types import PropertyGroup

CENTRES = [
    ("AUTO", "Automatic", "The origin if it lies well inside the shape, else the centre of volume", 1),
    ("ORIGIN", "Origin", "The object's origin, as in Blender's own simulation", 2),
    ("VOLUME", "Volume", "The centre of the collision shape's volume", 3),
]


class CairnMessage(PropertyGroup):
    level: StringProperty()
    text: StringProperty()


class CairnSceneSettings(PropertyGroup):
    quality: EnumProperty(
        name="Quality",
        description="How closely contacts and joints are solved",
        items=[
            ("DRAFT", "Draft", "Quickest, for blocking out a shot", 0),
            ("FINAL", "Final", "Right for nearly every shot", 1),
            ("FINE", "Fine", "Slowest, for close-ups and hard cases", 2),
        ],
        default="FINAL",
        options=set(),
    )
    centre_of_mass: EnumProperty(
        name="Centre of Mass",
        description="Where bodies balance, unless a body has its own choice",
        items=CENTRES,
        default="AUTO",
        options=set(),
    )
    threads: IntProperty(
        name="Threads",
        description="Threads that the solver uses, 0 for every core. The motion is the same on any number",
        min=0,
        max=1024,
        options=set(),
    )
    solve_seconds: FloatProperty(
        name="Solve Time", description="Seconds that the last bake spent in the solver", options=set()
    )
    summary: StringProperty(options={"HIDDEN"})
    messages: CollectionProperty(type=CairnMessage, options={"HIDDEN"})


class CairnObjectSettings(PropertyGroup):
    centre_of_mass: EnumProperty(
        name="Centre of Mass",
        description="Where this body balances",
        items=[("SCENE", "Scene", "As set in the scene's Cairn panel", 0), *CENTRES],
        default="SCENE",
        options=set(),
    )


CLASSES = (CairnMessage, CairnSceneSettings, CairnObjectSettings)
OWNERS: dict[Any, Any] = {bpy.types.Scene: CairnSceneSettings, bpy.types.Object: CairnObjectSettings}


def add_to_blender() -> None:
    for owner, group in OWNERS.items():
        owner.cairn = PointerProperty(type=group)


def remove_from_blender() -> None:
    for owner in OWNERS:
        del owner.cairn


def settings_of(owner: Any) -> Any:
    """Cairn's settings on a scene or an object."""
    return owner.cairn
