"""Writing a cache, in an order that leaves it sound wherever the process is killed."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from hashlib import file_digest
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ..model.motion import Note
from ..model.scene import Scene
from .archive import Arrays, read_archive, write_archive
from .cache import FRAMES_NAME, check_frames, check_scene, reading, record_type
from .disk import DRAFT_PREFIX, FileError, claim, replacing, writing
from .header import HEADER_NAME, Header, Take, read_header, write_header
from .identity import Identity, solver_fingerprint

REMEDY = "Choose another folder, or add --restart to replace it."


class Recorder:
    """Opens the cache of a scene, or starts one. It changes nothing that is there before the first `append`."""

    def __init__(self, folder: Path, scene: Scene, identity: Identity, take: Take, *, restart: bool = False) -> None:
        self._folder, self._files = folder, ExitStack()
        self.header = self._blank = Header(
            scene=identity, take=take, bodies=len(scene.bodies), joints=len(scene.joints)
        )
        self._type = record_type(self.header.bodies, self.header.joints)
        self._start = 0
        self._is_appending = False
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            names = {path.name for path in folder.iterdir() if not path.name.startswith(DRAFT_PREFIX)}
            if HEADER_NAME not in names and names - {"lock"}:
                raise FileError(f"{folder} holds other files and is not a cache. Choose an empty or new folder.")
            self._files.enter_context(claim(folder))
        try:
            if (folder / HEADER_NAME).exists() and not restart:
                self._adopt(scene)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with writing(self._folder):
            self._files.close()

    def resume(self) -> Arrays | None:
        """The solver's state at the last frame. Where that cannot be trusted, None, and recording starts over."""
        path = self._checkpoint_path(self.header.last_frame)
        if self.header.solver == solver_fingerprint() and path.is_file():
            with reading(self._folder, REMEDY):
                if _sha256(path) == self.header.checkpoint_sha256:
                    checkpoint = read_archive(path)
                    if not np.array_equal(checkpoint.get("frame", -1), self.header.last_frame):
                        raise ValueError("its checkpoint is of another frame")
                    return checkpoint
        self.header = self._blank
        return None

    def append(self, records: NDArray[Any]) -> None:
        """Adds the next frames. They count from the next `commit` on."""
        with writing(self._folder):
            if not self._is_appending:
                self._open_frames()
            data = records.tobytes()
            self._frames.write(data)
        crc = zlib.crc32(data, self.header.frames_crc32)
        self.header = replace(self.header, last_frame=self.header.last_frame + len(records), frames_crc32=crc)

    def commit(self, checkpoint: Arrays, notes: Iterable[Note]) -> None:
        """Makes the frames so far last, with the solver's state after them."""
        path = self._checkpoint_path(self.header.last_frame)
        with writing(self._folder):
            self._write_frame_count()
            with replacing(path) as draft:
                write_archive(draft, checkpoint, compress=False)
            self.header = replace(
                self.header, notes=tuple(notes), checkpoint_sha256=_sha256(path), solver=solver_fingerprint()
            )
            write_header(self._folder, self.header)
            for old in set(self._folder.glob("checkpoint-*.npz")) - {path}:
                old.unlink()

    def _adopt(self, scene: Scene) -> None:
        with reading(self._folder, REMEDY):
            found = read_header(self._folder)
            if found.last_frame < 0:
                return
            check_scene(self._folder, found, scene, self._blank.scene, REMEDY)
            if found.take != self._blank.take:
                raise FileError(f"{self._folder} holds another take of this scene. {REMEDY}")
            self._start = check_frames(self._folder, found)
        self.header = replace(found, scene=self._blank.scene)

    def _open_frames(self) -> None:
        for draft in self._folder.glob(f"{DRAFT_PREFIX}*"):  # of a run that was killed
            draft.unlink()
        path, count = self._folder / FRAMES_NAME, self.header.last_frame + 1
        if not count:
            write_header(self._folder, self.header)
            path.unlink(missing_ok=True)  # truncating it would crash a reader that has it mapped
        self._frames = self._files.enter_context(path.open("r+b" if count else "w+b"))
        if count:
            self._frames.truncate(self._start + count * self._type.itemsize)
        self._write_frame_count()
        self._is_appending = True

    def _write_frame_count(self) -> None:
        """NumPy leaves room in an array's header for its length to grow."""
        shape = (self.header.last_frame + 1,)
        self._frames.seek(0)
        npy.write_array_header_1_0(
            self._frames, {"descr": npy.dtype_to_descr(self._type), "fortran_order": False, "shape": shape}
        )
        self._frames.seek(0, os.SEEK_END)
        self._frames.flush()
        os.fsync(self._frames.fileno())

    def _checkpoint_path(self, frame: int) -> Path:
        return self._folder / f"checkpoint-{frame}.npz"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
