"""A joint's six coordinates, and the directions of their rates.

    linear:   C = u·(p_b - p_a), u fixed in a        J = (-u, -(r_a + p_b - p_a) × u, u, r_b × u)
    angular:  R_aᵀ R_b = Rz Ry Rx                    J = (0, -u, 0, u), u dual to the three axes of rotation
"""

from __future__ import annotations

from math import atan2, floor, pi, sqrt

from ..jit.kernels import inline, kernel
from ..jit.records import Record
from ..jit.vectors import Vec3, Vec6, cross, dot
from ..maths import NULL, X_AXIS, Y_AXIS, Z_AXIS, Mat3, Quat, apply, apply_transposed, compose, matrix
from ..state import Joint

GIMBAL = 0.02  # the least cosine of the Y angle; at a right angle X and Z cannot be told apart


class Reading(Record):
    coordinates: Vec6
    arm_a: Vec3
    arm_b: Vec3
    frame: Mat3  # a's
    linear: Mat3  # the direction of each coordinate's rate
    angular: Mat3


@inline
def _nearest_turn(angle: float, last: float) -> float:
    return angle + 2 * pi * floor((last - angle) / (2 * pi) + 0.5)


@kernel
def read_joint(joint: Joint, offset: Vec3, rotation_a: Quat, rotation_b: Quat, reading: Reading) -> None:
    """`offset` is of b's centre from a's."""
    arm_a, arm_b = apply(matrix(rotation_a), joint.arm_a), apply(matrix(rotation_b), joint.arm_b)
    gap, angles, frame = offset + arm_b - arm_a, NULL, Mat3(X_AXIS, Y_AXIS, Z_AXIS)
    if joint.has_angles or not joint.is_pinned:
        frame = matrix(compose(rotation_a, joint.frame_a))
    linear = Mat3(X_AXIS, Y_AXIS, Z_AXIS) if joint.is_pinned else frame
    reading.arm_a, reading.arm_b = arm_a if joint.is_pinned else arm_a + gap, arm_b
    reading.frame, reading.linear = frame, linear
    if joint.has_angles:
        other = matrix(compose(rotation_b, joint.frame_b))
        x = apply_transposed(frame, other.x)
        cosine = sqrt(x.x * x.x + x.y * x.y)
        angles = Vec3(
            _nearest_turn(atan2(dot(frame.z, other.y), dot(frame.z, other.z)), joint.angles.x),
            atan2(-x.z, cosine),
            _nearest_turn(atan2(x.y, x.x), joint.angles.z),
        )
        middle = cross(frame.z, other.x) / max(cosine, 1e-12)
        scale = 1.0 / max(cosine, GIMBAL)
        reading.angular = Mat3(cross(middle, frame.z) * scale, middle, cross(other.x, middle) * scale)
    reading.coordinates = Vec6(apply_transposed(linear, gap), angles)


@inline
def column(m: Mat3, index: int) -> Vec3:
    return m.x if index == 0 else m.y if index == 1 else m.z
