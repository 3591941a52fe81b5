"""The data-blocks that carry Cairn's node trees."""

from __future__ import annotations

from typing import Any

import bpy

from ..common.record import LABEL, mark
from . import trees
from .geometry import shown_objects


def marked(block: Any) -> Any:
    mark(block)
    return block


def new_tree(name: str) -> Any:
    return marked(bpy.data.node_groups.new(f"{LABEL} {name}", "GeometryNodeTree"))


def flattened(empty: Any) -> Any:
    """The objects that the empty shows, in one collection: nodes would make one instance of a child collection."""
    flat = marked(bpy.data.collections.new(f"{LABEL} {empty.name}"))
    flat.instance_offset = empty.instance_collection.instance_offset
    for obj in shown_objects(empty.instance_collection):
        if obj.type != "EMPTY" or obj.is_instancer or obj.modifiers:
            flat.objects.link(obj)
    return flat


def new_carrier(name: str, tree: Any) -> Any:
    """A mesh for the modifier, which an empty cannot have in every Blender."""
    mesh = marked(bpy.data.meshes.new(f"{LABEL} {name}"))
    carrier: Any = bpy.data.objects.new(mesh.name, mesh)
    carrier.modifiers.new(LABEL, "NODES").node_group = tree
    return carrier


def listed_instances(empty: Any) -> Any:
    """An object in no collection with the empty's objects as instances, in the order in which a bake plays them."""
    return new_carrier(empty.name, trees.build_listing(new_tree(empty.name), flattened(empty)))
