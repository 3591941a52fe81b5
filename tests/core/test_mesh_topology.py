"""Index arrays have 32 bits by default in NumPy 1 on Windows, which Blender 4.5 has."""

import numpy as np
import pytest

from cairn.core.shapes.surface import mesh_surface
from cairn.core.shapes.topology import edge_ends, edge_mates, is_closed, rim_edges

CORNERS = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]], float)
TETRAHEDRON = [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)]
pytestmark = pytest.mark.parametrize("dtype", [np.int32, np.int64])


def test_a_tetrahedron_is_closed_until_it_loses_a_face(dtype):
    triangles = np.array(TETRAHEDRON, dtype)
    start, end = edge_ends(triangles)
    assert np.array_equal(start[edge_mates(triangles)], end)
    assert is_closed(triangles)
    assert not is_closed(triangles[1:])
    assert sorted(zip(*rim_edges(triangles[1:]))) == [(0, 1), (1, 2), (2, 0)]


def test_a_doubled_triangle_of_a_deforming_mesh_is_dropped(dtype):
    surface = mesh_surface(np.concatenate([CORNERS, 2 * CORNERS]), np.array([*TETRAHEDRON, (1, 0, 2)], dtype))
    assert np.array_equal(surface.triangles, TETRAHEDRON)
