"""Runs a command, and turns its failure into a line of text and an exit code."""

from __future__ import annotations

import traceback
from argparse import Namespace
from collections.abc import Sequence
from typing import NoReturn

from ..core.files import FileError, load_scene, simulate_to_cache
from ..core.model.scene import SceneError
from .arguments import make_parser
from .headless import leave, start_blender
from .terminal import CommandError, compile_solver, progress_bar, say, show_notes

_BLENDER = 'needs Blender as a module. With Python 3.11 or 3.13, run `pip install ".[blender]"` in Cairn\'s folder'
_CLUSTER = 'needs Dask and Pillow. Run `pip install ".[cluster]"` in Cairn\'s folder'
_EXTRAS = {"bpy": _BLENDER, "dask": _CLUSTER, "distributed": _CLUSTER, "PIL": _CLUSTER}


def run() -> NoReturn:
    """The program's entry point."""
    try:
        status = main()
    except Exception:
        traceback.print_exc()
        status = 1
    leave(status)


def main(argv: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(argv)
    try:
        _dispatch(options)
    except (CommandError, FileError, SceneError) as error:
        say("error", str(error))
    except MemoryError:
        say("error", "Out of memory. Use fewer bodies or frames, or a larger machine.")
    except ImportError as error:
        if error.name not in _EXTRAS:
            raise
        say("error", f"`cairn {options.command}` {_EXTRAS[error.name]}.")
    except KeyboardInterrupt:
        say("error", "Interrupted.")
        return 130
    else:
        return 0
    return 1


def _dispatch(options: Namespace) -> None:
    """Each command loads only what it needs, since Blender and Dask may be absent."""
    if options.command == "simulate":
        _simulate(options)
    elif options.command == "wedge":
        from .wedge import wedge

        wedge(options)
    else:
        start_blender()
        from . import blend_files, demo

        getattr(demo if options.command == "demo" else blend_files, options.command)(options)


def _simulate(options: Namespace) -> None:
    scene, reached = load_scene(options.scene_file), []
    compile_solver()
    with progress_bar("Simulating") as advance:

        def progress(done: int, total: int) -> None:
            reached.append(done)
            advance(done, total)

        notes = simulate_to_cache(
            scene,
            options.out,
            threads=options.threads,
            progress=progress,
            restart=options.restart,
            checkpoint_seconds=options.checkpoint,
        )
    show_notes(notes)
    print(f"Solved {scene.frames - reached[0]} frames and reused {reached[0]}: {options.out}")
