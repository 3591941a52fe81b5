"""Scenes and motion on disk. The names in `__all__` are public, and docs/formats.md describes the files."""

from .cache import load_cache
from .disk import FileError
from .resume import simulate_to_cache
from .scene_file import load_scene, save_scene

__all__ = ["FileError", "load_cache", "load_scene", "save_scene", "simulate_to_cache"]
