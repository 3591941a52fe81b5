"""What neighbours what on a surface. Each function takes the triangles of many shapes at once."""

from __future__ import annotations

import numpy as np

from ..model.motion import Floats
from .surface import Ints

COPLANAR = 2e-4  # radians between triangles of one face; float32 vertices are about this rough


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair. NumPy 1 on Windows counts in 32 bits unless it is told otherwise."""
    return first.astype(np.int64, copy=False) << 32 | second


def edge_ends(triangles: Ints) -> tuple[Ints, Ints]:
    """Half-edge 3t + k runs from corner k of triangle t to corner k + 1."""
    return triangles.reshape(-1), np.roll(triangles, -1, axis=1).reshape(-1)


def edge_mates(triangles: Ints) -> Ints:
    """For each half-edge, the next one on the same edge, round and round. On a rim that is itself."""
    start, end = edge_ends(triangles)
    keys = pair_keys(np.minimum(start, end), np.maximum(start, end))
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    following = np.arange(1, len(keys) + 1)
    following[np.append(firsts[1:], len(keys)) - 1] = firsts
    mates = np.empty_like(order)
    mates[order] = order[following]
    return mates


def rim_edges(triangles: Ints) -> tuple[Ints, Ints]:
    """The ends of the half-edges that have no mate."""
    start, end = edge_ends(triangles)
    keys = np.sort(pair_keys(np.minimum(start, end), np.maximum(start, end) << 1 | (start > end)), kind="stable")
    is_new = np.r_[True, keys[1:] ^ keys[:-1] > 1, True]
    keys = keys[is_new[1:] & is_new[:-1]]
    low, high = keys >> 32, (keys & 0xFFFFFFFF) >> 1
    return np.where(keys & 1, high, low), np.where(keys & 1, low, high)


def is_closed(triangles: Ints) -> bool:
    """Every edge is run along equally often in both directions."""
    start, end = edge_ends(triangles)
    return bool(np.array_equal(np.sort(pair_keys(start, end)), np.sort(pair_keys(end, start))))


def lowest_connected(count: int, first: Ints, second: Ints) -> Ints:
    """For each node of a graph with these edges, the lowest node that it is connected to."""
    labels = np.arange(count)
    while (differs := labels[first] != labels[second]).any():
        first, second = first[differs], second[differs]
        ends = labels[first], labels[second]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while not np.array_equal(labels, shorter := labels[labels]):
            labels = shorter
    return labels


def face_labels(normals: Floats, mates: Ints) -> Ints:
    """For each triangle, the lowest triangle that it is joined to through coplanar neighbours."""
    mine, theirs = np.arange(len(mates)) // 3, mates // 3
    is_level = np.linalg.norm(normals[mine] - normals[theirs], axis=1) < COPLANAR
    return lowest_connected(len(normals), mine[is_level], theirs[is_level])


def face_rims(vertices: Floats, triangles: Ints, mates: Ints, faces: Ints, normals: Floats) -> tuple[Ints, Ints]:
    """Given each triangle's face and each face's normal: all faces' corners in order, and how many each has."""
    start, end = edge_ends(triangles)
    face_of_edge = np.repeat(faces, 3)
    on_rim = face_of_edge != face_of_edge[mates]
    keys = np.unique(pair_keys(np.tile(face_of_edge[on_rim], 2), np.concatenate([start[on_rim], end[on_rim]])))
    face, corners = keys >> 32, keys & 0xFFFFFFFF
    counts = np.bincount(face, minlength=len(normals))
    middles = np.zeros((len(normals), 3))
    np.add.at(middles, face, vertices[corners])
    spokes = vertices[corners] - (middles / np.maximum(counts, 1)[:, None])[face]
    first = spokes[(counts.cumsum() - counts)[face]]
    angles = np.arctan2((np.cross(first, spokes) * normals[face]).sum(1), (first * spokes).sum(1))
    return corners[np.lexsort((angles, face))], counts
