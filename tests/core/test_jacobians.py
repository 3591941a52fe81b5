"""Each row's J is the derivative of its C."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from cairn.core import FREE, LOCKED, Axis, Box, Capsule, Cylinder, Hull, Joint, Scene, Sphere
from cairn.core.query.inspector import Inspector, jacobians
from cairn.core.query.row_table import CONTACT, KINDS
from cairn.core.theory import read_rows, separate
from cairn.scenes.parts import body, box, quaternion, sheet

AXES = {"LOCK": LOCKED, "LIMIT": Axis(lower=-1, upper=2), "SPRING": Axis(stiffness=1)}


def differences(inspector, measure, step):
    """Of a measure of the rows, by each of the two bodies' twelve freedoms."""
    columns = []
    for change in step * np.eye(12).reshape(12, 2, 6):
        ends = []
        for sign in 1, -1:
            with inspector.moved(sign * change):
                ends.append(measure(inspector.look()))
        columns.append((ends[0] - ends[1]) / (2 * step))
    return np.array(columns).T


def joined(axes, seed, **settings):
    random = np.random.default_rng(seed)
    places = random.normal(size=(3, 2, 3))
    bodies = [box((1, 2, 3), at, turn, layers=0) for at, turn in places[:2]]
    frame = {"position": places[2, 0], "rotation": quaternion(places[2, 1])}
    return Scene(bodies=bodies, joints=[Joint(0, 1, **frame, linear=axes[:3], angular=axes[3:], **settings)])


def assert_derivative_off_the_start_pose(scene, kind):
    inspector = Inspector.held_at(scene)
    inspector.move(np.random.default_rng(1).normal(0, 0.3, (2, 6)))
    table = inspector.look()
    assert kind in {KINDS[number] for number in table["kind"]}
    assert np.abs(table["error"]).min() > 1e-3
    assert jacobians(table) == pytest.approx(differences(inspector, lambda rows: rows["error"], 1e-6), abs=1e-7)


@pytest.mark.parametrize("others", [FREE, LOCKED], ids=["free", "locked"])
@pytest.mark.parametrize("axis", range(6))
@pytest.mark.parametrize("kind", AXES)
def test_a_joint_axis(kind, axis, others):
    axes = tuple(AXES[kind] if k == axis else others for k in range(6))
    assert_derivative_off_the_start_pose(joined(axes, axis), kind)


def test_a_joint_that_can_break():
    assert_derivative_off_the_start_pose(joined((LOCKED,) * 6, 0, strength=1.0), "LOCK")


@pytest.mark.parametrize("axis", range(6))
def test_a_motor_drives_the_coordinate_of_its_axis(axis):
    """A motor has no C of its own, so it is read on a slider or a hinge that has moved along its one freedom."""
    scene = joined(tuple(Axis(motor_force=1) if k == axis else LOCKED for k in range(6)), axis)
    (joint,), inspector = scene.joints, Inspector.held_at(scene)
    way = Rotation.from_quat(joint.rotation, scalar_first=True).apply(np.eye(3)[axis % 3]) * 0.7
    arm = scene.bodies[1].position - joint.position
    change = (*way, 0, 0, 0) if axis < 3 else (*(Rotation.from_rotvec(way).apply(arm) - arm), *way)
    inspector.move(np.array([np.zeros(6), change]))
    table = inspector.look()
    assert KINDS[table["kind"][0]] == "MOTOR"
    assert table["error"] == pytest.approx([0.7, 0, 0, 0, 0, 0], abs=1e-12)
    assert jacobians(table) == pytest.approx(differences(inspector, lambda rows: rows["error"], 1e-6), abs=1e-7)


SHAPES = {
    "sphere": Sphere(0.5),
    "box": Box((0.3, 0.5, 0.7)),
    "capsule": Capsule(0.3, 0.5),
    "cylinder": Cylinder(0.4, 0.5),
    "hull": Hull(np.random.default_rng(0).normal(0, 0.4, (12, 3))),
}
PAIRS = [(a, b) for a in SHAPES for b in SHAPES if a <= b] + [("sphere", "sheet"), ("box", "sheet")]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_contact(first, second):
    turns = np.random.default_rng(2).normal(size=(2, 3))
    lower = body(SHAPES[second], (0, 0, 0), turns[1]) if second in SHAPES else body(sheet(2, 3), (0, 0, 0), mass=0)
    scene = Scene(bodies=[body(SHAPES[first], (0.1, 0.2, 0.45), turns[0]), lower])
    apart = separate(scene)
    for member, position, rotation in zip(scene.bodies, apart.position, apart.rotation):
        member.position, member.rotation = position, rotation
    rows, inspector = read_rows(replace(scene, gravity=(0, 0, 0))), Inspector.held_at(scene)
    nearest = np.where(rows.kind == "CONTACT", rows.error, np.inf).argmin()
    arm = inspector.look()["arm"][nearest]

    def gap(table):
        points = table[table["kind"] == CONTACT]
        return points["error"][np.linalg.norm(points["arm"] - arm, axis=1).argmin()]

    assert rows.J[nearest] == pytest.approx(differences(inspector, gap, 1e-3), abs=2e-3)
