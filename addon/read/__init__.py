"""Blender's settings, meshes and animation, read into a `Shot`."""
