"""`cairn bake`, `export` and `apply`: the commands that start from a .blend file."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import bpy

from ..addon.common.messages import Message
from ..addon.run.bake import apply_motion
from ..addon.run.bake import bake as bake_scene
from ..addon.run.reading import read_shot
from ..core.files import load_cache, save_scene
from ..core.files.kinds import check_blend_output, check_scene_output
from .headless import open_blend, save_blend
from .terminal import CommandError, compile_solver, progress_bar, say


def bake(options: Namespace) -> None:
    check_blend_output(options.out)
    with _opened(options) as scene:
        bake_with_progress(scene, options.threads)
    save_blend(options.out)
    print(f"Baked: {options.out}")


def export(options: Namespace) -> None:
    check_scene_output(options.out)
    with _opened(options) as scene:
        shot = read_shot(scene)
    _show_messages(shot.messages)
    save_scene(shot.scene, options.out)
    print(f"Exported {len(shot.scene.bodies)} bodies for {shot.scene.frames} frames: {options.out}")


def apply(options: Namespace) -> None:
    check_blend_output(options.out)
    with _opened(options) as scene:
        start, shot = perf_counter(), read_shot(scene)
        messages = apply_motion(scene, shot, load_cache(options.cache, shot.scene), start)
    _show_messages(messages)
    save_blend(options.out)
    print(f"Applied: {options.out}")


def bake_with_progress(scene: Any, threads: int) -> None:
    compile_solver()
    own_threads, scene.cairn.threads = scene.cairn.threads, threads
    with progress_bar("Baking") as progress:
        messages = bake_scene(scene, progress)
    scene.cairn.threads = own_threads  # the file goes on to other machines
    _show_messages(messages)


@contextmanager
def _opened(options: Namespace) -> Iterator[Any]:
    """The chosen scene, with the flags' settings."""
    if options.out.is_dir() or not options.out.absolute().parent.is_dir():  # better now than after a long bake
        raise CommandError(f"Cannot write {options.out}. Name a file in a folder that exists.")
    open_blend(options.blend, allow_scripts=options.allow_scripts)
    context: Any = bpy.context
    scene = context.scene if options.scene is None else bpy.data.scenes.get(options.scene)
    if scene is None:
        names = ", ".join(map(repr, bpy.data.scenes.keys()))
        raise CommandError(f"{options.blend} has no scene {options.scene!r}. Choose from {names}.")
    if options.quality:
        scene.cairn.quality = options.quality.upper()
    if options.frames and scene.rigidbody_world:
        _set_range(scene.rigidbody_world.point_cache, *options.frames)
    yield scene
    if bpy.app.autoexec_fail:
        say("warning", f"Not run: {bpy.app.autoexec_fail_message}. If you trust the file, add --allow-scripts.")


def _set_range(cache: Any, first: int, last: int) -> None:
    if max(abs(first), abs(last)) < 2**31:
        cache.frame_start, cache.frame_end = first, last
    if first >= last or (cache.frame_start, cache.frame_end) != (first, last):
        raise CommandError(
            f"Blender cannot simulate frames {first} to {last}. Give --frames a rising pair in its range."
        )


def _show_messages(messages: Iterable[Message]) -> None:
    for message in messages:
        say(message.level, message.text)
