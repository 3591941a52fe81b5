"""Dataclasses as named arrays, a column for each field, so that a new field needs no new code.

A column's values are grouped by form: number, array, text, none, list, or the name of a dataclass. Each group is
stored under `<column>/<form>`, and the items of lists and the fields of dataclasses are columns below that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import MISSING, Field, fields, is_dataclass
from itertools import chain
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.scene import SceneError
from .archive import Arrays

_FORMS: dict[type, str] = {float: "number", int: "number", bool: "number", str: "text", type(None): "none"}


def encode(record: Any, *, skip_defaults: bool = False) -> Arrays:
    """With `skip_defaults`, a field that is nowhere set leaves no trace, as if the class did not have it yet."""
    return _fields("", [record], skip_defaults)


def _fields(prefix: str, records: Sequence[Any], skip_defaults: bool) -> Arrays:
    arrays: Arrays = {}
    for field in fields(records[0]):
        path, values = prefix + field.name, list(map(attrgetter(field.name), records))
        default = _default(field) if skip_defaults else MISSING
        if all(value is default for value in values):
            continue
        column = _column(path, values, skip_defaults)
        if default is MISSING or not _are_equal(column, _column(path, [default] * len(values), skip_defaults)):
            arrays |= column
    return arrays


def _default(field: Field[Any]) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _are_equal(a: Arrays, b: Arrays) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def _column(path: str, values: Sequence[Any], skip_defaults: bool) -> Arrays:
    forms = [_FORMS.get(type(value)) or _form(value) for value in values]
    present = sorted(set(forms))
    if len(present) == 1:
        return _group(f"{path}/{present[0]}", present[0], values, skip_defaults)
    arrays: Arrays = {}
    for form in present:
        rows = [row for row, other in enumerate(forms) if other == form]
        arrays[f"{path}/{form}.rows"] = np.array(rows, np.int64)
        arrays |= _group(f"{path}/{form}", form, [values[row] for row in rows], skip_defaults)
    return arrays


def _form(value: Any) -> str:
    if isinstance(value, tuple | list):
        is_numeric = len(value) > 0 and (type(value[0]) is float or _form(value[0]) in ("number", "array"))
        return "array" if is_numeric else "list"
    if isinstance(value, np.ndarray):
        return "array" if value.ndim else "number"
    if isinstance(value, str):
        return "text"
    if isinstance(value, Real | np.bool_):
        return "number"
    return type(value).__name__ if is_dataclass(value) else "array"


def _group(path: str, form: str, values: Sequence[Any], skip_defaults: bool) -> Arrays:
    if form in ("number", "array"):
        return _numbers(path, values)
    if form == "text":
        return {path: np.array(values, str)}
    if form == "none":
        return {path: np.zeros(len(values), bool)}
    if form == "list":
        lengths = np.array([len(value) for value in values], np.int64)
        return {f"{path}.lengths": lengths} | _column(path, list(chain.from_iterable(values)), skip_defaults)
    # An object that is used many times, such as a shape, is stored once and is one object again when read.
    distinct = {id(value): value for value in values}
    place = {key: number for number, key in enumerate(distinct)}
    index = np.array([place[id(value)] for value in values], np.int64)
    return {f"{path}.index": index} | _fields(f"{path}/", list(distinct.values()), skip_defaults)


def _numbers(path: str, values: Sequence[Any]) -> Arrays:
    try:
        try:
            arrays = {path: np.array(values)}
        except ValueError:
            arrays = _ragged(path, [np.asarray(value) for value in values])
        if arrays[path].dtype.kind not in "biuf":
            raise ValueError
    except (ValueError, TypeError):
        raise SceneError(f"The scene's {setting_name(path)} must be numbers, in rows of equal length.") from None
    return arrays


def _ragged(path: str, values: Sequence[NDArray[Any]]) -> Arrays:
    depth = max(value.ndim for value in values)
    shapes = np.array([value.shape + (-1,) * (depth - value.ndim) for value in values], np.int64)
    return {path: np.concatenate([value.ravel() for value in values]), f"{path}.shapes": shapes}


def setting_name(path: str) -> str:
    """`bodies/list/Body/mass/number` as `bodies.mass`."""
    steps = [step.partition(".")[0] for step in path.split("/")]
    forms = ("list", "number", "array", "text", "none")
    return ".".join(step for step in steps if step not in forms and not step[:1].isupper())
