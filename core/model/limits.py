"""The most that a scene may hold. Each is refused before its memory is asked for."""

from .scene import SceneError

LARGEST = 1e15  # of any value: float32 must hold the squares
MOST_BODIES = 2_000_000
MOST_JOINTS = 2_000_000
MOST_PARTS = 4_000_000  # of all bodies together; a shape that is no compound is one
MOST_VERTEX_FRAMES = 200_000_000  # of one deforming mesh
MOST_TRIANGLES = 20_000_000  # of all meshes together; bodies that share one count it once
MOST_PAIRS = 30_000_000  # of parts whose boxes overlap
MOST_IN_ONE_SPOT = 300  # bodies that hold each other's centres
CONTACTS_FOR_EACH_PART = 60  # on average, beyond the first FREE_CONTACTS; a dense pile has under 6
FREE_CONTACTS = 20_000
MOST_STEPS = 1_000_000  # in a frame
MOST_POSES = 100_000_000  # frames × bodies in one Motion


def refuse_above(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise SceneError(f"The scene has {count:,} {what}, and Cairn's limit is {limit:,}. {remedy}")
