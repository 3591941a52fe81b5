"""The plain data that goes in and comes out. Nothing here needs Numba."""
