"""Colours a batch's ties so that no two of a colour share a moving body, and lines them up in bundles.

Within a colour they keep their order in space, region by region, so each thread meets the same bodies in every
colour. Within a region they are sorted by their number of points, so that few lanes idle.
"""

from __future__ import annotations

from typing import Annotated

from ..jit.kernels import inline, kernel
from ..jit.records import Array, Record, lanes_of, local, view
from ..jit.vectors import LANES, lowest_bit
from ..state import MAX_POINTS, SPARE_SLOTS, Batch
from .bundles import COLOURS, Loom

REGIONS = 16
REGION_TIES = 2048


class _Buckets(Record):
    places: Annotated[Array[int], (COLOURS + 1) * (REGIONS * MAX_POINTS + 1)]


@inline
def _begin_lineups(loom: Loom, first: int, count: int, first_bundle: int) -> None:
    for k in range(count):
        lineup = loom.lineups[first + k]
        lineup.bundle, lineup.points = first_bundle + k, 0
        for lane in range(LANES):
            spare = 2 * (first + k) % SPARE_SLOTS
            lanes_of(lineup, "items")[lane], lanes_of(lineup, "a")[lane], lanes_of(lineup, "b")[lane] = 0, spare, spare


@kernel
def line_up(loom: Loom, batch: Batch) -> bool:
    """False if the loom is too small; it then says what it wants."""
    ties, taken = view(loom.world[0].ties, batch.first_tie, batch.ties), loom.taken
    regions = 1
    while regions < REGIONS and batch.ties >= 2 * regions * REGION_TIES:
        regions *= 2
    stride, region_ties = regions * MAX_POINTS + 1, batch.ties // regions + 1
    places, colours, unused = local(_Buckets).places, 0, batch.bodies
    for k in range(batch.bodies):
        taken[k] = 0
    for region in range(regions):
        for k in range(region * region_ties, min((region + 1) * region_ties, batch.ties)):
            tie = ties[k]
            a, b = (
                tie.a - batch.first_slot if tie.a >= 0 else unused,
                tie.b - batch.first_slot if tie.b >= 0 else unused,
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
            rank = MAX_POINTS + 1 - tie.points if region & 1 else tie.points
            key = colour * stride + (region * MAX_POINTS + rank if tie.points else 0)
            loom.keys[k] = key
            places[key] += 1

    # Counts become places, in lanes. Row groups and manifolds each start a new bundle.
    lineups, contacts, joints = 0, 0, 0
    for colour in range(colours):
        loom.colour_starts[colour] = lineups
        for kind in range(2):
            place = lineups * LANES
            for key in range(colour * stride + kind, colour * stride + (stride if kind else 1)):
                places[key], place = place, place + places[key] * (LANES if colour == COLOURS else 1)
            count = (place + LANES - 1) // LANES - lineups
            if lineups + count <= len(loom.lineups):
                _begin_lineups(loom, lineups, count, contacts if kind else joints)
            lineups, contacts, joints = lineups + count, contacts + count * kind, joints + count * (1 - kind)
    loom.colour_count, loom.colour_starts[colours] = colours, lineups
    contact_room = len(loom.rolling) if loom.world[0].has_rolling else len(loom.contacts)
    if contacts > contact_room or joints > len(loom.joints):
        loom.wanted_contacts, loom.wanted_joints = max(loom.wanted_contacts, contacts), max(loom.wanted_joints, joints)
        return False

    for k in range(batch.ties):
        tie, key = ties[k], loom.keys[k]
        place = places[key]
        places[key] = place + (LANES if key >= COLOURS * stride else 1)
        lineup, lane = loom.lineups[place >> 3], place & LANES - 1
        lanes_of(lineup, "items")[lane], lineup.points = tie.item, max(lineup.points, tie.points)
        if tie.a >= 0:
            lanes_of(lineup, "a")[lane] = tie.a
        if tie.b >= 0:
            lanes_of(lineup, "b")[lane] = tie.b
    return True
