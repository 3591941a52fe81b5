"""The least change that meets thousands of rows: accelerated projected Jacobi, then Newton's method if need be."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from ..model.motion import Floats
from ..query.inspector import Table, jacobians
from .bounds import Bounds, Ints
from .newton import solve_by_newton

FIRST_SWEEPS = 100
CHECK_SWEEPS = 10  # between looks at the residual
GROUP_BODIES = 200  # small islands are solved together, up to this many bodies
FEWEST_SOLVES, MOST_SOLVES = 3, 300
WORK = 1e8  # products of 6 by 6 blocks that one group's factorisations may cost, at an effort of 1
SWEEPS = 2000  # likewise, for a group that Newton's method leaves unsolved


def least_change(
    table: Table, roots: Floats, rhs: Floats, bounds: Bounds, tolerance: Floats, effort: float = 1.0
) -> tuple[Floats, Floats, float]:
    """Solves K λ = rhs, given S Sᵀ = M⁻¹. Returns λ, M⁻¹ Jᵀ λ for each body, and the residual in tolerances."""
    ends = np.column_stack([table["a"], table["b"]])
    blocks = np.einsum("rki,rkij->rkj", jacobians(table).reshape(-1, 2, 6), roots[ends])
    columns = 6 * ends[:, :, None] + np.arange(6, dtype=ends.dtype)
    A = sparse.csr_array((blocks.ravel(), columns.ravel(), 12 * np.arange(len(ends) + 1)), (len(ends), 6 * len(roots)))
    A.eliminate_zeros()
    masses = bounds.masses((A * A).sum(1))

    def errors(impulse: Floats) -> Floats:
        return bounds.violations(impulse, A @ (A.T @ impulse) - rhs, masses) / tolerance

    impulse = _descend(A, rhs, bounds, bounds.project(np.zeros(len(rhs))), tolerance, FIRST_SWEEPS)
    for rows, bodies, cost in _groups(table, roots.any((1, 2)), np.flatnonzero(errors(impulse) > 1)):
        part = A[rows][:, (6 * bodies[:, None] + np.arange(6)).ravel()], rhs[rows], bounds.of(rows)
        solves = min(int(effort * WORK / cost), MOST_SOLVES)
        if solves >= FEWEST_SOLVES:
            impulse[rows] = solve_by_newton(*part, impulse[rows], tolerance[rows], _solve_shifted, solves)
        impulse[rows] = _descend(*part, impulse[rows], tolerance[rows], int(effort * SWEEPS))
    change = np.einsum("bij,bj->bi", roots, (A.T @ impulse).reshape(-1, 6))
    return impulse, change, float(errors(impulse).max(initial=0.0))


def _graph(table: Table, is_movable: Any) -> tuple[Ints, Any]:
    """Each row's movable bodies, which may be the same one twice, and the graph that they make."""
    ends = np.column_stack([table["a"], table["b"]])
    ends = np.where(is_movable[ends], ends, ends[:, ::-1])
    return ends, sparse.csr_array((np.ones(len(ends)), ends.T), 2 * is_movable.shape)


def islands(table: Table, is_movable: Any) -> Ints:
    """Numbers the bodies that rows tie together alike."""
    return connected_components(_graph(table, is_movable)[1], directed=False)[1]


def _groups(table: Table, is_movable: Any, unmet: Ints) -> Iterator[tuple[Ints, Ints, float]]:
    """The rows and bodies of the islands that have unmet rows, and the cost of a factorisation by its envelope."""
    if not len(unmet):
        return
    (ends, graph), island = _graph(table, is_movable), islands(table, is_movable)
    rank = np.argsort(reverse_cuthill_mckee(graph + graph.T, symmetric_mode=True))
    width = np.ones(len(rank))
    np.maximum.at(width, ends[np.arange(len(ends)), rank[ends].argmax(1)], np.ptp(rank[ends], axis=1))
    sizes, wanted = np.bincount(island), np.unique(island[ends[unmet, 0]])
    group = np.full(len(sizes), -1)
    group[wanted] = np.where(sizes[wanted] > GROUP_BODIES, len(rank) + wanted, sizes[wanted].cumsum() // GROUP_BODIES)
    group_of_body = group[island]
    group_of_row = group_of_body[ends[:, 0]]
    for number in np.unique(group[wanted]):
        rows, bodies = np.flatnonzero(group_of_row == number), np.flatnonzero(group_of_body == number)
        yield rows, bodies, float(np.square(width[bodies]).sum() + 10 * len(rows))


def _descend(A: Any, rhs: Floats, bounds: Bounds, impulse: Floats, tolerance: Floats, sweeps: int) -> Floats:
    """Jacobi sweeps with Nesterov's momentum, which is dropped whenever it leads uphill. Returns the best λ met."""
    masses, transposed = bounds.masses((A * A).sum(1)), A.T.tocsr()
    if not masses.any():
        return impulse
    steps, ahead, age, best, least = masses / _largest_eigenvalue(A, masses), impulse, 0, impulse, np.inf
    for sweep in range(sweeps + 1):
        if sweep % CHECK_SWEEPS == 0:
            errors = bounds.violations(impulse, A @ (transposed @ impulse) - rhs, masses) / tolerance
            if errors.max() <= 1:
                return impulse
            if (size := np.square(errors).sum()) < least:
                best, least = impulse, size
        last, impulse = impulse, bounds.project(ahead + steps * (rhs - A @ (transposed @ ahead)))
        change = impulse - last
        age = 0 if ((ahead - impulse) * change / (masses + 1e-300)).sum() > 0 else age + 1
        ahead = impulse + change * (age / (age + 3))
    return best


def _largest_eigenvalue(A: Any, masses: Floats) -> float:
    """Of K with its rows scaled by their masses, by power iteration, and with room for that falling short."""
    vector = np.random.default_rng(0).normal(size=A.shape[1])
    for _ in range(20):
        vector = A.T @ (masses * (A @ (vector / np.sqrt(np.square(vector).sum()))))
    return 1.2 * float(np.sqrt(np.square(vector).sum()))


def _solve_shifted(matrix: Any, vector: Floats) -> Floats:
    matrix = sparse.csc_array(matrix + sparse.eye_array(len(vector)))
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0.0, options={"SymmetricMode": True}).solve(vector)
