"""Refuses a `Keyed` value in any field whose type does not allow one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any, get_args, get_type_hints

from .keyed import Keyed
from .scene import Scene, SceneError

Fault = tuple[int, str]  # a place in a list, and the path to the value from there


def check_scene_keys(scene: Scene) -> None:
    for name, kind in (("bodies", "Body"), ("joints", "Joint"), ("fields", "Field")):
        if isinstance(records := getattr(scene, name), list | tuple):
            check_keys(records, lambda index, kind=kind, records=records: _label(kind, records[index].name, index))
    for name, hint in _hints(Scene).items():
        if isinstance(getattr(scene, name), Keyed) and Keyed not in get_args(hint):
            raise _refusal("The scene", name)


def check_keys(records: Sequence[Any], owner: Callable[..., str]) -> None:
    for index, path in _faults_within(records):
        raise _refusal(owner(index), path)


def check_given_keys(kind: type, given: dict[str, Any], owner: str) -> None:
    """Of some fields of a class."""
    for name in given.keys() & _hints(kind).keys():
        for _, path in _faults_of_field(kind, name, [given[name]]):
            raise _refusal(owner, path)


def _label(kind: str, name: Any, index: int) -> str:
    return f'{kind} "{name}"' if name and isinstance(name, str) else f"{kind} {index}"


def _refusal(owner: str, path: str) -> SceneError:
    return SceneError(f"{owner}: its {path} must be a single value, not Keyed.")


@cache
def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def _holds_records(hint: Any) -> bool:
    return hint is not Keyed and (is_dataclass(hint) or any(map(_holds_records, get_args(hint))))


def _faults_of_field(kind: type, name: str, values: Sequence[Any]) -> Iterator[Fault]:
    hint = _hints(kind)[name]
    if Keyed not in get_args(hint) and Keyed in (kinds := [*map(type, values)]):
        yield kinds.index(Keyed), name
    if _holds_records(hint):
        yield from ((index, f"{name}.{path}") for index, path in _faults_within(values))


def _faults_within(values: Sequence[Any]) -> Iterator[Fault]:
    """Goes a field at a time, and looks once at what many share: a scene may have a million bodies."""
    places: dict[type, dict[int, int]] = {}
    for index, value in enumerate(values):
        places.setdefault(type(value), {}).setdefault(id(value), index)
    for kind, distinct in places.items():
        indices = [*distinct.values()]
        found = [values[index] for index in indices]
        if kind in (list, tuple):
            owners = [index for index, items in zip(indices, found) for _ in items]
            yield from ((owners[k], path) for k, path in _faults_within([item for items in found for item in items]))
        elif is_dataclass(kind) and kind is not Keyed:
            for name in _hints(kind):
                faults = _faults_of_field(kind, name, [*map(attrgetter(name), found)])
                yield from ((indices[k], path) for k, path in faults)
