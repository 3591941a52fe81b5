"""The panel's Export Scene and Apply Cache, with objects and instances."""

import bpy
import numpy as np
import pytest

from cairn.core.files import load_scene, simulate_to_cache
from cairn.tests.addon.helpers import cube, mesh, play, reload, rigid
from cairn.tests.addon.scatters import collection_instance, collection_of, drawn, floor, scatter, state


@pytest.fixture
def shot():
    floor()
    cube((0.3, 0, 1.9), name="Box")
    rigid(scatter([(0, 0, 0.7), (3, 0, 1)], turn=(0.2, 0.1, 0)))
    collection_instance(collection_of(mesh("cone", (3, 0.4, 2.8))))


def shown():
    return [drawn(frame).tolist() for frame in range(1, 14)], play([bpy.data.objects["Box"]]).tolist()


def simulated(folder):
    assert bpy.ops.cairn.export_scene(filepath=str(folder / "shot.npz")) == {"FINISHED"}
    simulate_to_cache(load_scene(folder / "shot.npz"), folder / "cache")
    return str(folder / "cache")


@pytest.mark.parametrize("exported", ["before", "after"])
def test_export_simulate_and_apply_equal_a_direct_bake(exported, shot, tmp_path):
    unbaked = state()
    cache = simulated(tmp_path) if exported == "before" else None
    assert state() == unbaked
    bpy.ops.cairn.bake()
    cache = cache or simulated(tmp_path)
    direct = shown()
    assert np.abs(drawn(13) - drawn(1)).max(axis=(1, 2)).min() > 0.1
    bpy.ops.cairn.free_bake()

    reload(tmp_path)
    assert bpy.ops.cairn.apply_cache(directory=cache) == {"FINISHED"}
    assert shown() == direct
    assert bpy.context.scene.cairn.summary.startswith("4 bodies, frames 1 to 13")
    bpy.ops.cairn.free_bake()
    assert state() == unbaked


def test_a_cache_of_another_scatter_is_refused_and_the_bake_stays(shot, tmp_path):
    cache = simulated(tmp_path)
    bpy.data.objects["Scatter"].data.vertices[1].co.x = 5
    bpy.ops.cairn.bake()
    baked = shown()
    with pytest.raises(RuntimeError, match="another scene"):
        bpy.ops.cairn.apply_cache(directory=cache)
    assert shown() == baked


def test_paths_may_be_relative_to_the_saved_file(shot, tmp_path):
    with pytest.raises(RuntimeError, match="not saved yet"):
        bpy.ops.cairn.export_scene(filepath="//shot.npz")
    reload(tmp_path)
    bpy.ops.cairn.export_scene(filepath="//shot.npz")
    simulate_to_cache(load_scene(tmp_path / "shot.npz"), tmp_path / "cache")
    assert bpy.ops.cairn.apply_cache(directory="//cache/") == {"FINISHED"}


def test_bad_paths_are_refused_in_words(shot, tmp_path):
    reload(tmp_path)
    saved = (tmp_path / "saved.blend").read_bytes()
    for name, words in (
        ("saved.blend", "must not replace"),
        ("missing/shot.npz", "Cannot write"),
        ("", "Cannot write"),
    ):
        with pytest.raises(RuntimeError, match=f"^Error: [^\n]*{words}"):
            bpy.ops.cairn.export_scene(filepath=str(tmp_path / name))
    assert (tmp_path / "saved.blend").read_bytes() == saved
    with pytest.raises(RuntimeError, match=r"^Error: No file was given"):
        bpy.ops.cairn.export_scene()
    with pytest.raises(RuntimeError, match=r"^Error: [^\n]*is not a cache"):
        bpy.ops.cairn.apply_cache(directory=str(tmp_path))
