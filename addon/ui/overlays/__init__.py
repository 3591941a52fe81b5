"""Collision shapes, contacts, loads and the bake's preview, drawn in the viewport."""
