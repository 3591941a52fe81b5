"""Lays out the catalogue's geometry for the kernels, and keeps deforming meshes up to date."""

from __future__ import annotations

import numpy as np

from ..jit.pool import Pool
from ..jit.tables import TableOwner
from ..maths.tree import node_count
from ..model.motion import Floats
from .catalogue import Entry
from .geometry import CONE, CYLINDER, MESH, Shapes
from .mesh_trees import fit_mesh_trees
from .surface import Ints
from .topology import edge_ends, edge_mates, face_labels, face_rims


def firsts(counts: Ints) -> Ints:
    """Where each run begins, when runs of these lengths lie end to end."""
    return np.cumsum(counts) - counts


class ShapeTables:
    """Its arrays have a row for each entry. Boxes and radii are in the entry's own coordinates."""

    def __init__(self, entries: list[Entry], pool: Pool) -> None:
        self.memory, self.entries = TableOwner(Shapes), entries
        self.kind = np.array([entry.kind for entry in entries])
        self.volume = np.array([entry.moments.volume for entry in entries])
        self.centroid = np.array([entry.moments.centroid for entry in entries])
        self.spread = np.array([entry.moments.spread for entry in entries])
        self.middle, self.half = np.zeros((2, len(entries), 3))
        self.radius, self.speed = np.zeros((2, len(entries)))
        self.deforming = [index for index, entry in enumerate(entries) if entry.surface.frames is not None]
        for index, entry in enumerate(entries):
            self._bound(index, entry.surface.vertices)
        self.radius[np.isin(self.kind, (CYLINDER, CONE))] = np.sqrt(2)
        self._fill()
        if (self.kind == MESH).any():
            pool.run(fit_mesh_trees, self.memory, len(entries), 1)
        self.memory["has_trees"] = True

    def deform(self, frame: int, frame_time: float, pool: Pool) -> None:
        """For the step that ends at this frame."""
        for index in self.deforming:
            surface, first = self.entries[index].surface, self.memory["geometries"]["first_vertex"][index]
            start, end = surface.vertices_at(frame - 1), surface.vertices_at(frame)
            velocities = (end - start) / frame_time
            self.memory["vertices"][first : first + len(start)] = start
            self.memory["vertex_velocities"][first : first + len(start)] = velocities
            self.speed[index] = np.linalg.norm(velocities, axis=1).max()
            self._bound(index, np.vstack([start, end]))
        self.memory["frame_time"] = frame_time
        pool.run(fit_mesh_trees, self.memory, len(self.entries), 1)

    def _bound(self, index: int, points: Floats) -> None:
        low, high = points.min(0), points.max(0)
        self.middle[index], self.half[index] = (low + high) / 2, (high - low) / 2
        self.radius[index] = np.sqrt(np.square(points - self.middle[index]).sum(1).max())

    def _fill(self) -> None:
        memory, surfaces = self.memory, [entry.surface for entry in self.entries]
        table = memory.allocate("geometries", len(surfaces))
        table["kind"], table["winding"] = self.kind, [entry.winding for entry in self.entries]
        table["deforms"][self.deforming] = True
        table["vertex_count"] = [len(surface.vertices) for surface in surfaces]
        table["first_vertex"] = firsts(table["vertex_count"])
        memory["vertices"] = np.concatenate([surface.vertices for surface in surfaces])
        memory.allocate("vertex_velocities", len(memory["vertices"]) if self.deforming else 0)

        counts = np.array([len(surface.triangles) for surface in surfaces])
        owner = np.repeat(np.arange(len(surfaces)), counts)
        triangles = np.concatenate([surface.triangles for surface in surfaces]) + table["first_vertex"][owner, None]
        in_mesh = self.kind[owner] == MESH
        normals = np.concatenate([surface.normals for surface in surfaces if surface.normals is not None])
        hull_edges = self._fill_hulls(triangles[~in_mesh], normals, owner[~in_mesh])
        mesh_edges = self._fill_meshes(triangles[in_mesh], counts * (self.kind == MESH))

        half_edges = np.concatenate([hull_edges, mesh_edges])
        half_edges = np.concatenate([half_edges, half_edges[:, [1, 0, 3, 2]]])
        start, *columns = half_edges[np.unique(half_edges[:, 0] << 32 | half_edges[:, 1], return_index=True)[1]].T
        rows = memory.allocate("half_edges", len(start))
        rows["vertex"], rows["left_face"], rows["right_face"] = columns
        memory["first_half_edge"] = np.searchsorted(start, np.arange(len(memory["vertices"]) + 1))

    def _fill_hulls(self, triangles: Ints, normals: Floats, owner: Ints) -> Ints:
        """Returns each half-edge's two ends and two faces."""
        memory, table, mates = self.memory, self.memory["geometries"], edge_mates(triangles)
        leaders, faces = np.unique(face_labels(normals, mates), return_inverse=True)
        a, b, c = memory["vertices"][triangles.T]
        face_normals = np.zeros((len(leaders), 3))
        np.add.at(face_normals, faces, normals * (np.linalg.norm(np.cross(b - a, c - a), axis=1) + 1e-100)[:, None])
        face_normals /= np.linalg.norm(face_normals, axis=1, keepdims=True)
        memory["corners"], counts = face_rims(memory["vertices"], triangles, mates, faces, face_normals)
        rows = memory.allocate("faces", len(leaders))
        rows["normal"], rows["first_corner"], rows["corner_count"] = face_normals, firsts(counts), counts
        table["face_count"] = np.bincount(owner[leaders], minlength=len(table))
        table["first_face"] = firsts(table["face_count"])
        return np.column_stack([*edge_ends(triangles), np.repeat(faces, 3), faces[mates // 3]])

    def _fill_meshes(self, triangles: Ints, counts: Ints) -> Ints:
        """Returns each half-edge's two ends, and no faces."""
        memory, table = self.memory, self.memory["geometries"]
        if not len(triangles):
            return np.empty((0, 4), np.int64)
        table["triangle_count"], table["first_triangle"] = counts, firsts(counts)
        table["node_count"] = [node_count(int(count)) if count else 0 for count in counts]
        table["first_node"] = firsts(table["node_count"])
        memory.allocate("nodes", int(table["node_count"].sum()))
        leaves = memory.allocate("leaves", len(triangles))
        leaves["centre"][:, :3], leaves["item"] = memory["vertices"][triangles].mean(1), np.arange(len(triangles))

        mates, edges = edge_mates(triangles), np.arange(triangles.size)
        rows = memory.allocate("triangles", len(triangles))
        rows["corners"] = triangles
        rows["opposites"] = np.where(mates == edges, -1, np.roll(triangles, 1, axis=1).reshape(-1)[mates]).reshape(
            -1, 3
        )
        owns_corner = np.zeros(triangles.size, bool)
        owns_corner[np.unique(triangles, return_index=True)[1]] = True
        rows["owned"] = np.hstack([owns_corner.reshape(-1, 3), (mates <= edges).reshape(-1, 3)]) @ (1 << np.arange(6))
        return np.column_stack([*edge_ends(triangles), np.zeros((triangles.size, 2), np.int64)])
