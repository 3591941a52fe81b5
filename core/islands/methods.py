"""Which islands are solved exactly, which by PGS, and which by one after the other."""

from __future__ import annotations

from ..jit.kernels import inline
from ..world.islands import Batch, Island
from ..world.tolerances import LARGE_ISLAND, UNEVEN_MASSES
from ..world.world import World

CHAIN_BUDGET = 4  # block products for each body; a chain needs 3
HARD_BUDGET = 2000  # more for an island on which PGS would be slow to converge
TUMBLING_SHARE = 0.25  # with more of its bodies turning, an island is no stack that has to stand
SPARE_CONSTRAINTS = 128  # ties to the ground, and several between two bodies, cost nothing more
MASONRY_POINTS = 3.2  # for each tie, on average
OPENING_ALLOWANCE, MOST_OPENING_ALLOWANCE = 120, 150_000  # for a wall's first step, which finds if it stands
SHORT_CHAIN = 24  # bodies


@inline
def _is_tumbling(island: Island) -> bool:
    return island.tumblers > TUMBLING_SHARE * island.bodies


@inline
def _is_uneven(island: Island) -> bool:
    return island.heaviest > UNEVEN_MASSES * island.lightest


@inline
def _budget(island: Island) -> int:
    """What an exact solve may cost, or 0 where it is not needed or is sure to cost more."""
    is_hard = island.is_jointed or _is_uneven(island)
    if not is_hard and (island.bodies < 3 or not island.is_grounded or _is_tumbling(island)):
        return 0
    budget = CHAIN_BUDGET * island.bodies + HARD_BUDGET * is_hard
    is_too_dense = island.bodies + 2 * island.constraints > budget + HARD_BUDGET * is_hard + SPARE_CONSTRAINTS
    return 0 if is_too_dense and not island.is_jointed else budget


@inline
def is_easy(island: Island) -> bool:
    """Small, and fit for plain PGS, so that it can share a batch."""
    return island.constraints < LARGE_ISLAND and _budget(island) == 0


@inline
def describe(w: World, island: Island, batch: Batch) -> None:
    """Of an island that has the batch to itself."""
    batch.budget, batch.is_large, batch.is_jointed = (
        _budget(island),
        island.constraints >= LARGE_ISLAND,
        island.is_jointed,
    )
    batch.is_uneven, batch.is_tumbling = _is_uneven(island), _is_tumbling(island)
    batch.is_masonry = island.points > MASONRY_POINTS * island.constraints and not batch.is_tumbling
    batch.is_opening = batch.is_masonry and w.step == 0 and batch.budget == 0
    if batch.is_opening:
        batch.budget = min(OPENING_ALLOWANCE * island.bodies, MOST_OPENING_ALLOWANCE)


@inline
def starts_exactly(batch: Batch) -> bool:
    """Newton's method takes many iterations where many contacts come and go, and there PGS is tried first."""
    if batch.budget == 0:
        return False
    if batch.is_jointed:
        is_long = batch.bodies > SHORT_CHAIN and batch.constraints > batch.joint_constraints
        return batch.is_uneven or not (batch.is_tumbling and is_long)
    return not batch.is_tumbling and not batch.is_opening
