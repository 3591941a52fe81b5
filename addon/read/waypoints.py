"""Finds the curves of animated bodies between frames, with as few extra samples as will do.

Each round samples a frame between all the times that are known. A body is done once its earlier samples foretell the
new ones, so one that goes straight takes a single sample, and gets no waypoints.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...core import Waypoints
from ...core.maths.rotations import turn_between
from ..common.messages import WarningLog
from ..common.transforms import SMALLEST_SCALE, Array, decompose, from_turn, multiply
from .limits import check_waypoints
from .movers import Movers

FIRST_SAMPLE = 49 / 128  # near the golden section, where no round number of turns a frame looks like standing still
ROUNDS = 6
TOLERANCE = 1e-4  # of a body's radius
LARGEST_RADIUS = 0.5  # for that: what rides on a large body may be small
ROUNDING = 4 * float(np.finfo(np.float32).eps)  # of Blender's places and times
SHARE_OF_BEND = 0.01  # a curve is known well enough to this share of its distance from the straight line
JUMP = 8.0  # times the speed just before and just after
ORDER = 4  # as in the solver

TOO_FAST = "moves too fast between frames for its collider to follow. Spread its motion over more frames."


def add_waypoints(groups: Sequence[Movers], frames: range, log: WarningLog) -> None:
    """After the walk."""
    if not (groups := [group for group in groups if group.may_curve.any()]):
        return
    objects, bodies = [obj for group in groups for obj in group.objects], [b for group in groups for b in group.bodies]
    found, count = [], 0
    for index in range(len(frames) - 1):
        search = _FrameSearch(groups, frames[index], index)
        for owners, times, poses, is_lost in search.run():
            rows = np.dstack([np.broadcast_to(index + times[:, None], poses.shape[:2]), poses]).reshape(-1, 8)
            found.append((np.tile(owners, len(times)), rows))
            check_waypoints(objects[owners[0]].name, count := count + len(rows), index)
            for obj in dict.fromkeys(objects[owner] for owner in owners[is_lost]):
                log.warn(obj, TOO_FAST)
    if found:
        owners, rows = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(owners, kind="stable")
        owners, starts = np.unique(owners[order], return_index=True)
        for owner, own in zip(owners, np.split(rows[order], starts[1:]), strict=True):
            bodies[owner].waypoints = Waypoints(own[:, 0], own[:, 1:4], own[:, 4:])


class _FrameSearch:
    """Between frame `index` and the next. Poses are (time, body, 7): a position and a rotation."""

    def __init__(self, groups: Sequence[Movers], frame: int, index: int) -> None:
        self._groups, self._frame, self._index = groups, frame, index
        self._firsts = np.cumsum([0, *(len(group.bodies) for group in groups)])
        self._open = np.flatnonzero(np.concatenate([group.may_curve[index] for group in groups]))

    def run(self) -> list[tuple[Array, Array, Array, Array]]:
        """For each round: the bodies that it settles, their times and poses, and which of them cannot be followed."""
        if not len(self._open):
            return []
        times, settled = np.array([0.0, 1.0]), []
        poses = np.stack([self._gather(partial(_key, self._index + k)) for k in (0, 1)])
        radius = self._gather(lambda group, chosen: group.radius[chosen])
        noise = np.abs(poses[..., :3]).max(axis=(0, 2)) + (abs(self._frame) + 1) * _distance(poses[0], poses[1], radius)
        tolerance = TOLERANCE * np.minimum(radius, LARGEST_RADIUS) + ROUNDING * (noise + radius)
        for number in range(ROUNDS):
            new_times = (times[:-1] + times[1:]) / 2 if number else np.array([FIRST_SAMPLE])
            new = self._sample(new_times)
            miss = _miss(times, poses, new_times, new, radius)
            bend = _miss(times[[0, -1]], poses[[0, -1]], new_times, new, radius)
            between = np.arange(1, len(times))
            times, poses = np.insert(times, between, new_times), np.insert(poses, between, new, axis=0)
            if len(times) == ORDER + 1:  # three poses cannot foretell an eased key, which is a cubic
                miss = _miss(np.delete(times, 1), np.delete(poses, 1, axis=0), times[1:2], poses[1:2], radius)
                bend = np.zeros_like(bend)  # no further samples improve on what was tested

            # The tolerance grows, so that rounding in a long chain of parents does not pass for detail.
            is_known = miss <= tolerance * 2**number + SHARE_OF_BEND * bend
            is_straight = np.isnan(miss) | (is_known if number == 0 else _only_snaps(poses, radius, tolerance))
            if number == ROUNDS - 1:
                is_straight |= ~is_known & _jumps(times, poses, radius)
            is_done = (is_known | (number == ROUNDS - 1)) & ~is_straight
            if is_done.any():
                is_lost = ~is_known & (miss > 0.1 * np.maximum(bend, radius))
                settled.append((self._open[is_done], times[1:-1], poses[1:-1, is_done], is_lost[is_done]))
            rest = ~(is_done | is_straight)
            if not rest.any():
                break
            self._open, poses, radius, tolerance = self._open[rest], poses[:, rest], radius[rest], tolerance[rest]
        return settled

    def _gather(self, values_of: Callable[[Movers, Array], Array]) -> Array:
        """Of the bodies that are still open."""
        shares = np.split(self._open, np.searchsorted(self._open, self._firsts[1:-1]))
        parts = zip(self._groups, shares, self._firsts[:-1], strict=True)
        return np.concatenate([values_of(group, share - first) for group, share, first in parts if len(share)])

    def _sample(self, times: Array) -> Array:
        """Not a number where a matrix tells no pose."""
        matrices = np.concatenate([self._gather(partial(_matrices, self._frame + time)) for time in times.tolist()])
        is_finite = np.isfinite(matrices).all(axis=(1, 2))
        position, rotation, scale, _ = decompose(np.where(is_finite[:, None, None], matrices, 0))
        is_telling = (np.abs(scale) > SMALLEST_SCALE).sum(axis=1, keepdims=True) >= 2
        return np.where(is_telling, np.hstack([position, rotation]), np.nan).reshape(len(times), -1, 7)


def _key(index: int, group: Movers, chosen: Array) -> Array:
    return np.hstack([track[min(index, len(track) - 1), chosen] for track in (group.position, group.rotation)])


def _matrices(time: float, group: Movers, chosen: Array) -> Array:
    return group.matrices(time, chosen)


def _distance(a: Array, b: Array, radius: Array) -> Array:
    """The most that a point of the body moves from one pose to the other."""
    angle = np.linalg.norm(turn_between(a[..., 3:], b[..., 3:]), axis=-1)
    return np.asarray(np.linalg.norm(a[..., :3] - b[..., :3], axis=-1) + angle * radius)


def _miss(times: Array, poses: Array, new_times: Array, new: Array, radius: Array) -> Array:
    return np.asarray(_distance(_foretold(times, poses, new_times), new, radius).max(axis=0))


def _foretold(times: Array, poses: Array, new_times: Array) -> Array:
    """The poses that the solver would take these for, at other times."""
    before, count = np.searchsorted(times, new_times) - 1, min(len(times), ORDER)
    near, is_own = np.clip(before - 1, 0, len(times) - count)[:, None] + np.arange(count), np.eye(count, dtype=bool)
    others = times[near][:, None]
    factors = (new_times[:, None, None] - others) / (times[near][..., None] - others + is_own)
    weights = np.where(is_own, 1, factors).prod(axis=2)
    steps = turn_between(poses[:-1, :, 3:], poses[1:, :, 3:])
    turns = np.cumsum(np.insert(steps, 0, 0, axis=0), axis=0)
    turn = np.einsum("nk,nkbi->nbi", weights, turns[near]) - turns[before]
    position = np.einsum("nk,nkbi->nbi", weights, poses[near, :, :3])
    return np.dstack([position, multiply(from_turn(turn), poses[before, :, 3:])])


def _only_snaps(poses: Array, radius: Array, tolerance: Array) -> Array:
    """Whether a body is seen only at its ends. Like Blender, the solver then takes the frame to get there."""
    away = np.minimum(_distance(poses, poses[0], radius), _distance(poses, poses[-1], radius))
    return np.asarray((away <= tolerance).all(axis=0))


def _jumps(times: Array, poses: Array, radius: Array) -> Array:
    """To follow a jump would be a blow of any strength."""
    speed = np.pad(_distance(poses[:-1], poses[1:], radius) / np.diff(times)[:, None], ((1, 1), (0, 0)))
    fastest, bodies = speed[1:-1].argmax(axis=0) + 1, np.arange(speed.shape[1])
    return np.asarray(
        speed[fastest, bodies] > JUMP * np.maximum(speed[fastest - 1, bodies], speed[fastest + 1, bodies])
    )
