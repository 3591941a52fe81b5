"""The `bpy` module of Blender 4.5 hangs at exit if anything still holds on to it, such as the cache of `typing`."""

import subprocess
import sys


def test_a_script_that_has_used_cairn_ends():
    code = "import bpy, cairn; cairn.register(); cairn.unregister()"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, timeout=60)
