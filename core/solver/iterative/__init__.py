"""Projected Gauss-Seidel, eight constraints at a time."""
