"""Cairn: rigid body physics for Blender. `cairn.core` works without Blender, so nothing is imported here."""


def register() -> None:
    from .addon import registration

    registration.register()


def unregister() -> None:
    from .addon import registration

    registration.unregister()
