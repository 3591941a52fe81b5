"""The commands run in processes of their own. This one opens what they leave, with Cairn off."""

import shutil
import sys

import bpy
import numpy as np
import pytest

from cairn.core.files import load_cache, load_scene
from cairn.scenes import in_blender
from cairn.scenes.demolition import HIT_FRAME
from cairn.scenes.parts import ball, cube, ground, pin, staged
from cairn.tests.cli.commands import cairn, refusal

FRAMES = 20
EARLIER = "BLENDER: earlier work"


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, relative_remap=False)
    return path


def load(path):
    bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)


def keys(path):
    load(path)
    strips = [strip for action in bpy.data.actions for layer in action.layers for strip in layer.strips]
    return {
        (bag.slot.name_display, curve.data_path, curve.array_index): [tuple(key.co) for key in curve.keyframe_points]
        for strip in strips
        for bag in strip.channelbags
        for curve in bag.fcurves
    }


def build():
    stack = [cube(0.5, (0.1 * k, 0, 0.4 + 0.7 * k), (0.2 * k, 0.3, 0)) for k in range(3)]
    return in_blender.build(staged([ground(), *stack, ball(0.2, (-2, 0, 2))], FRAMES, [pin(0, 4, (-1, 0, 2))]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With a shot, its scene file and its cache."""
    folder = tmp_path_factory.mktemp("blends")
    build()
    cairn("export", save(folder / "shot.blend"), "-o", folder / "shot.npz")
    cairn("simulate", folder / "shot.npz", "-o", folder / "cache")
    return folder


def test_export_simulate_and_apply_give_the_keys_of_a_direct_bake(folder):
    original = (folder / "shot.blend").read_bytes()
    result = cairn("bake", folder / "shot.blend", "-o", folder / "baked.blend", "--threads", 1)
    assert result.stdout == f"Baked: {folder / 'baked.blend'}\n"
    cairn("apply", folder / "shot.blend", folder / "cache", "-o", folder / "applied.blend")
    direct = keys(folder / "baked.blend")
    assert len({name for name, *_ in direct}) == 4
    assert keys(folder / "applied.blend") == direct
    assert (folder / "shot.blend").read_bytes() == original

    scene = load_scene(folder / "shot.npz")
    order = np.argsort([body.name for body in scene.bodies])
    assert not bpy.context.scene.rigidbody_world.enabled
    played, _ = in_blender.play(FRAMES)
    assert played == pytest.approx(load_cache(folder / "cache", scene).position[:, order], abs=1e-5)


def test_the_cache_of_another_shot_is_refused(folder, tmp_path):
    build()[2].rigid_body.mass = 2
    (tmp_path / "out.blend").write_text(EARLIER)
    assert "another scene" in refusal(
        "apply", save(tmp_path / "in.blend"), folder / "cache", "-o", tmp_path / "out.blend"
    )
    assert (tmp_path / "out.blend").read_text() == EARLIER


def test_the_scene_range_and_quality_can_be_chosen_and_a_file_baked_in_place(tmp_path):
    build()
    physics = bpy.context.scene
    physics.name, bpy.context.window.scene = "Physics", bpy.data.scenes.new("Edit")
    texture = bpy.data.images.new("Texture", 1, 1)
    texture.source, texture.filepath, texture.use_fake_user = "FILE", "//texture.png", True
    blend = save(tmp_path / "two.blend")
    assert "Edit" in refusal("bake", blend, "-o", blend)
    flags = "--scene", "Physics", "--frames", -3, 6, "--quality", "draft"
    cairn("bake", blend, "-o", blend, *flags)
    frames = [frame for curve in keys(blend).values() for frame, _ in curve]
    assert (min(frames), max(frames), bpy.context.scene.name) == (-3, 6, "Edit")
    assert bpy.data.images["Texture"].filepath == "//texture.png"
    cairn("export", blend, "-o", tmp_path / "two.npz", "--scene", "Physics")
    exported = load_scene(tmp_path / "two.npz")
    assert (exported.frames, exported.quality) == (9, "DRAFT")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["two.blend", "two.npz"]


def test_a_cache_is_not_applied_over_the_scene_file(folder):
    original = (folder / "shot.npz").read_bytes()
    assert "is not a .blend file" in refusal(
        "apply", folder / "shot.blend", folder / "cache", "-o", folder / "shot.npz"
    )
    assert (folder / "shot.npz").read_bytes() == original


@pytest.mark.skipif(sys.platform == "win32", reason="links need special rights, and there are no modes")
@pytest.mark.parametrize(
    ("out", "expected"),
    [
        ("jobs/baked.blend", "//wood.png"),
        ("store/all/jobs/baked.blend", "//wood.png"),
        ("store/all/jobs/takes/baked.blend", "//../wood.png"),
        ("jobs/link.blend", "//wood.png"),
    ],
)
def test_a_file_in_edit_mode_behind_a_link_keeps_its_paths_and_the_outputs_mode(out, expected, tmp_path):
    (tmp_path / "store/all/jobs/takes").mkdir(parents=True)
    (tmp_path / "jobs").symlink_to(tmp_path / "store/all/jobs")
    (tmp_path / "jobs/link.blend").symlink_to(tmp_path / "store/far.blend")
    (tmp_path / out).write_text(EARLIER)
    (tmp_path / out).chmod(0o640)
    bpy.context.view_layer.objects.active = build()[1]
    texture = bpy.data.images.new("Wood", 1, 1)
    texture.source, texture.filepath, texture.use_fake_user = "FILE", "//wood.png", True
    bpy.ops.object.mode_set(mode="EDIT")
    cairn("bake", save(tmp_path / "jobs/shot.blend"), "-o", tmp_path / out)
    assert len({name for name, *_ in keys(tmp_path / out)}) == 4
    assert bpy.data.images["Wood"].filepath == expected
    assert (tmp_path / out).stat().st_mode & 0o777 == 0o640
    assert (tmp_path / "jobs/link.blend").is_symlink() and not list(tmp_path.rglob(".cairn*"))


def test_a_files_scripts_run_only_when_asked(tmp_path):
    marks = tmp_path / "text ran", tmp_path / "driver ran"
    driven = build()[1]
    blend = tmp_path / "scripted.blend"
    script = bpy.data.texts.new("start.py")
    script.write(f"open({str(marks[0])!r}, 'w').close()")
    script.use_module = True
    script.write(f"\nimport bpy\nbpy.app.driver_namespace['mark'] = lambda: open({str(marks[1])!r}, 'w').close() or 1")
    driven.driver_add("scale", 0).driver.expression = "mark()"
    save(blend)
    assert "--allow-scripts" in cairn("export", blend, "-o", tmp_path / "shot.npz").stderr
    assert [mark.exists() for mark in marks] == [False, False]
    assert "--allow-scripts" not in cairn("export", blend, "-o", tmp_path / "shot.npz", "--allow-scripts").stderr
    assert [mark.exists() for mark in marks] == [True, True]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("bake absent.blend -o out.blend", "no file absent.blend"),
        ("bake cut.blend -o out.blend", "cannot open cut.blend"),
        ("bake shot.blend -o nowhere/out.blend", "Cannot write nowhere"),
        ("bake shot.blend -o out.blend --scene Other", "Choose from 'Scene'"),
        ("bake shot.blend -o out.blend --frames 9 3", "frames 9 to 3"),
        ("export shot.blend -o shot.blend", "must not replace"),
        ("export shot.blend -o shot.blend1", "must not replace"),
    ],
)
def test_a_mistake_gets_a_brief_error_and_leaves_no_file(line, complaint, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original = shutil.copy(folder / "shot.blend", tmp_path / "shot.blend").read_bytes()
    (tmp_path / "cut.blend").write_bytes(original[: len(original) // 2])
    assert complaint in refusal(*line.split())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.blend", "shot.blend"]
    assert (tmp_path / "shot.blend").read_bytes() == original


def test_a_full_disk_leaves_the_earlier_output_whole(folder, tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "out.blend").write_text(EARLIER)
    arguments = "apply", folder / "shot.blend", folder / "cache", "-o", tmp_path / "out.blend"
    result = cairn(*arguments, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2))
    assert "Cannot write" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.blend", EARLIER)]


def test_the_demo_leaves_a_tower_that_is_breached_and_a_picture_of_it(tmp_path):
    cairn("demo", "--out", tmp_path / "new")
    load(tmp_path / "new/demo.blend")
    is_brick = [member.name.startswith("Brick") for member in bpy.data.collections["Bodies"].objects]
    height = in_blender.play(100)[0][:, is_brick, 2]
    assert np.abs(height[HIT_FRAME // 3] - height[0]).max() < 0.01
    assert 0 < height[-1].min() and (height[0] - height[-1] > 1).mean() > 0.2
    red, _, blue, _ = np.array(bpy.data.images.load(str(tmp_path / "new/demo.png")).pixels).reshape(-1, 4).T
    assert 0.02 < (red > 1.5 * blue).mean() < 0.5
