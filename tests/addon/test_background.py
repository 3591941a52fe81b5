"""The bake that runs beside the window. tools/try_window.py tries the window itself."""

import threading
import time

import bpy
import numpy as np
import pytest

import cairn
from cairn.addon.run import background
from cairn.tests.addon.helpers import UNDAMPED, cube, floor, places, play, set_range, snapshot


def under_way(scene):
    scene.rigidbody_world.point_cache.frame_end = 500_000
    worker = background.start(scene)
    while worker.job.solving.done < 13 and worker.is_alive():
        time.sleep(0.001)
    return worker


def test_it_gives_the_same_keys_as_a_blocking_bake(scene):
    floor()
    bodies = [cube((0.4 * level, 0, 0.7 + 1.2 * level)) for level in range(3)]
    bpy.ops.cairn.bake()
    expected = play(bodies)
    bpy.ops.cairn.free_bake()
    worker = background.start(scene)
    worker.join()
    assert worker.status()[0] == 1
    assert not bpy.ops.cairn.bake.poll()
    worker.job.finish(scene)
    background.end()
    assert np.array_equal(play(bodies), expected)


def test_stopping_keeps_the_finished_frames_of_the_bodies_that_remain(scene):
    body, doomed = cube(**UNDAMPED), cube((3, 0, 0))
    worker = under_way(scene)
    assert worker.status()[1].endswith("left")
    bpy.data.objects.remove(doomed)
    bpy.ops.cairn.stop_bake()
    worker.join()
    worker.job.finish(scene)
    background.end()
    done = worker.job.solving.done
    assert 13 <= done < 400_000
    assert f"frames 1 to {1 + done}," in scene.cairn.summary
    assert places([body], [13])[0, 0, 2] == pytest.approx(-9.81 / 8, abs=0.01)
    assert np.array_equal(*places([body], [1 + done, 9 + done]))


@pytest.mark.parametrize("interrupt", [lambda: bpy.ops.wm.read_homefile(use_empty=True), cairn.unregister])
def test_loading_a_file_or_disabling_cairn_ends_it(scene, interrupt):
    cube()
    worker = under_way(scene)
    interrupt()
    assert background.current() is None
    worker.join(10)
    assert (worker.error, worker.is_alive(), len(bpy.data.actions)) == (None, False, 0)
    assert worker.job.solving.done < 400_000
    assert not [thread for thread in threading.enumerate() if thread.name.lower().startswith("cairn")]


def test_a_refusal_in_the_thread_is_handed_over(scene):
    set_range(3)
    cube(name="Culprit").cairn.gravity_scale = float("nan")
    before = snapshot()
    worker = background.start(scene)
    worker.join()
    background.end()
    assert "Culprit" in str(worker.error)
    assert snapshot() == before
