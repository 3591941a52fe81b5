"""Gathers a pair's contact points by their normal, and keeps the four of each patch that matter."""

from __future__ import annotations

from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, local
from ..jit.vectors import Vec3, cross, dot
from ..maths.algebra import HUGE, NULL
from ..world.contacts import MAX_POINTS
from ..world.tolerances import SLOP

MAX_PATCHES = 24
PATCH_ROOM = 32
SAME_NORMAL = 0.99995  # the cosine of 0.6°
SAME_POINT = 0.002  # of the pair's size
SMOOTH = 0.99  # the cosine of 8°
SMOOTH_DEPTH = 0.03  # of the pair's size


class ContactPoint(Record):
    arm: Vec3
    gap: float


class Patch(Record):
    count: int
    normal: Vec3
    offset: Vec3  # of a's centre from b's
    drift: Vec3
    least_gap: float
    is_ahead: bool  # its nearest point was found for a later moment of the step
    points: Annotated[Array[ContactPoint], PATCH_ROOM]


class Patches(Record):
    count: int
    size: float
    travel: Vec3  # of a against b in this step
    turning: float  # the most that turning adds to that
    reach: float  # a wider gap cannot close before the next look
    patches: Annotated[Array[Patch], MAX_PATCHES]


class _Choice(Record):
    points: Annotated[Array[ContactPoint], MAX_POINTS]


@kernel
def add_point(found: Patches, normal: Vec3, offset: Vec3, drift: Vec3, arm: Vec3, gap: float, is_ahead: bool) -> None:
    index, widest = 0, 0
    while index < found.count and dot(found.patches[index].normal, normal) < SAME_NORMAL:
        widest = index if found.patches[index].least_gap > found.patches[widest].least_gap else widest
        index += 1
    is_new = index == found.count
    if index == MAX_PATCHES:
        if found.patches[widest].least_gap <= gap:
            return
        index = widest
    found.count = max(found.count, index + 1)
    patch = found.patches[index]
    if is_new:
        patch.count, patch.least_gap = 0, HUGE
    elif patch.count == PATCH_ROOM:
        thin_out(found, patch)
    if gap < patch.least_gap:
        patch.normal, patch.offset, patch.drift, patch.least_gap = normal, offset, drift, gap
        patch.is_ahead = is_ahead
    patch.points[patch.count].arm, patch.points[patch.count].gap = arm, gap
    patch.count += 1


@kernel
def drop_smooth_ahead(found: Patches) -> None:
    """Facets that only carry on a smooth slope. Their normals lean against the motion, and would brake it."""
    patches, nearest, count = found.patches, 0, 0
    for k in range(found.count):
        nearest = k if patches[k].least_gap < patches[nearest].least_gap else nearest
    normal, is_touching = patches[nearest].normal, patches[nearest].least_gap < 4 * SLOP * found.size
    if patches[nearest].is_ahead or not is_touching:
        return
    for k in range(found.count):
        patch = patches[k]
        depth = -dot(found.travel, patch.normal - normal) - patch.least_gap
        if not (patch.is_ahead and dot(patch.normal, normal) > SMOOTH and depth < SMOOTH_DEPTH * found.size):
            if count < k:
                patches[count] = patch
            count += 1
    found.count = count


@inline
def _outside(patch: Patch, start: Vec3, end: Vec3, point: Vec3) -> float:
    """Twice the area that a point adds to the right of an edge."""
    return dot(cross(point - start, end - start), patch.normal)


@kernel
def thin_out(found: Patches, patch: Patch) -> None:
    """Keeps a deepest point, and up to three that span the most area with it. Near points outrank far ones."""
    points, count, slop = patch.points, patch.count, SLOP * found.size
    if count == 1:
        return
    centre = NULL
    for k in range(count):
        centre += points[k].arm * (1.0 / count)
    choice = local(_Choice).points
    chosen, apart = 0, SAME_POINT * found.size
    near = slop + max(-dot(found.travel, patch.normal), 0.0) + found.turning
    while chosen < MAX_POINTS:
        best, best_score = -1, 0.0
        for k in range(count):
            arm, excess = points[k].arm, points[k].gap - patch.least_gap
            if chosen == 0:
                gain = dot(arm - centre, arm - centre) + apart * apart if excess <= 0.05 * slop else 0.0
            elif chosen == 1:
                gain = dot(arm - choice[0].arm, arm - choice[0].arm) - apart * apart
            else:
                gain = _outside(patch, choice[0].arm, choice[1].arm, arm)
                if chosen == 2:
                    gain = abs(gain)
                else:
                    gain = max(gain, _outside(patch, choice[1].arm, choice[2].arm, arm))
                    gain = max(gain, _outside(patch, choice[2].arm, choice[0].arm, arm))
                gain -= apart * apart
            score = gain / (near + excess)
            if score > best_score:
                best, best_score = k, score
        if best < 0:
            break
        choice[chosen] = points[best]
        if chosen == 2 and _outside(patch, choice[0].arm, choice[1].arm, choice[2].arm) > 0:
            choice[2] = choice[1]  # anticlockwise
            choice[1] = points[best]
        chosen += 1
    for k in range(chosen):
        points[k] = choice[k]
    patch.count = chosen
