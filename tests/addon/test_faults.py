"""Whatever goes wrong, and whatever the user does after a bake, their work stays whole."""

import errno
import gc
import re
import subprocess
import sys
import threading
from importlib.metadata import version
from pathlib import Path

import bpy
import numpy as np
import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cairn
from cairn.addon.run import bake, solving, warming
from cairn.addon.write import keys
from cairn.tests.addon.helpers import UNDAMPED, cube, floor, joint, new_scene, places, play, reload, set_range, snapshot
from cairn.tests.addon.rigs import RIGS, rigged

COLLECTION = bpy.types.bpy_prop_collection
FULL_DISK = OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("owner", "stage", "error", "words"),
    [
        (bake, "surface_messages", FULL_DISK, "No space left"),
        (bake, "overlap_messages", ImportError("libLLVM is damaged"), "libLLVM.*Install the Cairn zip"),
        (solving.SolverRun, "_keep_loads", MemoryError(), "out of memory"),
        (keys, "delta_channels", FULL_DISK, "No space left"),
        (keys, "delta_channels", ZeroDivisionError("a bug"), "a bug"),
    ],
)
def test_a_fault_at_any_stage_leaves_the_previous_bake(scene, monkeypatch, owner, stage, error, words):
    body = cube()
    bpy.ops.cairn.bake()
    scene.gravity = (0, 0, 5)
    before, shown, summary, threads = snapshot(), play([body]), scene.cairn.summary, threading.active_count()

    def fail(*_):
        raise error

    monkeypatch.setattr(owner, stage, fail)
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.cairn.bake()
    assert (snapshot(), scene.cairn.summary, threading.active_count()) == (before, summary, threads)
    assert np.array_equal(play([body]), shown)


def test_missing_wheels_are_named_with_what_to_install():
    script = """
import sys, bpy, cairn
sys.modules["numba"] = sys.modules["scipy"] = None  # Python's own mark for a package that cannot be imported
cairn.register()
try:
    bpy.ops.cairn.add_example(example="CRADLE")
    bpy.ops.cairn.bake()
finally:
    cairn.unregister()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "RuntimeError: Error: Cairn cannot find numba and scipy. Install the Cairn zip" in result.stderr


def test_undo_and_redo_carry_a_bake_whole():
    cube(name="Body", **UNDAMPED)
    before = snapshot()
    bpy.ops.ed.undo_push(message="Set up")
    bpy.ops.cairn.bake("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert snapshot() == before
    bpy.ops.ed.redo()
    assert places([bpy.data.objects["Body"]], [13])[0, 0, 2] == pytest.approx(-9.81 / 8, abs=0.01)
    bpy.ops.cairn.free_bake()
    assert snapshot() == before


def act(action, name, folder):
    """Something that a user may do to a body, with or without a bake."""
    obj = bpy.data.objects.get(name)
    if action == "reload":
        reload(folder)
    elif obj and action == "rename":
        obj.name += " renamed"
    elif obj and action == "delete":
        bpy.data.objects.remove(obj)
    elif obj and action == "key":
        obj.keyframe_insert("color", frame=3)


def without_action_names(state):
    blocks, owners, *rest = state
    for owner in owners.values():
        owner["curves"].sort()
        owner["animation"] = owner.get("animation", (None, None, None))[2]
    return {**blocks, "actions": None}, owners, rest


@settings(max_examples=15, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    rigs=st.lists(st.sampled_from(sorted(RIGS)), min_size=1, max_size=3),
    actions=st.lists(st.tuples(st.sampled_from(["bake", "reload", "rename", "delete", "key"]), st.integers(0, 2))),
    frame=st.integers(1, 9),
)
def test_bake_then_free_leaves_only_what_the_user_did(tmp_path, rigs, actions, frame):
    def outcome(bakes):
        new_scene(last=5).rigidbody_world.enabled = False
        cube((0, 0, -50), name="Bystander")
        for number, rig in enumerate(rigs):
            rigged(rig).name = f"Body {number}"
        bpy.context.scene.frame_set(frame)
        for action, number in [("bake", 0), *actions[:5]]:
            if action != "bake":
                act(action, f"Body {number}", tmp_path)
            elif bakes:
                bpy.ops.cairn.bake()
                assert places([bpy.data.objects["Bystander"]], [5, frame])[0, 0, 2] < -50.1
        bpy.ops.cairn.free_bake()
        assert not [action for action in bpy.data.actions if "cairn_bake" in action]
        return without_action_names(snapshot())

    assert outcome(bakes=True) == outcome(bakes=False)


def test_200_bakes_leak_no_memory_threads_or_data_blocks(scene):
    set_range(3)
    floor()
    joint("POINT", cube((0, 0, 0.5)), rigged("AXIS_ANGLE"))
    scene.cairn.threads = 2

    def after(cycles):
        for _ in range(cycles):
            bpy.ops.cairn.bake()
            bpy.ops.cairn.free_bake()
        gc.collect()
        blocks = sum(len(data) for name in dir(bpy.data) if isinstance(data := getattr(bpy.data, name), COLLECTION))
        process = psutil.Process()
        return blocks, process.num_threads(), len(gc.get_objects()), process.memory_info().rss

    start = after(10)
    blocks, threads, objects, memory = np.subtract(after(200), start)
    assert (blocks, threads) == (0, 0)
    assert objects < 200
    assert memory < 2e6


@pytest.mark.parametrize(("name", "found"), [("numba", "0.99.0"), ("llvmlite", "0.99.0")])
def test_another_extensions_newer_wheel_is_named(name, found, monkeypatch, tmp_path):
    (wheels := tmp_path / "rival" / "wheels").mkdir(parents=True)
    (wheels / f"{name}-{found}-cp311-cp311-win_amd64.whl").touch()
    repos = bpy.context.preferences.extensions.repos
    repo = repos.new(name="Test", module="test", custom_directory=str(tmp_path))
    monkeypatch.setattr(warming, "version", lambda package: found if package == name else version(package))
    cube()
    try:
        cairn.unregister()
        cairn.register()
        with pytest.raises(RuntimeError, match=f'needs {name} .*, but finds {found}, from the extension "rival"'):
            bpy.ops.cairn.bake()
    finally:
        repos.remove(repo)


def test_the_versions_that_the_addon_accepts_are_the_pinned_ones():
    pins = re.findall(r"numba==([\d.]+)", (Path(cairn.__file__).parent / "pyproject.toml").read_text())
    assert sorted(pins) == sorted(warming.LLVMLITE_FOR_NUMBA)
    assert warming.package_problem() == ""
