"""Values gathered frame by frame, and their conversion to the plain or `Keyed` values of `core`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core import Keyed
from ..common.transforms import Array

Values = dict[str, Any]


def keyed_if_changing(frames: Array) -> Any:
    if (frames != frames[0]).any():
        return Keyed(frames)
    return frames[0].item() if frames.ndim == 1 else frames[0]


def per_frame(value: Any, frames: int) -> Array:
    """A row for each frame."""
    return value.values if isinstance(value, Keyed) else np.broadcast_to(value, (frames, *np.shape(value)))


def component(value: Any, index: int) -> Any:
    return keyed_if_changing(value.values[:, index]) if isinstance(value, Keyed) else value[index]


def is_ever(value: Any) -> bool:
    return bool(value.values.any() if isinstance(value, Keyed) else value)


def is_always(value: Any) -> bool:
    return bool(value.values.all() if isinstance(value, Keyed) else value)


class Track:
    """The values that `convert` makes of some settings. It runs again only when an animated path has changed."""

    def __init__(self, convert: Callable[[], Values], owner: Any, paths: Sequence[str]) -> None:
        self._convert, self._owner, self._paths = convert, owner, paths
        self._raw = self._read_raw()
        self._values, self._spans = [convert()], [1]
        self.changed_paths: set[str] = set()

    def _read_raw(self) -> list[Any]:
        values = map(self._owner.path_resolve, self._paths)
        return [value[:] if hasattr(value, "__len__") else value for value in values]

    def sample(self) -> None:
        raw = self._read_raw()
        if raw == self._raw:
            self._spans[-1] += 1
            return
        self.changed_paths.update(path for path, a, b in zip(self._paths, raw, self._raw, strict=True) if a != b)
        self._raw = raw
        self._values.append(self._convert())
        self._spans.append(1)

    def result(self) -> Values:
        first = self._values[0]
        if len(self._values) == 1:
            return first
        columns = {name: [values[name] for values in self._values] for name in first}
        return {
            name: first[name] if len(set(column)) == 1 else Keyed(np.repeat(column, self._spans, axis=0))
            for name, column in columns.items()
        }
