"""Turns the shapes of a scene into collision geometry and mass properties."""
