"""J̇ v, by central differences along the motion."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..model.motion import Floats
from ..query.inspector import Inspector, Table, speeds
from ..query.row_table import CONTACT, FRICTION
from ..query.touches import sums

NUDGE = 1e-3  # sizes or radians that the fastest body moves
SAME_POINT = 0.05  # sizes within which a contact is found again after that


def _followed(points: Table, later: Table, turns: Floats) -> tuple[Floats, Floats]:
    """Each contact's arm and normal in a later look, since it travels over a round surface.

    One that is not found again keeps its point on a and its normal on b.
    """
    arm = points["arm"] + np.cross(turns[points["a"]], points["arm"])
    normal = points["direction"] + np.cross(turns[points["b"]], points["direction"])
    if len(points) and len(later):
        both = np.concatenate([points, later])
        pair = np.unique(both["parts"], return_inverse=True)[1] * both["size"].max()
        places = np.column_stack([both["arm"], both["direction"] * both["size"][:, None], pair])
        distance, nearest = KDTree(places[len(points) :]).query(places[: len(points)])
        is_found = distance < SAME_POINT * points["size"]
        arm[is_found], normal[is_found] = later["arm"][nearest[is_found]], later["direction"][nearest[is_found]]
    return arm, normal


def _slip(position: Floats, velocity: Floats, points: Table, arm: Floats) -> Floats:
    """The velocity of a's surface against b's."""
    a, b = points["a"], points["b"]
    on_b = velocity[b, :3] + np.cross(velocity[b, 3:], arm + position[a] - position[b])
    return velocity[a, :3] + np.cross(velocity[a, 3:], arm) - on_b


def curving(inspector: Inspector, table: Table, velocity: Floats) -> Floats:
    result, bodies = np.zeros(len(table)), inspector.bodies
    rates = np.linalg.norm(velocity[:, :3], axis=1) / bodies["size"] + np.linalg.norm(velocity[:, 3:], axis=1)
    if not len(table) or not rates.any():
        return result
    is_joint, is_point, is_friction = table["joint"] >= 0, table["kind"] == CONTACT, table["kind"] == FRICTION
    points, span = table[is_point], NUDGE / rates.max()
    slip_rate = np.zeros((len(points), 3))
    for time in (-span, span):
        with inspector.moved(velocity * time):
            later = inspector.look()
            arm, normal = _followed(points, later[later["kind"] == CONTACT], velocity[:, 3:] * time)
            slip = _slip(bodies["position"], velocity, points, arm) / (2 * time)
        result[is_joint] += speeds(later[table["place"][is_joint]], velocity) / (2 * time)
        result[is_point] += (slip * normal).sum(1)
        slip_rate += slip
    count, patch = table["patch"].max() + 1, table["patch"][is_friction]
    mean = sums(points["patch"], slip_rate, count)[patch] / np.bincount(points["patch"])[patch, None]
    result[is_friction] = (mean * table["direction"][is_friction]).sum(1)
    return result
