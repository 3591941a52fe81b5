"""Cairn's solver. The names in `__all__` are the whole public API."""

from typing import TYPE_CHECKING, Any

from .field import Falloff, Field, Grid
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

if TYPE_CHECKING:
    from .simulation import Simulation, simulate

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
    "Falloff",
    "Field",
    "Frame",
    "Grid",
    "Hull",
    "Joint",
    "Keyed",
    "Mesh",
    "Motion",
    "Note",
    "Part",
    "Scene",
    "SceneError",
    "Simulation",
    "Sphere",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """Numba takes a while to import, and describing a scene does not need it."""
    if name in ("Simulation", "simulate"):
        from . import simulation

        return getattr(simulation, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
