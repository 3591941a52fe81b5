"""Reads a whole Blender scene, and leaves it as it was."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

from ...core import Scene
from ..instances.settings import instances_a_collection
from ..keys import bullet
from ..keys.free import set_aside
from ..keys.instances import listed_instances
from ..messages import Report
from ..properties import settings_of
from ..shot import Shot
from . import dependencies, stage
from .bodies import BodyReader
from .cast import Cast, find_cast, has_field
from .fields import FieldReader
from .instances import InstanceReader
from .joints import JointReader
from .limits import check_size
from .meshes import modifiers_to_skip
from .poses import Poses
from .timeline import Timeline
from .world import WorldReader, frame_range, running_frames


def read_shot(scene: Any) -> Shot:
    """The scene as it is without any bake. Raises `SceneError` if it cannot be simulated."""
    frames, report = frame_range(scene), Report()
    with ExitStack() as undo:
        undo.enter_context(set_aside(scene))
        running = running_frames(scene, frames, report)
        undo.enter_context(bullet.switched_off(scene))
        cast = find_cast(scene, stage.view_layer_of(scene), report)
        parts = [part for children in cast.parts.values() for part in children]
        skipped = [modifier for obj in cast.bodies + parts for modifier in modifiers_to_skip(obj)]
        undo.enter_context(stage.overridden(skipped, "show_viewport", False))

        sources = {
            obj: undo.enter_context(listed_instances(obj)) if instances_a_collection(obj) else obj
            for obj in cast.instancers
        }

        leaders = {obj: dependencies.leaders(obj) for obj in cast.bodies + cast.instancers}
        active = {obj for obj in leaders if obj.rigid_body and obj.rigid_body.type == "ACTIVE"}
        led = {obj for obj in leaders if not active.isdisjoint(leaders[obj])}
        entangled = {obj.session_uid for obj in led if obj.rigid_body}
        has_entangled_fields = any(active & {obj, *dependencies.leaders(obj)} for obj in cast.effectors)
        unevaluated = cast.joints
        if entangled or has_entangled_fields:
            undo.enter_context(stage.without_bodies(scene.rigidbody_world))
            unevaluated = cast.joints + cast.bodies + parts
        undo.enter_context(stage.shown(scene, {*unevaluated, *sources, *sources.values()} - cast.enabled))

        timeline = undo.enter_context(Timeline(scene, frames))
        poses = _poses(cast, parts, timeline)
        world_reader = WorldReader(scene, timeline, running, report)
        body_reader = BodyReader(cast, timeline, poses, report, settings_of(scene).centre_of_mass)
        instance_reader = InstanceReader(sources, timeline, poses, report, settings_of(scene).centre_of_mass)
        joint_reader = JointReader(cast, timeline, poses, report)
        field_reader = FieldReader(scene, cast, timeline, poses, report, instance_reader.corners())

        check_size(len(cast.bodies), instance_reader.count, len(frames))
        timeline.walk()

        world = world_reader.finish()
        bodies, targets = body_reader.finish(leaders)
        instances, instancers = instance_reader.finish(len(bodies), led)
        # The nodes of a moving instancer read its transform, and the world would make that wait for the nodes.
        entangled.update(
            each.uid
            for obj, each in zip(sources, instancers, strict=True)
            if obj.rigid_body and each.is_simulated and each.space is None
        )
        described = Scene(
            bodies=bodies + instances,
            joints=joint_reader.finish(world["substep_time"]),
            fields=field_reader.finish(world, {cast.bodies[target.body]: target.body for target in targets}),
            frames=len(frames) - 1,
            frame_time=world["frame_time"],
            gravity=world["gravity"],
            quality=settings_of(scene).quality,
            break_intervals=world["substeps"],
        )
    return Shot(
        scene=described,
        first_frame=frames[0],
        messages=report.messages(),
        targets=targets,
        instancers=instancers,
        entangled=entangled,
        has_entangled_fields=has_entangled_fields,
    )


def _poses(cast: Cast, parts: list[Any], timeline: Timeline) -> Poses:
    """Bodies, instancers and fields are followed. Joints and the parts of a compound count only at the start."""
    fields = [obj for obj in cast.effectors if has_field(obj)]
    followed = dict.fromkeys(cast.bodies + cast.instancers + fields)
    moving = [obj for obj in followed if dependencies.may_move(obj)]
    if dependencies.has_frame_handlers():
        animated = [obj for obj in cast.bodies if obj.rigid_body.kinematic]
        moving = [*dict.fromkeys(moving + fields + cast.instancers + animated)]
    return Poses(timeline, [*followed | dict.fromkeys(parts + cast.joints)], moving)
