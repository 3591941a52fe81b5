"""A bake saved in an old format still plays and frees.

To add the fixture of a new format, run this file as a script with the oldest Blender. Never replace a fixture.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest

import cairn
from cairn.addon.common.record import VERSION
from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import moved, play, snapshot, start_poses
from cairn.tests.addon.rigs import rigged

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = ["XYZ", "quaternion_deltas", "own_keys", "own_nla", "AXIS_ANGLE", "shearing_parent", "body_parent"]
NAMES += ["carrying_a_chosen_field", "keyed_world_switch"]


def build():
    scene = helpers.new_scene()
    for name in NAMES:
        rigged(name).name = name
    helpers.assign(scene.cairn, quality="FINE", centre_of_mass="VOLUME", threads=3)
    bpy.data.objects["XYZ"].cairn.centre_of_mass = "ORIGIN"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_bake_plays_and_frees(version):
    build()
    unbaked = snapshot()
    starts = start_poses([bpy.data.objects[name] for name in NAMES])

    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / f"bake_{version}.blend"), load_ui=False)
    settings = bpy.context.scene.cairn
    assert (settings.quality, settings.centre_of_mass, settings.threads) == ("FINE", "VOLUME", 3)
    assert bpy.data.objects["XYZ"].cairn.centre_of_mass == "ORIGIN"
    for name, start in zip(NAMES, starts, strict=True):
        assert play([bpy.data.objects[name]])[:, 0] == pytest.approx(moved(start, range(13)), abs=1e-4)
    bpy.ops.cairn.free_bake()
    assert snapshot() == unbaked


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_bake_is_replaced_and_the_users_keys_on_it_stay(version):
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / f"bake_{version}.blend"), load_ui=False)
    objects = [bpy.data.objects[name] for name in NAMES]
    starts, count = play(objects, [1])[0], len(bpy.data.objects)
    helpers.key(lambda frame: helpers.tumble(2 * frame))
    assert play(objects, [4])[0] == pytest.approx(np.concatenate([moved(start, [6]) for start in starts]), abs=1e-4)
    assert len(bpy.data.objects) == count

    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / f"bake_{version}.blend"), load_ui=False)
    body = helpers.assign(bpy.data.objects["XYZ"], delta_location=(2, 0, 0))
    body.keyframe_insert("delta_location", index=0, frame=60)
    bpy.ops.cairn.free_bake()
    bpy.context.scene.frame_set(60)
    assert body.delta_location.x == 2


if __name__ == "__main__":
    cairn.register()
    try:
        build()
        helpers.key()
        bpy.ops.wm.save_as_mainfile(filepath=str(FIXTURES / f"bake_{VERSION}.blend"), compress=True)
    finally:
        cairn.unregister()
