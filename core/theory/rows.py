"""The impulse level: the rows of one step, as arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..model.motion import Floats
from ..model.scene import Scene
from ..query.inspector import Inspector, Table, jacobians
from ..query.row_table import KINDS
from .bounds import Ints
from .matrix import Problem


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Each asks for J (v + M⁻¹ Jᵀ λ) + softness λ = target. A body's six numbers are its velocity, then its spin."""

    kind: NDArray[np.str_]  # (row,): LOCK, LIMIT, SPRING, MOTOR, CONTACT, FRICTION or ROLLING
    bodies: Ints  # (row, 2)
    joint: Ints  # (row,), or -1
    patch: Ints  # (row,): the same for the points and the friction of one patch of contact, or -1
    jacobian: Floats  # (row, 12), for its two bodies
    error: Floats  # (row,): C
    target: Floats  # (row,): b
    softness: Floats  # (row,): 0 except for springs
    lower: Floats  # (row,)
    upper: Floats  # (row,)
    friction: Floats  # (row,), as in `Problem`
    impulse: Floats  # (row,): the λ that the fast kernels found
    inverse_mass: Floats  # (body, 6, 6): M⁻¹
    velocity: Floats  # (body, 6): v, after the step's forces and bounces

    @property
    def J(self) -> Floats:
        """Dense: (row, 6 × body)."""
        dense = np.zeros((len(self.bodies), len(self.velocity), 6))
        dense[np.arange(len(dense))[:, None], self.bodies] = self.jacobian.reshape(-1, 2, 6)
        return dense.reshape(len(dense), self.velocity.size)

    @property
    def K(self) -> Floats:
        """J M⁻¹ Jᵀ, dense."""
        J = self.J
        response = np.einsum("bij,rbj->rbi", self.inverse_mass, J.reshape(len(J), *self.velocity.shape))
        return J @ response.reshape(J.shape).T

    def problem(self) -> Problem:
        K, rhs = self.K + np.diag(self.softness), self.target - self.J @ self.velocity.ravel()
        return Problem(K, rhs, self.lower, self.upper, patch=self.patch, friction=self.friction)

    def velocity_after(self, impulse: Floats) -> Floats:
        """v + M⁻¹ Jᵀ λ."""
        momentum = np.zeros_like(self.velocity)
        np.add.at(momentum, self.bodies, self.jacobian.reshape(-1, 2, 6) * np.asarray(impulse)[:, None, None])
        return self.velocity + np.einsum("bij,bj->bi", self.inverse_mass, momentum)


def rows_of(inspector: Inspector, table: Table) -> Rows:
    roots = inspector.mass_roots()
    copied = "joint", "patch", "error", "target", "softness", "lower", "upper", "friction", "impulse"
    return Rows(
        kind=np.array([KINDS[kind] for kind in table["kind"].tolist()], str),
        bodies=np.column_stack([table["a"], table["b"]]),
        jacobian=jacobians(table),
        inverse_mass=roots @ roots.transpose(0, 2, 1),
        velocity=inspector.free_velocity,
        **{name: table[name].copy() for name in copied},
    )


def read_rows(scene: Scene, *, frame: int = 0) -> Rows:
    """Of the first step after a frame, with every body awake."""
    inspector = Inspector.held_at(scene, frame)
    rows = rows_of(inspector, inspector.begin_step())
    return replace(rows, impulse=inspector.solve_step())
