"""Orders an island's bodies by minimum degree, which keeps the Cholesky factor sparse."""

from __future__ import annotations

from ...jit.kernels import inline, kernel
from ...jit.records import reserve, view
from .system import System


@kernel
def _edge(system: System, a: int, b: int) -> int:
    """The edge between two bodies, made if there is none."""
    mine, other = (a, b) if system.unknowns[a].degree <= system.unknowns[b].degree else (b, a)
    link = system.unknowns[mine].first_link
    while link >= 0:
        if system.links[link].body == other:
            return link >> 1
        link = system.links[link].next
    edge = system.edge_count
    for side in range(2):
        unknown, new = system.unknowns[b if side else a], system.links[2 * edge + side]
        new.body, new.next = a if side else b, unknown.first_link
        unknown.first_link, unknown.degree = 2 * edge + side, unknown.degree + 1
    system.edge_count += 1
    return edge


@inline
def _file(system: System, body: int, entry: int) -> None:
    """Puts a body in the bucket of its degree. Its older entries go stale."""
    degree, link = system.unknowns[body].degree, system.bucket_links[entry]
    link.body, link.next, system.buckets[degree] = body, system.buckets[degree], entry


@kernel
def order_bodies(system: System, budget: int) -> bool:
    """False as soon as the factorisation would cost more block products than the budget."""
    count, system.edge_count = system.body_count, 0
    edges = budget + system.constraint_count
    reserve(system, "order", count)
    reserve(system, "buckets", count + 1)
    reserve(system, "constraint_edges", system.constraint_count)
    reserve(system, "bucket_links", edges + count)
    reserve(system, "links", 2 * edges)
    reserve(system, "columns", edges)
    reserve(system, "updates", edges)
    unknowns, constraints = system.unknowns, view(system.constraints, 0, system.constraint_count)
    for body in range(count):
        unknowns[body].rank, unknowns[body].degree, unknowns[body].first_link, system.buckets[body] = -1, 0, -1, -1
    for k in range(len(constraints)):
        a, b = constraints[k].a, constraints[k].b
        system.constraint_edges[k] = _edge(system, a, b) if min(a, b) >= 0 else -1
        if count + 2 * system.edge_count > budget:
            return False
    for body in range(count):
        _file(system, body, body)

    rank, degree, cost, entries, columns, updates = 0, 0, 0, count, 0, 0
    while rank < count:
        entry = system.buckets[degree]
        if entry < 0:
            degree += 1
            continue
        body, system.buckets[degree] = system.bucket_links[entry].body, system.bucket_links[entry].next
        unknown = unknowns[body]
        if unknown.rank >= 0 or unknown.degree != degree:
            continue
        cost += (degree + 1) * (degree + 2) // 2
        if cost > budget:
            return False
        unknown.rank, unknown.first_column, unknown.column_count, system.order[rank] = rank, columns, degree, body
        link = unknown.first_link
        while link >= 0:
            neighbour = system.links[link].body
            if unknowns[neighbour].rank < 0:
                system.columns[columns].body, system.columns[columns].edge = neighbour, link >> 1
                unknowns[neighbour].degree -= 1
                columns += 1
            link = system.links[link].next
        for i in range(unknown.first_column, columns):
            for j in range(i + 1, columns):
                system.updates[updates] = _edge(system, system.columns[i].body, system.columns[j].body)
                updates += 1
        for i in range(unknown.first_column, columns):
            _file(system, system.columns[i].body, entries)
            entries += 1
        rank, degree = rank + 1, max(degree - 1, 0)
    reserve(system, "blocks", system.edge_count)
    return True
