"""Cairn's solver. The names in `__all__` are the whole public API."""

from .field import Field
from .keyed import Keyed
from .motion import Frame, Motion, Note
from .scene import (
    FREE,
    LOCKED,
    Axis,
    Body,
    Box,
    Capsule,
    Compound,
    Cone,
    Cylinder,
    Hull,
    Joint,
    Mesh,
    Part,
    Scene,
    SceneError,
    Sphere,
)

__all__ = [
    "FREE",
    "LOCKED",
    "Axis",
    "Body",
    "Box",
    "Capsule",
    "Compound",
    "Cone",
    "Cylinder",
    "Field",
    "Frame",
    "Hull",
    "Joint",
    "Keyed",
    "Mesh",
    "Motion",
    "Note",
    "Part",
    "Scene",
    "SceneError",
    "Sphere",
]
