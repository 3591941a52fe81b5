"""Vectors, rotations and trees of boxes."""
