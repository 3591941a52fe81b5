"""The Blender side: reads a scene for `core`, and keys the motion that comes back."""
