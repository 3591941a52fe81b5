"""Scenes with a measure of error, shared by the tests, the benchmarks and the demo. Not part of the public API."""

from . import accuracy, shots

__all__ = ["accuracy", "shots"]
