"""Rays against the planes of each shape's hull."""

import numpy as np
import pytest
from scipy.spatial import ConvexHull

from cairn.core import Body, Capsule, Compound, Keyed, Mesh, Scene, Simulation, Sphere
from cairn.scenes.parts import sheet
from cairn.tests.core.support import G, any_rotation, floor, matrices, sample


def entries(points, origins, directions):
    """Where rays from outside enter a hull, or inf; and the normal there."""
    planes = ConvexHull(points).equations
    heights, rates = origins @ planes[:, :3].T + planes[:, 3], directions @ planes[:, :3].T
    enters, leaves = np.where(rates < 0, -heights / rates, -np.inf), np.where(rates > 0, -heights / rates, np.inf)
    return np.where(enters.max(1) <= leaves.min(1), enters.max(1), np.inf), planes[enters.argmax(1), :3]


@pytest.mark.parametrize("kind", ["box", "hull", "mesh", "cylinder", "cone"])
@pytest.mark.parametrize("size", [0.01, 1.0, 200.0])
def test_rays_meet_a_turned_and_scaled_shape_where_its_planes_say(kind, size):
    rng = np.random.default_rng(3)
    item, rotation, scale, place = (
        sample(kind, rng, size),
        any_rotation(rng),
        np.array([1, -0.7, 1.5]),
        size * np.array([900, 0, 7]),
    )
    points = item.points * scale @ matrices(rotation).T + place
    origins = rng.normal(size=(300, 3))
    origins = place + 3 * size * origins / np.linalg.norm(origins, axis=1, keepdims=True)
    directions = place + rng.normal(size=(300, 3)) * 0.25 * size - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    with Simulation(Scene(bodies=[Body(item.shape, position=place, rotation=rotation, scale=scale)])) as simulation:
        hits = simulation.cast_rays(origins, 5 * directions)
    distance, normal = entries(points, origins, directions)
    is_hit, is_curved = np.isfinite(distance), kind in ("cylinder", "cone")  # the reference has 96 sides
    assert 50 < is_hit.sum() < 290 and np.count_nonzero((hits.body == 0) != is_hit) <= is_curved
    assert hits.distance[is_hit] == pytest.approx(distance[is_hit], abs=size * (0.01 if is_curved else 1e-5))
    assert np.median(np.linalg.norm(hits.normal[is_hit] - normal[is_hit], axis=1)) < (0.04 if is_curved else 1e-4)
    assert hits.point[is_hit] == pytest.approx((origins + directions * hits.distance[:, None])[is_hit])
    assert np.isnan(hits.point[hits.body < 0]).all() and np.isinf(hits.distance[hits.body < 0]).all()


@pytest.mark.parametrize("shape", [Sphere(0.4), Capsule(0.4, 1)], ids=["sphere", "capsule"])
def test_a_round_shape_is_met_at_its_radius_and_margin(shape):
    with Simulation(Scene(bodies=[Body(shape, margin=0.1)])) as simulation:
        hits = simulation.cast_rays([(5, 0.3, 0), (5, 0.501, 0), (0.1, 0, 0)], (-1, 0, 0))
    assert hits.body.tolist() == [0, -1, 0]
    assert hits.distance[[0, 2]] == pytest.approx([4.6, 0], abs=1e-6)
    assert hits.normal[0] == pytest.approx((0.8, 0.6, 0), abs=1e-4)


def test_rays_find_the_nearest_of_many_bodies_as_they_move_come_and_go():
    places = np.array(list(np.ndindex(9, 9, 3)), float)
    balls = [Body(Sphere(0.2), position=place) for place in places]
    with Simulation(Scene(bodies=[*balls, Body(Compound([]), position=(0, 0, 4))])) as simulation:
        for _ in range(12):
            simulation.step()
        simulation.remove_body(2)
        added = simulation.add(Body(Sphere(0.2), position=(8, 8, 5)))
        hits = simulation.cast_rays(places[::3] + (0, 0, 10), (0, 0, -1))
    assert hits.body.tolist() == [1, *range(5, 240, 3), added]
    assert hits.point[1:-1, 2] == pytest.approx(2.2 - G / 8)


def test_a_mesh_is_met_from_both_sides_on_its_seams_and_as_it_deforms():
    flat = sheet(3, 6)
    rising = Mesh(Keyed(flat.vertices + np.arange(4)[:, None, None] * (0, 0, 1)), flat.triangles)
    with Simulation(Scene(bodies=[Body(rising, mass=0), floor("plane", first_frame=9)])) as simulation:
        for frame in range(5):
            hits = simulation.cast_rays([(0, 0, 9), (0.5, 0.5, -9)], [(0, 0, -1), (0, 0, 1)])
            assert hits.point[:, 2] == pytest.approx(min(frame, 3), abs=1e-6)
            assert hits.normal[:, 2] == pytest.approx([1, -1])
            simulation.step()
