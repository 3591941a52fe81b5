"""Which joints would break under the structure's own weight, without a bake."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...core import SceneError
from ..common.messages import Message, warning
from ..run import joint_loads
from ..run.reading import read_shot


def check_loads(scene: Any) -> list[Message]:
    from ...core import theory

    shot = read_shot(scene)
    joints = shot.scene.joints
    if not joints:
        raise SceneError(
            f'The scene "{scene.name}" has no joints. Add some with Glue or Object > Rigid Body > Connect.'
        )
    at_rest = [replace(body, frozen=False, velocity=(0, 0, 0), spin=(0, 0, 0)) for body in shot.scene.bodies]
    loads = theory.loads(replace(shot.scene, bodies=at_rest, fields=[]))
    share = loads.joint_share
    joint_loads.remember(scene, shot, np.minimum(share, 1)[None], np.zeros((1, len(joints)), bool))

    order = np.argsort(-share, kind="stable")
    if failing := [joints[index].name for index in order[share[order] >= 1]]:
        text = f"would break under the weight alone, at up to {share.max():.3g} times their strength."
        messages = [warning(failing, text)]
    elif share.any():
        name = joints[order[0]].name
        messages = [Message("INFO", f'All joints hold. "{name}" has the most load, {share.max():.0%}.', (name,))]
    else:
        messages = [Message("INFO", "All joints hold. No breakable one has any load.")]
    if not loads.is_converged:
        messages.append(Message("WARNING", "The loads are rough. Look for overlaps and contradicting joints."))
    return messages
