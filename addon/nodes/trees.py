"""The node trees that play a bake without Cairn. `docs/instances.md` gives the layout of the meshes they read."""

from __future__ import annotations

from typing import Any

from ..common.transforms import Array
from .graph import Graph

ROTATION, TURN, SHEAR = "rotation", "turn", "shear"  # attributes, beside the position
STALE = "The number of instances is not the one that was baked. Bake again."


def build_playback(tree: Any) -> Any:
    """Sets each instance to Space · translate(position) · rotation · scale · shear, blended between frames."""
    kinds = {"Geometry": "Geometry", "Poses": "Object", "Sizes": "Object", "Count": "Int", "First Frame": "Int"}
    graph = Graph(tree, {**kinds, "Sheared": "Bool", "Space": "Matrix"})
    geometry, count = graph.inputs["Geometry"], graph.inputs["Count"]
    frame = graph.node("GeometryNodeInputSceneTime").outputs["Frame"]
    time = graph.value("ShaderNodeMath", frame, graph.inputs["First Frame"], operation="SUBTRACT")
    poses, sizes = _Frames(graph, "Poses", time), _Frames(graph, "Sizes", time)
    transform = graph.value(
        "FunctionNodeCombineTransform",
        poses.position(),
        poses.rotation(),
        sizes.position(),
    )
    sheared = graph.value("FunctionNodeMatrixMultiply", transform, sizes.at_start(SHEAR, "FLOAT4X4"))
    transform = graph.value("GeometryNodeSwitch", graph.inputs["Sheared"], transform, sheared, input_type="MATRIX")
    transform = graph.value("FunctionNodeMatrixMultiply", graph.inputs["Space"], transform)
    placed = graph.value("GeometryNodeSetInstanceTransform", geometry, None, transform)

    found = graph.value("GeometryNodeAttributeDomainSize", geometry, component="INSTANCES")
    is_stale = graph.value("FunctionNodeCompare", found, count, data_type="INT", operation="NOT_EQUAL")
    is_stale = graph.value("GeometryNodeWarning", is_stale, STALE, warning_type="WARNING")
    return graph.finish(graph.value("GeometryNodeSwitch", is_stale, placed, geometry, input_type="GEOMETRY"))


class _Frames:
    """A mesh with a point for each frame and instance, read at a time that is held within its frames."""

    def __init__(self, graph: Graph, name: str, time: Any) -> None:
        self._graph, count = graph, graph.inputs["Count"]
        self._mesh = graph.node("GeometryNodeObjectInfo", graph.inputs[name]).outputs["Geometry"]
        self._index = graph.value("GeometryNodeInputIndex")
        points = graph.value("GeometryNodeAttributeDomainSize", self._mesh, component="MESH")
        frames = graph.value("FunctionNodeIntegerMath", points, count, operation="DIVIDE")
        time = graph.value("ShaderNodeClamp", time, 0, graph.value("ShaderNodeMath", frames, 1, operation="SUBTRACT"))
        self._fraction = graph.value("ShaderNodeMath", time, operation="FRACT")
        self._is_between = graph.value("FunctionNodeCompare", self._fraction, 0, operation="GREATER_THAN")
        around = [graph.value("FunctionNodeFloatToInt", time, rounding_mode=mode) for mode in ("FLOOR", "CEILING")]
        # In integers, since a float cannot count past 16 million points.
        self._rows = [
            graph.value("FunctionNodeIntegerMath", frame, count, self._index, operation="MULTIPLY_ADD")
            for frame in around
        ]

    def position(self) -> Any:
        before, after = self._sampled("position", "FLOAT_VECTOR", self._rows)
        return self._blended(before, before, after, "VECTOR")

    def rotation(self) -> Any:
        """Turns on from the frame before and back from the frame after, since a blend takes the short way."""
        graph, ends = self._graph, self._sampled(ROTATION, "QUATERNION", self._rows)
        (turn,) = self._sampled(TURN, "FLOAT_VECTOR", self._rows[1:])
        whole = graph.value("ShaderNodeVectorMath", turn, operation="LENGTH")
        forward = graph.value("ShaderNodeMath", whole, self._fraction, operation="MULTIPLY")
        backward = graph.value("ShaderNodeMath", forward, whole, operation="SUBTRACT")
        before, after = (
            graph.value("FunctionNodeRotateRotation", end, graph.value("FunctionNodeAxisAngleToRotation", turn, angle))
            for end, angle in zip(ends, (forward, backward), strict=True)
        )
        return self._blended(ends[0], before, after, "ROTATION")

    def _blended(self, on_frame: Any, before: Any, after: Any, mix: str) -> Any:
        """On a whole frame the switch saves the blending."""
        mixed = self._graph.value("ShaderNodeMix", self._fraction, before, after, data_type=mix)
        return self._graph.value("GeometryNodeSwitch", self._is_between, on_frame, mixed, input_type=mix)

    def at_start(self, name: str, kind: str) -> Any:
        return self._sampled(name, kind, [self._index])[0]

    def _sampled(self, name: str, kind: str, rows: list[Any]) -> list[Any]:
        values = self._graph.value("GeometryNodeInputNamedAttribute", name, data_type=kind)
        return [self._graph.value("GeometryNodeSampleIndex", self._mesh, values, row, data_type=kind) for row in rows]


def build_listing(tree: Any, collection: Any) -> Any:
    """Gives an instance for each object of the collection."""
    graph = Graph(tree, {})
    return graph.finish(_listed(graph, collection))


def _listed(graph: Graph, collection: Any) -> Any:
    return graph.value("GeometryNodeCollectionInfo", collection, True, False)


def build_player(tree: Any, playback: Any, inputs: tuple[Any, ...], collection: Any, space: Array | None) -> Any:
    """One object's modifier. It plays the collection's objects, or if there is none the incoming instances.

    `inputs` are those of `playback` from Poses to Sheared. `space` takes the world into the object's own
    space; None takes the inverse of the object's matrix at each frame.
    """
    graph = Graph(tree, {"Geometry": "Geometry"})
    source = _listed(graph, collection) if collection else graph.inputs["Geometry"]
    if space is None:
        own = graph.node("GeometryNodeObjectInfo", graph.value("GeometryNodeSelfObject")).outputs["Transform"]
        matrix = graph.value("FunctionNodeInvertMatrix", own)
    else:
        matrix = graph.value("FunctionNodeCombineMatrix", *space.T.ravel().tolist())
    return graph.finish(graph.value("GeometryNodeGroup", source, *inputs, matrix, node_tree=playback))
