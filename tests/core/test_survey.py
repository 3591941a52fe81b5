"""Touching pairs, their areas, and centres of mass, against geometry."""

from math import pi, sqrt

import numpy as np
import pytest
from scipy.spatial import ConvexHull, Voronoi

from cairn.core import Body, Box, Compound, Cone, Cylinder, Hull, Mesh, Part, Scene
from cairn.core.query import centres_of_mass, touches
from cairn.core.shapes.surface import cube_surface
from cairn.scenes.parts import ball, body, cube, ground, sheet, stone, weld

CUBE = cube_surface()
CUBES = {
    "box": Box((0.5, 0.5, 0.5)),
    "hull": Hull(CUBE.vertices / 2),
    "mesh": Mesh(CUBE.vertices / 2, CUBE.triangles),
    "inside out": Mesh(CUBE.vertices / 2, CUBE.triangles[:, ::-1]),
    "halves": Compound([Part(Box((0.25, 0.5, 0.5)), position=(x, 0, 0)) for x in (-0.25, 0.25)]),
}


@pytest.mark.parametrize("lower", CUBES)
@pytest.mark.parametrize("upper", CUBES)
def test_offset_cubes_meet_over_the_rectangle_that_they_share(lower, upper):
    found = touches(Scene(bodies=[body(CUBES[lower], (7, 0, 0)), body(CUBES[upper], (7.4, 0.2, 1), scale=(-1, 1, 1))]))
    assert found.bodies.tolist() == [[0, 1]]
    assert found.area == pytest.approx([0.6 * 0.8], rel=1e-6)
    assert found.centre[0] == pytest.approx([7.2, 0.1, 0.5], abs=1e-6)
    assert found.normal[0] == pytest.approx([0, 0, -1], abs=1e-6)
    assert found.points[:, 2] == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("shape", "turn", "area"),
    [(CUBES["box"], pi / 4, 2 * (sqrt(2) - 1)), (Cylinder(0.4, 0.5), 0, pi * 0.16), (Cone(0.3, 0.5), 1, pi * 0.09)],
)
def test_the_area_is_the_true_one_and_not_that_of_four_points(shape, turn, area):
    found = touches(Scene(bodies=[cube(1, (0, 0, 0)), body(shape, (0, 0, 1), (0, 0, turn))]))
    assert found.area == pytest.approx([area], rel=1e-6)


def test_a_cube_on_an_open_sheet_meets_it_with_one_face():
    found = touches(Scene(bodies=[body(sheet(3, 9), (0, 0, 0), mass=0), cube(1, (0.3, 0.1, 0.5), (0, 0, 0.4))]))
    assert found.area == pytest.approx([1.0], rel=1e-6)
    assert found.centre[0] == pytest.approx([0.3, 0.1, 0], abs=1e-6)


def test_edges_and_balls_have_no_area():
    found = touches(Scene(bodies=[cube(1, (0, 0, 0)), cube(1, (1, 0, 1)), ball(0.5, (-1, 0, 0))]))
    assert found.bodies.tolist() == [[0, 1], [0, 2]]
    assert found.area.tolist() == [0, 0]
    assert found.centre == pytest.approx(np.array([(0.5, 0, 0.5), (-0.5, 0, 0)]), abs=1e-6)


@pytest.mark.parametrize("distance", [-0.3, 0.004, 0.6])
def test_the_gap_decides_what_touches(distance):
    scene = Scene(bodies=[cube(1, (0, 0, 0)), cube(1, (1 + distance, 0, 0))])
    found = touches(scene, gap=max(1.1 * distance, 0))
    assert (found.depth, found.area, found.size) == tuple(pytest.approx([x], rel=1e-4) for x in (-distance, 1, 0.5))
    assert len(touches(scene, gap=max(0.8 * distance, 0)).bodies) == (distance < 0)


def test_fractured_pieces_meet_over_their_voronoi_faces():
    seeds = np.random.default_rng(3).uniform(0, 1, (40, 3))
    mirrors = [np.where(np.arange(3) == axis, 2 * wall - seeds, seeds) for axis in range(3) for wall in (0, 1)]
    cells = Voronoi(np.vstack([seeds, *mirrors]))
    pieces = [
        stone(cells.vertices[cells.regions[region]].astype("f4").astype(float)) for region in cells.point_region[:40]
    ]
    expected, measured = np.zeros((2, 40, 40))
    for pair, face in zip(cells.ridge_points, cells.ridge_vertices):
        if pair.max() < 40:
            corners = cells.vertices[face] - cells.vertices[face].mean(0)
            expected[pair.min(), pair.max()] = ConvexHull(corners @ np.linalg.svd(corners)[2][:2].T).volume
    found = touches(Scene(bodies=pieces))
    measured[tuple(found.bodies.T)] = found.area
    assert measured == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_only_bodies_that_can_collide_touch():
    bodies = [ground(), cube(1, (0, 0, 0.5)), cube(1, (2, 0, 0.5), layers=2), cube(1, (4, 0, 0.5), starts_asleep=True)]
    assert touches(Scene(bodies=bodies, frame_time=0)).bodies.tolist() == [[0, 1], [0, 3]]
    assert touches(Scene(bodies=bodies, joints=[weld(0, 1, (0, 0, 0), 5.0)])).bodies.tolist() == [[0, 3]]
    assert touches(Scene()).bodies.shape == (0, 2)
    with pytest.raises(ValueError, match="gap"):
        touches(Scene(), gap=-1)


def test_centres_of_mass_are_those_that_the_solver_uses():
    corner = Hull(CUBE.vertices + 1)
    choices = "AUTO", "ORIGIN", (0.5, 0, 0)
    scene = Scene(bodies=[Body(corner, position=(0, 0, 3), scale=(2, 1, 1), centre_of_mass=c) for c in choices])
    assert centres_of_mass(scene) == pytest.approx(np.array([(2, 1, 4), (0, 0, 3), (1, 0, 3)]))
