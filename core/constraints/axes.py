"""A joint's six coordinates, and the directions of their rates.

linear:   C = u·(p_b - p_a), u fixed in a        J = (-u, -(r_a + p_b - p_a) × u, u, r_b × u)
angular:  R_aᵀ R_b = Rz Ry Rx                    J = (0, -u, 0, u), u the gradient of the angle
"""

from __future__ import annotations

from math import atan2, floor, pi

from ..jit.kernels import inline, kernel
from ..jit.records import Record
from ..jit.vectors import Vec3, Vec6, cross, dot
from ..maths.algebra import (
    NULL,
    X_AXIS,
    Y_AXIS,
    Z_AXIS,
    Mat3,
    Quat,
    apply,
    apply_transposed,
    compose,
    length,
    matrix,
    unit,
)
from ..world.joints import NO_ANGLES, X_LOCKED, Z_LOCKED, JointState

GIMBAL = 0.02  # the least cosine of the Y angle; at a right angle X and Z cannot be told apart


class Reading(Record):
    coordinates: Vec6
    arm_a: Vec3
    arm_b: Vec3
    frame: Mat3  # a's
    linear: Mat3  # the direction of each coordinate's rate
    angular: Mat3


@inline
def _angle(rise: tuple[Vec3, Vec3], run: tuple[Vec3, Vec3], last: float) -> tuple[float, Vec3]:
    """atan2 of two products, each of an axis of a and one of b, within half a turn of the last; and its direction."""
    p, q = dot(rise[0], rise[1]), dot(run[0], run[1])
    angle = p / q if abs(p) < 1e-3 * q else atan2(p, q)
    direction = (cross(rise[1], rise[0]) * q - cross(run[1], run[0]) * p) / max(p * p + q * q, GIMBAL * GIMBAL)
    return angle + 2 * pi * floor((last - angle) / (2 * pi) + 0.5), direction


@inline
def _read_angles(joint: JointState, a: Mat3, b: Mat3) -> tuple[Vec3, Mat3]:
    """With X or Z locked at zero, the same angles have a form that holds however far Y turns."""
    last = joint.angles
    if joint.angle_form == X_LOCKED:
        x, along_x = dot(a.z, b.y), cross(b.y, a.z)
        y, along_y = _angle((-a.z, b.x), (a.z, b.z), last.y)
        z, along_z = _angle((-a.x, b.y), (a.y, b.y), last.z)
    elif joint.angle_form == Z_LOCKED:
        x, along_x = _angle((-a.y, b.z), (a.y, b.y), last.x)
        y, along_y = _angle((-a.z, b.x), (a.x, b.x), last.y)
        z, along_z = dot(a.y, b.x), cross(b.x, a.y)
    else:
        x, along_x = _angle((a.z, b.y), (a.z, b.z), last.x)
        y, along_y = atan2(-dot(a.z, b.x), length(cross(a.z, b.x))), unit(cross(a.z, b.x))
        z, along_z = _angle((a.y, b.x), (a.x, b.x), last.z)
    return Vec3(x, y, z), Mat3(along_x, along_y, along_z)


@kernel
def read_joint(joint: JointState, offset: Vec3, rotation_a: Quat, rotation_b: Quat, reading: Reading) -> None:
    """`offset` is of b's centre from a's."""
    arm_a, arm_b = apply(matrix(rotation_a), joint.arm_a), apply(matrix(rotation_b), joint.arm_b)
    gap, angles, frame = offset + arm_b - arm_a, NULL, Mat3(X_AXIS, Y_AXIS, Z_AXIS)
    if joint.angle_form != NO_ANGLES or not joint.is_pinned:
        frame = matrix(compose(rotation_a, joint.frame_a))
    linear = Mat3(X_AXIS, Y_AXIS, Z_AXIS) if joint.is_pinned else frame
    reading.arm_a, reading.arm_b = arm_a if joint.is_pinned else arm_a + gap, arm_b
    reading.frame, reading.linear = frame, linear
    if joint.angle_form != NO_ANGLES:
        angles, reading.angular = _read_angles(joint, frame, matrix(compose(rotation_b, joint.frame_b)))
    reading.coordinates = Vec6(apply_transposed(linear, gap), angles)
