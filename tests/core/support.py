"""Shapes with independent descriptions of themselves, and ways to look inside a simulation."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from cairn.core import Body, Box, Capsule, Compound, Cone, Cylinder, Hull, Mesh, Part, Scene, Simulation, Sphere
from cairn.core.query.inspector import Inspector
from cairn.core.stepping.engine import engine_of
from cairn.scenes.parts import sheet

G = 9.81
CONVEX_KINDS = ["sphere", "capsule", "box", "hull", "shard", "cylinder", "cone"]
KINDS = [*CONVEX_KINDS, "mesh", "compound"]
FLOORS = ["box", "plane", "sheet"]
FLAWS = ["sound", "flipped", "inside out", "holes", "loose shell"]


@dataclass
class Sample:
    """A shape, which is also the hull of `points` padded by `radius`."""

    shape: object
    points: np.ndarray
    radius: float = 0.0


def rim(radius, height, count=96):
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(count, height)])


def corners(half):
    return (np.array(list(np.ndindex(2, 2, 2))) * 2 - 1) * half


def hull_mesh(points):
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices.T]
    is_backwards = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(1) < 0
    return Mesh(points, np.where(is_backwards[:, None], hull.simplices[:, ::-1], hull.simplices))


def lathe(profile, sides=24, outline=None):
    """Sweeps (radius, height) pairs round Z, on a circle or a complex outline. A rising profile faces outwards."""
    outline = np.exp(2j * np.pi * np.arange(sides) / sides) if outline is None else outline
    radii, heights = np.transpose(profile)
    rings = np.outer(radii, outline)
    vertices = np.stack([rings.real, rings.imag, np.broadcast_to(heights[:, None], rings.shape)], -1)
    index = np.pad(np.arange(rings.size).reshape(rings.shape), ((0, 0), (0, 1)), "wrap")
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return Mesh(vertices.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3))


def flawed(mesh, flaw, rng):
    """A convex mesh round the origin with one of `FLAWS`, and the same outline."""
    vertices, triangles = mesh.vertices, mesh.triangles
    if flaw in ("flipped", "inside out"):
        is_flipped = rng.random((len(triangles), 1)) < (0.4 if flaw == "flipped" else 1)
        triangles = np.where(is_flipped, triangles[:, ::-1], triangles)
    elif flaw == "holes":
        triangles = np.delete(triangles, rng.choice(len(triangles), 1 + len(triangles) // 50), 0)
    elif flaw == "loose shell":  # open, and just under the surface
        patch = triangles[vertices[triangles, 0].mean(1) > 0][:, ::-1] + len(vertices)
        vertices, triangles = np.vstack([vertices, 0.95 * vertices]), np.vstack([triangles, patch])
    return Mesh(vertices, triangles)


def sample(kind, rng, size=1.0):
    x, y, z = half = rng.uniform(0.25, 0.6, 3) * size
    if kind == "sphere":
        return Sample(Sphere(x), np.zeros((1, 3)), x)
    if kind == "capsule":
        return Sample(Capsule(x / 2, z), np.array([(0, 0, -z), (0, 0, z)]), x / 2)
    if kind == "box":
        return Sample(Box(half), corners(half))
    if kind == "cylinder":
        return Sample(Cylinder(x, z), np.vstack([rim(x, -z), rim(x, z)]))
    if kind == "cone":
        return Sample(Cone(x, z), np.vstack([rim(x, -z), (0, 0, z)]))
    if kind == "compound":
        parts = [Part(Box(half / 2), position=(side * y / 2, 0, side * z / 3)) for side in (-1, 1)]
        return Sample(Compound(parts), np.vstack([corners(half / 2) + part.position for part in parts]))
    points = rng.normal(size=(rng.choice([6, 14, 70]), 3))
    points *= half / np.linalg.norm(points, axis=1, keepdims=True) * (1, 1, kind != "shard")
    points -= points.mean(0)
    return Sample(hull_mesh(points) if kind == "mesh" else Hull(points), points)


def floor(kind="box", reach=20.0, **settings):
    """Its top is at Z = 0."""
    if kind == "box":
        return Body(Box((reach, reach, reach / 20)), position=(0, 0, -reach / 20), mass=0, **settings)
    return Body(Hull(corners((reach, reach, 0))) if kind == "plane" else sheet(reach, 60), mass=0, **settings)


def any_rotation(rng):
    rotation = rng.normal(size=4)
    return rotation / np.linalg.norm(rotation)


def about(axis, angle):
    return Rotation.from_rotvec(np.array(axis, float) * angle).as_quat(scalar_first=True)


def turned(scene, vector):
    """Turns a scene without keys about the origin, gravity and all."""
    turn = Rotation.from_rotvec(vector)
    for item in [*scene.bodies, *scene.joints]:
        item.position = turn.apply(item.position)
        item.rotation = (turn * Rotation.from_quat(item.rotation, scalar_first=True)).as_quat(scalar_first=True)
    for body in scene.bodies:
        body.velocity, body.spin = turn.apply([body.velocity, body.spin])
    scene.gravity = turn.apply(scene.gravity)
    return scene


def matrices(quaternions):
    quaternions = np.asarray(quaternions, float)
    flat = Rotation.from_quat(quaternions.reshape(-1, 4), scalar_first=True).as_matrix()
    return flat.reshape(*quaternions.shape[:-1], 3, 3)


def lowest(item, motion, body):
    """The height of the shape's lowest point on every frame."""
    heights = matrices(motion.rotation[:, body])[:, 2] @ item.points.T
    return motion.position[:, body, 2] + heights.min(1) - item.radius


def separation(a, b):
    """Between the hulls of two point sets, negative in overlap, and its direction: from all their differences."""
    hull = ConvexHull((a[:, None] - b).reshape(-1, 3), qhull_options="QJ")
    face = hull.equations[:, 3].argmax()
    if hull.equations[face, 3] <= 0:
        return hull.equations[face, 3], -hull.equations[face, :3]
    points = hull.points[hull.vertices]
    weights = nnls(np.vstack([points.T, np.ones(len(points))]), np.array([0, 0, 0, 1.0]), maxiter=10_000)[0]
    nearest = weights @ points / weights.sum()
    return np.linalg.norm(nearest), nearest / np.linalg.norm(nearest)


def first_contacts(bodies):
    """The manifolds that the first step finds."""
    inspector = Inspector.held_at(Scene(bodies=bodies, gravity=(0, 0, 0)))
    inspector.begin_step()
    spans = inspector.world["pairs"][["first_manifold", "manifold_count"]].tolist()
    return [inspector.world["manifolds"][first + k].copy() for first, count in spans for k in range(count)]


def inertias(scene, motion):
    """In world axes: (frame, body, 3, 3). `test_mechanics.py` checks the solver's inertias against formulas."""
    with Simulation(scene) as simulation:
        rows = engine_of(simulation).world["bodies"]
        axes = matrices(motion.rotation) @ rows["inertia_axes"].transpose(0, 2, 1)
        return axes * rows["inertia"][:, None] @ axes.swapaxes(2, 3), rows["centre"] * rows["scale"]


def energy(scene, motion):
    """Kinetic and potential, on every frame."""
    inertia, centres = inertias(scene, motion)
    mass = np.array([body.mass for body in scene.bodies])
    where = motion.position + np.einsum("fbij,bj->fbi", matrices(motion.rotation), centres)
    turning = np.einsum("fbi,fbij,fbj->fb", motion.spin, inertia, motion.spin) * (mass > 0)
    return (np.square(motion.velocity).sum(2) / 2 - where @ np.array(scene.gravity)) @ mass + turning.sum(1) / 2
