"""The direct solve with bounds, for K = A Aᵀ with A dense or sparse.

Each row is a stiff spring about its last impulse, and Newton's method finds the u at which they balance:

    λ = clamp(λ₀ - D (A u - rhs))        u = Aᵀ λ

Then λ becomes λ₀, which takes the softness out again (an augmented Lagrangian). Where many λ would do, starting from
zero leads to the one that equal springs would share out.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..model.motion import Floats
from .bounds import Bounds

SOFTEST, STIFFEST, STIFFENING = 1e2, 1e9, 30.0  # D K. Soft rounds find out cheaply which rows are at their bounds
ROUNDS = 60
ROUND_ITERATIONS = 30
SEARCH_STEPS = 30


def _curvature(A: Any, bounds: Bounds, stiffness: Floats, free: Floats, radii: Floats) -> Any:
    """Aᵀ G A, where -G is the slope of λ. A clamped row has none, and a sliding cone has it only across its slip."""
    slope, cones = stiffness * ((bounds.lower < free) & (free < bounds.upper)), bounds.cones
    size = np.linalg.norm(free[cones], axis=1) + 1e-300
    is_sliding = size >= radii
    sliding, slip = cones[is_sliding], free[cones[is_sliding]] / size[is_sliding, None]
    slope[sliding] *= (radii[is_sliding] / size[is_sliding])[:, None]
    active = A[np.flatnonzero(slope)]
    result = active.T @ (active * slope[slope != 0, None])
    if len(sliding):
        along: Any = sum(A[sliding[:, k]] * (slip[:, k] * np.sqrt(slope[sliding[:, k]]))[:, None] for k in range(3))
        result = result - along.T @ along
    return result


def _first_zero(slope_at: Callable[[float], float], start: float) -> float:
    """Of a rising function that is `start` at 0, but no farther than 1. Secants alternate with halvings."""
    low, high, at_low, at_high = 0.0, 1.0, start, slope_at(1.0)
    if at_high <= -1e-3 * start:
        return 1.0
    for step in range(SEARCH_STEPS):
        along = (low + high) / 2 if step % 2 else low + (high - low) * at_low / (at_low - at_high)
        slope = slope_at(along)
        if abs(slope) <= -1e-2 * start:
            return along
        low, at_low, high, at_high = (along, slope, high, at_high) if slope < 0 else (low, at_low, along, slope)
    return high


def solve_by_newton(
    A: Any,
    rhs: Floats,
    bounds: Bounds,
    impulse: Floats,
    tolerance: Floats | float,
    solve_shifted: Callable[[Any, Floats], Floats],
    most_solves: int,
) -> Floats:
    """The best λ that it meets. `solve_shifted(H, y)` is (I + H)⁻¹ y."""
    masses = bounds.masses((A * A).sum(1))
    has_cases = len(bounds.cones) or np.isfinite(bounds.lower).any() or np.isfinite(bounds.upper).any()
    u, factor, best, least = A.T @ impulse, SOFTEST if has_cases else STIFFEST / STIFFENING, impulse, np.inf
    for _ in range(ROUNDS):
        error = (bounds.violations(impulse, A @ (A.T @ impulse) - rhs, masses) / tolerance).max(initial=0.0)
        if error < least:
            best, least = impulse, error
        if error <= 1 or most_solves <= 0:
            break
        stiffness, radii = factor * masses, bounds.radii(impulse)
        free = impulse - stiffness * (A @ u - rhs)
        for _ in range(min(ROUND_ITERATIONS, most_solves)):
            descent = A.T @ bounds.project(free, radii) - u
            if (np.abs(A @ descent) <= tolerance * max(0.3, 1e-3 * error)).all():
                break
            step = solve_shifted(_curvature(A, bounds, stiffness, free, radii), descent)
            rate, most_solves = A @ step, most_solves - 1
            if not descent @ step > 0:
                break

            def slope_at(t: float, at: tuple[Floats, ...] = (u, step, free, stiffness * rate, rate, radii)) -> float:
                u, step, free, fall, rate, radii = at
                return float((u + t * step) @ step - bounds.project(free - t * fall, radii) @ rate)

            along = _first_zero(slope_at, -float(descent @ step))
            u, free = u + along * step, free - along * stiffness * rate
        impulse, factor = bounds.project(free, radii), min(factor * STIFFENING, STIFFEST)
    return best
