"""The description of a force field."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Any, Literal

from numpy.typing import NDArray

from .keyed import IDENTITY, ZERO, Keyed, Vector


@dataclass(frozen=True, kw_only=True)
class Falloff:
    """A factor of t: 1 below `start`, then (1 + t - start)^-power, and 0 above `end`."""

    power: float | Keyed = 0.0
    start: float | Keyed = 0.0
    end: float | Keyed = inf


@dataclass(frozen=True, eq=False)
class Grid:
    """Vectors (nx, ny, nz, 3) at even steps from corner `low` to corner `high`, and mirrored beyond them."""

    vectors: NDArray[Any]
    low: Vector
    high: Vector


@dataclass(eq=False)
class Field:
    """A force in newtons on every free body. It is judged at the body's origin and gives no torque.

    q runs from the field to the body, r from the nearest point of the field's `shape` to the body, n is the Z axis
    (or the shape's normal), v the body's velocity, s the `strength`, and w the `weight` times the falloff:

        FORCE       s w unit(r), over |r|² with `inverse_square`
        WIND        s w n
        VORTEX      s w |r| unit(n × r) for a POINT, else s w (Z × q) + inflow w² Z × (Z × q)
        MAGNET      s w v × b, where b is unit(n × r) for a POINT or LINE, else n
        HARMONIC    -s w (|r| - rest_length) unit(r)
        DRAG        -s w |v| v
        TURBULENCE  s w noise((q + Z) / size), each component within ±1
        GRID        s w grid(q in the field's axes)

    Each adds -(flow w + damping) v. Where w is not positive the field does nothing.
    """

    kind: Literal["FORCE", "WIND", "VORTEX", "MAGNET", "HARMONIC", "DRAG", "TURBULENCE", "GRID"]
    _: KW_ONLY
    name: str = ""
    position: Vector | Keyed = ZERO
    rotation: Vector | Keyed = IDENTITY
    body: int | None = None  # the index of a body that carries the field; the pose is then in that body's axes
    strength: float | Keyed = 1.0
    weight: float | Keyed = 1.0
    flow: float | Keyed = 0.0
    damping: float | Keyed = 0.0
    inflow: float | Keyed = 0.0
    rest_length: float | Keyed = 0.0
    size: float | Keyed = 1.0
    inverse_square: bool = False
    world_pattern: bool = False  # the noise or the grid is read at the body's world position
    grid: Grid | None = None
    # A LINE runs along Z and a PLANE lies across it. POINTS sums over `vertices`, each with its normal.
    # SURFACE acts from the point of `triangles` that is nearest to where the body will be in `lead_time` seconds.
    shape: Literal["POINT", "LINE", "PLANE", "POINTS", "SURFACE"] = "POINT"
    vertices: NDArray[Any] | None = None  # (n, 3), in the field's axes
    normals: NDArray[Any] | None = None  # (n, 3)
    triangles: NDArray[Any] | None = None  # (m, 3)
    lead_time: float = 0.0
    # SPHERE: falloff(|r|). TUBE: falloff(|q·n|) radial_falloff(distance from the axis).
    # CONE: falloff(|q·n|) radial_falloff(degrees from the axis).
    falloff_shape: Literal["SPHERE", "TUBE", "CONE"] = "SPHERE"
    falloff: Falloff = Falloff()
    radial_falloff: Falloff = Falloff()
    side: Literal["BOTH", "POSITIVE", "NEGATIVE"] = "BOTH"  # the sign of q·n where the field acts
