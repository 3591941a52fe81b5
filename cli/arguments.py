"""The commands and their flags."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from math import isfinite
from pathlib import Path
from typing import NoReturn, get_args

from ..core.files.resume import CHECKPOINT_SECONDS
from ..core.model.scene import Quality
from .takes import SETTINGS, Variation, parse_variation

Parser = argparse.ArgumentParser


class _BriefParser(Parser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}\nSee `{self.prog} --help`.\n")


def make_parser() -> Parser:
    parser = _BriefParser(prog="cairn", description="Rigid body physics for Blender.", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"cairn {_version()}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, out: str, out_help: str) -> Parser:
        sub = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.allow_abbrev = False  # or every abbreviation would have to work for ever
        sub.add_argument("-o", "--out", type=Path, required=True, metavar=out, help=out_help)
        return sub

    command("demo", "build a scene, bake it and draw it", "DIR", "the folder for demo.blend and demo.png")

    bake = command("bake", "bake a .blend file to keyframes", "OUT.blend", "the baked copy")
    _add_blend(bake)
    _add_threads(bake)

    _add_blend(command("export", "write a scene file, which simulates without Blender", "SCENE", "the scene file"))

    simulate = command("simulate", "simulate a scene file, or go on with it", "CACHE", "the cache, a folder")
    _add_scene_file(simulate)
    _add_threads(simulate)
    simulate.add_argument(
        "--checkpoint",
        type=_at_least(0, float),
        default=CHECKPOINT_SECONDS,
        metavar="SECONDS",
        help="the time between checkpoints (default: %(default)g)",
    )

    apply = command("apply", "key a cache into the .blend file that it came from", "OUT.blend", "the baked copy")
    _add_blend(apply)
    apply.add_argument("cache", type=Path, metavar="CACHE", help="from `cairn simulate`, or a take from `cairn wedge`")

    _add_wedge(command("wedge", "simulate many takes of a scene file", "DIR", "the folder for the takes"))
    return parser


def _add_blend(parser: Parser) -> None:
    parser.add_argument("blend", type=Path, metavar="IN.blend", help="a file with a rigid body world")
    parser.add_argument("--scene", metavar="NAME", help="the scene to use (default: the active one)")
    parser.add_argument(
        "--frames", nargs=2, type=int, metavar=("FIRST", "LAST"), help="the range (default: the rigid body cache's)"
    )
    qualities = [quality.lower() for quality in get_args(Quality)]
    parser.add_argument("--quality", type=str.lower, choices=qualities, help="(default: the scene's)")
    parser.add_argument("--allow-scripts", action="store_true", help="run the file's own scripts and Python drivers")


def _add_threads(parser: Parser) -> None:
    parser.add_argument("--threads", type=_at_least(0, int), default=0, metavar="N", help="(default: 0, all cores)")


def _add_scene_file(parser: Parser) -> None:
    parser.add_argument("scene_file", type=Path, metavar="SCENE", help="from `cairn export`")
    parser.add_argument("--restart", action="store_true", help="replace what is in the cache instead of going on")


def _add_wedge(parser: Parser) -> None:
    _add_scene_file(parser)
    parser.add_argument(
        "--vary",
        action="append",
        type=_variation,
        default=[],
        metavar="SETTING=A,B,...",
        help=f"values to try; repeat it for more settings: {', '.join(SETTINGS)}",
    )
    parser.add_argument(
        "--seeds", type=_at_least(1, int), metavar="N", help="run each combination N times, from nudged start poses"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", type=_at_least(1, int), metavar="N", help="local processes (default: one a core)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers have the same Cairn")


def _variation(text: str) -> Variation:
    try:
        return parse_variation(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _at_least(least: int, kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (isfinite(value := kind(text)) and value >= least):
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return value

    return number


def _version() -> str:
    try:
        return version("cairn-physics")
    except PackageNotFoundError:
        return "(not installed)"
