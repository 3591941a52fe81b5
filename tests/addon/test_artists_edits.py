"""A model test: random edits, mixed with Bake, Check and Free Bake, never change what the user owns.

The model knows only what the artist did. It tells objects by a number that it gives them, and reads no record.
"""

import copy
import random
from dataclasses import dataclass, field

import bpy
import numpy as np
import pytest

from cairn.tests.addon import helpers
from cairn.tests.addon.helpers import assign, cube, select
from cairn.tests.addon.states import file_state, played_curves, pushed_down, shown, stashed

STEPS = 25
TIMING = ("frame_start", "frame_end", "scale", "action_frame_start", "action_frame_end")


@dataclass
class Model:
    owner: dict = field(default_factory=dict)  # the scene whose bake moves each object
    is_users: set = field(default_factory=set)  # objects that are not simulated, whose motion is the user's
    edited: set = field(default_factory=set)
    copied: dict = field(default_factory=dict)  # the curves that an Active copy came with
    keys: dict = field(default_factory=dict)  # (object, path, index, frame): value
    stashes: list = field(default_factory=list)  # (object, curves)
    has_keys: set = field(default_factory=set)  # objects on which the user has left animation


def curves_of(obj):
    animation = obj.animation_data
    players = [animation, *(s for track in animation.nla_tracks for s in track.strips)] if animation else []
    return [curve for player in players for curve in played_curves(player)]


class Artist:
    def __init__(self, seed, library):
        self.random, self.library, self.model, self.count = random.Random(seed), str(library), Model(), 0
        self.done = []
        self.starts = {}
        for rig in range(4):
            self.add(rig)
        bpy.context.window.scene = bpy.data.scenes.new("Second")
        bpy.ops.rigidbody.world_add()
        helpers.set_range(13)
        self.add(0)
        self.switch()
        for scene in bpy.data.scenes:
            scene.rigidbody_world.enabled, scene.cairn.threads = False, 1
        self.history = []
        self.remember()

    def remember(self):
        bpy.ops.ed.undo_push(message="Step")
        self.history.append(copy.deepcopy(self.model))

    def step(self):
        edits = ["duplicate", "append", "override", "link", "retime", "stash", "key", "edit", "layer", "constrain"]
        edits += ["rename", "delete", "switch", "scrub", "add", "undo"]
        name = self.random.choice(edits + ["bake"] * 5 + ["check", "check", "free"] if self.done else ["bake"])
        self.done.append(name)
        getattr(self, name)()
        if name != "undo":
            self.remember()
        self.assert_keys_stay()

    @property
    def scene(self):
        return bpy.context.scene

    def objects(self):
        return {obj["number"]: obj for obj in bpy.data.objects if "number" in obj and not obj.library}

    def number(self, obj):
        obj["number"] = self.count = self.count + 1
        return self.count

    def is_simulated(self, obj):
        return obj.name in self.scene.rigidbody_world.collection.objects and obj["number"] not in self.model.is_users

    def pick(self, condition=lambda obj: True):
        found = [obj for obj in self.scene.objects if "number" in obj and not obj.library and not obj.override_library]
        found = sorted(filter(condition, found), key=lambda obj: obj["number"])
        return self.random.choice(found) if found else None

    def is_baked(self, obj):
        return self.model.owner.get(obj["number"]) == self.scene.name

    def plays_bake(self, obj):
        """As its active action."""
        action = obj.animation_data and obj.animation_data.action
        is_baked = self.is_baked(obj) and "Cairn Bake" not in obj.constraints
        return is_baked and action and any(curve[0] == "delta_location" for curve in played_curves(obj.animation_data))

    # The artist's edits

    def add(self, rig=None):
        rig = self.random.randrange(4) if rig is None else rig
        obj = cube((3 * self.count, 0, 0), collision_collections=[False] * 20)
        number = self.number(obj)
        self.starts[number] = obj.location[:]
        obj.cairn.spin = (1, 2, 3)
        if rig == 1:
            obj.rotation_mode = "AXIS_ANGLE"
        elif rig == 2:
            obj.keyframe_insert("scale", frame=1)
            self.model.has_keys.add(number)

    def adopt(self, obj, source=None):
        number = self.number(obj)
        self.model.has_keys.add(number)
        if source is None or source["number"] in self.model.is_users or not self.is_simulated(obj):
            self.model.is_users.add(number)
        else:
            self.model.copied[number] = curves_of(obj)

    def duplicate(self):
        if source := self.pick(lambda obj: self.is_simulated(obj) or obj["number"] in self.model.is_users):
            select(source)
            bpy.ops.object.duplicate(linked=self.random.random() < 0.5)
            (obj,) = bpy.context.selected_objects
            if obj.rigid_body and self.random.random() < 0.5:
                obj.rigid_body.kinematic, source = True, None
            self.adopt(obj, source)

    def loaded(self, *, link):
        if source := self.pick(self.is_baked):
            path = f"{self.library}/{len(self.done)}.blend"
            bpy.data.libraries.write(path, {source})
            with bpy.data.libraries.load(path, link=link) as (_, wanted):
                wanted.objects = [source.name]
            return wanted.objects[0]

    def append(self):
        if obj := self.loaded(link=False):
            self.scene.collection.objects.link(obj)
            self.adopt(obj)

    def override(self):
        if linked := self.loaded(link=True):
            self.scene.collection.objects.link(linked)
            self.scene.collection.objects.link(obj := linked.override_create())
            self.scene.collection.objects.unlink(linked)
            self.adopt(obj)

    def link(self):
        (other,) = set(bpy.data.scenes) - {self.scene}
        if obj := self.pick(lambda obj: obj.name not in other.objects):
            other.collection.objects.link(obj)
            if obj.rigid_body and self.is_simulated(obj) and self.random.random() < 0.3:
                other.rigidbody_world.collection.objects.link(obj)

    def retime(self):
        if obj := self.pick(self.plays_bake):
            pushed_down(obj, self.random.randint(1, 5), scale=self.random.choice([0.5, 2]))

    def stash(self):
        if obj := self.pick(lambda obj: self.plays_bake(obj) and obj["number"] not in self.model.edited):
            self.model.stashes.append((obj["number"], played_curves(stashed(obj))))
            self.model.has_keys.add(obj["number"])

    def insert(self, obj, path, index):
        """Objects that share a slot share its keys, as they do without Cairn."""
        slot = obj.animation_data and obj.animation_data.action_slot
        if slot and len(slot.users()) > 1:
            return False
        frame, value = 20 + len(self.done), self.random.randint(1, 7) / 8
        getattr(obj, path)[index] = value
        obj.keyframe_insert(path, index=index, frame=frame)
        number = obj["number"]
        self.model.keys[number, path, index, frame] = value
        self.model.has_keys.add(number)
        if number in self.model.copied:
            self.model.copied[number] = [each for each in self.model.copied[number] if each[:2] != (path, index)]
        return True

    def key(self):
        if obj := self.pick():
            self.insert(obj, *self.random.choice([("color", 1), ("color", 2), ("delta_location", 0)]))
            if self.plays_bake(obj) and obj.animation_data.nla_tracks:
                self.model.edited.add(obj["number"])

    def edit(self):
        if (obj := self.pick(self.plays_bake)) and self.insert(obj, "delta_location", 2):
            self.model.edited.add(obj["number"])

    def layer(self):
        if obj := self.pick(lambda obj: self.is_baked(obj) and self.moves(obj)):
            if self.random.random() < 0.5:
                select(obj)
                bpy.ops.cairn.keep_bake()
            else:
                assign(obj.rigid_body, type="PASSIVE", kinematic=True)
            del self.model.owner[obj["number"]]
            self.model.is_users.add(obj["number"])

    def moves(self, obj):
        return np.ptp(shown(obj, self.scene), axis=0).any()

    def constrain(self):
        if obj := self.pick():
            obj.constraints.new("LIMIT_SCALE").name = f"Mine {len(self.done)}"

    def rename(self):
        if (first := self.pick()) and (second := self.pick()):
            name, first.name = first.name, "Swap"
            first.name, second.name = f"Renamed {len(self.done)}", name

    def delete(self):
        if len(self.scene.rigidbody_world.collection.objects) > 2 and (obj := self.pick()):
            bpy.data.objects.remove(obj)

    def switch(self):
        (bpy.context.window.scene,) = set(bpy.data.scenes) - {self.scene}

    def scrub(self):
        self.scene.frame_set(self.random.randint(1, 13))

    def undo(self):
        if len(self.history) > 1:
            bpy.ops.ed.undo()
            self.history.pop()
            self.model = copy.deepcopy(self.history[-1])

    # Cairn's operators, and what must hold after each

    def settled(self):
        self.scene.frame_set(self.scene.frame_current)
        return file_state()

    def check(self):
        before = self.settled()
        bpy.ops.cairn.check()
        assert file_state() == before

    def bake(self):
        self.scene.gravity = (0, 0, -(pull := self.random.randint(2, 20)))
        simulated = {number: obj for number, obj in self.objects().items() if self.is_simulated(obj)}
        protected, playback, before = self.protected(simulated), self.playback(simulated), self.settled()
        try:
            bpy.ops.cairn.bake()
        except RuntimeError as error:
            self.done[-1] += " (refused)"
            assert file_state() == before
            culprit = bpy.data.objects[str(error).split('"')[1]]["number"]
            is_foreign = self.model.owner.get(culprit, self.scene.name) != self.scene.name
            assert (
                is_foreign or culprit in self.model.edited or (playback[culprit][0] and culprit in self.model.has_keys)
            )
            return
        assert {self.model.owner.get(number, self.scene.name) for number in simulated} <= {self.scene.name}
        assert self.protected(simulated) == protected
        for number, (strips, order) in self.playback(simulated).items():
            assert strips == playback[number][0]
            assert [name for name in order if name in playback[number][1]] == playback[number][1]
            if not strips:
                first, *_, last = shown(simulated[number], self.scene)[:, 2, 3]
                assert first - last == pytest.approx(pull / 8, rel=0.03)
        self.model.owner |= dict.fromkeys(simulated, self.scene.name)

    def free(self):
        baked = {number: obj for number, obj in self.objects().items() if self.is_baked(obj)}
        protected = self.protected(baked)
        bpy.ops.cairn.free_bake()
        assert self.protected(baked) == protected
        for number, obj in baked.items():
            del self.model.owner[number]
            if number not in self.model.has_keys:
                assert (obj.animation_data, obj.matrix_basis.translation[:]) == (None, self.starts[number])
                assert all(name.startswith("Mine") for name in obj.constraints.keys())
        self.model.edited -= baked.keys()

    def protected(self, changing):
        """The motion and curves of all other objects, in each scene that shows them."""
        return {
            (number, scene.name): (shown(obj, scene).round(5).tolist(), curves_of(obj), obj.constraints.keys())
            for number, obj in self.objects().items()
            if number not in changing
            for scene in bpy.data.scenes
            if obj.name in scene.objects
        }

    def playback(self, objects):
        """The timing of the artist's strips, and the order of constraints."""

        def strips(obj):
            tracks = obj.animation_data.nla_tracks if obj.animation_data else ()
            own = [strip for track in tracks if not track.mute for strip in track.strips if "Mine" in strip.name]
            return [[getattr(strip, name) for name in TIMING] for strip in own]

        return {number: (strips(obj), obj.constraints.keys()) for number, obj in objects.items()}

    def assert_keys_stay(self):
        curves = {number: curves_of(obj) for number, obj in self.objects().items()}
        for (number, path, index, frame), value in self.model.keys.items():
            if number in curves:
                keys = [key[:2] for curve in curves[number] if curve[:2] == (path, index) for key in curve[-1]]
                assert any(key[1] == value for key in keys), (number, path, frame)
        for number, own in (*self.model.stashes, *self.model.copied.items()):
            assert number not in curves or all(curve in curves[number] for curve in own), number


@pytest.mark.parametrize("seed", range(20))
def test_nothing_that_the_user_owns_changes(seed, tmp_path):
    artist = Artist(seed, tmp_path)
    try:
        for _ in range(STEPS):
            artist.step()
        for _ in bpy.data.scenes:
            artist.switch()
            artist.free()
            artist.assert_keys_stay()
    except BaseException as error:
        error.add_note(", ".join(artist.done))
        raise
    assert not any("cairn_bake" in scene or scene.keying_sets for scene in bpy.data.scenes)
