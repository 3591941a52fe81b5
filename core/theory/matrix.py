"""K λ = rhs within bounds, and its solvers in plain NumPy. They are the reference for the fast kernels."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..model.motion import Floats
from .bounds import Bounds
from .newton import solve_by_newton

PRECISION = 1e-11  # of the direct solve, against the largest speed
MOST_SOLVES = 600


class Problem:
    """Find λ within its bounds such that w = K λ - rhs is ≥ 0 at a lower bound, ≤ 0 at an upper one, and 0 between.

    K is symmetric and positive semidefinite. Rows whose `friction` is positive come in threes, and their impulse stays
    within a ball: `friction` times the sum of λ over the other rows with the same `patch` number.
    """

    def __init__(
        self,
        K: ArrayLike,
        rhs: ArrayLike,
        lower: ArrayLike = -np.inf,
        upper: ArrayLike = np.inf,
        *,
        patch: ArrayLike = -1,
        friction: ArrayLike = 0.0,
    ) -> None:
        self.K, self.rhs = np.array(K, float), np.array(rhs, float)
        if self.rhs.ndim != 1 or self.K.shape != 2 * self.rhs.shape:
            raise ValueError(f"K must be (n, n) and rhs (n,), but they are {self.K.shape} and {self.rhs.shape}")
        if not (np.isfinite(self.K).all() and np.isfinite(self.rhs).all()):
            raise ValueError("K and rhs must be finite")
        self.lower, self.upper, self.friction = (np.full(len(self.rhs), x, float) for x in (lower, upper, friction))
        self.patch = np.full(len(self.rhs), patch, int)
        if not (self.lower <= self.upper).all():
            raise ValueError("each lower bound must be a number no greater than its upper one")
        cones = np.flatnonzero(self.friction > 0)
        if len(cones) % 3 or (np.diff(cones.reshape(-1, 3)) != 1).any() or (self.patch[cones] < 0).any():
            raise ValueError("rows with friction must come in threes, and have a patch")

    def residual(self, impulse: ArrayLike) -> float:
        """How far λ is from the KKT conditions, in the units of rhs: the worst row's K |λ - clamp(λ - w / K)|."""
        bounds, impulse = bounds_of(self), np.asarray(impulse, float)
        masses = bounds.masses(self.K.diagonal())
        return float(bounds.violations(impulse, self.K @ impulse - self.rhs, masses).max(initial=0.0))


def bounds_of(problem: Problem) -> Bounds:
    return Bounds(problem.lower, problem.upper, problem.patch, problem.friction)


def first_guess(start: ArrayLike, rows: int, iterations: int) -> Floats:
    if iterations < 0:
        raise ValueError("iterations must be 0 or more")
    return np.full(rows, start, float)


def jacobi(problem: Problem, iterations: int, *, start: ArrayLike = 0.0, relaxation: float = 1.0) -> Floats:
    """All rows at once, each clamped. Rows that share a body overshoot together, unless `relaxation` is small."""
    bounds, impulse = bounds_of(problem), first_guess(start, len(problem.rhs), iterations)
    masses = relaxation * bounds.masses(problem.K.diagonal())
    for _ in range(iterations):
        impulse = bounds.project(impulse + masses * (problem.rhs - problem.K @ impulse))
    return impulse


def gauss_seidel(problem: Problem, iterations: int, *, start: ArrayLike = 0.0) -> Floats:
    """One row after another. It takes every row for an equality, whatever its bounds."""
    return pgs(Problem(problem.K, problem.rhs), iterations, start=start)


def pgs(problem: Problem, iterations: int, *, start: ArrayLike = 0.0) -> Floats:
    """Projected Gauss-Seidel: λ ← clamp(λ + (rhs - K λ) / K), one row or cone after another."""
    bounds, impulse = bounds_of(problem), first_guess(start, len(problem.rhs), iterations)
    masses, blocks = bounds.masses(problem.K.diagonal()), list(bounds.blocks())
    for _ in range(iterations):
        for block, normals in blocks:
            wanted = impulse[block] + masses[block] * (problem.rhs[block] - problem.K[block] @ impulse)
            impulse[block] = bounds.clamp(block, normals, wanted, impulse)
    return impulse


def direct(problem: Problem) -> Floats:
    """By factorisation, repeated until it is known which rows are at their bounds. Check the residual if rows clash."""
    bounds, diagonal = bounds_of(problem), problem.K.diagonal()
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    values, vectors = np.linalg.eigh(problem.K / scale / scale[:, None])
    if values.min(initial=0.0) < -1e-8 * values.max(initial=0.0):
        raise ValueError("K must be positive semidefinite")
    kept = values > 1e-14 * values.max(initial=0.0)
    root = vectors[:, kept] * np.sqrt(values[kept]) * (scale * (diagonal > 0))[:, None]
    start = bounds.project(np.zeros(len(scale)))
    tolerance = PRECISION * np.abs(problem.rhs - problem.K @ start).max(initial=0.0) + 1e-100
    return solve_by_newton(root, problem.rhs, bounds, start, tolerance, _solve_shifted, MOST_SOLVES)


def _solve_shifted(matrix: Floats, vector: Floats) -> Floats:
    return np.linalg.solve(np.eye(len(vector)) + matrix, vector)
