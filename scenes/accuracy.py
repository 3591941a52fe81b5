"""Small scenes whose right motion follows from mechanics. Where something must stand, a twin must fall."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise, product
from math import cos, inf, pi, radians, sin, sqrt

import numpy as np
from scipy.special import ellipk

from ..core.model.scene import Body, Scene
from .case import Case, Poses, Verdict
from .measures import acceleration, drift, joint_gaps, top_speed
from .overlap import overlap
from .parts import FPS, GRAVITY, ball, body, box, cube, ground, hinge, pin, sheet, staged, stone, torus, weld


def tower(count: int = 40, size: float = 1.0, seed: int = 1) -> Case:
    """A stack of cubes, each set up to 3% off the axis, does not move."""
    offsets = size * np.random.default_rng(seed).uniform(-0.03, 0.03, (count, 2))
    cubes = [cube(size, (x, y, size * (level + 0.5))) for level, (x, y) in enumerate(offsets)]
    scene = staged([ground(50 * size), *cubes], 240)
    return Case(scene, lambda motion: 100 * drift(motion, scene) / size, "% of a cube", 1)


def dice(count: int = 10, size: float = 0.016, seed: int = 2) -> Case:
    """Nor does a stack of dice."""
    return tower(count, size, seed)


def overhang(count: int = 8, reach: float = 1.03) -> Case:
    """Planks that lean out by `reach` times the harmonic limit topple. A stack as far short of the limit stands."""

    def stack(y: float, lean: float) -> list[Body]:
        shifts = [lean * sum(1 / (count - k) for k in range(1, level + 1)) for level in range(count)]
        return [box((1, 0.5, 0.1), (x, y, 0.1 + 0.2 * level)) for level, x in enumerate(shifts)]

    def mistakes(motion: Poses) -> float:
        over, short = (motion.position[0, top, 2] - motion.position[-1, top, 2] for top in (count, 2 * count))
        return int(over < 0.3) + int(abs(short) > 0.01)

    return Case(staged([ground(), *stack(0, reach), *stack(3, 2 - reach)], 240), mistakes, "stacks wrong", 0)


def heavy_on_light(ratio: float = 1000.0, count: int = 3, drop: float = 0.05) -> Case:
    """A stack of light cubes carries a heavy one that is dropped on it."""
    resting = count + 0.5
    stack = [cube(1, (0, 0, level + 0.5)) for level in range(count)]
    scene = staged([ground(), *stack, cube(1, (0.05, 0.02, resting + drop), mass=ratio)], 120)

    def sinking(motion: Poses) -> float:
        return 100 * np.abs(motion.position[FPS // 2 :, -1, 2] - resting).max()

    return Case(scene, sinking, "% of a cube", 0.5)


def _arch(stones: int, radius: float, thickness: float) -> Scene:
    rims = radius - thickness / 2, radius + thickness / 2
    wedges = [
        np.array([(r * cos(angle), y, r * sin(angle)) for angle, r, y in product(faces, rims, (-1, 1))])
        for faces in pairwise(np.linspace(0, pi, stones + 1))
    ]
    return staged([ground(friction=0.9), *(stone(wedge, mass=3000.0, friction=0.9) for wedge in wedges)], 240)


def arch(stones: int = 21, radius: float = 5.0, thickness: float = 1.0) -> Case:
    """A half circle of loose stones stands if it is thicker than 0.107 of its radius."""
    scene = _arch(stones, radius, thickness)
    return Case(scene, lambda motion: 1000 * drift(motion, scene), "mm", 2)


def thin_arch(stones: int = 21, radius: float = 5.0, thickness: float = 0.45) -> Case:
    """A thinner one collapses."""
    keystone = 1 + stones // 2
    scene = _arch(stones, radius, thickness)
    return Case(scene, lambda motion: motion.position[-1, keystone, 2] / radius, "of its height", 0.5)


def _taut(scene: Scene, span: float, played_out: Callable[[Poses], Verdict]) -> Case:
    def stretch(motion: Poses) -> float:
        return 100 * joint_gaps(motion, scene).sum(1).max() / span if played_out(motion) else inf

    return Case(scene, stretch, "% stretch", 0.1)


def wrecking_ball(links: int = 30, ratio: float = 1000.0, length: float = 0.3) -> Case:
    """A light chain keeps its length as a heavy ball swings on it from the horizontal."""
    span = links * length
    chain = [box((0.45 * length, 0.04, 0.04), (length * (k + 0.5), 0, 0)) for k in range(links)]
    bodies = [cube(0.2, (0, 2, 0), mass=0.0), *chain, ball(0.5, (span + 0.5, 0, 0), mass=ratio)]
    scene = staged(bodies, 144, [pin(k, k + 1, (length * k, 0, 0)) for k in range(links + 1)])
    return _taut(scene, span, lambda motion: motion.position[:, -1, 0].min() < -0.8 * span)


def bridge(planks: int = 40, load: float = 500.0) -> Case:
    """A rope bridge, which is a closed loop of hinges, keeps its length as a heavy crate lands on it."""
    span, slope = 0.5 * planks, 0.3
    radius = span / (2 * slope)
    pins = radius * np.array([(sin(a), 0, cos(slope) - cos(a)) for a in np.linspace(-slope, slope, planks + 1)])
    lowest = pins[:, 2].min()
    deck = [
        box((0.22, 1, 0.04), (left + right) / 2, (0, np.arctan2(left[2] - right[2], right[0] - left[0]), 0), mass=2.0)
        for left, right in pairwise(pins)
    ]
    near, far = cube(1, pins[0] - (0.5, 0, 0), mass=0.0), cube(1, pins[-1] + (0.5, 0, 0), mass=0.0)
    crate = cube(1.4, (0.1, 0, lowest + 1.2), mass=load)
    scene = staged([near, *deck, far, crate], 120, [hinge(k, k + 1, at) for k, at in enumerate(pins)])
    return _taut(scene, span, lambda motion: lowest - 3 < motion.position[:, -1, 2].min() < lowest + 0.8)


def cantilever(blocks: int = 20) -> Case:
    """A beam of welded blocks stays straight when a crate hits its free end."""
    beam = [cube(0.5, (k / 2, 0, 0), mass=10.0 if k else 0.0) for k in range(blocks + 1)]
    welds = [weld(k, k + 1, (k / 2 + 0.25, 0, 0)) for k in range(blocks)]
    scene = staged([*beam, cube(0.4, (blocks / 2, 0, 5.45), mass=50.0)], 120, welds)

    def sag(motion: Poses) -> float:
        is_carried = abs(motion.position[-1, -1, 2] - 0.45) < 0.1
        return 1000 * drift(motion, scene, len(beam)) if is_carried else inf

    return Case(scene, sag, "mm", 1)


def _incline(slope: float, friction: float, *, triangles: bool = False, round_rider: bool = False) -> list[Body]:
    """A slope that falls towards +X, and a body near its top."""
    tilt = (0, slope, 0)
    down, up = np.array([cos(slope), 0, -sin(slope)]), np.array([sin(slope), 0, cos(slope)])
    if triangles:
        ramp = body(sheet(20, 80), (0, 0, 0), tilt, mass=0.0, friction=1.0)
    else:
        ramp = box((20, 20, 1), -up, tilt, mass=0.0, friction=1.0)
    start = -15 * down + 0.25 * up + (0, 0.13, 0)
    if round_rider:
        return [ramp, ball(0.25, start, tilt, friction=friction)]
    return [ramp, box((0.4, 0.4, 0.25), start, tilt, friction=friction)]


def _descent(bodies: list[Body], slope: float, share_of_gravity: float, frames: int, target: float) -> Case:
    def miss(motion: Poses) -> float:
        distance = motion.position[:, 1] @ (cos(slope), 0, -sin(slope))
        return 100 * abs(acceleration(distance) / (share_of_gravity * GRAVITY) - 1)

    return Case(staged(bodies, frames, damped=False), miss, "% acceleration", target)


def stick(degrees: float = 26.0, friction: float = 0.5) -> Case:
    """Where tan θ is just below μ, a box stays put."""
    scene = staged(_incline(radians(degrees), friction), 240)
    return Case(scene, lambda motion: 1000 * drift(motion, scene), "mm", 0.5)


def slip(degrees: float = 27.0, friction: float = 0.5) -> Case:
    """Where it is just above, the box gathers speed at g (sin θ − μ cos θ)."""
    slope = radians(degrees)
    return _descent(_incline(slope, friction), slope, sin(slope) - friction * cos(slope), 240, 1)


def slide(degrees: float = 30.0, friction: float = 0.4) -> Case:
    """The same law holds on 12,800 triangles: their inner edges are not felt."""
    slope = radians(degrees)
    return _descent(_incline(slope, friction, triangles=True), slope, sin(slope) - friction * cos(slope), 96, 0.2)


def roll(degrees: float = 20.0) -> Case:
    """On those triangles a solid ball rolls at 5/7 g sin θ."""
    slope = radians(degrees)
    return _descent(_incline(slope, 0.8, triangles=True, round_rider=True), slope, 5 / 7 * sin(slope), 96, 0.2)


def bounce(restitution: float = 0.8, heights: Sequence[float] = (2.0, 2.3, 2.7, 3.1, 3.6)) -> Case:
    """A ball dropped from h comes back to e² h, wherever in a step it lands."""
    radius, each = 0.1, sqrt(restitution)
    balls = [ball(radius, (x, 0, height + radius), restitution=each) for x, height in enumerate(heights)]

    def miss(motion: Poses, number: int, height: float) -> float:
        near_top = round(FPS * (1 + restitution) * sqrt(2 * height / GRAVITY))
        before, now, after = motion.position[near_top - 1 : near_top + 2, number, 2] - radius
        speed = FPS * (after - before) / 2
        return 100 * abs((now + speed**2 / (2 * GRAVITY)) / (restitution**2 * height) - 1)

    scene = staged([ground(restitution=each), *balls], 60, damped=False)
    return Case(scene, lambda motion: max(miss(motion, *drop) for drop in enumerate(heights, 1)), "% height", 0.5)


def cradle(balls: int = 5, degrees: float = 40.0) -> Case:
    """In Newton's cradle the far ball climbs to the height from which the near one started."""
    cord, pitch, swing = 2.0, 0.4, radians(degrees)
    height = cord * (1 - cos(swing))
    places = [(-cord * sin(swing), 0, height), *((pitch * k, 0, 0) for k in range(1, balls))]
    row = [ball(pitch / 2, at, friction=0.0, restitution=1.0) for at in places]
    cords = [hinge(0, k + 1, (pitch * k, 0, cord)) for k in range(balls)]
    scene = staged([cube(0.2, (0, 1, cord), mass=0.0), *row], 48, cords, damped=False)
    return Case(scene, lambda motion: 100 * abs(motion.position[:, -1, 2].max() / height - 1), "% height", 2)


def pendulum(length: float = 1.0, seconds: int = 20) -> Case:
    """With no damping, a pendulum released level with its pivot keeps coming back to that level."""
    radius = 0.1
    bodies = [cube(0.1, (0, 1, 0), mass=0.0), ball(radius, (length, 0, 0))]
    scene = staged(bodies, seconds * FPS, [hinge(0, 1, (0, 0, 0))], damped=False)
    half_period = 2 * ellipk(0.5) * sqrt((length + 0.4 * radius**2 / length) / GRAVITY)

    def loss(motion: Poses) -> float:
        x, _, z = motion.position[:, 1].T
        passes = ((x[1:] > 0) != (x[:-1] > 0)).sum()
        top = len(z) - 3 * FPS + 1 + z[1 - 3 * FPS : -1].argmax()
        rise, bend = (z[top + 1] - z[top - 1]) / 2, z[top + 1] - 2 * z[top] + z[top - 1]
        if bend >= 0 or abs(passes - seconds / half_period) >= 2 or joint_gaps(motion, scene).max() >= length / 100:
            return inf
        return 100 * abs(z[top] - rise**2 / (2 * bend)) / length

    return Case(scene, loss, "% energy", 1)


def hail(count: int = 100, radius: float = 0.02, height: float = 200.0, seed: int = 3) -> Case:
    """A roof of no thickness stops every small ball and cube, though they arrive at 60 m/s."""
    random = np.random.default_rng(seed)
    bodies = [body(sheet(400, 4), (0, 0, 0), mass=0.0)]
    for k in range(count):
        row, column = divmod(k, 10)
        at, turn = (2 * column - 9.3, 2 * row - 9.1, height + random.uniform(0, 10)), random.normal(size=3)
        bodies.append(cube(2 * radius, at, turn, mass=0.03) if k % 2 else ball(radius, at, turn, mass=0.03))

    def escaped(motion: Poses) -> float:
        lowest, last = motion.position[:, 1:, 2].min(0), motion.position[-1, 1:, 2]
        return 100 * (~((-radius <= lowest) & (lowest <= 1.5) & (last <= 20))).mean()

    return Case(staged(bodies, int(FPS * (sqrt(2 * height / GRAVITY) + 1.5))), escaped, "% through", 0)


def ring_chain(links: int = 12, ratio: float = 50.0) -> Case:
    """A chain of hollow rings, held by contact alone, swings a heavy end without coming apart."""
    ring = torus(0.5, 0.11)
    masses = [0.0] + [1.0] * (links - 2) + [ratio]
    rings = [body(ring, (0.66 * k, 0, 0), (0 if k % 2 else pi / 2, 0, 0), mass=m) for k, m in enumerate(masses)]

    def parted(motion: Poses) -> float:
        widest = np.linalg.norm(motion.position[:, 1:] - motion.position[:, :-1], axis=2).max(0)
        return int((widest > 0.85).sum()) if motion.position[:, -1, 2].min() < -links / 2 else inf

    return Case(staged(rings, 144), parted, "links parted", 0)


def overlapping_start(side: int = 4, squeeze: float = 0.1) -> Case:
    """Cubes that begin inside each other end up apart, and none is flung."""
    places = (1 - squeeze) * np.array(list(product(range(side), repeat=3))) + (0, 0, 0.5)
    scene = staged([ground(), *(cube(1, at) for at in places)], 120)
    return Case(scene, lambda motion: top_speed(motion) if overlap(motion, scene, [-1]) < 0.025 else inf, "m/s", 1)


CASES: dict[str, Callable[..., Case]] = {
    family.__name__: family
    for family in (
        *(tower, dice, overhang, heavy_on_light, arch, thin_arch, wrecking_ball, bridge, cantilever, stick, slip),
        *(slide, roll, bounce, cradle, pendulum, hail, ring_chain, overlapping_start),
    )
}
