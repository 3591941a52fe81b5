"""Check finds each problem, its entry selects the culprits, and its fix cures the motion."""

import bpy
import pytest

from cairn.addon.settings.results import message_of
from cairn.tests.addon.helpers import (
    UNDAMPED,
    animate,
    assign,
    ball,
    bowl,
    cube,
    floor,
    joint,
    mesh,
    places,
    rigid,
    set_range,
    snapshot,
)


def problems():
    return [message_of(entry) for entry in bpy.context.scene.cairn.messages if entry.level != "INFO"]


def overlap():
    floor()
    body = cube((0, 0, 0.3), name="Culprit")
    return {"Culprit", "Floor"}, lambda: places([body])[:, 0, 2] == pytest.approx(0.5, abs=0.003)


def missing_body():
    loose = assign(joint("FIXED", cube(), None), name="Culprit")
    return {"Culprit"}, lambda: loose.rigid_body_constraint is None


def keyed_passive():
    lift, body = cube(role="PASSIVE", name="Culprit"), cube((0, 0, 1))
    animate(lift, "location", {1: (0, 0, 0), 13: (0, 0, 0.1)})
    return {"Culprit"}, lambda: places([body])[-1, 0, 2] == pytest.approx(1.1, abs=0.01)


def short_range():
    body, bpy.context.scene.frame_end = cube(**UNDAMPED), 25
    return set(), lambda: places([body])[-1, 0, 2] == pytest.approx(-9.81 / 2, abs=0.02)


def cancelled_bounce():
    set_range(25)
    floor()
    body = ball((0, 0, 1.5), restitution=0.8, **UNDAMPED)
    return {"Floor"}, lambda: places([body])[13:, 0, 2].max() == pytest.approx(0.5 + 0.8**2, abs=0.02)


def shut_container():
    set_range(37)
    rigid(bowl(), "PASSIVE", "CONVEX_HULL")
    body = cube((0, 0, 3))
    return {"Bowl"}, lambda: places([body])[-1, 0, 2] == pytest.approx(-1.5, abs=0.01)


@pytest.mark.parametrize("spoil", [overlap, missing_body, keyed_passive, short_range, cancelled_bounce, shut_container])
def test_a_problem_is_listed_selected_and_fixed(spoil):
    culprits, is_cured = spoil()
    mesh(at=(9, 9, 9), name="Bystander")
    before = snapshot()
    assert bpy.ops.cairn.check() == {"FINISHED"}
    assert snapshot() == before
    (problem,) = problems()
    bpy.ops.cairn.select_problem(index=0)
    assert {obj.name for obj in bpy.context.selected_objects} == culprits

    bpy.ops.cairn.bake()
    assert problem in problems()
    assert not is_cured()
    bpy.ops.cairn.fix_problem(index=[*map(message_of, bpy.context.scene.cairn.messages)].index(problem))
    assert problems() == []
    bpy.ops.cairn.bake()
    assert is_cured()


@pytest.mark.parametrize("release_frame", [0, 5])
def test_a_bake_finds_the_same_overlaps_as_check(release_frame):
    floor()
    cube((0, 0, 0.5), name="Clear")
    for body in (cube((3, 0, 0.4)), ball((6, 0, 3)), cube((6.8, 0, 3), shape="CONVEX_HULL")):
        body.cairn.release_frame = release_frame
    bpy.ops.cairn.check()
    (problem,) = problems()
    assert len(problem.objects) == 4
    assert "by up to 0.2 m" in problem.text
    bpy.ops.cairn.bake()
    assert problems()[0] == problem


def test_a_sound_scene_has_no_problems():
    floor(restitution=1)
    stack = [cube((0, 0, 0.5 + level), shape="CONVEX_HULL") for level in range(3)]
    joint("FIXED", stack[2], cube((0, 0, 2.9)))  # they overlap, but do not collide
    ball((3, 0, 2), restitution=0.5)
    rigid(mesh("ico_sphere", (-6, 0, 2), radius=3), "PASSIVE")
    bpy.ops.cairn.check()
    assert problems() == []


def test_a_scene_with_nothing_to_simulate_says_so():
    floor()
    bpy.ops.cairn.bake()
    assert "Make one Active" in problems()[0].text


def test_check_lists_a_refusal_with_its_object(scene):
    scene.rigidbody_world.enabled = False
    assign(cube(name="Culprit"), location=(float("nan"), 0, 0))
    bpy.ops.cairn.check()
    assert [(problem.level, problem.objects) for problem in problems()] == [("ERROR", ("Culprit",))]


def test_an_entry_outlives_its_objects():
    overlap()
    bpy.ops.cairn.check()
    bpy.data.objects.remove(bpy.data.objects["Culprit"])
    bpy.ops.cairn.select_problem(index=0)
    assert [obj.name for obj in bpy.context.selected_objects] == ["Floor"]
    with pytest.raises(RuntimeError, match="no such problem"):
        bpy.ops.cairn.fix_problem(index=5)
