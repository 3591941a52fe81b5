"""Blender's settings, meshes and animation, read into a `Shot`. `scene.read_shot` is the only entry."""
