"""Finds the pairs of parts that may touch."""
