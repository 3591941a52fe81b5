"""A running simulation that is changed from Python."""

from dataclasses import replace
from math import inf, nan

import numpy as np
import pytest

from cairn.core import (
    FREE,
    LOCKED,
    Axis,
    Body,
    Box,
    Compound,
    EventLog,
    Frame,
    Joint,
    Keyed,
    Part,
    Scene,
    SceneError,
    Simulation,
    Sphere,
    simulate,
    theory,
)
from cairn.tests.core import wild_scenes
from cairn.tests.core.files.samples import MOTION_ARRAYS, assert_same_bits, commotion
from cairn.tests.core.random_scenes import random_scene
from cairn.tests.core.support import KINDS, G, floor, sample

CUBE = Box((0.5, 0.5, 0.5))
WEIGHTLESS = {"gravity": (0, 0, 0)}


def run(simulation, frames):
    return [simulation.step() for _ in range(frames)][-1]


def stack(height=3, **settings):
    return Scene(bodies=[floor(), *(Body(CUBE, position=(0, 0, 0.5 + k), **settings) for k in range(height))])


@pytest.mark.parametrize("seed", range(6))
def test_adding_a_scene_piece_by_piece_is_the_same_as_loading_it(seed):
    scene = random_scene(seed)
    with Simulation(replace(scene, bodies=[], joints=[])) as simulation:
        assert [simulation.add(body) for body in scene.bodies] == list(range(len(scene.bodies)))
        assert [simulation.add(joint) for joint in scene.joints] == list(range(len(scene.joints)))
        assert np.array_equal(run(simulation, scene.frames).position, simulate(scene).position[-1])


@pytest.mark.parametrize("kind", KINDS)
def test_any_shape_that_is_added_late_lands_as_it_would_at_the_start(kind):
    body = Body(sample(kind, np.random.default_rng(1)).shape, position=(0, 0, 1))
    with Simulation(Scene(bodies=[floor("sheet")])) as simulation:
        run(simulation, 7)
        simulation.add(body)
        late = run(simulation, 12).position[1]
    assert late == pytest.approx(simulate(Scene(bodies=[floor("sheet"), body], frames=12)).position[-1, 1], abs=1e-4)
    assert late[2] > -0.01


@pytest.mark.parametrize("settings", [{}, {"starts_asleep": True}], ids=["resting", "asleep"])
@pytest.mark.parametrize("gone", [0, 1])
def test_removing_a_support_drops_what_it_held(settings, gone):
    with Simulation(stack(**settings)) as simulation:
        run(simulation, 30)
        simulation.remove_body(gone)
        assert simulation.frame.present.tolist() == [index != gone for index in range(4)]
        frame = run(simulation, 24)
    assert frame.position[3, 2] == pytest.approx(1.5 if gone else 2.5 - G / 2, abs=0.03)


def test_a_removed_body_takes_its_joints_along_and_its_index_is_not_reused():
    bodies = [Body(CUBE, mass=0), Body(CUBE, position=(2, 0, 0)), Body(CUBE, position=(4, 0, 0))]
    with Simulation(Scene(bodies=bodies, joints=[Joint(0, 1), Joint(1, 2)])) as simulation:
        run(simulation, 20)
        simulation.remove_body(1)
        assert run(simulation, 24).position[2] == pytest.approx((4, 0, -G / 2), abs=1e-3)
        assert (simulation.add(Body(CUBE)), simulation.add(Joint(2, 3))) == (3, 2)
        with pytest.raises(SceneError, match="Joint 1 has been removed"):
            simulation.set_joint(1, strength=1)


def test_bodies_collide_again_once_their_joint_is_gone():
    bodies = [floor(), Body(CUBE, position=(0, 0, 0.5))]
    slider = Joint(0, 1, linear=(LOCKED, LOCKED, Axis(lower=-0.02)))
    with Simulation(Scene(bodies=bodies, joints=[slider])) as simulation:
        assert run(simulation, 12).position[1, 2] == pytest.approx(0.48, abs=1e-3)
        simulation.remove_joint(0)
        assert run(simulation, 24).position[1, 2] == pytest.approx(0.5, abs=1e-3)


def test_a_force_and_a_torque_act_through_one_frame():
    with Simulation(Scene(bodies=[Body(Sphere(0.5), mass=2)], **WEIGHTLESS)) as simulation:
        simulation.apply(0, force=(12, 0, 0), point=(0, 0.5, 0))
        simulation.apply(0, torque=(2.4, 0, 0))
        for frame in simulation.step(), run(simulation, 5):
            assert frame.velocity[0] == pytest.approx((12 / 2 / 24, 0, 0))
            assert frame.spin[0] == pytest.approx(np.array([2.4, 0, -6]) / 0.2 / 24)
    assert frame.position[0, 0] == pytest.approx(0.25 * 5.5 / 24)


@pytest.mark.parametrize("force", [2.3, 3.0])  # friction holds 2.45 N
def test_a_force_wakes_a_resting_box_and_friction_has_its_say(force):
    with Simulation(stack(1)) as simulation:
        run(simulation, 30)
        for _ in range(24):
            simulation.apply(1, force=(force, 0, 0))
            frame = simulation.step()
    assert frame.position[1, 0] == pytest.approx(max(force - G / 4, 0) / 2, abs=0.01)


@pytest.mark.parametrize(
    ("fields", "height"),
    [
        ({"position": (5, 0, 0.5 + G / 2)}, 0.5),
        ({"velocity": (0, 0, G)}, 0.5 + G / 2),
        ({"gravity_scale": -1}, 0.5 + G / 2),
        ({"layers": 2}, 0.5 - G / 2),
        ({"shape": Sphere(0.2)}, 0.2),
        ({"shape": Compound([Part(Sphere(0.1), position=(x, y, 0)) for x in (-1, 1) for y in (-1, 1)])}, 0.1),
        ({"scale": (1, 1, 0.5)}, 0.25),
        ({"margin": 0.1}, 0.6),
        ({"mass": 0, "position": (0, 0, 3)}, 3),
        ({"frozen": True, "position": (0, 0, 3)}, 3),
        ({"lock_position": (False, False, True), "layers": 0}, 0.5),
        ({"animated": True, "position": Keyed(np.outer(np.arange(55) / 54, (0, 0, 9)))}, 9),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_setting_takes_effect_on_a_resting_body(fields, height):
    with Simulation(stack(1)) as simulation:
        run(simulation, 30)
        simulation.set_body(1, **fields)
        assert run(simulation, 24).position[1, 2] == pytest.approx(height, abs=0.025 if abs(height) > 4 else 2e-3)


def test_what_is_not_set_stays_as_it_is_now():
    with Simulation(Scene(bodies=[Body(CUBE, velocity=(1, 0, 0), spin=(0, 0, 1))])) as simulation:
        before = run(simulation, 12)
        simulation.set_body(0, position=(0, 7, 0), friction=0.1)
        after = run(simulation, 12)
        assert after.velocity[0] == pytest.approx((1, 0, -G))
        assert after.position[0] == pytest.approx(before.velocity[0] / 2 + (0, 7, -G / 8))
        simulation.set_body(0, animated=True)
        held = run(simulation, 3)
    assert held.position[0] == pytest.approx(after.position[0]) and held.rotation[0] == pytest.approx(after.rotation[0])
    assert after.rotation[0] == pytest.approx((np.cos(0.5), 0, 0, np.sin(0.5)))


def test_moving_a_wall_into_a_resting_body_eases_it_out():
    with Simulation(stack(1)) as simulation:
        run(simulation, 30)
        simulation.set_body(0, position=(0, 0, -0.8))
        assert run(simulation, 48).position[1, 2] == pytest.approx(0.7, abs=2e-3)


def test_a_joint_keeps_its_place_when_its_body_gets_a_new_centre_of_mass():
    pivot = Joint(0, 1, position=(0, 0, 1), angular=(FREE, FREE, FREE))
    with Simulation(Scene(bodies=[Body(CUBE, position=(0, 5, 0), mass=0), Body(CUBE)], joints=[pivot])) as simulation:
        run(simulation, 3)
        simulation.set_body(1, centre_of_mass=(0, 0, -0.3))
        assert run(simulation, 6).position[1] == pytest.approx((0, 0, 0), abs=1e-4)


def test_a_joint_can_be_steered_and_given_other_axes():
    def motor(speed):
        return LOCKED, LOCKED, Axis(motor_speed=speed, motor_force=inf)

    bodies = [Body(CUBE, position=(0, 5, 0), mass=0), Body(CUBE)]
    with Simulation(Scene(bodies=bodies, joints=[Joint(0, 1)])) as simulation:
        run(simulation, 20)
        for speed in (2, -3):
            simulation.set_joint(0, angular=motor(speed))
            assert run(simulation, 2).spin[1] == pytest.approx((0, 0, speed), abs=1e-3)
        simulation.set_joint(0, linear=(LOCKED, LOCKED, Axis(lower=-1)))
        assert run(simulation, 24).position[1] == pytest.approx((0, 0, -1), abs=1e-3)
        simulation.set_joint(0, strength=0.9 * G)
        assert run(simulation, 2).broken.tolist() == [True]


def test_loads_are_those_of_now_and_do_not_disturb_the_motion():
    scene = commotion()
    with Simulation(scene) as simulation:
        run(simulation, 10)
        found, expected = simulation.loads(), theory.loads(scene, frame=10)
        assert np.array_equal(run(simulation, 14).position, simulate(scene).position[-1])
    assert np.array_equal(found.joint_force, expected.joint_force) and found.joint_force[0].any()
    with Simulation(stack(1)) as simulation:
        run(simulation, 30)
        simulation.add(Body(CUBE, position=(0, 0, 1.5), mass=3))
        simulation.apply(2, force=(0, 0, -5))
        assert sorted(np.abs(simulation.loads().contact_force[:, 2])) == pytest.approx([3 * G + 5, 4 * G + 5], rel=1e-3)


def test_a_body_is_present_from_its_first_frame_to_its_last():
    shelf = Body(CUBE, mass=0, last_frame=30)
    ball = Body(Sphere(0.2), position=(0, 0, 0.7), first_frame=5, last_frame=54)
    with Simulation(Scene(bodies=[shelf, ball], frames=60)) as simulation:
        log, frames = EventLog(simulation), list(simulation)
    assert [frame.index for frame in frames if frame.present[1]] == list(range(5, 55))
    heights = [frames[index].position[1, 2] for index in (0, 30, 54, 60)]
    assert heights == pytest.approx([0.7, 0.7, 0.7 - G / 2, 0.7 - G / 2], abs=1e-3)
    assert not frames[-1].velocity.any()
    came = log.appearances
    assert (came.frame.tolist(), came.body.tolist(), came.present.tolist()) == ([5, 31, 55], [1, 0, 1], [1, 0, 0])
    assert came.point[-1] == pytest.approx(frames[-1].position[1])


def test_an_absent_body_is_not_hit_and_a_joint_starts_with_the_later_of_its_bodies():
    faller, late = Body(CUBE, position=(0, 0, G / 2 + 1)), Body(CUBE, position=(0, 0, 3), mass=0, first_frame=24)
    motion = simulate(Scene(bodies=[faller, late], joints=[Joint(0, 1, position=(0, 0, 2))], frames=36))
    assert motion.position[24:, 0, 2] == pytest.approx(1, abs=1e-3)


def test_results_made_without_present_have_every_body_present():
    frame = Frame(index=0, **dict.fromkeys(("position", "rotation", "velocity", "spin", "broken"), np.zeros((2, 3))))
    assert frame.present.tolist() == [True, True]


def random_edit(simulation, dice, shapes):
    """It may be refused, as a body may have been removed."""
    frame, rng = simulation.frame, dice.rng
    body, other = rng.integers(len(frame.position), size=2).tolist()
    joint, place = int(rng.integers(len(frame.broken) + 1)), rng.uniform(0, 2, 3) * dice.size
    new_body, new_joint = (
        wild_scenes.wild_body(dice, dice.pick(*shapes), place),
        wild_scenes.wild_joint(dice, body, other, place),
    )
    new_body.first_frame, new_body.last_frame = frame.index + dice.pick(0, 0, 2), dice.pick(None, frame.index + 3)

    def some(item):
        return {name: getattr(item, name) for name in rng.choice(item.__slots__, rng.integers(1, 5))}

    dice.pick(
        lambda: simulation.add(new_body),
        lambda: simulation.add(new_joint),
        lambda: simulation.set_body(body, **some(new_body)),
        lambda: simulation.set_body(body, **some(new_body)),
        lambda: simulation.set_joint(joint, **some(new_joint)),
        lambda: simulation.remove_body(body),
        lambda: simulation.remove_joint(joint),
        lambda: simulation.apply(body, force=dice.vector(10), point=place),
        lambda: simulation.cast_rays(place, dice.vector()),
    )()


def edit_and_step(simulation, seed):
    dice, frames = wild_scenes.Dice(seed), []
    dice.size, dice.odd_rate = 1.0, min(dice.odd_rate, 0.03)
    shapes = [dice.shape() for _ in range(3)]
    for _ in range(8):
        for _ in range(5):
            try:
                random_edit(simulation, dice, shapes)
            except SceneError as error:
                assert "stopped" not in str(error)
        frames.append(simulation.step())
    return frames


@pytest.mark.parametrize("seed", range(30))
def test_random_edits_stay_finite_and_a_restore_repeats_them_to_the_bit(seed):
    with Simulation(commotion()) as simulation:
        log = EventLog(simulation)
        edit_and_step(simulation, seed)
        state = simulation.save()
        first, impacts, notes = edit_and_step(simulation, seed + 100), log.impacts, simulation.notes
        for other_seed in (seed + 200, seed + 100):
            simulation.restore(state)
            second = edit_and_step(simulation, other_seed)
        assert np.array_equal(log.impacts.impulse, impacts.impulse) and simulation.notes == notes
    for a, b in zip(first, second):
        assert_same_bits(a, b)
        assert all(np.isfinite(getattr(a, name)).all() for name in MOTION_ARRAYS)


REFUSED = {
    "no body 99": lambda simulation: simulation.remove_body(99),
    "no body -1": lambda simulation: simulation.set_body(-1, mass=1),
    "no body 1.0": lambda simulation: simulation.apply(1.0, force=(1, 0, 0)),
    "no joint True": lambda simulation: simulation.remove_joint(True),
    "Body 2.* has been removed": lambda simulation: simulation.remove_body(2),
    "no setting 'colour'": lambda simulation: simulation.set_body(1, position=(9, 9, 9), colour="red"),
    "Body 1.*mass": lambda simulation: simulation.set_body(1, position=(9, 9, 9), mass=-1),
    "Body 1.*radius": lambda simulation: simulation.set_body(1, mass=5, shape=Sphere(nan)),
    "scale is zero": lambda simulation: simulation.set_body(1, scale=(0, 0, 0)),
    "before its first_frame": lambda simulation: simulation.set_body(1, first_frame=9, last_frame=8),
    "first_frame must be": lambda simulation: simulation.add(Body(CUBE, first_frame=Keyed([1, 2]))),
    "last_frame has passed": lambda simulation: simulation.add(Body(CUBE, last_frame=1)),
    'Body "New": its friction': lambda simulation: simulation.add(Body(Box((1, 2, 3)), name="New", friction=nan)),
    "has been removed; choose": lambda simulation: simulation.add(Joint(1, 2)),
    "Joint 0.*limit": lambda simulation: simulation.set_joint(0, b=3, linear=(FREE, FREE, Axis(lower=1, upper=0))),
    "Joint 0.*strength": lambda simulation: simulation.set_joint(0, position=(1, 1, 1), strength=-1),
    "Body or a Joint": lambda simulation: simulation.add(CUBE),
    "its torque": lambda simulation: simulation.apply(1, force=(50, 0, 0), torque=(1, 2)),
    "passive": lambda simulation: simulation.apply(0, force=(1, 0, 0)),
    "no direction may be zero": lambda simulation: simulation.cast_rays((0, 0, 0), (0, 0, 0)),
    "not a state of this": lambda simulation: simulation.restore(Simulation(Scene()).save()),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_wrong_index_or_value_is_refused_and_changes_nothing(message):
    with Simulation(commotion()) as tried, Simulation(commotion()) as untouched:
        for simulation in (tried, untouched):
            run(simulation, 4)
            simulation.remove_body(2)
        with pytest.raises(SceneError, match=message):
            REFUSED[message](tried)
        assert_same_bits(run(tried, 8), run(untouched, 8))


def test_a_frame_that_fails_stops_the_simulation_until_it_is_restored():
    heap = [Body(CUBE, position=(9, 0, 9), first_frame=2) for _ in range(400)]
    with Simulation(Scene(bodies=[Body(CUBE), *heap])) as simulation:
        state = simulation.save()
        with pytest.raises(SceneError, match="Move them apart"):
            run(simulation, 3)
        with pytest.raises(SceneError, match="restore a saved state"):
            simulation.step()
        simulation.restore(state)
        for index in range(1, 401):
            simulation.remove_body(index)
        assert run(simulation, 24).velocity[0, 2] == pytest.approx(-G)
