"""The force level: K λ = -J̇ v - J M⁻¹ F, where λ is now a force."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..motion import Floats
from ..scene import Scene
from ..survey.probe import Probe, Table, anchors, speeds
from ..survey.reading import CONTACT, FRICTION, LIMIT, MOTOR, SPRING
from ..survey.touches import sums
from ..tolerances import MARGIN
from .bounds import Bounds, Ints
from .sparse import least_change

PRECISION = 1e-6  # of the largest acceleration
NUDGE = 1e-3  # sizes or radians that the fastest body moves, for the differences that give J̇
SAME_POINT = 0.05  # sizes within which a contact is found again after that
STILL = 0.02  # sizes or radians a second; a slower row is neither opening nor sliding
SLIDE = 1e4  # times the largest acceleration: a target that friction is sure to fall short of
UNBOUNDED = 1e29  # a motor's force


@dataclass(frozen=True, kw_only=True)
class Loads:
    """Forces and torques are those on body a, in world axes, with each torque about its point. b gets the opposite."""

    joint_point: Floats  # (joint, 3)
    joint_force: Floats  # (joint, 3)
    joint_torque: Floats  # (joint, 3)
    joint_share: Floats  # (joint,): its greatest load on any one axis, over its strength
    contact_bodies: Ints  # (patch, 2)
    contact_point: Floats  # (patch, 3): the centre of pressure
    contact_force: Floats  # (patch, 3)
    contact_torque: Floats  # (patch, 3)
    acceleration: Floats  # (body, 3), of the centre of mass
    angular_acceleration: Floats  # (body, 3)
    is_converged: bool


def _unit(table: Table) -> Floats:
    return np.where(table["is_angular"], 1.0, table["size"])


def _engaged(probe: Probe, table: Table, velocity: Floats) -> Table:
    """Leaves out contacts and limits that are open or opening, and their friction."""
    kind, unit = table["kind"], _unit(table)
    opening = speeds(table, velocity) + table["drift"]
    is_open = (table["error"] > MARGIN * unit) | (opening > STILL * unit + 0.01 * _pace(table, velocity))
    is_kept = (probe.is_movable[table["a"]] | probe.is_movable[table["b"]]) & ~(np.isin(kind, (CONTACT, LIMIT)) & is_open)
    return table[is_kept & ((kind < FRICTION) | np.isin(table["patch"], table["patch"][is_kept & (kind == CONTACT)]))]


def _pace(table: Table, velocity: Floats) -> Floats:
    """The speed that turning gives each row. Within a share of that, a rolling contact counts as still."""
    spin = np.linalg.norm(velocity[:, 3:], axis=1)
    return sum(spin[table[end]] * np.linalg.norm(table[f"torque_{end}"], axis=1) for end in "ab")


def _slip(probe: Probe, table: Table, velocity: Floats, arm: Floats) -> Floats:
    """The velocity of a's surface against b's."""
    a, b, position = table["a"], table["b"], probe.bodies["position"]
    on_b = velocity[b, :3] + np.cross(velocity[b, 3:], arm + position[a] - position[b])
    return velocity[a, :3] + np.cross(velocity[a, 3:], arm) - on_b


def _curving(probe: Probe, table: Table, velocity: Floats) -> Floats:
    """J̇ v, by central differences along the motion. Contacts are found afresh, as they travel over round surfaces."""
    result, bodies = np.zeros(len(table)), probe.bodies
    rates = np.linalg.norm(velocity[:, :3], axis=1) / bodies["size"] + np.linalg.norm(velocity[:, 3:], axis=1)
    if not len(table) or not rates.any():
        return result
    is_joint, is_point, is_friction = table["joint"] >= 0, table["kind"] == CONTACT, table["kind"] == FRICTION
    points, joints, span = table[is_point], table["place"][is_joint], NUDGE / rates.max()
    apart = 10 * np.abs(points["arm"]).max(initial=0.0) + points["size"].max(initial=0.0)
    slip_rate = np.zeros((len(points), 3))
    for time in (-span, span):
        arm = points["arm"] + time * np.cross(velocity[points["a"], 3:], points["arm"])
        normal = points["direction"] + time * np.cross(velocity[points["b"], 3:], points["direction"])
        with probe.moved(velocity * time):
            later = probe.look()
            result[is_joint] += speeds(later[joints], velocity) / (2 * time)
            if len(later := later[later["kind"] == CONTACT]) and len(points):
                numbers = np.unique(np.concatenate([later["parts"], points["parts"]]), return_inverse=True)[1] * apart
                here, there = (np.column_stack([t["arm"], t["direction"] * t["size"][:, None]]) for t in (points, later))
                tree = KDTree(np.column_stack([there, numbers[: len(later)]]))
                distance, nearest = tree.query(np.column_stack([here, numbers[len(later) :]]))
                is_found = distance < SAME_POINT * points["size"]
                arm[is_found], normal[is_found] = later["arm"][nearest[is_found]], later["direction"][nearest[is_found]]
            slip = _slip(probe, points, velocity, arm) / (2 * time)
        result[is_point] += (slip * normal).sum(1)
        slip_rate += slip
    count = table["patch"].max() + 1
    slip_rate = sums(points["patch"], slip_rate, count) / np.maximum(np.bincount(points["patch"], None, count), 1)[:, None]
    result[is_friction] = (slip_rate[table["patch"][is_friction]] * table["direction"][is_friction]).sum(1)
    return result


def _bounds(table: Table, speed: Floats, still: Floats) -> Bounds:
    """A spring's force is known, and so is that of a motor that is not up to speed."""
    kind, most = table["kind"], np.where(table["motor_force"] < UNBOUNDED, table["motor_force"], np.inf)
    lower = np.select([np.isin(kind, (CONTACT, LIMIT)), kind == MOTOR], [0.0, -most], -np.inf)
    upper = np.where(kind == MOTOR, most, np.inf)
    shortfall = table["motor_speed"] - speed
    is_known = (kind == SPRING) | ((kind == MOTOR) & (np.abs(shortfall) > still) & np.isfinite(most))
    spring = -table["stiffness"] * table["error"] - table["damping"] * speed
    lower[is_known] = upper[is_known] = np.where(kind == SPRING, spring, np.copysign(most, shortfall))[is_known]
    return Bounds(lower, upper, table["patch"], table["friction"])


def _solve(probe: Probe, seen: Table, velocity: Floats, applied: Floats) -> tuple[Table, Floats, Floats, bool]:
    """The rows that count, their forces, the bodies' accelerations, and whether that is converged."""
    table, roots, spin = _engaged(probe, seen, velocity), probe.mass_roots(), velocity[:, 3:]
    gyroscopic = -np.cross(spin, np.einsum("bij,bj->bi", probe.inertias(), spin))
    free = applied + np.einsum("bij,bkj,bk->bi", roots, roots[:, 3:], gyroscopic)
    rhs = -_curving(probe, table, velocity) - speeds(table, free)
    speed, still = speeds(table, velocity) + table["drift"], STILL * _unit(table) + 0.01 * _pace(table, velocity)
    bounds, per_metre = _bounds(table, speed, still), _unit(table) / table["size"]
    known = bounds.project(np.zeros(len(table))) * np.square(roots[:, :3]).max((1, 2))[[table["a"], table["b"]]].max(0)
    largest = max(np.abs(rhs / per_metre).max(initial=0.0), np.abs(known * per_metre).max(initial=0.0), 1e-30)

    slip = np.linalg.norm(speed[bounds.cones], axis=1)
    is_sliding = slip > still[bounds.cones].max(1)
    sliding = bounds.cones[is_sliding]
    rhs[sliding] = -SLIDE * largest * speed[sliding] / slip[is_sliding, None]
    force, change, is_converged = least_change(table, roots, rhs, bounds, PRECISION * largest * per_metre)
    return table, force, free + change, is_converged


def loads(scene: Scene, *, frame: int = 0) -> Loads:
    """The load in every joint and contact at the instant of a frame, with every body awake and no joint giving way."""
    probe = Probe.held_at(scene, frame)
    velocity, applied, seen = probe.velocity, probe.applied_acceleration(), probe.look()
    table, force, acceleration, is_converged = _solve(probe, seen, velocity, applied)
    if probe.lag and velocity.any():
        velocity = velocity + acceleration * probe.lag
        table, force, acceleration, is_converged = _solve(probe, seen, velocity, applied)

    def resultants(rows: Table, force: Floats, owner: Ints, arms: Floats) -> tuple[Floats, Floats]:
        pull, turn = rows["direction"] * force[:, None], rows["torque_a"] * force[:, None]
        return sums(owner, pull, len(arms)), sums(owner, turn - np.cross(arms[owner], pull), len(arms))

    is_joint, position, joint_point = table["joint"] >= 0, probe.bodies["position"], anchors(probe.world)
    joints, greatest, arms = table[is_joint], np.zeros(len(joint_point)), np.zeros_like(joint_point)
    arms[joints["joint"]] = joint_point[joints["joint"]] - position[joints["a"]]
    joint_force, joint_torque = resultants(joints, force[is_joint], joints["joint"], arms)
    np.maximum.at(greatest, joints["joint"], np.abs(force[is_joint]))

    contacts, pressure = table[~is_joint], force[~is_joint]
    _, first, owner = np.unique(contacts["patch"], return_index=True, return_inverse=True)
    weight = (pressure + 1e-100) * (contacts["kind"] == CONTACT)
    arms = sums(owner, contacts["arm"] * weight[:, None], len(first)) / sums(owner, weight, len(first))[:, None]
    contact_force, contact_torque = resultants(contacts, pressure, owner, arms)
    return Loads(
        joint_point=joint_point,
        joint_force=joint_force,
        joint_torque=joint_torque,
        joint_share=greatest / np.maximum(probe.strengths, 1e-100),
        contact_bodies=np.column_stack([contacts["a"][first], contacts["b"][first]]),
        contact_point=position[contacts["a"][first]] + arms,
        contact_force=contact_force,
        contact_torque=contact_torque,
        acceleration=acceleration[:, :3],
        angular_acceleration=acceleration[:, 3:],
        is_converged=is_converged,
    )
