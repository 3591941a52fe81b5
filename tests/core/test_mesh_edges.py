"""The neighbours that a mesh's tables hold, against a search by brute force."""

from collections import Counter, defaultdict

import numpy as np
import pytest

from cairn.core import Body, Mesh, Scene, Simulation
from cairn.core.stepping.engine import engine_of
from cairn.scenes.parts import sheet, torus


def messy(mesh, rng):
    """Shuffled, with holes and flipped triangles."""
    triangles = rng.permutation(np.asarray(mesh.triangles))[5:]
    triangles[::7] = triangles[::7, ::-1]
    return Mesh(np.asarray(mesh.vertices) + rng.normal(0, 0.01, np.shape(mesh.vertices)), triangles)


@pytest.mark.parametrize("seed", range(3))
def test_each_vertex_and_edge_knows_its_neighbours_and_has_one_owner_at_most(seed):
    rng = np.random.default_rng(seed)
    meshes = [messy(mesh, rng) for mesh in (torus(1, 0.3), sheet(1, 6))]
    bodies = [Body(mesh, position=(5 * k, 0, 0), mass=0) for k, mesh in enumerate(meshes)]
    with Simulation(Scene(bodies=bodies)) as simulation:
        shapes = engine_of(simulation).bodies.parts.shapes.memory
        triangles, firsts, ends = shapes["triangles"], shapes["first_half_edge"], shapes["half_edges"]["vertex"]
        neighbours, beside, owners = defaultdict(set), defaultdict(set), Counter()
        sides = [(triangle, k, *np.roll(triangle["corners"], -k).tolist()) for triangle in triangles for k in range(3)]
        for triangle, k, a, b, c in sides:
            neighbours[a] |= {b, c}
            beside[frozenset((a, b))].add(c)
            owners[a] += triangle["owned"] >> k & 1
            owners[frozenset((a, b))] += triangle["owned"] >> 3 + k & 1
        assert len(triangles) == sum(len(mesh.triangles) for mesh in meshes)
        for triangle, k, a, b, c in sides:
            assert sorted(ends[firsts[a] : firsts[a + 1]]) == sorted(neighbours[a])
            assert {triangle["opposites"][k]} == (beside[frozenset((a, b))] - {c} or {-1})
            assert owners[a] == 1 and owners[frozenset((a, b))] <= 1
