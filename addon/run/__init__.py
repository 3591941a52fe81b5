"""A bake from start to end, with or without a window."""
