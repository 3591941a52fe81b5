"""The rigid bodies and joints as they stand at this moment, for tools and overlays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...core import Body, Joint
from ..keys import bullet
from ..keys.free import set_aside
from ..messages import Report
from ..properties import settings_of
from . import stage
from .bodies import BodyReader
from .cast import find_cast
from .joints import JointReader
from .poses import Poses
from .timeline import Timeline
from .world import world_settings


@dataclass(frozen=True)
class Still:
    objects: list[Any] = field(default_factory=list)  # one for each body
    bodies: list[Body] = field(default_factory=list)
    joints: list[Joint] = field(default_factory=list)
    joint_objects: list[Any] = field(default_factory=list)
    parts: set[Any] = field(default_factory=set)  # of compounds


def rigid_bodies(scene: Any) -> set[Any]:
    world = scene.rigidbody_world
    members = world.collection.all_objects if world and world.collection else ()
    return {obj for obj in members if obj.type == "MESH" and obj.rigid_body}


def read_still(scene: Any) -> Still:
    """Changes nothing, not even for a while. Warnings are left to Check."""
    if not rigid_bodies(scene):
        return Still()
    report, timeline = Report(), Timeline.standing(scene)
    cast = find_cast(scene, stage.view_layer_of(scene), report)
    parts = [part for children in cast.parts.values() for part in children]
    poses = Poses(timeline, [*dict.fromkeys(cast.bodies + parts + cast.joints)], [])
    bodies, _ = BodyReader(cast, timeline, poses, report, settings_of(scene).centre_of_mass).finish(defaultdict(set))
    joints = JointReader(cast, timeline, poses, report).finish(world_settings(scene)["substep_time"])
    by_name = {obj.name: obj for obj in cast.joints}
    return Still(cast.bodies, bodies, joints, [by_name[joint.name] for joint in joints], set(parts))


@contextmanager
def at_start(scene: Any) -> Iterator[None]:
    """Inside, the bodies show their own start poses, free of any simulation."""
    with ExitStack() as undo:
        if world := scene.rigidbody_world:
            undo.enter_context(set_aside(scene))
            undo.enter_context(bullet.switched_off(scene))
            first = world.point_cache.frame_start
            undo.enter_context(Timeline(scene, range(first, first + 1)))
        yield
