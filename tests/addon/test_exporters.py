"""With the options that the guide gives, each exporter carries the baked motion."""

import bpy
import pytest

from cairn.tests.addon.helpers import key, new_scene, play
from cairn.tests.addon.rigs import rigged

FORMATS = {
    "glb": (
        lambda path: bpy.ops.export_scene.gltf(
            filepath=path, export_animation_mode="SCENE", export_anim_scene_split_object=False
        ),
        lambda path: bpy.ops.import_scene.gltf(filepath=path),
    ),
    "fbx": (
        lambda path: bpy.ops.export_scene.fbx(
            filepath=path, bake_anim_use_all_actions=False, bake_anim_use_nla_strips=False, bake_anim_simplify_factor=0
        ),
        lambda path: bpy.ops.import_scene.fbx(filepath=path, anim_offset=0),
    ),
    "abc": (
        lambda path: bpy.ops.wm.alembic_export(filepath=path),
        lambda path: bpy.ops.wm.alembic_import(filepath=path),
    ),
    "usdc": (
        lambda path: bpy.ops.wm.usd_export(filepath=path, export_animation=True),
        lambda path: bpy.ops.wm.usd_import(filepath=path, merge_parent_xform=False),
    ),
}
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:io_scene_fbx")

NAMES = ["XYZ", "QUATERNION", "AXIS_ANGLE", "own_keys", "own_nla", "moving_parent", "constrained", "body_parent"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_export_and_import_gives_the_baked_motion(suffix, tmp_path):
    for name in NAMES:
        rigged(name).name = name
    key()
    baked = play([bpy.data.objects[name] for name in NAMES])
    export, load = FORMATS[suffix]
    path = str(tmp_path / f"shot.{suffix}")
    export(path)
    new_scene()
    load(path)
    assert play([bpy.data.objects[name] for name in NAMES], range(1, 14)) == pytest.approx(baked, abs=1e-3)
