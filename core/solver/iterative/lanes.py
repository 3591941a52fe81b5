"""Lines a batch's constraints up in lanes, colour by colour.

Within a colour they keep their order in space, region by region, so each thread meets the same bodies in every
colour. Within a region they are sorted by their number of points, so that few lanes idle.
"""

from __future__ import annotations

from typing import Annotated

from ...islands.graph import constraint_key
from ...jit.kernels import inline, kernel
from ...jit.records import Array, Record, lanes_of, local, reserve, view
from ...jit.vectors import LANES
from ...maths.lists import append_keyed, sort_by_key
from ...world.bodies import SPARE_SLOTS
from ...world.contacts import MAX_POINTS
from ...world.islands import COLOURS, Batch, ConstraintRef
from .wide import PgsContext

REGIONS = 16
REGION_CONSTRAINTS = 2048


class _Buckets(Record):
    places: Annotated[Array[int], (COLOURS + 1) * (REGIONS * MAX_POINTS + 1)]


@inline
def _begin_lanes(pgs: PgsContext, first: int, count: int, first_wide: int) -> None:
    for k in range(count):
        lanes = pgs.lane_indices[first + k]
        lanes.wide, lanes.points = first_wide + k, 0
        for lane in range(LANES):
            spare = 2 * (first + k) % SPARE_SLOTS
            lanes_of(lanes, "items")[lane], lanes_of(lanes, "a")[lane], lanes_of(lanes, "b")[lane] = 0, spare, spare


@inline
def _place(pgs: PgsContext, constraint: ConstraintRef, place: int) -> None:
    lanes, lane = pgs.lane_indices[place >> 3], place & LANES - 1
    lanes_of(lanes, "items")[lane], lanes.points = constraint.item, max(lanes.points, constraint.points)
    if constraint.a >= 0:
        lanes_of(lanes, "a")[lane] = constraint.a
    if constraint.b >= 0:
        lanes_of(lanes, "b")[lane] = constraint.b


@kernel
def assign_lanes(pgs: PgsContext, batch: Batch) -> None:
    w, regions = pgs.world[0], 1
    constraints = view(w.constraints, batch.first_constraint, batch.constraints)
    while regions < REGIONS and batch.constraints >= 2 * regions * REGION_CONSTRAINTS:
        regions *= 2
    stride, region_constraints = regions * MAX_POINTS + 1, batch.constraints // regions + 1
    places, colours, pgs.uncoloured.count = local(_Buckets).places, 0, 0
    reserve(pgs, "keys", batch.constraints)
    for region in range(regions):
        for k in range(region * region_constraints, min((region + 1) * region_constraints, batch.constraints)):
            colour, points = constraints[k].colour, constraints[k].points
            for key in range(colours * stride, (colour + 1) * stride):
                places[key] = 0
            colours, rank = max(colours, colour + 1), MAX_POINTS + 1 - points if region & 1 else points
            pgs.keys[k] = colour * stride + (region * MAX_POINTS + rank if points else 0)
            places[pgs.keys[k]] += 1
            if colour == COLOURS:
                append_keyed(pgs.uncoloured, constraint_key(w, constraints[k]), k)

    # Counts become places, in lanes. Row groups and manifolds each start a new wide constraint.
    used, contacts, joints = 0, 0, 0
    for colour in range(colours):
        pgs.colour_starts[colour] = used
        for kind in range(2):
            place = used * LANES
            for key in range(colour * stride + kind, colour * stride + (stride if kind else 1)):
                places[key], place = place, place + places[key] * (LANES if colour == COLOURS else 1)
            count = (place + LANES - 1) // LANES - used
            reserve(pgs, "lane_indices", used + count)
            _begin_lanes(pgs, used, count, contacts if kind else joints)
            used, contacts, joints = used + count, contacts + count * kind, joints + count * (1 - kind)
    pgs.colour_count, pgs.colour_starts[colours] = colours, used
    reserve(pgs, "errors", used)
    reserve(pgs, "active", used)
    reserve(pgs, "contacts", contacts)
    reserve(pgs, "rolling", contacts if w.has_rolling else 0)
    reserve(pgs, "joints", joints)

    for k in range(batch.constraints):
        if constraints[k].colour < COLOURS:
            _place(pgs, constraints[k], places[pgs.keys[k]])
            places[pgs.keys[k]] += 1
    sort_by_key(pgs.uncoloured)
    for k in range(pgs.uncoloured.count):
        _place(pgs, constraints[pgs.uncoloured.items[k].item], (pgs.colour_starts[COLOURS] + k) * LANES)
