"""Finds where two parts touch."""
