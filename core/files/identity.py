"""Fingerprints that tie a cache to its scene, and a checkpoint to the solver that made it."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..jit.cache import CORE, source_digest
from ..model.scene import Scene
from ..model.waypoints import parse_waypoints
from .decode import split_arrays
from .encode import encode

_KEYS, _WAYPOINTS = "/Keyed/values/array", "/Body/waypoints/"


@dataclass(frozen=True)
class Identity:
    """The length of a scene is no part of it, and its keys count frame by frame, so a shot can grow."""

    settings: str
    keys: tuple[str, ...]  # for each frame from 0 on; the last one holds

    def agrees_with(self, other: Identity, last_frame: int) -> bool:
        frames = range(min(last_frame + 1, max(len(self.keys), len(other.keys))))
        return self.settings == other.settings and all(self._keys_at(f) == other._keys_at(f) for f in frames)

    def _keys_at(self, frame: int) -> str:
        return self.keys[min(frame, len(self.keys) - 1)]


def identify(scene: Scene) -> Identity:
    arrays = {name: array for name, array in encode(scene, skip_defaults=True).items() if _WAYPOINTS not in name}
    arrays.pop("frames/number", None)
    tracks: list[NDArray[Any]] = []
    for name in sorted(name for name in arrays if name.endswith(_KEYS)):
        tracks += split_arrays(name, len(arrays.get(f"{name}.shapes", arrays[name])), arrays)

    settings = sha256(repr([track.shape[1:] for track in tracks]).encode())
    for name, array in sorted(arrays.items()):
        settings.update(repr((name, array.shape)).encode() + _canonical(array))
    between = _waypoints_by_frame(scene)
    keys = [sha256(between.get(frame, b"")) for frame in range(max([1, *map(len, tracks), *(f + 2 for f in between)]))]
    for track in tracks:
        data = memoryview(_canonical(track))
        width = len(data) // max(len(track), 1)
        for frame, digest in enumerate(keys):
            digest.update(data[min(frame * width, len(data) - width) :][:width])
    return Identity(settings.hexdigest(), tuple(digest.hexdigest()[:16] for digest in keys))


def _waypoints_by_frame(scene: Scene) -> dict[int, bytes]:
    """They count with the keys of the frame that follows them."""
    given = parse_waypoints([body.waypoints for body in scene.bodies], lambda index: f"Body {index}")
    if not given:
        return {}
    rows = np.concatenate([np.column_stack([rows, np.full(len(rows), body)]) for body, rows in given.items()])
    rows = rows[rows[:, 0] < scene.frames]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    frames, starts = np.unique(np.ceil(rows[:, 0]), return_index=True)
    return {int(frame): _canonical(group) for frame, group in zip(frames, np.split(rows, starts[1:]))}


def _canonical(array: NDArray[Any]) -> bytes:
    """Equal values give equal bytes: 1, 1.0 and True are one number, and so are 0.0 and -0.0."""
    if array.dtype.kind == "U":
        return "\0".join(array.tolist()).encode(errors="surrogatepass")
    return (array.astype(np.float64) + 0.0).astype("<f8", copy=False).tobytes()


def solver_fingerprint() -> str:
    return source_digest(CORE / "files" / "checkpoint.py")
