"""A scene is as accurate in a real shot as it is alone."""

from dataclasses import replace

import numpy as np
import pytest

from cairn.core import Body, Box, Keyed, Scene, Simulation, simulate
from cairn.core.stepping.engine import engine_of
from cairn.scenes import accuracy, shots
from cairn.tests.core.bystanders import begun_at, part_of, with_distant_commotion, with_heap_beside

SEEDED = [(name, seed) for seed, name in enumerate(accuracy.CASES)]


@pytest.mark.parametrize(("name", "seed"), SEEDED)
def test_distant_bystanders_change_no_bit_of_an_accuracy_scene(name, seed):
    case = accuracy.CASES[name]()
    motion = simulate(with_distant_commotion(case.scene, seed))
    assert np.abs(motion.spin[:, len(case.scene.bodies) :]).max() > 100
    assert case.error(part_of(motion, case.scene)) <= case.target
    assert np.array_equal(part_of(motion, case.scene).position, simulate(case.scene).position)


@pytest.mark.parametrize(
    "shot", [shots.crates(300), shots.silo(600), shots.building(2, 2)], ids=["heap", "wall", "joints"]
)
def test_distant_bystanders_change_no_bit_of_a_collapse(shot):
    scene = replace(shot.scene, frames=48)
    beside = part_of(simulate(with_distant_commotion(scene, 0)), scene)
    assert np.array_equal(beside.position, simulate(scene).position)


@pytest.mark.parametrize(("name", "seed"), SEEDED)
def test_an_accuracy_scene_may_begin_on_any_frame(name, seed):
    case, frame = accuracy.CASES[name](), int(np.random.default_rng(seed).integers(1, 40))
    assert case.error(part_of(simulate(begun_at(case.scene, frame)), case.scene, frame)) <= case.target


@pytest.mark.parametrize(
    ("name", "index", "half_width", "edge"),
    [
        ("tower", 1, 0.5, 1.0),
        ("dice", 1, 0.008, 0.016),
        ("overhang", 9, 0.5, 0.5),
        ("heavy_on_light", 1, 0.5, 1.0),
        ("arch", 1, 1.0, 1.0),
        ("thin_arch", 1, 1.0, 1.0),
        ("wrecking_ball", 1, 0.04, 1.0),
        ("bridge", 1, 1.0, 1.0),
        ("cantilever", 10, 0.25, 0.5),
        ("ring_chain", 1, 0.61, 2.0),
    ],
)
def test_stacks_arches_and_chains_meet_their_targets_while_they_touch_a_heap(name, index, half_width, edge):
    case = accuracy.CASES[name]()
    with Simulation(with_heap_beside(case.scene, index, half_width, edge)) as simulation:
        frames, touching = [], 0
        for frame in simulation:
            islands = engine_of(simulation).world["island_nodes"]["island"]
            frames.append(frame)
            touching += islands[index] == islands[len(case.scene.bodies)]
    position, rotation = (np.array([getattr(frame, name) for frame in frames]) for name in ("position", "rotation"))
    assert touching >= 6 and frames[-1].spin[-2, 2] > 2.9
    assert case.error(part_of(replace(frames[0], position=position, rotation=rotation), case.scene)) <= case.target


@pytest.mark.parametrize("how", ["layers", "first_frame", "frozen", "add"])
def test_an_overlap_eases_out_alike_whenever_it_begins(how):
    cube = Box((0.5, 0.5, 0.5))

    def greatest_jump(frame):
        keys = {"layers": Keyed([0] * frame + [1]), "first_frame": frame, "frozen": Keyed([1] * frame + [0])}
        late = Body(cube, position=(0.7, 0, 0), **({how: keys[how]} if how in keys else {}))
        with Simulation(Scene(bodies=[Body(cube, mass=0), late][: 1 + (how in keys)], gravity=(0, 0, 0))) as simulation:
            for _ in range(0 if how in keys else frame):
                simulation.step()
            if how not in keys:
                simulation.add(late)
            places = [0.7, *(simulation.step().position[1, 0] for _ in range(60))]
        assert places[-1] == pytest.approx(1, abs=2e-3)
        return np.diff(places).max()

    assert greatest_jump(10) == pytest.approx(greatest_jump(0), rel=0.05)
    assert greatest_jump(10) < 0.02
