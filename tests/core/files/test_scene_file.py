import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cairn.core import Body, Box, Hull, Keyed, Scene, SceneError, Sphere
from cairn.core.files import FileError, archive, load_scene, save_scene
from cairn.core.files.decode import decode
from cairn.core.files.encode import encode
from cairn.core.files.identity import identify
from cairn.tests.core.files.samples import FIXTURES, assert_same, comings_and_goings, commotion, everything

SAMPLE = FIXTURES / "scene-1.npz"
BODY = "bodies/list/Body"
seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)


def members_with(name, value):
    with np.load(SAMPLE) as file:
        return dict(file) | {"members": file["members"] + (name not in file), name: value}


@pytest.mark.parametrize("make", [everything, commotion, Scene])
def test_a_scene_comes_back_as_it_was(make, tmp_path):
    save_scene(make(), tmp_path / "shot")
    assert_same(make(), load_scene(tmp_path / "shot"))
    assert identify(load_scene(tmp_path / "shot")) == identify(make())
    assert [path.name for path in tmp_path.iterdir()] == ["shot"]


def test_a_file_of_version_2_opens():
    assert_same(load_scene(FIXTURES / "scene-2.npz"), comings_and_goings(12))


def test_a_file_of_version_1_opens_and_keeps_shared_shapes_shared():
    scene = load_scene(SAMPLE)
    assert_same(everything(), scene)
    assert scene.bodies[1].shape is scene.bodies[2].shape


def test_numpy_reads_the_columns(tmp_path):
    save_scene(Scene(bodies=[Body(Sphere(1), position=(k, 0, 0), mass=k) for k in range(3)]), tmp_path / "s.npz")
    with np.load(tmp_path / "s.npz", allow_pickle=False) as file:
        assert (file["format"], file["version"]) == ("cairn-scene", 2)
        assert file[f"{BODY}/mass/number"].tolist() == [0, 1, 2]
        assert file[f"{BODY}/position/array"][:, 0].tolist() == [0, 1, 2]


@dataclass
class Older:
    size: float


@dataclass
class Newer(Older):
    colour: tuple[float, float] | Keyed = (0.5, 0.5)
    extras: list[Older] = field(default_factory=list)


def test_a_field_added_later_takes_its_default_and_leaves_fingerprints_alone():
    assert decode(Newer, encode(Older(2.0))) == Newer(2.0)
    assert encode(Newer(2.0, colour=[0.5, 0.5]), skip_defaults=True).keys() == encode(Older(2.0)).keys()
    assert encode(Newer(2.0, colour=[0.5, 0.6]), skip_defaults=True).keys() > encode(Older(2.0)).keys()


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: setattr(scene, "quality", "FINE"),
        lambda scene: setattr(scene.bodies[3], "mass", np.nextafter(1, 2)),
        lambda scene: setattr(scene.bodies[1], "shape", Box((0.5, 0.25, 0.25))),
        lambda scene: setattr(scene.bodies[1], "friction", Keyed([0.5, 0.25, 0.25, 0.3])),
        lambda scene: setattr(scene.joints[1], "b", 5),
        lambda scene: setattr(scene.fields[0], "body", None),
        lambda scene: scene.bodies.reverse(),
    ],
)
def test_any_change_makes_another_scene(change):
    change(other := everything())
    assert not identify(other).agrees_with(identify(everything()), 3)


def test_the_length_and_later_keys_do_not():
    short, long = identify(commotion(10)), identify(commotion(20))
    assert short.agrees_with(long, 10) and long.agrees_with(short, 10)
    assert not short.agrees_with(long, 11)
    assert identify(replace(everything(), frames=99)) == identify(everything())


@pytest.mark.parametrize("points", [[(0, 0, 0), (1, 1)], [(0, 0, None)], {1, 2}])
def test_what_is_not_numbers_is_not_saved_and_the_old_file_stays(points, tmp_path):
    (tmp_path / "shot").write_text("old")
    with pytest.raises(SceneError, match=r"bodies\.shape\.points"):
        save_scene(Scene(bodies=[Body(Hull(points))]), tmp_path / "shot")
    assert (tmp_path / "shot").read_text() == "old"


def test_missing_files_and_folders_are_named(tmp_path):
    with pytest.raises(FileError, match=r"Cannot write .*nowhere"):
        save_scene(everything(), tmp_path / "nowhere" / "shot")
    with pytest.raises(FileError, match=r"Cannot read .*nothing"):
        load_scene(tmp_path / "nothing")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("version", 3, "version 3.*Update Cairn"),
        ("version", "1", "version is missing"),
        ("members", 3, "a part of it is missing"),
        ("format", "other", "another kind"),
        (f"{BODY}/charge/number", [1.0] * 8, "charge.*Update Cairn"),
        ("quality/text", ["SUPERB"], "SUPERB.*Update Cairn"),
        ("frames/number", [2.5], "frames.*wrong type"),
        ("bodies/list.lengths", [10**15], "impossible length"),
        (f"{BODY}.index", [0, 1, 2, 3, 4, 5, 6, 8], "out of range"),
        (f"{BODY}/shape/Box.index", [0, -1], "out of range"),
        (f"{BODY}/shape/Box.rows", [1, 1], "do not add up"),
        (f"{BODY}/shape/Hull/points/array.shapes", [(4, 3), (10**9, 3)], "wrong type or length"),
        (f"{BODY}/mass/number", np.array([print] * 8), "does not write"),
    ],
)
def test_a_wrong_member_is_refused(name, value, message, tmp_path):
    np.savez(tmp_path / "bad.npz", **members_with(name, value))
    with pytest.raises(FileError, match=rf"bad\.npz .*{message}"):
        load_scene(tmp_path / "bad.npz")


def test_sizes_are_checked_before_memory_is_taken(tmp_path, monkeypatch):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**14,)})
    with zipfile.ZipFile(tmp_path / "vast.npz", "w") as file:
        file.writestr("vast.npy", header.getvalue())
    with pytest.raises(FileError, match="wrong size"):
        load_scene(tmp_path / "vast.npz")
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(FileError, match="unpacks to more"):
        load_scene(SAMPLE)


@seeded
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_file_is_refused_or_reads_the_same(tmp_path_factory, place, flip):
    data, path = bytearray(SAMPLE.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.npz"
    data[int(place * len(data))] ^= flip
    path.write_bytes(data if flip else data[: int(place * len(data))])
    with suppress(FileError):
        assert_same(everything(), load_scene(path))


@seeded
@given(st.data())
def test_muddled_members_raise_nothing_but_value_errors(data):
    arrays = encode(everything())
    name, other = (data.draw(st.sampled_from(sorted(arrays))) for _ in range(2))
    odd = [arrays[other], arrays[name][:-1], arrays[name][None], np.array(1), np.full(arrays[name].shape, -1)]
    arrays[name] = data.draw(st.sampled_from(odd))
    if data.draw(st.booleans()):
        del arrays[other]
    with suppress(ValueError):
        assert isinstance(decode(Scene, arrays), Scene)
