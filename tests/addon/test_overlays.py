"""What the overlays and the preview would draw, against the geometry that was set up."""

import bpy
import numpy as np
import pytest

from cairn.addon.ui.overlays.marks import LOAD_RAMP, OVERLAP, Preview, overlay_marks
from cairn.core import Simulation
from cairn.tests.addon.helpers import assign, cube, floor, joint, read, snapshot


def drawn(scene, name):
    setattr(scene.cairn, name, True)
    return overlay_marks(scene, may_solve=True)[name][-1]


@pytest.mark.parametrize(
    ("shape", "half"),
    [
        ("BOX", (1, 1.5, 2)),
        ("SPHERE", (1, 1, 1)),
        ("CAPSULE", (1.5, 1.5, 1.5)),
        ("CYLINDER", (1, 1.5, 2)),
        ("CONE", (1, 1.5, 2)),
        ("CONVEX_HULL", (1, 1.5, 2)),
        ("MESH", (1, 1.5, 2)),
    ],
)
def test_a_shape_is_drawn_as_it_collides(scene, shape, half):
    """Unevenly scaled, with its origin at its foot."""
    floor()
    body = assign(cube((5, 0, 0.1), shape=shape), scale=(2, 3, 4))
    for vertex in body.data.vertices:
        vertex.co.z += 0.5
    before, lines = snapshot(), drawn(scene, "show_shapes").vertices
    assert np.array([lines.min(0), lines.max(0)]) == pytest.approx((5, 0, 2.1) + np.outer((-1, 1), half), abs=1e-4)
    assert snapshot() == before
    assert drawn(scene, "show_centres").vertices[0] == pytest.approx((5, 0, 1.1 if shape == "CONE" else 2.1), abs=0.02)
    scene.frame_end = scene.rigidbody_world.point_cache.frame_end = 25
    bpy.ops.cairn.bake()
    scene.frame_set(25)
    assert drawn(scene, "show_shapes").vertices[:, 2].min() == pytest.approx(0, abs=0.01)


def test_contacts_are_where_bodies_touch_and_overlaps_are_red(scene):
    floor()
    for at in ((0, 0, 0.5), (4, 0, 0.3), (8, 0, 3)):
        cube(at)
    dots = drawn(scene, "show_contacts")
    assert np.abs(dots.vertices[:, 2]).max() < 0.21
    assert set(np.round(dots.vertices[:, 0] / 4)) == {0, 1}
    assert np.array_equal((dots.colours == np.float32(OVERLAP)).all(axis=1), dots.vertices[:, 0] > 2)


def test_joints_are_coloured_by_load(scene):
    for x, mass in ((0, 0.01), (3, 1000)):
        joint("FIXED", cube((x, 0, 1), "PASSIVE"), cube((x, 0, 0), mass=mass), at=(x, 0, 0.5), use_breaking=True)
    bpy.ops.cairn.check_loads()
    dots = drawn(scene, "show_loads")
    assert dots.vertices[:, 0] == pytest.approx([0, 3])
    assert dots.colours == pytest.approx(LOAD_RAMP[[0, -1]], abs=0.01)
    bpy.ops.cairn.bake()
    scene.frame_set(13)
    assert drawn(scene, "show_loads").vertices[:, 0] == pytest.approx([0], abs=1e-3)


def test_the_preview_shows_the_simulated_bodies_where_they_are():
    floor()
    cube((1, 2, 9))
    shot = read().scene
    with Simulation(shot) as simulation:
        *_, frame = simulation
    solid, _ = Preview(shot).marks(frame)
    assert len(solid.vertices) == 36
    assert (solid.vertices.min(0) + solid.vertices.max(0)) / 2 == pytest.approx((1, 2, 9 - 9.81 / 8), abs=0.02)
