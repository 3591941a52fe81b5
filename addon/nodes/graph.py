"""Builds a geometry node tree from expressions."""

from __future__ import annotations

from collections import Counter
from typing import Any

import bpy

COLUMN, ROW = 220, 260  # the spacing of nodes in the editor


class Graph:
    """A tree that gives one geometry. `inputs` maps the names of its inputs to their types."""

    def __init__(self, tree: Any, inputs: dict[str, str]) -> None:
        self.tree = tree
        self._columns: dict[Any, int] = {}
        self._heights: Counter[int] = Counter()
        for name, kind in inputs.items():
            tree.interface.new_socket(name, in_out="INPUT", socket_type=f"NodeSocket{kind}")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        self.inputs = self.node("NodeGroupInput").outputs

    def node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Each input is a socket, a value, or None for the default. They count as the editor shows them."""
        node = self.tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(node, name, value)
        column = 0
        for socket, value in zip(_in_use(node.inputs), inputs, strict=False):
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, socket)
                column = max(column, self._columns[value.node] + 1)
            elif value is not None:
                socket.default_value = value
        self._columns[node] = column
        node.location, node.select = (column * COLUMN, -self._heights[column] * ROW), False
        self._heights[column] += 1
        return node

    def value(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """The first output of a new node."""
        return _in_use(self.node(kind, *inputs, **settings).outputs)[0]

    def finish(self, geometry: Any) -> Any:
        self.node("NodeGroupOutput", geometry)
        return self.tree


def _in_use(sockets: Any) -> list[Any]:
    return [socket for socket in sockets if not socket.is_unavailable]
