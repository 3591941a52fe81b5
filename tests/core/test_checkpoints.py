"""A forged checkpoint is refused, or else harmless. CI runs this under bounds checks too."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.core import SceneError, Simulation
from cairn.core.files.checkpoint import capture, restore
from cairn.scenes.parts import sheet
from cairn.tests.core.files.samples import commotion

ODD_VALUES = {
    "i": [-(2**31), -2, -1, 0, 1, 2, 3, 5, 9, 300, 2**31 - 1],
    "f": [np.nan, np.inf, -np.inf, 0, -1, 1e-30, 7, 1e30, -1e30],
    "b": [False, True],
}


@cache
def honest():
    scene = commotion()
    scene.bodies.append(replace(scene.bodies[0], shape=sheet(4, 6), position=(0, 0, 0.01), mass=0))
    with Simulation(scene) as simulation:
        for _ in range(14):
            simulation.step()
        return scene, capture(simulation)


def copy_of(checkpoint):
    return {name: array.copy() for name, array in checkpoint.items()}


def columns(array, name):
    """Views of every field of every record, by dotted name."""
    found = {} if array.dtype.names else {name: array}
    for field in array.dtype.names or ():
        found |= columns(array[field], f"{name}.{field}")
    return found


def all_columns(checkpoint):
    return {path: view for name, array in checkpoint.items() for path, view in columns(array, name).items()}


@pytest.mark.parametrize(
    "path",
    [
        *("problems.kinds.last", "island_nodes.mode", "island_nodes.island", "parts.geometry", "proxies.body"),
        *("pairs.part_b", "pairs.body_a", "pairs.filter_joint", "pairs.simplex", "pairs.manifold_count", "pairs.links"),
        *("manifolds.count", "manifolds.a", "joints.b", "joints.links", "groups.count", "groups.rows.axis"),
        "bodies.first_part",
    ],
)
@pytest.mark.parametrize("value", [-2, 10**6])
def test_an_index_beyond_its_table_is_refused_and_changes_nothing(path, value):
    scene, checkpoint = honest()
    forged = copy_of(checkpoint)
    all_columns(forged)[path][...] = value
    with Simulation(scene) as simulation:
        with pytest.raises(ValueError, match=f"impossible values in {path.split('.')[0]}"):
            restore(simulation, forged)
        assert simulation.frame.index == 0


@pytest.mark.parametrize("change", [lambda table: table[:-1], lambda table: np.zeros(len(table)), None])
def test_a_table_of_another_size_or_type_is_refused(change):
    scene, checkpoint = honest()
    forged = copy_of(checkpoint)
    bodies = forged.pop("bodies")
    with Simulation(scene) as simulation, pytest.raises(ValueError, match="bodies"):
        restore(simulation, forged | ({"bodies": change(bodies)} if change else {}))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32 - 1))
def test_whatever_passes_the_checks_keeps_the_kernels_inside_their_tables(seed):
    (scene, checkpoint), rng = honest(), np.random.default_rng(seed)
    forged = copy_of(checkpoint)
    views = list(all_columns(forged).values())
    for choice in rng.integers(len(views), size=rng.choice([1, 1, 4])):
        view = views[choice]
        view[rng.random(view.shape) < rng.choice([0.1, 0.5, 1])] = rng.choice(ODD_VALUES[view.dtype.kind])
    with Simulation(scene) as simulation, suppress(SceneError), np.errstate(all="ignore"):
        try:
            restore(simulation, forged)
        except ValueError:
            return
        start = simulation.frame.index
        assert [simulation.step().index for _ in range(2)] == [start + 1, start + 2]
