"""Install the last commit as users will, in new environments, and run it: python tools/check_install.py

1. The zip for this machine goes into an empty Blender profile that has no Numba or SciPy, and bakes there.
2. `cairn demo` runs outside the checkout, installed from a wheel, and again from a git URL.

Blender's version follows the Python that runs this. The kernels are compiled once, by the extension.
"""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parent.parent
SYSTEMS = {"linux": "linux", "win32": "windows", "darwin": "macos"}

BAKE_IN_BLENDER = """
import sys
from importlib.util import find_spec
from pathlib import Path
import bpy

archive, profile = sys.argv[1:]
assert not any(map(find_spec, ["cairn", "numba", "scipy"])), "this Blender must start without them"
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
try:
    bpy.ops.mesh.primitive_plane_add(size=20, location=(0, 0, -5))
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, -3))
    bpy.ops.rigidbody.object_add(type="ACTIVE")
    assert bpy.ops.cairn.bake() == {"FINISHED"}
    assert not bpy.context.scene.rigidbody_world.enabled, "Bullet must be off, so that the keys alone play"
    bpy.context.scene.frame_set(100)
    height = bpy.context.object.matrix_world.translation.z
    assert abs(height + 4.5) < 0.01, f"the cube should rest on the plane, but is at {height}"
    for name in "numba", "scipy":
        assert Path(sys.modules[name].__file__).resolve().is_relative_to(profile), f"{name} must come from the zip"
finally:
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.cairn")  # or Blender 4.5 hangs at exit
"""


class Sandbox:
    """A clone, an environment and a working folder, none of which knows the checkout."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.clone = folder, folder / "fresh clone"
        self.environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
        venv.create(folder / "venv", with_pip=True, symlinks=sys.platform != "win32")
        self.run("git", "clone", "--quiet", ROOT, self.clone)

    def run(self, *command: str | Path) -> None:
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, timeout=1800
        )
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}\nFailed: {' '.join(map(str, command))}")

    def python(self, *arguments: str | Path) -> None:
        self.run(self.scripts / "python", *arguments)


def check_zip(box: Sandbox) -> None:
    extras = tomllib.loads((box.clone / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    box.python("-m", "pip", "install", *extras["blender"])
    machine = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "x64"
    target = f"--platform={SYSTEMS[sys.platform]}-{machine}", "--python={}.{}".format(*sys.version_info)
    box.python(box.clone / "tools/package.py", *target, "--out=zips")
    (archive,) = box.folder.glob("zips/*.zip")
    profile = box.folder / "profile"
    profile.mkdir()
    box.environment["BLENDER_USER_RESOURCES"] = str(profile)
    box.python("-c", BAKE_IN_BLENDER, archive, profile)
    box.environment["CAIRN_CACHE_DIR"] = str(next(profile.rglob("*.kernel")).parent)
    box.environment["BLENDER_USER_RESOURCES"] = str(box.folder / "another profile")


def check_wheel(box: Sandbox) -> None:
    box.python("-m", "pip", "wheel", "--no-deps", "--wheel-dir=wheels", box.clone)
    (wheel,) = box.folder.glob("wheels/*.whl")
    _check_demo(box, f"{wheel}[blender]", "from-wheel")


def check_git_url(box: Sandbox) -> None:
    _check_demo(box, f"git+{box.clone.as_uri()}", "from-git")


def _check_demo(box: Sandbox, requirement: str, out: str) -> None:
    box.python("-m", "pip", "install", requirement)
    box.run(box.scripts / "cairn", "demo", "--out", out)
    if missing := [name for name in ("demo.blend", "demo.png") if not (box.folder / out / name).is_file()]:
        sys.exit(f"The demo left no {' or '.join(missing)}.")
    box.python("-m", "pip", "uninstall", "--yes", "cairn-physics")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder).resolve())
        for check in check_zip, check_wheel, check_git_url:
            start = perf_counter()
            check(box)
            print(f"{check.__name__} passed in {perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
