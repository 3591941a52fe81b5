"""Which bodies touch or overlap at the start."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model.motion import Floats
from ..model.scene import Scene
from ..shapes.topology import pair_keys
from ..world.tolerances import SLOP
from .areas import measure_areas
from .inspector import Inspector
from .row_table import CONTACT

Ints = NDArray[np.integer[Any]]


@dataclass(frozen=True, kw_only=True)
class Touches:
    """One entry for each pair of bodies, in rising order."""

    bodies: Ints  # (n, 2), a before b
    normal: Floats  # (n, 3), from b to a, where they are deepest
    depth: Floats  # negative for a gap
    size: Floats  # half the width of the smaller one
    area: Floats  # of the faces that meet; 0 for an edge, a corner or a ball
    centre: Floats  # (n, 3), of that area, or else of the points
    points: Floats  # (p, 3)
    owner: Ints  # (p,), the entry of each point


def sums(groups: Ints, values: Floats, count: int) -> Floats:
    result = np.zeros((count, *values.shape[1:]))
    np.add.at(result, groups, values)
    return result


def centres_of_mass(scene: Scene) -> Floats:
    return Inspector.of(scene).bodies["position"].copy()


def touches(scene: Scene, *, gap: float = 0.0) -> Touches:
    """The bodies that can collide and are at most `gap` apart."""
    if not 0 <= gap < inf:
        raise ValueError("gap must be a distance, 0 or more")
    inspector = Inspector.held_at(scene)
    table, position = inspector.look(gap), inspector.bodies["position"]
    table = table[(table["kind"] == CONTACT) & (table["error"] <= gap + SLOP * table["size"])]
    a, b = table["a"], table["b"]
    keys, owner = np.unique(pair_keys(np.minimum(a, b), np.maximum(a, b)), return_inverse=True)
    by_depth = np.lexsort((table["error"], owner))
    deepest = table[by_depth[np.unique(owner[by_depth], return_index=True)[1]]]
    points = position[a] + table["arm"] - table["direction"] * table["error"][:, None] / 2
    centre = sums(owner, points, len(keys)) / np.bincount(owner)[:, None]

    pairs, first = np.unique(table["pair"], return_index=True)
    areas, moments = (column[pairs] for column in measure_areas(inspector, gap))
    area = sums(owner[first], areas, len(keys))
    moment = sums(owner[first], moments + areas[:, None] * (position[a[first]] - centre[owner[first]]), len(keys))
    area[area < SLOP * deepest["size"] ** 2] = 0  # what rounding leaves where only edges meet
    centre[area > 0] += moment[area > 0] / area[area > 0, None]
    return Touches(
        bodies=np.column_stack([keys >> 32, keys & 0xFFFFFFFF]),
        normal=deepest["direction"] * np.where(deepest["a"] < deepest["b"], 1.0, -1.0)[:, None],
        depth=-deepest["error"],
        size=deepest["size"].copy(),
        area=area,
        centre=centre,
        points=points[by_depth],
        owner=owner[by_depth],
    )
