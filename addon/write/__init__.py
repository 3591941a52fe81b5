"""Stores a `Motion` as keys or geometry nodes, and removes it again."""
