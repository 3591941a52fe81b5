"""Named arrays in NumPy's .npz format. Unlike `numpy.load`, the reader checks each size before it allocates."""

from __future__ import annotations

import warnings
import zipfile
import zlib
from collections.abc import Mapping
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

MOST_BYTES = 8 << 30  # unpacked
_CHUNK = 1 << 24


def write_archive(target: Path | IO[bytes], arrays: Mapping[str, NDArray[Any]], *, compress: bool) -> None:
    """The same arrays give the same bytes: no time is recorded."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(target, "w", method, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(array, order="C"), allow_pickle=False)


def read_archive(source: Path | IO[bytes]) -> Arrays:
    """Raises ValueError, with a reason, for whatever is wrong with the contents."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > MOST_BYTES:
                raise ValueError(f"it unpacks to more than {MOST_BYTES >> 30} GB")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise ValueError("its compression is unknown")
            if any(member.header_offset < 0 for member in members):
                raise ValueError("its start is missing")
            return {member.filename.removesuffix(".npy"): _read_member(archive, member) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OverflowError) as error:
        raise ValueError("it is cut short, altered or no archive") from error


def read_array_header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about oddities of a header that is refused anyway
            read = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, is_fortran_order, dtype = read(file)
    except (ValueError, SyntaxError, TokenError, TypeError, IndexError) as error:
        raise ValueError("an array's header is unreadable") from error
    if is_fortran_order or dtype.hasobject or not dtype.itemsize or min(shape, default=0) < 0:
        raise ValueError("it holds an array that Cairn does not write")
    return shape, dtype


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    with archive.open(member) as file:
        shape, dtype = read_array_header(file)
        data = bytearray()
        while chunk := file.read(_CHUNK):  # reading to the end makes zipfile check the CRC
            data += chunk
    if prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"{member.filename!r} has the wrong size")
    return np.frombuffer(data, dtype).reshape(shape)
