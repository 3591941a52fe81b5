"""One setting of all bodies, or of all joints, as an array that follows their keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.keyed import Keyed
from ..model.motion import Floats
from ..model.scene import SceneError

LARGEST = 1e15  # float32 must hold the squares

Rule = tuple[Callable[[Floats], NDArray[np.bool_]], str]
FINITE: Rule = (lambda values: np.abs(values) < LARGEST, "finite")
NOT_NEGATIVE: Rule = (lambda values: (values >= 0) & (values < LARGEST), "finite and not negative")
UP_TO_INFINITY: Rule = (lambda values: values >= 0, "zero or more")
FRACTION: Rule = (lambda values: (values >= 0) & (values <= 1), "from 0 to 1")
BITS: Rule = (lambda values: (values >= 0) & (values < 2**31) & (values == np.floor(values)), "up to 31 bits")
DIRECTION: Rule = (
    lambda values: (np.abs(values) < LARGEST) & (np.abs(values) > 1e-12).any(-1, keepdims=True),
    "finite and not all zeros",
)


def label(kind: str, items: Sequence[Any]) -> Callable[[int], str]:
    return lambda index: f'{kind} "{items[index].name}"' if items[index].name else f"{kind} {index}"


class Column:
    def __init__(
        self, settings: Sequence[Any], name: str, rule: Rule, owner: Callable[[int], str], shape: tuple[int, ...] = ()
    ) -> None:
        self._name, self._rule, self._owner, self._shape = name, rule, owner, shape
        self.keyed = np.array([k for k, setting in enumerate(settings) if isinstance(setting, Keyed)], int)
        tracks = [self._checked(settings[index].values, index) for index in self.keyed]
        starts = list(settings)
        for index, track in zip(self.keyed, tracks, strict=True):
            starts[index] = track[0]
        values = self._usable(starts) if starts else np.empty((0, *shape))
        if values is None:
            values = np.concatenate([self._checked([start], index) for index, start in enumerate(starts)])
        self.values: Floats = values
        frames = np.arange(max(map(len, tracks), default=1))
        self._tracks = np.empty((len(frames), len(tracks), *shape))
        for k, track in enumerate(tracks):
            self._tracks[:, k] = track[np.minimum(frames, len(track) - 1)]

    def at(self, frame: int) -> Floats:
        if not len(self.keyed):
            return self.values
        values = self.values.copy()
        values[self.keyed] = self._tracks[min(frame, len(self._tracks) - 1)]
        return values

    def changes_at(self, frame: int) -> bool:
        return 0 < frame < len(self._tracks) and not np.array_equal(self._tracks[frame], self._tracks[frame - 1])

    def _usable(self, values: Any) -> Floats | None:
        try:
            array = np.array(values, float)
        except (TypeError, ValueError):
            return None
        fits = array.ndim > 0 and array.size > 0 and array.shape[1:] == self._shape
        return array if fits and self._rule[0](array).all() else None

    def _checked(self, values: Any, index: int) -> Floats:
        array = self._usable(values)
        if array is None:
            amount = f"{self._shape[0]} numbers" if self._shape else "a number"
            raise SceneError(f"{self._owner(index)}: its {self._name} must be {amount}, {self._rule[1]}. Correct it.")
        return array
