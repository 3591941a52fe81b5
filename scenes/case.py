"""A scene together with the judge of its motion."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Protocol

import numpy as np

from ..core.model.motion import Floats
from ..core.model.scene import Scene

Verdict = bool | np.bool_


class Poses(Protocol):
    """The part of a `Motion` that every engine can give, so that all are judged alike."""

    @property
    def position(self) -> Floats: ...

    @property
    def rotation(self) -> Floats: ...


@dataclass(frozen=True)
class Case:
    scene: Scene
    measure: Callable[[Poses], float]
    unit: str
    target: float  # the largest error that passes

    def error(self, motion: Poses) -> float:
        """In `unit`. Infinite where the scene did not play out at all."""
        return float(self.measure(motion)) if self._is_plausible(motion) else inf

    def _is_plausible(self, motion: Poses) -> bool:
        bodies = self.scene.bodies
        if len(motion.position) != self.scene.frames + 1:
            return False
        if not (np.isfinite(motion.position).all() and np.isfinite(motion.rotation).all()):
            return False
        position = np.array([body.position for body in bodies])
        alignment = np.abs((np.array([body.rotation for body in bodies]) * motion.rotation[0]).sum(1))
        passive = np.array([body.mass == 0 for body in bodies])
        return (
            np.allclose(motion.position[0], position, atol=1e-4)
            and np.allclose(alignment, 1, atol=1e-6, rtol=0)
            and np.allclose(motion.position[:, passive], position[passive], atol=1e-4)
        )
