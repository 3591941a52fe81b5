"""Blender's force field settings in the newtons of `core`."""

from __future__ import annotations

from math import inf
from typing import Any

import numpy as np

from ..common.transforms import Array
from .tracks import Values

# Charge and Lennard-Jones fields reach rigid bodies by their Flow alone.
KINDS = {
    **{kind: kind for kind in ("FORCE", "WIND", "VORTEX", "MAGNET", "HARMONIC", "DRAG", "TURBULENCE")},
    "TEXTURE": "GRID",
    "CHARGE": "DRAG",
    "LENNARDJ": "DRAG",
}
DRAG_LIMIT = 2.0

# The settings that are one fixed choice in a `core` field.
CHOICES = ("type", "shape", "falloff_type", "z_direction", "use_gravity_falloff", "use_global_coords")


def field_settings(field: Any) -> Values:
    return {
        "choices": " ".join(str(getattr(field, name)) for name in CHOICES),
        "is_on": field.apply_to_location,
        **{name: getattr(field, name) for name in ("strength", "harmonic_damping", "flow", "size", "noise", "seed")},
        "power": field.falloff_power,
        "start": field.distance_min if field.use_min_distance else 0.0,
        "end": field.distance_max if field.use_max_distance else inf,
        "radial_power": field.radial_falloff,
        "radial_start": field.radial_min if field.use_radial_min else 0.0,
        "radial_end": field.radial_max if field.use_radial_max else inf,
    }


def coefficients(kind: str, shape: str, rows: dict[str, Array], frames: range, fps: int) -> dict[str, Array]:
    """From `field_settings` with a row for each frame. Blender divides most forces by the whole frame rate."""
    strength, damping, flow, size = (rows[name] for name in ("strength", "harmonic_damping", "flow", "size"))
    if rows["noise"].any() and kind != "TEXTURE":
        jitter = np.array([_jitter(seed + frame) for seed, frame in zip(rows["seed"].tolist(), frames, strict=True)])
        strength, damping = strength + rows["noise"] * jitter[:, 0], damping + rows["noise"] * jitter[:, 1]
    match kind:
        case "VORTEX" if shape != "POINT":
            return {"strength": strength / fps, "inflow": strength**2 / fps, "flow": flow, "damping": np.ones(1)}
        case "MAGNET":
            return {"strength": strength, "flow": flow}
        case "HARMONIC":
            return {"strength": strength / fps, "damping": 2 * damping * np.sqrt(abs(strength)), "rest_length": size}
        case "DRAG":  # Linear is the quadratic term, and Quadratic the linear one
            return {"strength": np.minimum(strength, DRAG_LIMIT) * fps, "flow": np.minimum(damping, DRAG_LIMIT)}
        case "TURBULENCE":
            return {"strength": strength / fps, "flow": flow, "size": np.where(size == 0, 1.0, size)}
        case "TEXTURE":
            return {"strength": strength}
        case "CHARGE" | "LENNARDJ":
            return {"strength": np.zeros(1), "flow": flow}
    return {"strength": strength / fps, "flow": flow}


def _jitter(seed: int) -> tuple[float, float]:
    """Blender's noise on the strength and on the damping, each within ±1. It draws from POSIX drand48."""
    state, draws = (seed % 2**32) << 16 | 0x330E, []
    for _ in range(4):
        state = (0x5DEECE66D * state + 0xB) % 2**48
        draws.append(state >> 17)

    def signed(first: int, second: int) -> float:
        size = (first + 1) % 128
        return (size if size > 64 else -size) / (128 * (1 + second / 2**31))

    return signed(*draws[:2]), signed(*draws[2:])
