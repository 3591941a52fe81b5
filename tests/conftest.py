"""Tests that need Blender live in tests/addon and tests/cli/in_blender, which are left out where bpy is absent."""

import atexit
import sys
from importlib.metadata import version
from importlib.util import find_spec

_spec = find_spec("bpy")
HAS_BLENDER = _spec is not None and _spec.origin is not None  # type stubs alone make a namespace package

collect_ignore = [] if HAS_BLENDER else ["addon", "cli/in_blender"]


def pytest_report_header():
    blender = f"bpy {version('bpy')}" if HAS_BLENDER else "no bpy: the tests that need Blender are left out"
    return f"numba {version('numba')}, numpy {version('numpy')}, {blender}"


def pytest_sessionfinish(exitstatus):
    if HAS_BLENDER and "bpy" in sys.modules and sys.modules["bpy"].app.version < (5, 0):
        from cairn.cli.headless import leave

        atexit.register(leave, int(exitstatus))  # Blender 4.5 would hang in Python's shutdown
