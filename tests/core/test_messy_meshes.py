"""Meshes as people have them: thin, hollow, or with flipped triangles, holes and loose shells."""

from itertools import combinations
from math import cos, radians, sin, tan

import numpy as np
import pytest

from cairn.core import Body, Box, Mesh, Scene, simulate
from cairn.core.shapes.orientation import oriented
from cairn.core.shapes.surface import Surface
from cairn.scenes.parts import DAMPING, globe, sheet, torus
from cairn.tests.core.support import (
    FLAWS,
    any_rotation,
    corners,
    flawed,
    floor,
    hull_mesh,
    lathe,
    matrices,
    sample,
    separation,
)

BALL = hull_mesh(globe(8))


def joined(*meshes):
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    triangles = [mesh.triangles + first for mesh, first in zip(meshes, firsts)]
    return Mesh(np.vstack([mesh.vertices for mesh in meshes]), np.vstack(triangles))


def inside_out(mesh):
    return Mesh(mesh.vertices, mesh.triangles[:, ::-1])


def outward_triangles(mesh):
    surface, winding, is_closed = oriented(Surface(mesh.vertices, mesh.triangles.astype(np.int64)))
    return surface.triangles[:, :: winding or 1], winding != 0, is_closed


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.9, 1])
@pytest.mark.parametrize("mesh", [BALL, torus(1, 0.3)])
def test_flipped_triangles_are_turned_outwards(mesh, share):
    is_flipped = np.random.default_rng(1).random((len(mesh.triangles), 1)) < share
    spoilt = Mesh(mesh.vertices + 100, np.where(is_flipped, mesh.triangles[:, ::-1], mesh.triangles))
    triangles, has_inside, is_closed = outward_triangles(spoilt)
    assert has_inside and is_closed and (triangles == mesh.triangles).all()


@pytest.mark.parametrize(("top", "is_small"), [(0.9, True), (0.3, False)])
@pytest.mark.parametrize("shift", [0, 50])
def test_a_mesh_keeps_its_inside_only_if_its_holes_are_small(top, is_small, shift):
    kept = BALL.triangles[BALL.vertices[BALL.triangles, 2].mean(1) < top]
    triangles, has_inside, is_closed = outward_triangles(inside_out(Mesh(BALL.vertices + shift, kept)))
    assert has_inside == is_small and not is_closed
    assert (triangles == kept).all() == is_small


def test_a_sheet_has_no_inside_even_with_two_sides():
    flat = sheet(1, 4)
    assert not outward_triangles(flat)[1]
    assert not outward_triangles(joined(flat, inside_out(flat)))[1]


@pytest.mark.parametrize(("shift", "is_cavity"), [(0.2, True), (1, False), (3, False)])
def test_a_shell_that_is_inside_out_is_turned_unless_it_is_a_cavity(shift, is_cavity):
    small = Mesh(0.4 * BALL.vertices + (shift, 0, 0), BALL.triangles)
    given = joined(BALL, inside_out(small))
    assert (outward_triangles(given)[0] == (given if is_cavity else joined(BALL, small)).triangles).all()


@pytest.mark.parametrize("aside", [0, 0.001])
@pytest.mark.parametrize(("wall", "degrees", "count"), [(0.002, 12, 2), (0.002, 25, 2), (0.004, 15, 4)])
def test_thin_cups_nest(wall, degrees, count, aside):
    slope, radius, height = radians(degrees), 0.03, 0.11
    top, inset = radius + height * tan(slope), wall / cos(slope)
    inner = [(top - inset, height), (radius - inset + wall * tan(slope), wall), (0, wall)]
    cup = lathe([(0, 0), (radius, 0), (top, height), *inner], sides=20)
    cups = [Body(cup, position=(aside * (k % 2), 0, 0.035 * k), mass=0.02, friction=0.3) for k in range(count)]
    motion = simulate(Scene(bodies=[floor(reach=2), *cups], frames=48))
    assert np.diff(motion.position[-1, 1:, 2]) == pytest.approx(wall / sin(slope), rel=0.1)
    assert not motion.velocity[-1].any()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("flaw", FLAWS)
def test_flawed_meshes_pile_up_without_entering_each_other(flaw, seed):
    rng = np.random.default_rng(seed)
    points = globe(6) * (0.2, 0.15, 0.11)
    shape, tub = flawed(hull_mesh(points), flaw, rng), lathe([(0, 0), (0.3, 0), (0.45, 3)], sides=7)
    bodies = [Body(shape, position=(*rng.uniform(-0.05, 0.05, 2), 0.25 + 0.45 * k), **DAMPING) for k in range(6)]
    for body in bodies:
        body.rotation = any_rotation(rng)
    motion = simulate(Scene(bodies=[*bodies, Body(tub, mass=0)], frames=120))
    clouds = motion.position[-1, :6, None] + points @ matrices(motion.rotation[-1, :6]).swapaxes(1, 2)
    assert -0.005 < min(separation(a, b)[0] for a, b in combinations(clouds, 2)) < 0.002
    assert clouds[..., 2].min() > -0.002 and not motion.velocity[-1].any()


@pytest.mark.parametrize("flaw", ["sound", "flipped", "inside out"])
@pytest.mark.parametrize("mass", [0, 3])
def test_a_mesh_inside_a_hollow_one_stays_inside(flaw, mass):
    rng = np.random.default_rng(2)
    points, half = globe(4) * 0.1, np.array([0.5, 0.4, 0.3])
    case = Body(flawed(hull_mesh(corners(half)), flaw, rng), position=(0, 0, 0.3), mass=mass, restitution=0.8)
    die = Body(hull_mesh(points), position=(0, 0, 0.3), velocity=(9, 5, 7), spin=(4, -8, 2), restitution=0.8)
    motion = simulate(Scene(bodies=[floor(), case, die], frames=48))
    axes = matrices(motion.rotation)
    cloud = (motion.position[:, 2] - motion.position[:, 1])[:, None] + points @ axes[:, 2].swapaxes(1, 2)
    assert (np.abs(cloud @ axes[:, 1]) - half).max() == pytest.approx(0, abs=0.002)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("walls", ["mesh", "slabs"])
def test_a_thrown_mesh_stays_in_a_closed_room(walls, seed):
    rng, half = np.random.default_rng(seed), np.array([1.5, 1.5, 2.5])
    places = np.vstack([np.diag(half + 0.1), -np.diag(half + 0.1)])
    slabs = [Body(Box(np.where(place, 0.1, half + 0.2)), position=place, mass=0) for place in places]
    room = slabs if walls == "slabs" else [Body(hull_mesh(corners(half)), mass=0)]
    shape = flawed(sample("mesh", rng).shape, FLAWS[seed % len(FLAWS)], rng)
    thing = Body(shape, velocity=rng.normal(size=3) * 4, spin=rng.normal(size=3) * 3)
    motion = simulate(Scene(bodies=[thing, *room], frames=48))
    assert (np.abs(motion.position[:, 0]) < half).all()
