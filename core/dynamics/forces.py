"""Each body's free velocity, which is what it would have without rows, and its inertia in world axes."""

from __future__ import annotations

from math import sqrt

from ..jit.kernels import inline, kernel
from ..jit.records import prefetch
from ..jit.vectors import Vec3, dot
from ..maths.algebra import NULL, Mat3, apply, apply_transposed, length, product, scaled
from ..world.bodies import DYNAMIC, BodyState
from ..world.tolerances import RUNAWAY, UNEVEN_MASSES, WIDEST_MASSES
from ..world.world import World


@inline
def is_runaway(body: BodyState, shift: float, turn: float) -> bool:
    """By its motion in one step, which may not be a number."""
    return not shift + turn * body.size < RUNAWAY * body.size


@inline
def _tension(w: World, index: int) -> float:
    """Σ force × arm: how stiffly what pulls on a body resists its turning."""
    body = w.bodies[index]
    tension = body.tension
    for k in range(body.first_joint, body.first_joint + body.joint_count):
        joint = w.joints[w.joints_of_bodies[k]]
        if joint.is_enabled and not joint.is_broken:
            tension += joint.force * length(joint.arm_a if joint.a == index else joint.arm_b)
    return tension


@inline
def _locked_root(body: BodyState, principal: Mat3, inertia: Vec3) -> Mat3:
    """The free world axes, made orthonormal under the inertia (Gram-Schmidt), are the columns of the root."""
    x, y, z = Vec3(body.can_turn.x, 0.0, 0.0), Vec3(0.0, body.can_turn.y, 0.0), Vec3(0.0, 0.0, body.can_turn.z)
    weighted = scaled(principal, Vec3(sqrt(inertia.x), sqrt(inertia.y), sqrt(inertia.z)))
    x /= length(apply_transposed(weighted, x)) + 1e-300
    y -= x * dot(apply_transposed(weighted, x), apply_transposed(weighted, y))
    y /= length(apply_transposed(weighted, y)) + 1e-300
    z -= x * dot(apply_transposed(weighted, x), apply_transposed(weighted, z))
    z -= y * dot(apply_transposed(weighted, y), apply_transposed(weighted, z))
    return Mat3(x, y, z / (length(apply_transposed(weighted, z)) + 1e-300))


@inline
def _solving_inverse_mass(w: World, index: int) -> float:
    node, inverse_mass = w.island_nodes[index], w.bodies[index].inverse_mass
    island = w.islands[node.island]
    if w.is_projecting and w.batches[node.batch].is_large:
        # PGS would take too long to lift a heavy body off light ones, and mending changes no velocity.
        return max(inverse_mass, 1.0 / (UNEVEN_MASSES * island.lightest))
    return inverse_mass if island.is_jointed else min(inverse_mass, WIDEST_MASSES / island.heaviest)


@kernel
def apply_forces(w: World, start: int, stop: int) -> None:
    passing = 0.0 if w.is_projecting else 1.0
    for index in range(start, stop):
        body, solver_body = w.bodies[index], w.solver_bodies[index]
        prefetch(w.bodies[min(index + 4, stop)])
        if w.island_nodes[index].mode != DYNAMIC:
            solver_body.sqrt_inv_inertia, solver_body.inverse_mass = Mat3(NULL, NULL, NULL), NULL
            solver_body.velocity, solver_body.spin = body.velocity * passing, body.spin * passing
            continue
        velocity = (body.velocity * body.linear_keep + w.gravity * (body.gravity_scale * w.force_dt)) * body.can_move
        spin = body.spin * body.angular_keep * body.can_turn
        if is_runaway(body, length(velocity) * w.h, length(spin) * w.h):  # before it can take others along
            body.is_lost, velocity, spin = True, NULL, NULL
        body.free_velocity, body.free_spin = velocity, spin
        if w.island_nodes[index].slot < 0:
            continue

        # A light link in a taut chain would zigzag faster than a step can follow. Extra inertia slows that, and a
        # pull towards the mean spin damps it, while the slow swing keeps its energy.
        principal, inertia = product(body.axes, body.inertia_axes), body.inertia
        extra = max(-inertia * 0.5 + _tension(w, index) * w.h * w.h, NULL)
        if dot(extra, extra) > 0:
            inertia += extra
            spin += apply(principal, apply_transposed(principal, body.mean_spin - spin) * extra / inertia)
            body.free_spin = spin = spin * body.can_turn
        inverse_mass = _solving_inverse_mass(w, index)
        inertia *= body.inverse_mass / inverse_mass
        if dot(body.can_turn, body.can_turn) < 3:
            solver_body.sqrt_inv_inertia = _locked_root(body, principal, inertia)
        else:
            solver_body.sqrt_inv_inertia = scaled(
                principal, 1.0 / Vec3(sqrt(inertia.x), sqrt(inertia.y), sqrt(inertia.z))
            )
        solver_body.inverse_mass = body.can_move * inverse_mass
        solver_body.velocity, solver_body.spin, body.tension = (
            velocity * passing,
            spin * passing,
            body.tension * (1 - passing),
        )
