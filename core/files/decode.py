"""Named arrays back into dataclasses. Only what the type hints allow is built; the rest raises ValueError."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from itertools import accumulate, pairwise
from math import prod
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from .archive import Arrays

Record = TypeVar("Record")

MOST_ROWS = 50_000_000
_MOST_STEPS = 200  # in a name; a compound within a compound takes five
_SCALARS = {float: "number", int: "number", bool: "number", str: "text", NoneType: "none"}


class UnknownSetting(ValueError):
    """The arrays hold something for which the classes have no field."""


def decode(kind: type[Record], arrays: Arrays) -> Record:
    if any(name.count("/") > _MOST_STEPS for name in arrays):
        raise ValueError("its compounds are nested too deeply")
    unread = dict(arrays)
    (record,) = _records("", kind, 1, unread)
    if unread:
        raise UnknownSetting(next(iter(unread)))
    return record


def split_arrays(path: str, count: int, unread: Arrays) -> list[NDArray[Any]]:
    """The `count` arrays of a group, whether their shapes are equal or not."""
    if f"{path}.shapes" not in unread:
        return list(_take(path, unread, "biuf", count, depths=range(2, 9)))
    shapes = [[n for n in row if n != -1] for row in _take(f"{path}.shapes", unread, "i", count, range(2, 3)).tolist()]
    if not all(shape and min(shape) >= 0 for shape in shapes):
        raise ValueError(f"{path!r} has impossible shapes")
    ends = list(accumulate(map(prod, shapes), initial=0))
    flat = _take(path, unread, "biuf", ends[-1])
    return [flat[start:end].reshape(shape) for (start, end), shape in zip(pairwise(ends), shapes)]


def _take(name: str, unread: Arrays, kinds: str, count: int | None, depths: range = range(1, 2)) -> NDArray[Any]:
    array = unread.pop(name, None)
    if array is None:
        raise ValueError(f"{name!r} is missing")
    if array.dtype.kind not in kinds or array.ndim not in depths or count not in (None, len(array)):
        raise ValueError(f"{name!r} has the wrong type or length")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _records(prefix: str, kind: Any, count: int, unread: Arrays) -> list[Any]:
    """A field that the file lacks is younger than the file, and takes its default."""
    columns = {}
    for field in fields(kind):
        path = prefix + field.name
        if any(name.startswith(f"{path}/") for name in unread):
            columns[field.name] = _column(path, _hints(kind)[field.name], count, unread)
        elif field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{path!r} is missing")
    rows = zip(*columns.values()) if columns else [()] * count
    return [kind(**dict(zip(columns, row))) for row in rows]


def _column(path: str, hint: Any, count: int, unread: Arrays) -> list[Any]:
    allowed: dict[str, list[Any]] = {}
    for form, choice in _forms(hint):
        allowed.setdefault(form, []).append(choice)
    stored = {name[len(path) + 1 :].split("/")[0].split(".")[0] for name in unread if name.startswith(f"{path}/")}
    if stored - allowed.keys():
        raise UnknownSetting(f"{path}/{min(stored - allowed.keys())}")
    if len(stored) == 1:
        (form,) = stored
        return _group(f"{path}/{form}", form, allowed[form], count, unread)
    rows = {form: _take(f"{path}/{form}.rows", unread, "i", None) for form in sorted(stored)}
    order = np.concatenate([np.zeros(0, np.int64), *rows.values()])
    if len(order) != count or (np.sort(order) != np.arange(count)).any():
        raise ValueError(f"the rows of {path!r} do not add up")
    values = [v for form in rows for v in _group(f"{path}/{form}", form, allowed[form], len(rows[form]), unread)]
    return [values[k] for k in np.argsort(order).tolist()]


def _forms(hint: Any) -> Iterator[tuple[str, Any]]:
    """The forms that a hint allows, each with the part of the hint that allows it."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        for choice in arguments:
            yield from _forms(choice)
    elif origin is Literal:
        yield _SCALARS[type(arguments[0])], hint
    elif hint in _SCALARS:
        yield _SCALARS[hint], hint
    elif isinstance(hint, type) and is_dataclass(hint):
        yield hint.__name__, hint
    elif origin in (list, tuple, Sequence):
        yield "list", hint
        if any(form in ("number", "array") for form, _ in _forms(arguments[0])):
            yield "array", hint
    else:
        yield "array", hint


def _group(path: str, form: str, hints: list[Any], count: int, unread: Arrays) -> list[Any]:
    if form == "number":
        return _take(path, unread, "biuf" if float in hints or bool in hints else "biu", count).tolist()
    if form == "array":
        if path in unread and unread[path].ndim == 2 and unread[path].shape[1] <= 4:
            return list(map(tuple, _take(path, unread, "biuf", count, range(2, 3)).tolist()))  # vectors
        return split_arrays(path, count, unread)
    if form == "none":
        return [None] * len(_take(path, unread, "b", count))
    if form == "text":
        return _texts(path, hints, count, unread)
    if form == "list":
        lengths = _take(f"{path}.lengths", unread, "i", count).tolist()
        if min(lengths, default=0) < 0 or sum(lengths) > MOST_ROWS:
            raise ValueError(f"{path!r} has an impossible length")
        items = _column(path, get_args(hints[0])[0], sum(lengths), unread)
        container = list if get_origin(hints[0]) is list else tuple
        return [container(items[start:end]) for start, end in pairwise(accumulate(lengths, initial=0))]
    index = _take(f"{path}.index", unread, "i", count)
    if ((index < 0) | (index >= count)).any():
        raise ValueError(f"{path!r} has an index out of range")
    distinct = _records(f"{path}/", hints[0], int(index.max(initial=-1)) + 1, unread)
    return [distinct[k] for k in index.tolist()]


def _texts(path: str, hints: list[Any], count: int, unread: Arrays) -> list[str]:
    array = _take(path, unread, "U", count)
    if array.view(np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError(f"{path!r} is not text")
    texts = array.tolist()
    if str not in hints and (unknown := set(texts).difference(*map(get_args, hints))):
        raise UnknownSetting(f"{path}/{min(unknown)}")
    return texts
