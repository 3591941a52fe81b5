"""Cairn's own properties on scenes and objects."""
