"""Makes the README's animation, of one scene in Blender's Bullet and in Cairn: python tools/animation.py"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import cairn
from cairn.cli.contact_sheet import TILE, Painter
from cairn.core import Motion
from cairn.scenes import in_blender
from cairn.scenes.demolition import demolition
from cairn.scenes.parts import FPS

TARGET = Path(__file__).resolve().parent.parent / "docs" / "images" / "bullet-and-cairn.gif"
FRAMES, STRIDE, COLOURS = 84, 1, 32


def shown() -> list[Motion]:
    """What Blender plays, as a motion from the start to each picture's frame."""
    position, rotation = in_blender.play(FRAMES)
    unused: Any = np.zeros(0)
    return [
        Motion(position=position[ends], rotation=rotation[ends], velocity=unused, spin=unused, broken=unused, notes=())
        for ends in ([0, frame] for frame in range(0, FRAMES + 1, STRIDE))
    ]


def main() -> None:
    operators: Any = bpy.ops
    scene = demolition()
    scene.frames = FRAMES
    cairn.register()
    try:
        in_blender.build(scene)
        takes = {"Bullet": shown()}
        operators.cairn.bake()
        takes["Cairn"] = shown()
    finally:
        cairn.unregister()

    painter, font, pictures = Painter(scene, takes["Cairn"]), ImageFont.load_default(18), []
    for motions in zip(*takes.values()):
        picture = Image.new("RGB", (2 * TILE[0] + 4, TILE[1]), "white")
        for left, name, motion in zip((0, TILE[0] + 4), takes, motions):
            picture.paste(painter.paint(motion), (left, 0))
            ImageDraw.Draw(picture).text((left + 10, 8), name, "black", font)
        pictures.append(picture)
    palette = pictures[-1].quantize(COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    TARGET.parent.mkdir(exist_ok=True)
    first.save(TARGET, save_all=True, append_images=rest, duration=1000 * STRIDE // FPS, loop=0, optimize=True)
    print(f"{TARGET} ({TARGET.stat().st_size / 1e3:.0f} kB)")


if __name__ == "__main__":
    main()
