"""Finds the impulses that satisfy the rows."""
