"""Colours a batch's ties so that no two of a colour share a moving body, and lines them up in bundles.

Within a colour they keep their order in space, region by region, so each thread meets the same bodies in every
colour. Within a region they are sorted by their number of points, so that few lanes idle.
"""

from __future__ import annotations

from typing import Annotated

from ...jit.kernels import inline, kernel
from ...jit.records import Array, Record, lanes_of, local, view
from ...jit.vectors import LANES, lowest_bit
from ...world.bodies import SPARE_SLOTS
from ...world.contacts import MAX_POINTS
from ...world.islands import Batch
from .wide import COLOURS, PgsContext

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


@kernel
def assign_lanes(pgs: PgsContext, batch: Batch) -> bool:
    """False if the loom is too small; it then says what it wants."""
    constraints, taken = view(pgs.world[0].constraints, batch.first_constraint, batch.constraints), pgs.taken
    regions = 1
    while regions < REGIONS and batch.constraints >= 2 * regions * REGION_CONSTRAINTS:
        regions *= 2
    stride, region_constraints = regions * MAX_POINTS + 1, batch.constraints // regions + 1
    places, colours, unused = local(_Buckets).places, 0, batch.bodies
    for k in range(batch.bodies):
        taken[k] = 0
    for region in range(regions):
        for k in range(region * region_constraints, min((region + 1) * region_constraints, batch.constraints)):
            constraint = constraints[k]
            a, b = (
                constraint.a - batch.first_slot if constraint.a >= 0 else unused,
                constraint.b - batch.first_slot if constraint.b >= 0 else unused,
            )
            taken[unused] = 0
            colour = lowest_bit(~(taken[a] | taken[b]))
            bit = 1 << colour if colour < COLOURS else 0
            taken[a] |= bit
            taken[b] |= bit
            if colour == colours:
                for key in range(colour * stride, (colour + 1) * stride):
                    places[key] = 0
                colours += 1
            rank = MAX_POINTS + 1 - constraint.points if region & 1 else constraint.points
            key = colour * stride + (region * MAX_POINTS + rank if constraint.points else 0)
            pgs.keys[k] = key
            places[key] += 1

    # Counts become places, in lanes. Row groups and manifolds each start a new bundle.
    lane_indices, contacts, joints = 0, 0, 0
    for colour in range(colours):
        pgs.colour_starts[colour] = lane_indices
        for kind in range(2):
            place = lane_indices * LANES
            for key in range(colour * stride + kind, colour * stride + (stride if kind else 1)):
                places[key], place = place, place + places[key] * (LANES if colour == COLOURS else 1)
            count = (place + LANES - 1) // LANES - lane_indices
            if lane_indices + count <= len(pgs.lane_indices):
                _begin_lanes(pgs, lane_indices, count, contacts if kind else joints)
            lane_indices, contacts, joints = lane_indices + count, contacts + count * kind, joints + count * (1 - kind)
    pgs.colour_count, pgs.colour_starts[colours] = colours, lane_indices
    contact_room = len(pgs.rolling) if pgs.world[0].has_rolling else len(pgs.contacts)
    if contacts > contact_room or joints > len(pgs.joints):
        pgs.wanted_contacts, pgs.wanted_joints = max(pgs.wanted_contacts, contacts), max(pgs.wanted_joints, joints)
        return False

    for k in range(batch.constraints):
        constraint, key = constraints[k], pgs.keys[k]
        place = places[key]
        places[key] = place + (LANES if key >= COLOURS * stride else 1)
        lanes, lane = pgs.lane_indices[place >> 3], place & LANES - 1
        lanes_of(lanes, "items")[lane], lanes.points = constraint.item, max(lanes.points, constraint.points)
        if constraint.a >= 0:
            lanes_of(lanes, "a")[lane] = constraint.a
        if constraint.b >= 0:
            lanes_of(lanes, "b")[lane] = constraint.b
    return True
