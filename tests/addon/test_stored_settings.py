"""Cairn's settings and its events object, as saved by an old release, still open.

To add the fixture of a new format, run this file as a script with the oldest Blender. Never replace a fixture.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest

import cairn
from cairn.addon.write.events import RECORD, VERSION
from cairn.tests.addon.helpers import assign, ball, floor, new_scene

FIXTURES = Path(__file__).parent / "fixtures"
OF_SCENE = {"use_events": True, "event_speed": 0.25, "show_shapes": True, "show_loads": True}
OF_BODY = {"velocity": (1, 0, -6), "spin": (0, 2, 0), "release_frame": 3, "gravity_scale": 0.5}
OF_BODY |= {"rolling_resistance": 0.125, "centre_of_mass": "CUSTOM", "centre": (0, 0, -0.25)}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_stored_settings_events_and_problems_open(version):
    bpy.ops.wm.open_mainfile(filepath=str(FIXTURES / f"settings_{version}.blend"), load_ui=False)
    for owner, values in ((bpy.context.scene, OF_SCENE), (bpy.data.objects["Ball"], OF_BODY)):
        for name, value in values.items():
            assert np.array_equal(getattr(owner.cairn, name), value), name
    events = bpy.data.objects["Cairn Events"]
    assert list(events[RECORD]["bodies"]) == ["Ball", "Floor"]
    assert events.data.attributes["frame"].data[0].value == 5
    bpy.ops.cairn.fix_problem(index=0)
    assert bpy.data.objects["Floor"].rigid_body.restitution == 1
    bpy.ops.cairn.free_bake()
    assert sorted(bpy.data.objects.keys()) == ["Ball", "Floor"]


if __name__ == "__main__":
    cairn.register()
    try:
        assign(new_scene().cairn, **OF_SCENE)
        floor()
        assign(ball((0, 0, 0.9), name="Ball", restitution=0.5).cairn, **OF_BODY)
        bpy.ops.cairn.bake()
        bpy.ops.wm.save_as_mainfile(filepath=str(FIXTURES / f"settings_{VERSION}.blend"), compress=True)
    finally:
        cairn.unregister()
